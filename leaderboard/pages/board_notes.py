"""How the ranking page shows the verdict and the data-health notes."""

from collections import defaultdict
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from heldout.boards import notation, wording
from heldout.boards.analysis.health import DataHealth, health_of
from heldout.boards.analysis.helped import aid_pairs, what_helped
from heldout.boards.analysis.verdict import leaders_of, sentence_of
from heldout.boards.values import Board
from heldout.faults import counted
from leaderboard.boards.profiles import details_by_profile
from leaderboard.boards.selection import Selection
from leaderboard.pages.links import board_url
from leaderboard.pages.ranking import Mark

MOST_LISTED = 12


class Few(NamedTuple):
    """The start of a list, and how much of it is left."""

    shown: list[tuple[str, str]]
    rest: int


def opening(board: Board, selection: Selection) -> dict[str, object]:
    standing = leaders_of(board)
    context = {"sentence": sentence_of(board), "standing": standing}
    if len(board.ranked) < 2:
        return context
    leader, cheapest = standing.leaders[0], standing.cheapest
    if cheapest and cheapest.profile != leader:
        other, label = cheapest.profile, "Compare the first with the cheapest"
    else:
        other, label = board.in_rank_order.rows[1].profile.id, "Compare the first two"
    url = board_url(selection, "compare", a=leader, b=other)
    return context | {"compare_url": url, "compare_label": label}


def helped_section(board: Board, selection: Selection, most: int) -> dict[str, object]:
    """The first few pairs that differ in context, instructions or MCP tools."""
    board = board.in_rank_order
    found = what_helped(board, aid_pairs(board, details_by_profile), wording.short_names(board))
    lines = [
        (each, board_url(selection, "compare", a=each.difference.a, b=each.difference.b))
        for each in islice(found, most)
    ]
    more = next(found, None) and board_url(replace(selection, a=None, b=None), "compare")
    return {"lines": lines, "more_url": more}


def marks_by_profile(board: Board, selection: Selection) -> dict[str, list[Mark]]:
    standing, marks = leaders_of(board), defaultdict(list)
    if standing.finding == "contested":
        for peer in standing.peers:
            url = board_url(selection, "compare", a=standing.leaders[0], b=peer)
            marks[peer].append(Mark("not clearly behind", "peer", url))
        if standing.cheapest:
            marks[standing.cheapest.profile] = [Mark("cheapest contender", "pick", "#verdict")]
    health = health_of(board)
    flagged = [
        *(
            (n.profile, f"{counted(n.failures, 'failure')} with no tokens")
            for n in health.tokenless_failures
        ),
        *((note.profile, "uneven coverage") for note in health.uneven_coverage),
        *((note.profile, "partial usage") for note in health.partial_usage),
    ]
    for profile, label in flagged:
        marks[profile].append(Mark(label, "caution", "#health"))
    return marks


def health_section(board: Board, selection: Selection) -> dict[str, object]:
    health = health_of(board)
    names = wording.short_names(board)

    def of_profiles(details: dict[str, str]) -> Few:
        noted = [row.profile.id for row in board.rows if row.profile.id in details][:MOST_LISTED]
        return Few([(names[each], details[each]) for each in noted], len(details) - len(noted))

    def of_tasks(tasks: list[str] | None) -> Few:
        links = [(task, board_url(selection, "task", task)) for task in (tasks or [])[:MOST_LISTED]]
        return Few(links, len(tasks or []) - len(links))

    return {
        "notes": health,
        "nobody": of_tasks(health.tasks_nobody_passes),
        "everybody": of_tasks(health.tasks_everybody_passes),
        **{kind: of_profiles(details) for kind, details in _details(health, board).items()},
    }


def _details(health: DataHealth, board: Board) -> dict[str, dict[str, str]]:
    tasks = counted(len(board.tasks), "task")
    return {
        "tokenless": {
            note.profile: f"{notation.percent(note.rate_without)} "
            f"({note.passed:,}/{note.graded_without:,} passed)"
            for note in health.tokenless_failures
        },
        "coverage": {n.profile: f"{n.tasks:,} of {tasks}" for n in health.uneven_coverage},
        "usage": {note.profile: ", ".join(note.measures) for note in health.partial_usage},
    }
