"""The process that runs one evaluation. It has no token, and tells its parent through a file."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from heldout.evaluations.agent_archive import unpack_archive
from heldout.evaluations.own_profiles import settle_profile
from heldout.evaluations.protocol import Assignment, hash_of
from heldout.evaluations.runner_folder import EvaluationFolder, Standing
from heldout.evaluations.same_tasks import wanted_tasks
from heldout.faults import Refused, Unavailable
from heldout.running import events
from heldout.running.host.garbage import collected_late
from heldout.suites.folder import load_suite
from heldout.suites.profiles import ProfileSpec

# For Inspect to close its log and its sandboxes. It calls no model meanwhile.
STOP_SECONDS = 10


class Setup(BaseModel):
    """What the runner's owner has chosen."""

    suite: Path
    profiles: Path | None
    models: Path | None
    sandbox: str | None
    parallel: int


class Order(BaseModel):
    setup: Setup
    assignment: Assignment
    # The evaluation's, inside the runner's.
    folder: Path


def asked_for(assignment: Assignment) -> str:
    """The same at each claim, unless other attempts are wanted."""
    wanted = sorted(task.key_hash for task in assignment.tasks if task.is_wanted)
    return hash_of(repr((assignment.version, assignment.fingerprint, assignment.repeats, wanted)))


@contextmanager
def started(order: Order) -> Iterator["subprocess.Popen[bytes]"]:
    """The child ends with the block, or with this process."""
    with EvaluationFolder(order.folder).output.open("wb") as output:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env={name: value for name, value in os.environ.items() if name != "HELDOUT_TOKEN"},
            start_new_session=True,
        )
    assert child.stdin
    try:
        with suppress(BrokenPipeError):
            child.stdin.write(order.model_dump_json().encode() + b"\n")
            child.stdin.flush()
        yield child
    finally:
        try:
            child.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                child.wait(STOP_SECONDS)
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            with suppress(BrokenPipeError):
                child.stdin.close()


def main() -> None:
    # A shell has it ignored in what it starts in the background.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    from_parent = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with os.fdopen(from_parent, "rb", closefd=False) as pipe:
        order = Order.model_validate_json(pipe.readline())
    threading.Thread(target=_die_with_parent, args=[from_parent], daemon=True).start()
    folder = EvaluationFolder(order.folder)
    standing = folder.read()
    try:
        with collected_late():
            _run(order, folder, standing)
        standing.finished = asked_for(order.assignment)
    except (Refused, Unavailable) as problem:
        standing.obstacle = str(problem).encode(errors="replace").decode()
    folder.write(standing)


def _die_with_parent(pipe: int) -> None:
    """The system closes the pipe however the parent ends."""
    os.read(pipe, 1)
    os.killpg(0, signal.SIGKILL)


def _run(order: Order, folder: EvaluationFolder, standing: Standing) -> None:
    setup, assignment = order.setup, order.assignment
    suite = load_suite(setup.suite)
    tasks = wanted_tasks(suite, assignment)
    settled = settle_profile(assignment, setup.profiles, tasks)
    agent = _unpacked(folder, settled.spec) if settled.spec.agent_archive else None
    # A schedule may have moved on to a new version.
    if standing.of != (of := hash_of(repr((assignment.version, assignment.fingerprint)))):
        shutil.rmtree(folder.results, ignore_errors=True)
        standing.of = of
        folder.write(standing)
    # Only now, so that a refusal need not wait for Inspect's imports.
    from heldout.running.runner import GivenProfile, RunRequest, run_profiles

    start = setup.profiles.parent if setup.profiles else suite.root
    request = RunRequest(
        suite=suite,
        tasks=tuple(task.key for task in tasks),
        profiles=GivenProfile(settled.spec, start, settled.access, agent, settled.chooses_version),
        out=folder.results,
        hidden=(folder.path.parent,),
        repeats=assignment.repeats,
        budget=assignment.budget,
        spent=standing.spent or 0,
        models=setup.models,
        sandbox=setup.sandbox,
        parallel=setup.parallel,
    )
    recorder = _Recorder(folder, standing)
    result = run_profiles(request, recorder.on_event)
    (ran,) = result.profiles
    recorder.record(ran.progress)
    if ran.is_stopped:
        raise Refused("\n".join(result.notes))


def _unpacked(folder: EvaluationFolder, spec: ProfileSpec) -> Path:
    if not folder.archive.exists():
        raise Refused("The site sent no agent for this profile.")
    with folder.archive.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != spec.agent_archive:
            raise Refused("The agent that the site sent is not the one that its profile names.")
        shutil.rmtree(folder.agent, ignore_errors=True)
        unpack_archive(file, folder.agent)
    return folder.agent


class _Recorder:
    def __init__(self, folder: EvaluationFolder, standing: Standing) -> None:
        self._folder, self._standing, self._is_calibration = folder, standing, True

    def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.JobsStarted):
            self._is_calibration = event.is_calibration
        if self._is_calibration:
            return
        if isinstance(event, events.JobsStarted):
            self.record(event.jobs[0])
        elif isinstance(event, events.MoneySpent | events.AttemptEnded):
            self.record(event.progress)

    def record(self, progress: events.Progress) -> None:
        standing = self._standing
        standing.done, standing.total = progress.done, progress.total
        standing.spent = progress.spent or standing.spent
        self._folder.write(standing)


if __name__ == "__main__":
    main()
