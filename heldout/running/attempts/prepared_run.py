"""What every attempt of one command shares: the suite, the kind of sandbox and the builds."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from heldout.running.environments.builds import Builds, Built
from heldout.running.events import OnEvent
from heldout.running.graders.standards import Standard
from heldout.running.sandboxes import SandboxChoice, SandboxLimits
from heldout.running.sandboxes.config import SandboxConfig
from heldout.suites.environment import Environment
from heldout.suites.folder import RunnableTask, SuiteFolder
from heldout.suites.harbor_task import HarborTask


@dataclass(frozen=True)
class PreparedRun:
    suite: SuiteFolder
    tasks: list[RunnableTask]
    sandbox: SandboxChoice
    parallel: int
    # Gone when the command ends.
    scratch: Path
    on_event: OnEvent
    # By key, for each task with a test.sh, once it has calibrated.
    standards: dict[str, Standard] = field(default_factory=dict)

    @cached_property
    def builds(self) -> Builds:
        return Builds(self.sandbox, self.scratch, self.on_event)

    def build_all(self, tasks: Iterable[RunnableTask]) -> None:
        self.builds.make(_environments(tasks), self.parallel)

    def unbuildable(self, tasks: Collection[RunnableTask]) -> dict[str, str]:
        """Builds what it can. By key, says why not for the others."""
        failed = self.builds.try_all(_environments(tasks), self.parallel)
        return {
            task.key: why if name == _name_of(task) else f"its verifier: {why}"
            for task in tasks
            for name in reversed(_environments([task]))
            if (why := failed.get(name))
        }

    def verifier_config(self, task: HarborTask) -> SandboxConfig | None:
        """None unless the Harbor task's verifier has a sandbox of its own."""
        if not (environment := task.verifier_environment):
            return None
        build = self.builds.of(environment, _verifier_of(task.spec.key)).build
        return SandboxConfig(
            limits=self.limits(environment), build=build, network=environment.network
        )

    def built(self, task: RunnableTask) -> Built:
        return self.builds.of(task.environment, _name_of(task))

    def limits(self, environment: Environment) -> SandboxLimits:
        names = set(SandboxLimits.model_fields)
        given = self.suite.manifest.run.model_dump(include=names, exclude_none=True)
        return SandboxLimits(**{**environment.limits, **given})


def _environments(tasks: Iterable[RunnableTask]) -> dict[str, Environment]:
    environments = {}
    for task in tasks:
        environments[_name_of(task)] = task.environment
        if task.harbor and task.harbor.verifier_environment:
            environments[_verifier_of(task.key)] = task.harbor.verifier_environment
    return environments


def _name_of(task: RunnableTask) -> str:
    return f"task {task.key!r}"


def _verifier_of(key: str) -> str:
    return f"the verifier of task {key!r}"
