"""What Heldout's own sandboxes can do beyond Inspect's."""

import errno
import posixpath
import socket
from abc import abstractmethod
from typing import Any, Literal, Self, overload

from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    sandbox,
)

from heldout.running.sandboxes.config import MEGABYTE, SandboxConfig

NOT_FOUND = 127


class OwnSandbox(SandboxEnvironment):
    """Commands and relative paths start from the build's folder, with the build's variables."""

    def __init__(self, config: SandboxConfig) -> None:
        super().__init__()
        self.config = config
        self._usual_output_limit = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE

    @classmethod
    @abstractmethod
    async def start(cls, config: SandboxConfig) -> Self: ...

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def end_processes(self) -> None:
        """Returns once every process but the first is gone."""

    async def changed_paths(self) -> list[str]:
        """All that differs from the build in the workspace is at or below one of these paths."""
        return ["."]

    @abstractmethod
    async def open_network(self) -> None:
        """From now on it reaches what this machine reaches, but for this machine's loopback."""

    @abstractmethod
    async def listen(self, port: int) -> socket.socket:
        """A socket from which the runner accepts what connects to the sandbox's own loopback."""

    @abstractmethod
    def _variables(self) -> dict[str, str]: ...

    @abstractmethod
    async def _run(
        self,
        request: tuple[object, ...],
        given: bytes,
        user: str | None,
        limit: int,
        timeout: int | None = None,
    ) -> tuple[int, bytearray, bytearray]:
        """The exit code and the output of a request to the sandbox's first process."""

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        if not isinstance(config, SandboxConfig | None):
            raise ValueError(f"This sandbox cannot use {config}.")
        return {"default": await cls.start(config or SandboxConfig())}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for environment in environments.values():
            await environment.as_type(cls).close()

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> SandboxConfig:
        return SandboxConfig(**config)

    def default_polling_interval(self) -> float:
        return 0.5

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        limit = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE
        if limit == self._usual_output_limit:  # Inspect raises it for its own transfers.
            limit = self.config.limits.output_mb * MEGABYTE
        folder = posixpath.join(self.config.build.folder, cwd or "")
        variables = self._variables() | {n: str(v) for n, v in (env or {}).items()}
        request = ("run", [str(part) for part in cmd], folder, variables)
        try:
            code, stdout, stderr = await self._run(request, _bytes(input), user, limit, timeout)
        except (FileNotFoundError, NotADirectoryError):
            return ExecResult(False, NOT_FOUND, "", f"{cmd[0]}: not found, or no folder {folder}\n")
        except PermissionError as error:
            raise PermissionError(error.errno, error.strerror, cmd[0]) from None
        return ExecResult(
            code == 0, code, stdout.decode(errors="replace"), stderr.decode(errors="replace")
        )

    async def _transfer(
        self, verb: str, file: str, given: str | bytes | None, user: str | None
    ) -> bytes:
        request = (verb, posixpath.join(self.config.build.folder, file))
        limit = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE
        try:
            code, stdout, stderr = await self._run(request, _bytes(given), user, limit)
        except OutputLimitExceededError:
            limit_text = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR
            raise OutputLimitExceededError(limit_text, None) from None
        except OSError as error:
            number = errno.EACCES if error.errno == errno.EROFS else error.errno
            raise OSError(number, error.strerror, file) from None
        if code:
            raise OSError(f"Could not {verb} {file}: {stderr.decode(errors='replace')}")
        return bytes(stdout)

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        await self._transfer("write", file, contents, user)

    @overload
    async def read_file(
        self, file: str, text: Literal[True] = True, *, user: str | None = None
    ) -> str: ...

    @overload
    async def read_file(
        self, file: str, text: Literal[False], *, user: str | None = None
    ) -> bytes: ...

    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        content = await self._transfer("read", file, None, user)
        return content.decode() if text else content


def _bytes(given: str | bytes | None) -> bytes:
    return given.encode() if isinstance(given, str) else given or b""


def too_much_output(printed: bytearray, limit: int) -> OutputLimitExceededError:
    return OutputLimitExceededError(f"{limit / MEGABYTE:g} MiB", printed.decode(errors="replace"))


def timed_out(printed: bytearray, timeout: int | None) -> SandboxTimeoutError:
    message = f"The command timed out after {timeout} seconds."
    return SandboxTimeoutError(message, printed.decode(errors="replace"), reason="command")


def own_sandbox() -> OwnSandbox | None:
    """The attempt's sandbox, unless that is from one of Inspect's providers."""
    try:
        return sandbox().as_type(OwnSandbox)  # type: ignore[type-abstract]
    except TypeError:
        return None
