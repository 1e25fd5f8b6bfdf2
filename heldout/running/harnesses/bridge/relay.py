"""The runner's end of `relay_script.py`. It needs only commands, so every sandbox can carry it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxUnavailableError,
    sandbox,
)

from heldout.running.harnesses.harness import HarnessCrashed
from heldout.running.sandboxes import SandboxDied, own_python, workspace
from heldout.running.sandboxes.own_sandbox import own_sandbox

TRANSFER_SECONDS = 60
# Clients give up on a silent stream, and a model may think for longer than they wait.
QUIET_SECONDS = 45
# Under a name of its own, so that an agent's `pkill -f python` does not end it.
_START = """
mkdir -p /var/tmp && cd "$(mktemp -d /var/tmp/.bridge-XXXXXX)" && cat >script || exit
[ "$2" = python3 ] || exec "$2" -IS script "$1"
ln -s "$(python3 -ISc 'import os, sys; print(os.path.realpath(sys.executable))')" relay
exec ./relay -IS script "$1"
"""
_TAKE = 'read -r name <"$1/queue" && echo "$name"'
# It ends now and then, since Kubernetes has only so many commands under way at once.
_TAKE_SOON = 'read -r -t 5 name <"$1/queue" && echo "$name"'
_GIVE = 'cat >"$1~" && mv "$1~" "$1"'


@dataclass(frozen=True)
class Request:
    path: str
    betas: list[str]
    body: bytes


@dataclass(frozen=True)
class Reply:
    status: int
    content: str = ""
    kind: str = "application/json"

    @classmethod
    def of(cls, value: Any, status: int = 200) -> "Reply":
        return cls(status, json.dumps(value))


def _bare_sandbox() -> SandboxEnvironment:
    """Without Inspect's wrapper, which logs each command and keeps the clock running during it."""
    return sandbox().as_type(SandboxEnvironment)  # type: ignore[type-abstract]


async def run_unclocked(
    command: Sequence[str],
    *,
    input: str | None = None,
    variables: Mapping[str, str] | None = None,
    folder: str | None = None,
) -> ExecResult[str]:
    """Like `run_in_sandbox`, but the attempt's clock can stop while it runs, as for a 429."""
    try:
        return await _bare_sandbox().exec(
            list(command),
            input=input,
            cwd=folder or workspace(),
            env=dict(variables or {}),
            concurrency=False,
        )
    except SandboxUnavailableError as error:
        raise SandboxDied(f"The sandbox has stopped. {error}") from error


@dataclass(frozen=True)
class Relay:
    """The agent can reach all of it, so nothing that comes from it is trusted."""

    url: str
    folder: str

    @classmethod
    async def start(cls) -> "Relay":
        script = Path(__file__).with_name("relay_script.py").read_text("utf-8")
        result = await run_unclocked(
            ["sh", "-c", _START, "-", str(QUIET_SECONDS), own_python()], input=script, folder="/"
        )
        if not result.success:
            raise HarnessCrashed(f"The bridge did not start.\n{result.stderr[-2000:]}")
        port, folder = result.stdout.split()
        return cls(f"http://127.0.0.1:{port}", folder)

    async def next_name(self) -> str:
        take = ["sh", "-c", _TAKE] if own_sandbox() else ["bash", "-c", _TAKE_SOON]
        while True:
            try:
                taken = await run_unclocked([*take, "-", self.folder], folder="/")
            except (OSError, OutputLimitExceededError):
                # Such as no process to spare, while a command of the agent's uses them all.
                taken = ExecResult(False, 1, "", "")
            if re.fullmatch(r"[0-9a-f]{32}\n", taken.stdout):
                return taken.stdout.strip()
            await anyio.sleep(0.05)

    async def read(self, name: str) -> Request:
        with anyio.fail_after(TRANSFER_SECONDS):
            content = await _bare_sandbox().read_file(f"{self.folder}/{name}", text=False)
        path, betas, body = content.split(b"\n", 2)
        return Request(path.decode(), re.findall(r"[\w-]+", betas.decode()), body)

    async def answer(self, name: str, reply: Reply) -> None:
        with anyio.fail_after(TRANSFER_SECONDS):
            result = await run_unclocked(
                ["sh", "-c", _GIVE, "-", f"{self.folder}/{name}.reply"],
                input=f"{reply.status} {reply.kind}\n{reply.content}",
                folder="/",
            )
        if not result.success:
            raise OSError(result.stderr[-1000:])
