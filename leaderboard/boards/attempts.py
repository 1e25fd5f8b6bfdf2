"""Loads the attempts behind a board, for its downloads and task pages."""

from collections.abc import Iterator, Sequence

from heldout.boards.attempts import PublicAttempt, as_public
from heldout.boards.values import Board, PublicTask
from leaderboard.boards.tasks import load_tasks
from runs.ledger.loading import load_attempts, load_attempts_at_tasks
from tasks.models import SuiteVersion


def public_attempts(board: Board) -> Iterator[PublicAttempt]:
    """In the board's order, holding one profile's attempts in memory at a time."""
    version = SuiteVersion.objects.get(suite__slug=board.slug, label=board.version)
    in_view = {task.id for task in board.tasks}
    tasks = {
        pk: task for pk, task in load_tasks(version, board.revision).items() if task.id in in_view
    }
    entries = dict(version.entries.values_list("profile", "pk"))
    for row in board.rows:
        attempts = load_attempts(entries[row.profile.id], board.revision)
        yield from as_public(row.profile.id, attempts, tasks)


def attempts_at_task(
    board: Board, task: PublicTask, profiles: Sequence[str]
) -> Iterator[PublicAttempt]:
    """In the order of the profiles, from one query."""
    version = SuiteVersion.objects.get(suite__slug=board.slug, label=board.version)
    task_pk = version.suite.tasks.get(public_id=task.id).pk
    found = load_attempts_at_tasks(version, board.revision, [task_pk], profiles)
    for profile in filter(found.__contains__, profiles):
        yield from as_public(profile, found[profile], {task_pk: task})
