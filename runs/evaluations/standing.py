"""Where an evaluation stands: what it would run, what that may cost, and why it waits."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from django.db.models import Avg, Count, Q, QuerySet
from django.utils import timezone

from heldout.faults import counted, quoted
from runs.leases import EVALUATIONS
from runs.models import Attempt, Evaluation, ProfileStanding, Runner
from runs.suites.still_to_run import still_to_run
from tasks.lookup import terms_of
from tasks.models import Suite

Status = Evaluation.Status
Wait = Literal["approval", "schedule", "no_runner", "obstacle", "queue", "silent_runner"]


class Plan(NamedTuple):
    # Private.
    keys: list[str]
    # Why the board would refuse its results. It names no task.
    obstacle: str = ""


class Estimate(NamedTuple):
    dollars: float
    # How many earlier attempts it rests on, and whose they are.
    attempts: int
    basis: Literal["profile", "model", "suite"]


class Tally(NamedTuple):
    done: int
    spent: float | None
    # Whether both are rounded down.
    is_rough: bool = False


def tally_of(evaluation: Evaluation, *, is_exact: bool) -> Tally:
    """An attached agent could spell out a prompt in its spending, so its sender sees tenths."""
    done, spent, budget = evaluation.done, evaluation.spent, evaluation.budget
    if is_exact or evaluation.state == "finished" or not evaluation.spec.agent_archive:
        return Tally(done, spent)
    tenths = (
        None if spent is None or not budget else min(int(10 * spent / budget), 10) * budget / 10
    )
    return Tally(done - done % max(evaluation.total // 10, 1), tenths, is_rough=True)


def plan_of(evaluation: Evaluation) -> Plan:
    """Checked before anything is paid for."""
    version, profile = evaluation.version, evaluation.profile_id
    keys = list(version.posed_tasks().values_list("task__key", flat=True))
    if evaluation.only_missing and profile:
        keys = still_to_run(version).profiles.get(profile, keys)
    if not version.is_open:
        return Plan(keys, f"{version} is closed, and takes no more results.")
    if ProfileStanding.objects.filter(profile=profile, retired_at__isnull=False).exists():
        return Plan(keys, f"The profile {quoted(profile or '')} is retired.")
    if not keys:
        return Plan(keys, "The profile has results at every task, so there is nothing to run.")
    terms = terms_of(version)
    if terms.counts_attempts:
        own = Attempt.objects.filter(entry__version=version, entry__profile=profile).current()
        made = dict(own.values_list("task__key").annotate(Count("pk")))
        for key in keys:
            if (most := terms.most_attempts(key)) and made.get(key, 0) + evaluation.repeats > most:
                limit = f"This board takes {counted(most, 'attempt')} of a profile at a task"
                return Plan(keys, f"{limit}, and this evaluation would go past that.")
    return Plan(keys)


def estimate_of(evaluation: Evaluation) -> Estimate | None:
    """From the suite's attempts that state a cost: the profile's own, its model's, or anyone's."""
    attempts = Attempt.objects.filter(
        entry__version__suite=evaluation.version.suite_id, cost_usd__isnull=False
    ).current()
    spec, size = evaluation.spec, len(plan_of(evaluation).keys) * evaluation.repeats
    bases: dict[Literal["profile", "model", "suite"], Q] = {
        "profile": Q(entry__profile=spec.id),
        "model": Q(entry__profile__model=spec.model),
        "suite": Q(),
    }
    for basis, whose in bases.items():
        found = attempts.filter(whose).aggregate(mean=Avg("cost_usd"), count=Count("pk"))
        if found["count"]:
            return Estimate(found["mean"] * size, found["count"], basis)
    return None


def report_seconds() -> float:
    """How often a runner at work is in touch: every 5 s with the default lease."""
    return EVALUATIONS.seconds / 120


def _silent_since() -> datetime:
    """A runner that has not been in touch since then is taken to be away."""
    return timezone.now() - timedelta(seconds=24 * report_seconds())


def is_in_touch(runner: Runner) -> bool:
    return runner.last_contact >= _silent_since()


def live_runners(suite: Suite | int) -> QuerySet[Runner]:
    return Runner.objects.filter(suite=suite, last_contact__gte=_silent_since())


def place_of(evaluation: Evaluation) -> int | None:
    """Its place in its suite's queue, from 1. None if it is not in the queue."""
    if evaluation.status != Status.APPROVED or evaluation.due_at > timezone.now():
        return None
    ahead = Q(due_at__lt=evaluation.due_at) | Q(due_at=evaluation.due_at, pk__lt=evaluation.pk)
    queue = Evaluation.objects.filter(
        status=Status.APPROVED, version__suite=evaluation.version.suite_id
    )
    return 1 + queue.filter(ahead).count()


def why_waiting(evaluation: Evaluation) -> Wait | None:
    if evaluation.status == Status.REQUESTED:
        return "approval"
    if evaluation.status == Status.RUNNING:
        runner = evaluation.runner
        return "silent_runner" if runner and not is_in_touch(runner) else None
    if evaluation.status != Status.APPROVED:
        return None
    if evaluation.obstacle:
        return "obstacle"
    if evaluation.due_at > timezone.now():
        return "schedule"
    return "queue" if live_runners(evaluation.version.suite_id).exists() else "no_runner"


def is_stuck(evaluation: Evaluation) -> bool:
    """Whether it will not go on until the owner does something."""
    lease = timedelta(seconds=EVALUATIONS.seconds)
    match why_waiting(evaluation):
        case "obstacle":
            return True
        case "no_runner":
            return evaluation.due_at + lease < timezone.now()
        case "silent_runner":
            return evaluation.due_at < timezone.now()
    return False
