"""Working in the attempt's sandbox, whichever kind it is."""

import io
import stat
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from inspect_ai.util import ExecResult, OutputLimitExceededError, SandboxUnavailableError, sandbox

from heldout.running.sandboxes.config import OWN_PYTHON, WORKSPACE, SandboxConfig, SandboxDied
from heldout.running.sandboxes.own_sandbox import OwnSandbox, own_sandbox

# One signal reaches all but process 1 and the sender, so nothing can fork away from it.
END_CONTAINER_PROCESSES = "kill -9 -1 2>/dev/null; echo ended"


def own_config() -> SandboxConfig | None:
    return own.config if (own := own_sandbox()) else None


def workspace() -> str:
    return own.config.build.folder if (own := own_sandbox()) else WORKSPACE


def own_python() -> str:
    """With -IS, no file of the agent's or the task's has a say in what it does."""
    return OWN_PYTHON if own_sandbox() else "python3"


async def run_in_sandbox(
    command: Sequence[str],
    *,
    input: str | bytes | None = None,
    variables: Mapping[str, str] | None = None,
    timeout: int | None = None,
    folder: str | None = None,
    user: str | None = None,
    container: str | None = None,
    box: OwnSandbox | None = None,
) -> ExecResult[str]:
    """With no `folder`, in the workspace. `box` is a sandbox other than the attempt's."""
    try:
        return await (box or sandbox(container)).exec(
            list(command),
            input=input,
            cwd=folder or (box.config.build.folder if box else workspace()),
            env=dict(variables or {}),
            user=user,
            timeout=timeout,
            timeout_retry=False,
            concurrency=False,
        )
    except SandboxUnavailableError as error:
        raise SandboxDied(f"The sandbox has stopped. {error}") from error


@dataclass(frozen=True)
class Ran:
    """A command's result. One that was stopped has no exit code."""

    exit_code: int | None
    stdout: str = ""
    stderr: str = ""
    timed_out: bool = False

    @property
    def ok(self) -> bool:
        return self.exit_code == 0


async def run_command(
    command: Sequence[str],
    stdin: str | bytes | None,
    variables: Mapping[str, str],
    timeout: float,
    **where: Any,
) -> Ran:
    """As `run_in_sandbox`, but a fault that the agent's code can cause is returned, not raised."""
    try:
        done = await run_in_sandbox(
            command, input=stdin, variables=variables, timeout=max(round(timeout), 1), **where
        )
    except TimeoutError:
        return Ran(None, stderr=f"Stopped after {timeout:g} seconds.", timed_out=True)
    except (OutputLimitExceededError, PermissionError, UnicodeDecodeError) as error:
        return Ran(None, stderr=str(error))
    return Ran(done.returncode, done.stdout, done.stderr)


async def read_if_there(path: str) -> bytes | None:
    try:
        return await sandbox().read_file(path, text=False)
    except (OSError, OutputLimitExceededError):
        return None


def packed(sources: Mapping[str, Path]) -> bytes:
    """A tar archive of files and folders, by the names that they get in it."""

    def as_agents_own(is_locked: bool, entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if "__pycache__" in Path(entry.name).parts:
            return None
        entry.mode &= 0o777
        if is_locked:
            entry.mode |= stat.S_IWUSR
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return entry

    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, source in sources.items():
            # An installed suite may be read-only. Its copy is there to be changed.
            is_locked = not source.parent.stat().st_mode & stat.S_IWUSR
            archive.add(source, name, filter=partial(as_agents_own, is_locked))
    return buffer.getvalue()


async def copy_paths_in(
    sources: Mapping[str, Path],
    destination: str,
    container: str | None = None,
    *,
    keeps_times: bool = False,
) -> None:
    """The copies are new, or else make and Python would go on with what they compiled before."""
    script = f'mkdir -p "$1" && tar -xp{"" if keeps_times else "m"} --no-same-owner -f - -C "$1"'
    result = await run_in_sandbox(
        ["sh", "-c", script, "sh", destination],
        input=await anyio.to_thread.run_sync(packed, sources),
        folder="/",
        container=container,
    )
    if not result.success:
        raise SandboxDied(f"Could not copy files to {destination}: {result.stderr[-1000:]}")


async def copy_in(
    folder: Path, destination: str | None = None, *, keeps_times: bool = False
) -> None:
    """Copy what a folder holds over what is there. Links stay links; a missing folder is empty."""
    if folder.is_dir():
        sources = {path.name: path for path in sorted(folder.iterdir())}
        await copy_paths_in(sources, destination or workspace(), keeps_times=keeps_times)


async def end_agent_processes() -> None:
    if own := own_sandbox():
        await own.end_processes()
        return
    result = await run_in_sandbox(["sh", "-c", END_CONTAINER_PROCESSES], folder="/")
    if result.stdout.strip() != "ended":
        raise SandboxDied(f"Could not end the agent's processes: {result.stderr[-1000:]}")
