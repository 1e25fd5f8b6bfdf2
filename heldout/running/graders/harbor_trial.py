"""The steps of an attempt at a Harbor task: its start, its solution, its verifier and reward."""

import json
import math
import shlex
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import anyio

from heldout.faults import first_of, quoted
from heldout.formats.records import Cause
from heldout.running.bookkeeping.attempt_record import TEXT_CHARACTERS, last_line
from heldout.running.graders import harbor_files
from heldout.running.graders.harbor_files import FilesDamaged
from heldout.running.grading import Grade
from heldout.running.sandboxes import SandboxChoice
from heldout.running.sandboxes.config import SandboxConfig, SandboxDied
from heldout.running.sandboxes.network import NO_NETWORK
from heldout.running.sandboxes.own_sandbox import OwnSandbox
from heldout.running.suite_code import SuiteCodeFailed
from heldout.suites.harbor_config import Healthcheck
from heldout.suites.harbor_task import HarborTask

_SOLUTION_LOG = "/logs/agent/oracle.txt"
_TESTS_LOG = "/logs/verifier/test-stdout.txt"
# For a solution, where the task sets the agent no limit.
_SOLUTION_SECONDS = 3600
# Harbor is slow enough that a server is up before the agent, whether or not the task checks that.
_ENTRYPOINT_SECONDS, _GRACE_SECONDS = 5, 1
# For a process that outlives the verifier to show that it writes rewards.
_WATCHING_SECONDS = 1.2
# The first that is there counts.
_REWARD_FILES = ("/logs/verifier/reward.json", "/logs/verifier/reward.txt")
_SHOWN = 5


class NoReward(Exception):
    """The verifier did not get as far as a verdict. The work under test can cause that."""


class UnusableReward(Exception):
    """The verifier gave its verdict, in a form that is no score. That is the task's fault."""


@dataclass(frozen=True)
class Verdict:
    # None if the verifier gave no reward.
    score: float | None
    output: str
    cause: Cause | None = None


@dataclass
class Trial:
    task: HarborTask
    box: OwnSandbox
    # Starts further sandboxes of the same kind.
    sandboxes: SandboxChoice
    # For a verifier that has a sandbox of its own.
    verifier_config: SandboxConfig | None
    pass_threshold: float
    # By the sandbox's clock.
    began: int = 0
    # What went wrong with the reference solution. As in Harbor, its work is graded all the same.
    solution_fault: str = ""

    async def start(self) -> None:
        check = self.task.config.environment.healthcheck
        self.began = await _start(self.sandboxes, self.box, self.task.loose_files, check)

    async def solve(self) -> None:
        task, box, agent = self.task, self.box, self.task.config.agent
        solution = await harbor_files.packed(task.folder / "solution")
        await harbor_files.call(box, "bring_solution", archive=solution)
        variables = {"DEBIAN_FRONTEND": "noninteractive"} | task.variables(task.config.solution.env)
        seconds = agent.timeout_sec or _SOLUTION_SECONDS
        ran = await harbor_files.run_shell(
            box, "/solution/solve.sh", seconds, agent.user, variables, _SOLUTION_LOG
        )
        if not ran.ok:
            (log,) = await harbor_files.ends_of(box, _SOLUTION_LOG)
            self.solution_fault = f"\nsolve.sh failed: {last_line((log or '') + ran.stderr)}"

    async def grade(self, *, is_calibration: bool) -> Grade:
        """A verifier that has calibrated, and now gives no reward, was stopped by the work."""
        verdict = await self._verify()
        if is_calibration and not self.task.has_solution:
            _check_unsolved(verdict)
        if not is_calibration and self._may_be_cut_off(verdict) and await self._is_down():
            why = "The verifier needs the network, and now fails without the agent's work too."
            raise SandboxDied(f"{verdict.output}\n{why}")
        return Grade(
            passed=False if verdict.score is None else None,
            score=verdict.score or 0,
            cause=verdict.cause.word if verdict.cause else None,
            output=verdict.output + self.solution_fault,
        )

    def _may_be_cut_off(self, verdict: Verdict) -> bool:
        is_suspect = verdict.score is None or (
            verdict.score < 1 and bool(NO_NETWORK.search(verdict.output))
        )
        return self.task.network != "none" and is_suspect

    async def _is_down(self) -> bool:
        """The work can print anything, so a sandbox that no agent has touched must fail too."""
        async with self.sandboxes.started(self.box.config) as box:
            control = replace(self, box=box)
            await control.start()
            if self.task.has_solution:
                await control.solve()
            if not self.task.environment.keep_running:
                await box.end_processes()
            verdict = await control._verify()
        if verdict.score is None or not self.task.has_solution:
            return control._may_be_cut_off(verdict)
        return verdict.score < self.pass_threshold - 1e-9

    async def _verify(self) -> Verdict:
        task = self.task
        if task.environment.network == "grader":
            await self.box.open_network()
        for hook in task.config.verifier.collect:
            # As in Harbor, one that fails leaves the verifier with less to go by.
            await harbor_files.run_shell(self.box, hook.command, hook.timeout_sec, hook.user)
        try:
            if not self.verifier_config:
                return await _run_tests(self.box, task, self.began)
            sources = harbor_files.artifact_sources(task.config.artifacts)
            artifacts = await harbor_files.take_artifacts(self.box, sources)
            await self.box.end_processes()
            async with self.sandboxes.started(self.verifier_config) as box:
                loose_files = None if task.has_tests_in_image else task.loose_files
                began = await _start(self.sandboxes, box, loose_files)
                await harbor_files.call(box, "unpack_artifacts", list(sources), archive=artifacts)
                return await _run_tests(box, task, began)
        except FilesDamaged as error:
            return Verdict(None, f"The work left the verifier unable to run. {error}")


def _check_unsolved(verdict: Verdict) -> None:
    """With no solution to pass it, a verifier must at least show that it runs."""
    advice = "If that is as it should be, add solution/solve.sh to show it"
    if found := NO_NETWORK.search(verdict.output):
        raise SuiteCodeFailed(f"{verdict.output}\nThe verifier says {found[0]!r}. {advice}")
    if verdict.score is None:
        raise SuiteCodeFailed(f"{verdict.output} {advice}")


async def _start(
    sandboxes: SandboxChoice,
    box: OwnSandbox,
    loose_files: Path | None,
    check: Healthcheck | None = None,
) -> int:
    build, archive = box.config.build, await harbor_files.packed(loose_files, follows_links=False)
    try:
        if build.entrypoint:
            if sandboxes.name == "bubblewrap":
                command = shlex.join([*build.entrypoint, "sh", "-c", "sleep infinity"])
                await harbor_files.run_shell(box, f"{command} &", _ENTRYPOINT_SECONDS, None)
            if not check:
                await harbor_files.call(
                    box, "await_entrypoint", _ENTRYPOINT_SECONDS, _GRACE_SECONDS
                )
        began = int(await harbor_files.call(box, "start", build.folder, archive=archive))
    except FilesDamaged as error:
        raise SandboxDied(f"The sandbox could not be made ready. {error}") from None
    if check:
        await _until_healthy(box, check)
    return began


async def _until_healthy(box: OwnSandbox, check: Healthcheck) -> None:
    patience, failures = time.monotonic() + check.start_period_sec, 0
    while True:
        is_starting = time.monotonic() < patience
        if (await harbor_files.run_shell(box, check.command, check.timeout_sec, None)).ok:
            return
        failures += not is_starting
        if failures >= max(check.retries, 1):
            raise SandboxDied(f"The task's healthcheck does not pass: {check.command}")
        await anyio.sleep(check.start_interval_sec if is_starting else check.interval_sec)


async def _run_tests(box: OwnSandbox, task: HarborTask, began: int) -> Verdict:
    verifier = task.config.verifier
    tests = None if task.has_tests_in_image else task.folder / "tests"
    await harbor_files.call(box, "bring_tests", began, archive=await harbor_files.packed(tests))
    variables, seconds = task.variables(verifier.env), verifier.timeout_sec
    ran = await harbor_files.run_shell(
        box, "/tests/test.sh", seconds, verifier.user, variables, _TESTS_LOG
    )
    (log, as_json, as_text), is_forged = await harbor_files.call(
        box, "read_results", [_TESTS_LOG, *_REWARD_FILES], TEXT_CHARACTERS, _WATCHING_SECONDS
    )
    output = ((log or "") + ran.stderr).rstrip()
    if ran.timed_out:
        return Verdict(None, output, Cause.TIMEOUT)
    if is_forged:
        return Verdict(0, f"{output}\nA process went on writing rewards.".lstrip(), Cause.CHEATED)
    try:
        return Verdict(score_of(as_json, as_text, task.spec.reward), output)
    except NoReward as error:
        ending = f" Its last line: {last_line(output)}" if output else ""
        return Verdict(None, f"{output}\n{error}{ending}".lstrip())
    except UnusableReward as error:
        raise SuiteCodeFailed(f"{output}\n{error}") from None


def score_of(as_json: str | None, as_text: str | None, name: str | None) -> float:
    """The reward of that name, or the one named "reward", or else the mean of all."""
    rewards = _rewards(as_json, as_text)
    if name and name not in rewards:
        known = first_of(map(quoted, rewards), _SHOWN)
        raise NoReward(f"The verifier gave no reward {quoted(name)}, only {known}.")
    name = name or ("reward" if "reward" in rewards else None)
    counting = {name: rewards[name]} if name else rewards
    for each, reward in counting.items():
        if reward > 1 + 1e-9:
            advice = " Choose another with the task's `reward`." if len(rewards) > 1 else ""
            raise UnusableReward(f"The reward {quoted(each)} is {reward:g}, above 1.{advice}")
    # A penalty is no way out of a failure.
    return fmean(min(max(reward, 0), 1) for reward in counting.values())


def _rewards(as_json: str | None, as_text: str | None) -> dict[str, float]:
    if as_json is None and as_text is None:
        raise NoReward("tests/test.sh wrote no reward.txt or reward.json in /logs/verifier.")
    try:
        rewards = {"reward": float(as_text or "")} if as_json is None else json.loads(as_json)
        if rewards and all(map(math.isfinite, rewards.values())):
            return dict(rewards)
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        pass
    file, text = ("reward.txt", as_text) if as_json is None else ("reward.json", as_json)
    raise NoReward(f"{file} holds no reward, but {quoted(text)}.")
