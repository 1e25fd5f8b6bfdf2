from dataclasses import replace
from functools import partial
from html import escape

from django.http import HttpRequest, HttpResponse
from django.utils.safestring import SafeString

from heldout.boards import wording
from heldout.boards.analysis.compare import (
    Difference,
    DifferingUnit,
    PairedUsage,
    compare_profiles,
    place_of,
    units_won,
)
from heldout.boards.analysis.effects import MAIN_SETTINGS, PAIRS_ON_A_PAGE, Effect, paired_effects
from heldout.boards.analysis.listing import Listing
from heldout.boards.analysis.plan import plan_for
from heldout.boards.notation import percent
from heldout.boards.values import Board, Row
from heldout.stats import ALPHA
from heldout.stats.power import MOST_REPEATS
from leaderboard.boards.profiles import details_by_profile
from leaderboard.boards.selection import Selection, asked_page
from leaderboard.pages.board_notes import helped_section
from leaderboard.pages.errors import public_page
from leaderboard.pages.layout import View, board_page
from leaderboard.pages.links import STATIC_BUILD, board_url
from leaderboard.pages.page_links import page_links
from leaderboard.pages.ranking import prices_of

MEASURES = {"Tokens": "tokens", "Time": "wall_seconds", "Cost": "cost_with_estimates"}
# On each side. The table has the rest.
MOST_LISTED = 1000
# A plot of differences reaches this far to either side of zero: the first that holds them all.
REACHES = (0.05, 0.1, 0.25, 0.5, 1.0)


@public_page
def compare(request: HttpRequest, slug: str) -> HttpResponse:
    chosen = {side: request.GET[side] for side in "ab" if request.GET.get(side)}
    if len(chosen) == 2:
        return board_page(request, slug, "compare", "compare.html", partial(_pair, chosen))
    setting, page = request.GET.get("setting") or None, asked_page(request.GET)
    context = partial(_effects, chosen, setting, page)
    return board_page(request, slug, "compare", "effects.html", context, setting=setting, page=page)


def _pair(chosen: dict[str, str], view: View) -> dict[str, object]:
    # A filter narrows the choice of a pair, and does not undo one.
    board, selection = view.board.whole, view.selection
    pair = compare_profiles(board, chosen["a"], chosen["b"], details_by_profile)
    first, second = (place_of(board, chosen[side], side) for side in "ab")
    a, b = board.rows[first], board.rows[second]
    won, lost = units_won(board, first, second), units_won(board, second, first)
    only_them = replace(selection, listing=Listing(only=f"{pair.a},{pair.b}"))
    names = wording.short_names(board)
    is_open = pair.verdict in ("undecided", "borderline") and pair.shared and pair.a != pair.b
    by_status = {
        status: [line for line in pair.settings if line.status == status]
        for status in ("different", "same", "unknown")
    }
    return {
        **_picker(chosen, view.board, selection),
        "pair": pair,
        "covered": board,
        "plan": plan_for(board, pair.a, pair.b) if is_open else None,
        "most_repeats": MOST_REPEATS,
        "prices": prices_of([a, b]),
        "table_url": board_url(only_them, "tasks", order="hardest"),
        "sides": {"A": a, "B": b},
        "ahead": a if pair.verdict == "ahead" else b,
        "name_a": names[pair.a],
        "name_b": names[pair.b],
        "reach": _reach([pair]),
        "test_holds": pair.p_value < ALPHA,
        "has_groups": any(task.group for task in board.tasks),
        "usage": _usage(pair),
        "has_usage": any((used.a, used.b) != (None, None) for *_, used in _usage(pair)),
        "differing": [
            (side, len(units), _chips(units[:MOST_LISTED], side, selection))
            for side, units in (("A", won), ("B", lost))
            if units
        ],
        "setting_lines": by_status["different"]
        + [line for line in by_status["unknown"] if (line.a, line.b) != (None, None)],
        "same": by_status["same"],
        "unrecorded": [line for line in pair.settings if (line.a, line.b) == (None, None)],
        "swap_url": not STATIC_BUILD.get() and board_url(selection, "compare", a=pair.b, b=pair.a),
        "json_url": board_url(selection, "api:compare", **chosen),
    }


def _chips(units: list[DifferingUnit], side: str, selection: Selection) -> SafeString:
    def chip(unit: DifferingUnit) -> str:
        links = (
            f'<a href="{escape(board_url(selection, "task", id))}">{id}</a>' for id in unit.tasks
        )
        rates = (unit.a, unit.b) if side == "A" else (unit.b, unit.a)
        figures = " · ".join(percent(rate, 0) for rate in rates)
        return f"<li>{' + '.join(links)} <small>{figures}</small></li>"

    return SafeString("".join(map(chip, units)))


def _effects(
    chosen: dict[str, str], setting: str | None, page: int, view: View
) -> dict[str, object]:
    board, selection, _ = view
    effects = paired_effects(board, details_by_profile, setting, page).effects
    reach = _reach([pair for effect in effects for pair in effect.pairs])
    return {
        **_picker(chosen, board, selection),
        "setting": setting,
        "helped": None if setting else helped_section(board, selection, PAIRS_ON_A_PAGE),
        "sections": [_section(effect, board, selection) for effect in effects],
        "reach": reach,
        "pair_count": sum(effect.paging.total for effect in effects),
        "decisive_count": sum(effect.ahead + effect.behind for effect in effects),
        "json_url": board_url(selection, "api:effects"),
    }


def _section(effect: Effect, board: Board, selection: Selection) -> dict[str, object]:
    def url(page: int) -> str:
        return board_url(selection, "compare", setting=effect.setting, page=page)

    profiles = {row.profile.id: row.profile for row in board.rows}
    estimated = {row.profile.id for row in board.rows if row.is_estimated}
    unrecorded = {name for pair in effect.pairs for name in pair.unrecorded}
    return {
        "effect": effect,
        "lines": [
            (
                pair,
                profiles[pair.a],
                board_url(selection, "compare", a=pair.a, b=pair.b),
                _usage(pair),
                estimated & {pair.a, pair.b},
            )
            for pair in effect.pairs
        ],
        "measures": [
            label
            for label, name in MEASURES.items()
            if any(vars(pair)[name].tasks for pair in effect.pairs)
        ],
        "decisive": effect.ahead + effect.behind,
        "level": effect.paging.total - effect.higher - effect.lower,
        "widest": max(effect.highest_difference, -effect.lowest_difference),
        "unrecorded": [name for name in MAIN_SETTINGS if name in unrecorded],
        "all_url": url(1),
        "links": page_links("Pairs", effect.paging, url),
    }


def _picker(chosen: dict[str, str], board: Board, selection: Selection) -> dict[str, object]:
    """A side that is not chosen starts at the best of the other profiles."""
    in_view = {row.profile.id for row in board.rows} | set(chosen.values())
    rows = [row for row in board.whole.rows if row.profile.id in in_view or len(in_view) < 2]
    names = _names(board, rows)
    others = (profile_id for profile_id in names if profile_id not in chosen.values())
    return {
        "options": [(row, names[row.profile.id]) for row in rows],
        "picked": {side: chosen.get(side) or next(others, None) for side in "ab"},
        "form_url": board_url(Selection(board.slug), "compare"),
        "effects_url": board_url(replace(selection, a=None, b=None), "compare"),
        "against_first": [
            (row, board_url(selection, "compare", a=rows[0].profile.id, b=row.profile.id))
            for row in (rows[1:] if STATIC_BUILD.get() and not (chosen or board.category) else ())
        ],
    }


def _names(board: Board, rows: list[Row]) -> dict[str, str]:
    alike = wording.lookalikes(board)
    return {
        profile.id: wording.full_name(profile) + (f" ({profile.id})" if profile.id in alike else "")
        for profile in (row.profile for row in rows)
    }


def _usage(pair: Difference) -> list[tuple[str, str, PairedUsage]]:
    return [(label, name, vars(pair)[name]) for label, name in MEASURES.items()]


def _reach(pairs: list[Difference]) -> float:
    ends = [abs(end) for pair in pairs for end in (*(pair.interval or ()), pair.difference or 0)]
    return next((reach for reach in REACHES if reach >= max(ends, default=0)), REACHES[-1])
