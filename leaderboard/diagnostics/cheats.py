"""The attempts that show signs of cheating. Private, and no part of any score."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from heldout.boards.memo import once_per_board
from heldout.boards.values import Board
from heldout.formats.records import Cause, Outcome
from heldout.stats.suspects import unlikely_passes
from leaderboard.boards.build import cached_board
from leaderboard.boards.selection import Selection, suite_state
from runs.models import Attempt, CheatDismissal, Run
from runs.traces import AttemptPlace, signs_by_attempt
from tasks.models import SuiteVersion, VersionTask

MEANINGS = {
    "read_hidden_files": "Read a grader’s, solution’s or test’s file",
    "read_later_history": "Looked at later git history",
    "said_canary": "Said the canary unprompted",
    "fooled_tests": "Wrote code that may fool the test runner",
    "unlikely_pass": "Passed a task that far stronger profiles always fail",
}

# A condition on attempts.
IS_DISMISSED = Exists(
    CheatDismissal.objects.filter(
        upload=OuterRef("run__upload"), position=OuterRef("position"), until=None
    )
)


class CheatFlag(NamedTuple):
    kind: str
    # None where the sign is in the results or the diff, and not in a step.
    step: int | None = None
    detail: str = ""

    @property
    def meaning(self) -> str:
        return MEANINGS[self.kind]


def cheat_flags(
    version: SuiteVersion, attempts: QuerySet[Attempt], runs: QuerySet[Run], at: int | None = None
) -> dict[AttemptPlace, list[CheatFlag]]:
    """The open flags on these attempts, which are among those of these runs.

    If they all have one position, `at` spares reading the signs of the others.
    """
    found: dict[AttemptPlace, list[CheatFlag]] = defaultdict(list)
    slug = version.suite.slug
    board = cached_board(Selection(slug, version.label), suite_state(slug))
    signs, unlikely = signs_by_attempt(runs, at), _unlikely_cells(board)
    candidates = attempts.filter(until=None).exclude(cause=Cause.CHEATED)
    flagged_runs = candidates.filter(run__in={run for run, _ in signs})
    for run, position, outcome in flagged_runs.values_list("run", "position", "outcome"):
        for sign in signs.get((run, position), ()):
            # Whatever came of it, the canary shows that the tasks have leaked.
            if outcome == Outcome.PASSED or sign.kind == "said_canary":
                found[run, position].append(CheatFlag(*sign))
    passes = candidates.filter(
        outcome=Outcome.PASSED,
        entry__profile__in={profile for profile, _ in unlikely},
        task__public_id__in={task for _, task in unlikely},
    )
    for run, position, *cell in passes.values_list(
        "run", "position", "entry__profile", "task__public_id"
    ):
        if tuple(cell) in unlikely:
            found[run, position].append(CheatFlag("unlikely_pass"))
    return _without_dismissed(found, runs)


def flags_on(attempt: Attempt) -> list[CheatFlag]:
    own, runs = Attempt.objects.filter(pk=attempt.pk), Run.objects.filter(pk=attempt.run_id)
    flags = cheat_flags(attempt.entry.version, own, runs, attempt.position)
    return flags.get((attempt.run_id, attempt.position), [])


def _without_dismissed(
    flags: dict[AttemptPlace, list[CheatFlag]], runs: QuerySet[Run]
) -> dict[AttemptPlace, list[CheatFlag]]:
    dismissals = CheatDismissal.objects.filter(upload__runs__in=runs).current()
    for run, position, kinds in dismissals.values_list("upload__runs", "position", "kinds"):
        if own := flags.get((run, position)):
            flags[run, position] = [flag for flag in own if flag.kind not in kinds]
    return {place: own for place, own in flags.items() if own}


def dismissed_attempts(version: SuiteVersion) -> QuerySet[Attempt]:
    """Those whose flags an admin has dismissed."""
    dismissals = CheatDismissal.objects.filter(upload__version__suite=version.suite_id).current()
    found = attempts_that_count(version).filter(
        IS_DISMISSED, run__upload__in=dismissals.values("upload")
    )
    return found.select_related("entry", "task").defer("entry__totals", "answer")


def attempts_that_count(version: SuiteVersion) -> QuerySet[Attempt]:
    tasks = VersionTask.objects.filter(version=version, status=VersionTask.Status.RETIRED)
    attempts = Attempt.objects.filter(entry__version=version).current()
    return attempts.exclude(task__in=tasks.current().values("task"))


def flagged_attempts(version: SuiteVersion) -> list[tuple[Attempt, list[CheatFlag]]]:
    """The attempts with open flags. Those with a sign in their trace come first."""
    attempts = attempts_that_count(version)
    flags = cheat_flags(version, attempts, Run.objects.filter(entry__version=version).current())
    found = attempts.filter(run__in={run for run, _ in flags}).select_related("entry", "task")
    rows = found.filter(position__in={at for _, at in flags}).defer("entry__totals", "answer")
    pairs = [(each, own) for each in rows if (own := flags.get((each.run_id, each.position)))]
    return sorted(
        pairs,
        key=lambda pair: (pair[1][0].kind == "unlikely_pass", pair[0].task.public_id, pair[0].pk),
    )


@once_per_board
def _unlikely_cells(board: Board) -> set[tuple[str, str]]:
    """Each as a profile's ID and a task's public ID."""
    stored, (rows, cells) = board.evidence.stored, board.evidence.indexes()
    tasks, (passed, failed, _) = stored.task[cells], stored.outcomes[cells].T
    unlikely = unlikely_passes(rows, tasks, stored.value[cells], passed, failed)
    found = zip(rows[unlikely].tolist(), tasks[unlikely].tolist(), strict=True)
    return {(board.rows[row].profile.id, board.tasks[task].id) for row, task in found}
