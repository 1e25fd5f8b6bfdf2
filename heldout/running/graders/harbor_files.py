"""Commands and files in a Harbor task's sandbox, which is the agent's or a verifier's own."""

import io
import json
import secrets
import shlex
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import anyio
from inspect_ai.util import (
    OutputLimitExceededError,
    SandboxUserUnsupportedError,
)

from heldout.running.bookkeeping.attempt_record import TEXT_CHARACTERS
from heldout.running.sandboxes.config import OWN_PYTHON, is_root
from heldout.running.sandboxes.own_sandbox import OwnSandbox
from heldout.running.sandboxes.sandbox_commands import Ran, run_command
from heldout.suites.harbor_config import Artifact

_SCRIPT = Path(__file__).with_name("harbor_files_script.py").read_text()
_SECONDS = 300
_ARTIFACTS = "/logs/artifacts"


class FilesDamaged(Exception):
    """The sandbox answers, but its files are not in a state to go on with."""


async def _run(
    box: OwnSandbox,
    command: list[str],
    stdin: bytes | None,
    variables: Mapping[str, str],
    seconds: float,
    **where: Any,
) -> Ran:
    try:
        return await run_command(command, stdin, variables, seconds, box=box, **where)
    except (OSError, SandboxUserUnsupportedError) as error:
        return Ran(None, stderr=str(error))


async def run_shell(
    box: OwnSandbox,
    command: str,
    seconds: float,
    user: str | None,
    variables: Mapping[str, str] | None = None,
    log: str = "/dev/null",
) -> Ran:
    """With no `user`, as the image's own. A server that it starts may go on writing to `log`."""
    line = f"(\n{command}\n) </dev/null >{shlex.quote(log)} 2>&1"
    if (user := user or box.config.build.image_user) and is_root(user):
        user = "0"
    return await _run(box, ["bash", "-c", line], None, variables or {}, seconds, user=user)


async def call(box: OwnSandbox, function: str, *arguments: object, archive: bytes = b"") -> Any:
    """One of the functions in harbor_files_script.py."""
    command = [OWN_PYTHON, "-ISc", _SCRIPT, function, json.dumps(arguments)]
    ran = await _run(box, command, archive, {}, _SECONDS, user="0", folder="/")
    if not ran.ok:
        raise FilesDamaged(ran.stderr.strip().rpartition("\n")[2][-300:])
    return json.loads(ran.stdout)


async def ends_of(box: OwnSandbox, *paths: str) -> list[str | None]:
    return list(await call(box, "ends_of", paths, TEXT_CHARACTERS))


async def packed(folder: Path | None, *, follows_links: bool = True) -> bytes:
    """Root's, and for everyone to read, whatever the modes of the owner's checkout are."""

    def readable(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        is_script = entry.name in ("solve.sh", "test.sh")
        entry.mode = entry.mode & 0o777 | (0o755 if is_script or entry.mode & 0o100 else 0o644)
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return entry

    def pack(top: Path) -> bytes:
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w", dereference=follows_links) as archive:
            for path in sorted(top.iterdir()):
                archive.add(path, path.name, filter=readable)
        return buffer.getvalue()

    return await anyio.to_thread.run_sync(pack, folder) if folder else b""


def artifact_sources(artifacts: Sequence[Artifact]) -> dict[str, list[str]]:
    """Each with what it leaves out. Harbor always takes /logs/artifacts."""
    return {_ARTIFACTS: []} | {"/" + each.source.strip("/"): each.exclude for each in artifacts}


async def take_artifacts(box: OwnSandbox, sources: Mapping[str, list[str]]) -> bytes:
    file = f"/logs/artifacts-{secrets.token_hex(8)}.tar"
    await call(box, "pack_artifacts", list(sources.items()), file)
    try:
        return await box.read_file(file, text=False)
    except (OSError, OutputLimitExceededError) as error:
        raise FilesDamaged(f"The artifacts cannot be taken to the verifier: {error}") from None
