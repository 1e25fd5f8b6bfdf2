"""Who leads, who is close and who is cheapest, and the opening sentence that says so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from heldout.boards import notation, wording
from heldout.boards.analysis.health import health_of
from heldout.boards.memo import once_per_view
from heldout.boards.ranking import unit_values_of
from heldout.boards.values import Board, Row
from heldout.faults import counted
from heldout.stats import ALPHA
from heldout.stats.arrays import TOLERANCE
from heldout.stats.pairs import PAIRS_AT_ONCE, compare_all, compare_in_blocks
from heldout.stats.ranks import rank_ranges, ranks

Finding = Literal["no_results", "none_ranked", "one_ranked", "unordered", "contested", "clear"]
Price = Literal["cost_usd", "cost_with_estimates", "total_tokens"]
# More profiles than this are counted instead of named.
MOST_NAMED = 2
Sentence = list[str]


@dataclass(frozen=True)
class Cheapest:
    """Of the leaders and their peers. Among equals, the one that ranks highest."""

    profile: str
    measure: Price
    per_attempt: float
    # Those with a note on their usage, or without this measure.
    left_out: tuple[str, ...]


@dataclass(frozen=True)
class Leaders:
    finding: Finding
    leaders: tuple[str, ...]
    peers: tuple[str, ...] = ()
    cheapest: Cheapest | None = None


class Name(str):
    """A part of a sentence that names a profile, which a page sets apart."""

    is_name = True


class BoardVerdict(BaseModel):
    """About the rows in view, as if the board had no others."""

    finding: Finding = Field(
        description="`unordered`: every rank range spans them all. `contested`: the leader has "
        "peers or is tied. `clear`: it is ahead of every other."
    )
    text: str = Field(description="The opening sentence. Its wording may change.")
    leaders: list[str] = Field(description="Those that rank highest.")
    peers: list[str] = Field(description="The other ranked profiles that a leader is not ahead of.")
    cheapest: Cheapest | None = Field(description="Only when contested, and usage allows.")


@once_per_view
def leaders_of(board: Board) -> Leaders:
    ranked, leaders = board.ranked, tuple(row.profile.id for row in board.leaders)
    if not ranked:
        return Leaders("none_ranked" if board.rows else "no_results", leaders)
    if len(ranked) == 1:
        return Leaders("one_ranked", leaders)
    places = _peer_places(board)
    peers = tuple(ranked[place].profile.id for place in places)
    if _is_unordered(board):
        return Leaders("unordered", leaders, peers)
    if len(leaders) == 1 and not peers:
        return Leaders("clear", leaders)
    return Leaders("contested", leaders, peers, _cheapest(board, [*range(len(leaders)), *places]))


def verdict_of(board: Board) -> BoardVerdict:
    return BoardVerdict(text="".join(sentence_of(board)), **vars(leaders_of(board)))


@once_per_view
def sentence_of(board: Board) -> Sentence:
    if board.hides_rows and not board.rows:
        return ["No configuration matches all of these filters."]
    if not board.rows:
        return ["No results yet: the ranking appears once attempts are published."]
    first, *rest = _finding(board)
    if not (scope := wording.scope_of(board)):
        return [first, *rest]
    return [f"{scope}, ", first if isinstance(first, Name) else wording.lower_first(first), *rest]


def _is_unordered(board: Board) -> bool:
    """Whether any of the ranked rows in view could be the first of them, or the last."""
    ranked = board.ranked
    if not board.hides_rows:
        return all(row.rank_range == (1, len(ranked)) for row in ranked)
    rank = ranks(np.array([row.rate for row in ranked]))
    blocks = compare_in_blocks(unit_values_of(board, range(len(ranked))))
    ranges = (rank_ranges(pairs, rank[rows]) for rows, pairs in blocks)
    return all((best == 1).all() and (worst == len(ranked)).all() for best, worst in ranges)


def _peer_places(board: Board) -> list[int]:
    """Where leaders tie, a profile is a peer unless every one of them is ahead of it."""
    leaders, ranked = len(board.leaders), len(board.ranked)
    peers, ours = [], unit_values_of(board, range(leaders))
    step = max(1, PAIRS_AT_ONCE // max(ours.shape))
    for start in range(leaders, ranked, step):
        others = range(start, min(start + step, ranked))
        pairs = compare_all(ours, unit_values_of(board, others))
        ahead = (pairs.p_value < ALPHA) & pairs.excludes_zero & (pairs.difference > 0)
        peers += [others[index] for index in np.flatnonzero(~ahead.all(axis=0))]
    return peers


def _cheapest(board: Board, places: list[int]) -> Cheapest | None:
    """Of the rows at these places, the one that costs least per attempt."""
    doubtful, rows = health_of(board).doubtful_usage, [board.rows[place] for place in places]
    trusted = [row for row in rows if row.profile.id not in doubtful]
    costs, tokens = (_per_attempt(trusted, name) for name in ("cost_with_estimates", "tokens"))
    measure: Price = "cost_with_estimates" if any(r.is_estimated for r in trusted) else "cost_usd"
    # Tokens stand in for cost only where they let more candidates be compared.
    if len(tokens) > len(costs):
        measure, costs = "total_tokens", tokens
    if not costs:
        return None
    lowest = min(costs.values())
    best = next(profile for profile, cost in costs.items() if cost <= lowest + TOLERANCE)
    left_out = tuple(row.profile.id for row in rows if row.profile.id not in costs)
    return Cheapest(best, measure, costs[best], left_out)


def _per_attempt(rows: list[Row], usage: str) -> dict[str, float]:
    means = {row.profile.id: getattr(row, usage).per_attempt for row in rows}
    return {profile: mean for profile, mean in means.items() if mean is not None}


def _finding(board: Board) -> Sentence:
    top, ranked, names = leaders_of(board), len(board.ranked), wording.short_names(board)
    if top.finding == "none_ranked" and board.apart:
        return [
            "No configuration is ranked: a rank needs results on enough tasks, all run or "
            "verified by the owner."
        ]
    if top.finding == "none_ranked":
        return ["No configuration has graded attempts on enough tasks to be ranked."]
    if top.finding == "unordered":
        return [
            *_lead(board, top),
            f", but {counted(len(board.tasks), 'task')} cannot order these {ranked:,} "
            "configurations: any of them could rank first or last.",
        ]
    leader, metric = Name(names[top.leaders[0]]), wording.metric_name(board.rules).lower()
    rate = f"a {metric} of {notation.percent(board.rows[0].rate)}{_reported(board.leaders, names)}"
    if top.finding == "one_ranked" and board.hides_rows and len(board.rows) == 1:
        return [leader, f" has {rate}."]
    if top.finding == "one_ranked":
        return ["Only one configuration is ranked: ", leader, f", with {rate}."]
    if top.finding == "clear":
        rest = "the other ranked one" if ranked == 2 else f"each of the other {ranked - 1:,}"
        return [leader, f" leads with {rate}, and is ahead of {rest} head to head."]
    peers = _named(top.peers, names, "others", " or ")
    doubt = [", but cannot be told apart from ", *peers] if peers else []
    # What is said of a sole leader is not said twice.
    cheapest = [
        row for row in board.ranked if top.cheapest and top.cheapest.profile == row.profile.id
    ]
    reported = "" if cheapest == board.leaders else _reported(cheapest, names)
    return [*_lead(board, top), *doubt, *_cheapest_clause(top, names), f"{reported}."]


def _lead(board: Board, top: Leaders) -> Sentence:
    """Who is first, and by how much."""
    names = wording.short_names(board)
    leaders = _named(top.leaders, names, "configurations", " and ")
    first, behind = board.rows[0].rate or 0, board.ranked[len(top.leaders) :]
    verb = "share the lead" if len(top.leaders) > 1 else "leads"
    margin = f" by {notation.gap(first - (behind[0].rate or 0))} points" if behind else ""
    rate = notation.percent(first) + _reported(board.leaders, names)
    return [*leaders, f" {verb}{margin}, at {rate}"]


def _reported(rows: Sequence[Row], names: Mapping[str, str]) -> str:
    """Such as " (self-reported)", to follow a figure that these rows share."""
    unchecked = [row for row in rows if not row.provenance.is_checked]
    labels = {wording.reported(row.provenance) for row in unchecked}
    if not labels:
        return ""
    label = labels.pop() if len(labels) == 1 else "wholly or partly self-reported"
    if len(unchecked) == len(rows):
        return f" ({label})"
    whose = names[unchecked[0].profile.id] if len(unchecked) == 1 else f"{len(unchecked):,} of them"
    return f" ({label} for {whose})"


def _cheapest_clause(top: Leaders, names: Mapping[str, str]) -> Sentence:
    cheapest = top.cheapest
    if cheapest is None:
        return []
    name = Name(names[cheapest.profile])
    compared = len(top.leaders) + len(top.peers) - len(cheapest.left_out)
    by_cost, amount = cheapest.measure != "total_tokens", cheapest.per_attempt
    price = notation.dollars(amount) if by_cost else f"{notation.count(amount)} tokens"
    if cheapest.measure == "cost_with_estimates":
        price = f"an estimated {price}" if compared == 1 else f"about {price}"
    if compared == 1:
        return ["; only ", name, f" has usage to rely on, at {price} an attempt"]
    among = f"the {compared:,} with usage to rely on" if cheapest.left_out else "these"
    superlative = "cheapest" if by_cost else "cheapest by tokens"
    if cheapest.measure == "cost_with_estimates":
        superlative = "cheapest by estimate"
    if top.leaders == (cheapest.profile,):
        return [f"; of {among}, it is also the {superlative}, at {price} an attempt"]
    return [f"; of {among}, ", name, f" is {superlative}, at {price} an attempt"]


def _named(profiles: Sequence[str], names: Mapping[str, str], noun: str, joint: str) -> Sentence:
    if len(profiles) > MOST_NAMED:
        return [f"{len(profiles):,} {noun}"]
    return [part for profile in profiles for part in (joint, Name(names[profile]))][1:]
