"""A version's open flags with their evidence, for the admin and the command line. Private."""

from dataclasses import dataclass

from django.db.models import QuerySet

from heldout.boards.flags import Flag, Kind
from heldout.formats.records import Cause, Outcome
from heldout.suites.answers import AMBIGUOUS, AnswerKeys
from leaderboard.boards.build import board_and_flags
from leaderboard.boards.selection import Selection, suite_state
from leaderboard.diagnostics.cheats import attempts_that_count
from runs.models import Attempt
from tasks.models import SuiteVersion, VersionTask

MOST_SHOWN = 100
SIGNS: dict[Kind, str] = {
    "same_wrong_answer": "several profiles give the same wrong answer",
    "other_answer": "failures give another of its answers",
    "strong_fail": "stronger profiles fail it more than weaker ones",
    "grader_mismatch": "attempts are reported as grader_mismatch",
}


@dataclass(frozen=True)
class Suspect:
    flag: Flag
    use: VersionTask
    # One of the failures that raise it.
    failure: Attempt | None

    @property
    def example(self) -> str | None:
        return self.failure.answer if self.failure else None

    @property
    def given(self) -> list[str] | None:
        """The name and the value of the task's answer that the failure gives, if it gives one."""
        matched = self.failure.matched if self.failure else None
        return None if matched is None or matched < 0 else self.use.answers[matched]

    @property
    def expected(self) -> list[str] | None:
        """The name and the value of the answer that counts."""
        if not self.use.answers:
            return None
        counting = AnswerKeys(self.use.answers, self.use.answer_key).counting
        return [counting, dict(self.use.answers)[counting]]

    @property
    def sign(self) -> str:
        return SIGNS[self.flag.kind]


@dataclass(frozen=True)
class Suspects:
    flagged: list[Suspect]
    # Open flags beyond those in `flagged`.
    more: int
    unruled: QuerySet[Attempt]


def suspects_of(version: SuiteVersion) -> Suspects:
    slug = version.suite.slug
    _, flags = board_and_flags(Selection(slug, version.label), suite_state(slug))
    shown = sorted(flags, key=lambda flag: flag.task)[:MOST_SHOWN]
    uses = VersionTask.objects.filter(version=version, task__public_id__in={f.task for f in shown})
    by_id = {use.task.public_id: use for use in uses.current().select_related("task")}
    attempts = attempts_that_count(version)
    flagged = [Suspect(flag, by_id[flag.task], _failure(attempts, flag)) for flag in shown]
    return Suspects(flagged, len(flags) - len(shown), unruled_attempts(version))


def unruled_attempts(version: SuiteVersion) -> QuerySet[Attempt]:
    attempts = attempts_that_count(version).order_by("pk")
    graded_here = VersionTask.objects.filter(version=version).exclude(answers=[]).exists()
    return attempts.filter(matched=AMBIGUOUS) if graded_here else attempts.none()


def _failure(attempts: QuerySet[Attempt], flag: Flag) -> Attempt | None:
    failures = attempts.filter(
        entry__profile=flag.profiles[0], task__public_id=flag.task, outcome=Outcome.FAILED
    )
    if flag.kind == "other_answer":
        failures = failures.filter(matched__gte=0)
    elif flag.kind == "grader_mismatch":
        failures = failures.filter(cause=Cause.GRADER_MISMATCH)
    return failures.exclude(answer=None).last() or failures.last()
