"""Loads a version's tasks, and the attempts at them, as the public may know them."""

from collections.abc import Iterator, Sequence

from heldout.boards.attempts import PublicAttempt, as_public
from heldout.boards.tasks import natural_order
from heldout.boards.values import Board, PublicTask, SetAside
from runs.causes import cause_words
from runs.ledger.loading import load_attempts, load_attempts_at_tasks, load_tasks
from tasks.models import SuiteVersion, VersionTask


def tasks_set_aside(version: SuiteVersion, revision: int) -> SetAside:
    stored = VersionTask.objects.filter(version=version).at(revision)
    rows = stored.exclude(status=VersionTask.Status.ACTIVE).values_list("task__public_id", "status")
    retired = [public_id for public_id, status in rows if status == VersionTask.Status.RETIRED]
    return SetAside(len(rows) - len(retired), tuple(sorted(retired, key=natural_order)))


def public_attempts(board: Board) -> Iterator[PublicAttempt]:
    """In the board's order, holding one profile's attempts in memory at a time."""
    version = SuiteVersion.objects.get(suite__slug=board.slug, label=board.version)
    in_view = {task.id for task in board.tasks}
    tasks = {
        pk: task for pk, task in load_tasks(version, board.revision).items() if task.id in in_view
    }
    entries = dict(version.entries.values_list("profile", "pk"))
    causes = cause_words(version.suite_id)
    for row in board.rows:
        attempts = load_attempts(entries[row.profile.id], board.revision)
        yield from as_public(row.profile.id, attempts, tasks, causes)


def attempts_at_task(
    board: Board, task: PublicTask, profiles: Sequence[str]
) -> Iterator[PublicAttempt]:
    """In the order of the profiles, from one query."""
    version = SuiteVersion.objects.get(suite__slug=board.slug, label=board.version)
    task_pk = version.suite.tasks.get(public_id=task.id).pk
    found = load_attempts_at_tasks(version, board.revision, [task_pk], profiles)
    causes = cause_words(version.suite_id)
    for profile in filter(found.__contains__, profiles):
        yield from as_public(profile, found[profile], {task_pk: task}, causes)
