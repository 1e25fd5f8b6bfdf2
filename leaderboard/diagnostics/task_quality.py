"""Task quality figures with private keys, for the owner's page and command."""

import datetime
from typing import NamedTuple

from heldout.boards import notation
from heldout.boards.analysis.quality import TaskQuality, task_quality
from heldout.boards.values import Board
from heldout.faults import counted
from heldout.traces.context_use import how_often_read
from leaderboard.boards.build import cached_board
from leaderboard.boards.selection import Selection, suite_state
from leaderboard.diagnostics.cheats import attempts_that_count
from runs.models import Run
from runs.traces import traces_of
from tasks.models import SuiteVersion


class TaskOrigin(NamedTuple):
    task: str
    key: str
    date: datetime.date | None
    prompt_by: str
    review: str


class ModelExposure(NamedTuple):
    """The tasks that a model may have been trained on, by public ID."""

    model: str
    name: str
    released: datetime.date | None
    # From the day of its release or before, and those for which either date is missing.
    older: frozenset[str]
    unknown: frozenset[str]
    newer: int

    @property
    def text(self) -> str:
        if self.released is None:
            return f"{self.name} has no known release date, so any task may be older than it."
        total = counted(len(self.older) + len(self.unknown) + self.newer, "task")
        undated = f", and {len(self.unknown):,} with no date may be" if self.unknown else ""
        return (
            f"{self.name} was released on {notation.day(self.released)}: {len(self.older):,} of "
            f"{total} {'is' if len(self.older) == 1 else 'are'} older{undated}."
        )


def quality_of(version: SuiteVersion) -> list[TaskQuality]:
    keys = dict(version.suite.tasks.values_list("public_id", "key"))
    return task_quality(_board_of(version), keys)


def origins_of(version: SuiteVersion) -> dict[str, TaskOrigin]:
    """By public ID, also for the tasks that wait for calibration."""
    uses = version.posed_tasks()
    rows = uses.values_list("task__public_id", "task__key", "date", "prompt_by", "review")
    return {row[0]: TaskOrigin(*row) for row in rows.order_by("task__key")}


def exposure_of(version: SuiteVersion, origins: dict[str, TaskOrigin]) -> list[ModelExposure]:
    """For each model of the board, the newest first. Empty if no task has a date."""
    board = _board_of(version)
    dates = {task.id: origins[task.id].date for task in board.tasks}
    models = {row.profile.model: row.profile for row in board.rows} if any(dates.values()) else {}
    found = []
    for model, profile in sorted(models.items()):
        released = profile.released
        unknown = frozenset(task for task, day in dates.items() if not (day and released))
        older = frozenset(
            task for task, day in dates.items() if day and released and day <= released
        )
        newer = len(dates) - len(older) - len(unknown)
        found.append(ModelExposure(model, profile.model_name, released, older, unknown, newer))
    return sorted(found, key=lambda it: it.released or datetime.date.min, reverse=True)


def context_reading(version: SuiteVersion) -> dict[str, str]:
    """For each profile that has a context, how often that reached its model."""
    attempts = attempts_that_count(version).filter(entry__profile__context_digest__isnull=False)
    traces = traces_of(Run.objects.filter(pk__in=attempts.values("run")))
    uses = {(run, at): use for run, at, use in traces.values_list("run", "position", "context_use")}
    places: dict[str, list[tuple[int, int]]] = {}
    for profile, run, at in attempts.values_list("entry__profile", "run", "position"):
        places.setdefault(profile, []).append((run, at))
    return {profile: how_often_read(map(uses.get, own)) for profile, own in sorted(places.items())}


def _board_of(version: SuiteVersion) -> Board:
    slug = version.suite.slug
    return cached_board(Selection(slug, version.label), suite_state(slug))
