"""Loads a suite's own Python (graders, solve.py, scripted models), and runs it in a thread."""

import asyncio
import hashlib
import importlib.util
import sys
import threading
import traceback
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from heldout.faults import Refused, quoted

Returned = TypeVar("Returned")

_LOOP: ContextVar[asyncio.AbstractEventLoop] = ContextVar("heldout_loop")


class SuiteCodeFailed(Exception):
    """A grade.py or solve.py raised, took too long, or returned the wrong kind of value."""


def load_function(root: Path, file: Path, name: str) -> Callable[..., Any]:
    """The suite's folder is on Python's path, so that the file can import from `helpers`."""
    if not file.is_file():
        raise Refused(f"{file} does not exist.")
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))
    function: Callable[..., Any] | None = getattr(_module(file), name, None)
    if not callable(function):
        raise Refused(f"{file} has no function {quoted(name)}.")
    return function


@cache
def _module(file: Path) -> ModuleType:
    name = f"heldout_suite_{hashlib.sha256(bytes(file)).hexdigest()[:16]}"
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        raise Refused(f"{file} is not a Python file.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        raise Refused(f"{file}, line {line}: {type(error).__name__}: {error}") from None
    return module


async def in_thread(function: Callable[[], Returned]) -> Returned:
    """In a daemon thread: with a pool's, a grader that hangs would keep the command from ending."""
    loop, done = asyncio.get_running_loop(), Future[Returned]()

    def call() -> None:
        _LOOP.set(loop)
        if done.set_running_or_notify_cancel():
            try:
                done.set_result(function())
            except Exception as error:
                done.set_exception(error)

    threading.Thread(target=copy_context().run, args=[call], daemon=True).start()
    return await asyncio.wrap_future(done)


def on_loop(work: Coroutine[Any, Any, Returned]) -> Returned:
    """From within `in_thread`, waits for work in the attempt's sandbox."""
    return asyncio.run_coroutine_threadsafe(work, _LOOP.get()).result()
