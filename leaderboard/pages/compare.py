"""Compare: one profile against another, or the effect of each setting."""

from dataclasses import replace
from functools import partial
from html import escape
from itertools import islice

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.safestring import SafeString
from ninja import Field, Query

from heldout.boards import wording
from heldout.boards.analysis.compare import (
    Comparison,
    Difference,
    DifferingUnit,
    PairedUsage,
    compare_profiles,
    place_of,
    units_won,
)
from heldout.boards.analysis.effects import (
    MAIN_SETTINGS,
    PAIRS_ON_A_PAGE,
    Effect,
    Effects,
    paired_effects,
)
from heldout.boards.analysis.helped import aid_pairs, what_helped
from heldout.boards.analysis.listing import Listing
from heldout.boards.analysis.plan import Plan, plan_for
from heldout.boards.analysis.verdict import leaders_of
from heldout.boards.notation import money_places, percent
from heldout.boards.refusals import BadParameter
from heldout.boards.values import Board, Row
from heldout.stats import ALPHA
from heldout.stats.power import MOST_REPEATS
from leaderboard.boards.links import STATIC_BUILD, board_url
from leaderboard.boards.profiles import details_by_profile
from leaderboard.boards.selection import Selection, asked_page
from leaderboard.rendering.endpoints import (
    BoardQuery,
    ListedQuery,
    PageNumber,
    board_json,
    endpoint,
)
from leaderboard.rendering.errors import public_page
from leaderboard.rendering.layout import View, board_page, page_links
from leaderboard.rendering.ranking_table import prices_of

MEASURES = {"Tokens": "tokens", "Time": "wall_seconds", "Cost": "cost_with_estimates"}
# How many of the tasks that one side wins are listed. The per-task table has the rest.
MOST_LISTED = 1000
# A plot of differences reaches this far to either side of zero: the first that holds them all.
AXIS_LIMITS = (0.05, 0.1, 0.25, 0.5, 1.0)


class PairQuery(BoardQuery):
    a: str = Field("", description="Required: the ID of the profile whose side is taken.")
    b: str = Field("", description="Required: the ID of the other profile.")


class EffectsQuery(ListedQuery):
    setting: str = Field("", description="List all the pairs of this setting, page by page.")
    page: PageNumber = Field(default_factory=str, description="Needs `setting`.")


@public_page
def compare(request: HttpRequest, slug: str) -> HttpResponse:
    chosen = {side: request.GET[side] for side in "ab" if request.GET.get(side)}
    if len(chosen) == 2:
        return board_page(request, slug, "compare", "compare.html", partial(_pair_context, chosen))
    setting, page = request.GET.get("setting") or None, asked_page(request.GET)
    context = partial(_effects_context, chosen, setting, page)
    return board_page(request, slug, "compare", "effects.html", context, setting=setting, page=page)


@endpoint(
    "/boards/{slug}/compare",
    "compare",
    "One profile against another",
    Comparison,
    may_withhold=True,
)
def compare_json(request: HttpRequest, slug: str, query: Query[PairQuery]) -> HttpResponseBase:
    key = ("compare", *_both_ids(query))
    return board_json(
        request,
        slug,
        lambda board: compare_profiles(board.whole, query.a, query.b, details_by_profile),
        key,
    )


@endpoint(
    "/boards/{slug}/plan",
    "plan",
    "What it would take to tell two profiles apart",
    Plan,
    may_withhold=True,
)
def plan_json(request: HttpRequest, slug: str, query: Query[PairQuery]) -> HttpResponseBase:
    key = ("plan", *_both_ids(query))
    return board_json(request, slug, lambda board: plan_for(board.whole, query.a, query.b), key)


@endpoint(
    "/boards/{slug}/effects", "effects", "Pairs of profiles that differ in one setting", Effects
)
def effects_json(request: HttpRequest, slug: str, query: Query[EffectsQuery]) -> HttpResponseBase:
    setting, page = query.setting or None, asked_page(vars(query))
    key = ("effects", setting, page)
    return board_json(
        request,
        slug,
        lambda board: paired_effects(board, details_by_profile, setting, page),
        key,
    )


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


def _pair_context(chosen: dict[str, str], view: View) -> dict[str, object]:
    # A filter narrows the choice of a pair, and does not undo one.
    board, selection = view.board.whole, view.selection
    pair = compare_profiles(board, chosen["a"], chosen["b"], details_by_profile)
    first, second = (place_of(board, chosen[side], side) for side in "ab")
    a, b = board.rows[first], board.rows[second]
    won, lost = units_won(board, first, second), units_won(board, second, first)
    only_them = replace(selection, listing=Listing(only=f"{pair.a},{pair.b}"))
    names, cost = wording.short_names(board), _cost(pair)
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
        "reach": _axis_limit([pair]),
        "test_holds": pair.p_value < ALPHA,
        "has_groups": any(task.group for task in board.tasks),
        "usage": _usage(pair),
        "cost_places": money_places([cost.a, cost.b, cost.difference]),
        "has_usage": any((used.a, used.b) != (None, None) for *_, used in _usage(pair)),
        "differing": [
            (side, len(units), _task_links(units[:MOST_LISTED], side, selection))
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


def _task_links(units: list[DifferingUnit], side: str, selection: Selection) -> SafeString:
    def chip(unit: DifferingUnit) -> str:
        links = (
            f'<a href="{escape(board_url(selection, "task", id))}">{id}</a>' for id in unit.tasks
        )
        rates = (unit.a, unit.b) if side == "A" else (unit.b, unit.a)
        figures = " · ".join(percent(rate, 0) for rate in rates)
        return f"<li>{' + '.join(links)} <small>{figures}</small></li>"

    return SafeString("".join(map(chip, units)))


def _effects_context(
    chosen: dict[str, str], setting: str | None, page: int, view: View
) -> dict[str, object]:
    board, selection, _ = view
    effects = paired_effects(board, details_by_profile, setting, page).effects
    reach = _axis_limit([pair for effect in effects for pair in effect.pairs])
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
        "cost_places": money_places(_cost(pair).difference for pair in effect.pairs),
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
        **(_pairs_in_copy(board, selection) if STATIC_BUILD.get() and not chosen else {}),
    }


def _pairs_in_copy(board: Board, selection: Selection) -> dict[str, object]:
    """The first row against each other. A category has only the pairs that its ranking links."""
    rows, top = board.rows, leaders_of(board)
    others = rows[1:]
    if board.category:
        close = top.peers if top.finding == "contested" else ()
        others = (*others[:1], *(row for row in others[1:] if row.profile.id in close))
    return {
        "against_first": [
            (row, board_url(selection, "compare", a=rows[0].profile.id, b=row.profile.id))
            for row in others
        ],
        "all_pairs_url": board.category and board_url(replace(selection, category=None), "compare"),
    }


def _names(board: Board, rows: list[Row]) -> dict[str, str]:
    alike = wording.lookalikes(board)
    return {
        profile.id: wording.full_name(profile) + (f" ({profile.id})" if profile.id in alike else "")
        for profile in (row.profile for row in rows)
    }


def _cost(pair: Difference) -> PairedUsage:
    return pair.cost_with_estimates or pair.cost_usd


def _usage(pair: Difference) -> list[tuple[str, str, PairedUsage]]:
    return [(label, name, vars(pair)[name]) for label, name in MEASURES.items()]


def _axis_limit(pairs: list[Difference]) -> float:
    ends = [abs(end) for pair in pairs for end in (*(pair.interval or ()), pair.difference or 0)]
    return next((reach for reach in AXIS_LIMITS if reach >= max(ends, default=0)), AXIS_LIMITS[-1])


def _both_ids(query: PairQuery) -> tuple[str, str]:
    for name, profile_id in (("a", query.a), ("b", query.b)):
        if not profile_id:
            raise BadParameter(f"The parameter '{name}' is missing. Give two profile IDs, a and b.")
    return query.a, query.b
