"""What a Compose file says before Compose has resolved it."""

from pathlib import Path
from typing import Any

import yaml

from heldout.faults import Refused, read_file

MAIN = "main"


def services_in(file: Path) -> dict[str, Any]:
    try:
        # This loader passes over Compose's own tags.
        written = yaml.load(read_file(file), yaml.BaseLoader)
        return {name: dict(each or {}) for name, each in written.get("services", {}).items()}
    except (yaml.YAMLError, AttributeError, ValueError) as error:
        raise Refused(f"{file} is not a Compose file: {error}") from None


def builds_main(file: Path) -> bool:
    """Whether it builds the main service other than from the Dockerfile beside it, as it stands."""
    build = services_in(file).get(MAIN, {}).get("build", ".")
    if isinstance(build, dict) and build.keys() == {"context"}:
        build = build["context"]
    return build not in (".", "./", "${CONTEXT_DIR}")


def env_files_in(file: Path) -> list[str]:
    listed = (service.get("env_file", []) for service in services_in(file).values())
    entries = (entry for each in listed for entry in (each if isinstance(each, list) else [each]))
    return [entry.get("path", "") if isinstance(entry, dict) else entry for entry in entries]
