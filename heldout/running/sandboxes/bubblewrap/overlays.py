"""How a bubblewrap sandbox starts from a build's layers, by copy-on-write."""

import os
import platform
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heldout.running.sandboxes.config import MEGABYTE, SandboxConfig
from heldout.running.sandboxes.first_process import NOBODY
from heldout.running.sandboxes.overlay_files import LOCAL, ROOT

SCRIPT = Path(__file__).with_name("overlay_script.py")
HOST_LOCAL = "/usr/local"


@dataclass(frozen=True)
class LayerDraft:
    """A build that is under way. What its sandbox writes becomes a layer, in `folder`."""

    folder: Path
    # A folder of the sandbox that is no part of the layer, and its files by their paths.
    passing: str
    files: Mapping[str, bytes]


def owner() -> tuple[int, int]:
    """On this machine, of a sandbox's processes and of its layers' files."""
    return (NOBODY, NOBODY) if os.geteuid() == 0 else (os.geteuid(), os.getegid())


def memory_takes_overlays() -> bool:
    """Before Linux 6.6, a folder that had been removed could not be made again there."""
    return tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (6, 6)


def has_local(config: SandboxConfig) -> bool:
    return any((layer / LOCAL).is_dir() for layer in config.build.layers)


def plan(
    config: SandboxConfig, scratch: Path, files: Mapping[str, str], draft: LayerDraft | None
) -> dict[str, Any]:
    """For the script, which mounts the root at `scratch`/ROOT, with `files` on top of the layers.

    Paths start from the cache, since a mount's options are short and cannot hold a colon.
    """
    layers = config.build.layers
    cache = layers[0].parent
    own = str(scratch.relative_to(cache))
    top = str(draft.folder.relative_to(cache)) if draft else f"{own}/written"
    given = {f"{own}/given{path}": text.encode() for path, text in files.items()}
    above = {parent for path in files for parent in Path(path).parents}
    folders = [f"{own}/given", *(f"{own}/given{path}" for path in sorted(above))]
    lower = {ROOT: [f"{own}/given", *(f"{layer.name}/{ROOT}" for layer in layers)]}
    if has_local(config):
        own_parts = (f"{layer.name}/{LOCAL}" for layer in layers if (layer / LOCAL).is_dir())
        lower[LOCAL] = [*own_parts, HOST_LOCAL]
    overlays = []
    for part, below in lower.items():
        folders.append(f"{own}/{part}")
        options = f"userxattr,index=off,lowerdir={':'.join(below)}"
        if draft or part == ROOT:
            folders += [f"{top}/{part}", f"{own}/work-{part}"]
            options += f",upperdir={top}/{part},workdir={own}/work-{part}"
            # Otherwise the end of each attempt waits for all that the disk has yet to write.
            options += "" if draft else ",volatile"
        overlays.append((f"{own}/{part}", options))
    in_memory = memory_takes_overlays() and not draft
    return {
        "folder": str(cache),
        "scratch": own,
        "size": config.limits.disk_mb * MEGABYTE if in_memory else None,
        "owner": owner(),
        "files": given,
        "folders": folders,
        "overlays": overlays,
        "written": top,
    }
