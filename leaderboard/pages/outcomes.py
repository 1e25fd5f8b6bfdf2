"""Outcomes: how each profile's attempts ended, and why."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse

from heldout.boards.analysis.outcomes import (
    OutcomeRow,
    Outcomes,
    outcomes_of,
    tasks_with_untrue_summaries,
)
from heldout.boards.values import Row
from heldout.boards.wording import CAUSES, NOT_GIVEN, OWN_CAUSE, REASONS
from leaderboard.boards.links import board_url, data_links
from leaderboard.boards.selection import Selection
from leaderboard.rendering.endpoints import TableView
from leaderboard.rendering.errors import public_page
from leaderboard.rendering.layout import View, board_page

Words = Mapping[str, tuple[str, str]]
# For each configuration, the tasks with an untrue summary that get a link.
MOST_LINKED = 20


OUTCOMES = TableView("outcomes", "Attempts by outcome, cause and reason", Outcomes, outcomes_of)


class Share(NamedTuple):
    name: str
    meaning: str
    attempts: int
    fraction: float


class OutcomeLine(NamedTuple):
    row: Row
    found: OutcomeRow
    causes: list[Share]
    reasons: list[Share]


@public_page
def outcomes(request: HttpRequest, slug: str) -> HttpResponse:
    return board_page(request, slug, "outcomes", "outcomes.html", _context)


def _context(view: View) -> dict[str, object]:
    board, selection, _ = view
    rows = outcomes_of(board).rows
    lines = [
        OutcomeLine(row, found, _shares([found.causes], CAUSES), _shares([found.reasons], REASONS))
        for row, found in zip(board.rows, rows, strict=True)
    ]
    untrue = tasks_with_untrue_summaries(board)
    counts = ("passed", "failed", "ungraded", "summaries_checked", "summaries_untrue")
    group_sizes = Counter(task.group for task in board.tasks if task.group)
    return {
        "lines": lines,
        "totals": {name: sum(getattr(row, name) for row in rows) for name in counts},
        "causes": _shares((row.causes for row in rows), CAUSES),
        "reasons": _shares((row.reasons for row in rows), REASONS),
        "downloads": data_links(selection, "outcomes"),
        "has_floor": any(row.floor is not None for row in rows),
        "checked": [
            (line, *_links(selection, line.row, untrue.get(line.row.profile.id, [])))
            for line in lines
            if line.found.summaries_checked
        ],
        "attempts_url": board_url(selection, "api:attempts_csv"),
        "grouped": [line for line in lines if line.found.agreement],
        "has_groups": any(size > 1 for size in group_sizes.values()),
    }


def _links(selection: Selection, row: Row, tasks: list[str]) -> tuple[list[tuple[str, str]], int]:
    """The links, and how many tasks get none. Anyone but the owner ends on the task's page."""
    links = [
        (task, board_url(selection, "task_attempts", task, profile=row.profile.id))
        for task in tasks[:MOST_LINKED]
    ]
    return links, len(tasks) - len(links)


def _shares(tallies: Iterable[Mapping[str, int]], words: Words) -> list[Share]:
    """The commonest first. Empty if no attempt says why."""
    counts = sum(map(Counter, tallies), Counter[str]())
    if set(counts) <= {NOT_GIVEN}:
        return []
    return [
        Share(*words.get(word, (word, OWN_CAUSE)), count, count / counts.total())
        for word, count in counts.most_common()
    ]
