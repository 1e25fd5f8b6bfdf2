"""Tells one profile's attempts at a task apart, by the numbers that the public pages give them."""

from collections.abc import Sequence
from typing import NamedTuple

from runs.ledger.loading import load_attempts_at_tasks
from runs.models import Attempt
from tasks.models import SuiteVersion


class PlaceInCell(NamedTuple):
    number: int
    among: int


def places_in_cells(version: SuiteVersion, attempts: Sequence[Attempt]) -> dict[int, PlaceInCell]:
    """By primary key, for attempts at one task. One that is alone or off the board has none."""
    if not attempts:
        return {}
    profiles = {each.entry.profile_id for each in attempts}
    cells = load_attempts_at_tasks(version, version.suite.revision, [attempts[0].task_id], profiles)
    places = {
        (profile, *key): PlaceInCell(number, len(cell))
        for profile, cell in cells.items()
        if len(cell) > 1
        for number, key in enumerate(cell[["upload", "position"]].tolist(), 1)
    }
    keys = {it.pk: (it.entry.profile_id, it.run.upload_id, it.position) for it in attempts}
    return {pk: places[key] for pk, key in keys.items() if key in places}
