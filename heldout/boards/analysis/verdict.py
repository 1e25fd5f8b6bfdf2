"""Who leads, who is close and who is cheapest, and the headline that says so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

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


class Line(NamedTuple):
    label: str
    answer: Sentence
    # How sure the answer is.
    basis: str
    # The one profile that it recommends, if any.
    profile: str | None = None


class Headline(NamedTuple):
    # Which part of the board it is about, or why it has no lines.
    preface: str
    best: Line | None = None
    value: Line | None = None

    @property
    def lines(self) -> list[Line]:
        return [line for line in (self.best, self.value) if line]


class BoardVerdict(BaseModel):
    """About the rows in view, as if the board had no others."""

    finding: Finding = Field(
        description="`unordered`: every rank range spans them all. `contested`: the leader has "
        "peers or is tied. `clear`: it is ahead of every other."
    )
    text: str = Field(description="The headline. Its wording may change.")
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
def headline_of(board: Board) -> Headline:
    scope = wording.scope_of(board)
    if board.ranked:
        value = _best_value(board) if len(board.ranked) > 1 else None
        return Headline(scope and f"{scope}:", _best(board), value)
    if board.hides_rows and not board.rows:
        return Headline("No configuration matches all of these filters.")
    if not board.rows:
        return Headline("No results yet: the ranking appears once attempts are published.")
    why = (
        "No configuration is ranked: a rank needs results on enough tasks, all run or "
        "verified by the owner."
        if board.apart
        else "No configuration has graded attempts on enough tasks to be ranked."
    )
    return Headline(f"{scope}, {wording.lower_first(why)}" if scope else why)


def sentence_of(board: Board) -> Sentence:
    """The headline as running text."""
    headline = headline_of(board)
    lines = [f"{it.label}: {''.join(it.answer)}. {it.basis}" for it in headline.lines]
    return [" ".join(filter(None, [headline.preface, *lines]))]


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


def _best(board: Board) -> Line:
    top, names = leaders_of(board), wording.short_names(board)
    leaders, ranked = len(top.leaders), len(board.ranked)
    if top.finding == "one_ranked":
        basis = "No other is ranked."
    elif leaders == ranked:
        basis = "Tied: these tasks do not separate them."
    elif top.finding == "unordered":
        tasks = counted(len(board.tasks), "task")
        basis = f"Not settled: on {tasks}, {'either' if ranked == 2 else f'any of the {ranked:,}'}"
        basis += " could be best."
    else:
        if top.peers:
            peers = names[top.peers[0]] if len(top.peers) == 1 else f"{len(top.peers):,} others"
            lead = f"not clearly ahead of {peers}."
        else:
            rest = "one" if ranked - leaders == 1 else f"{ranked - leaders:,}"
            lead = f"clearly ahead of the other {rest}."
        basis = f"Tied, and {lead}" if leaders > 1 else lead[0].upper() + lead[1:]
    if leaders > MOST_NAMED:
        who: Sentence = [Name(f"{leaders:,} configurations")]
    else:
        who = [part for each in top.leaders for part in (" and ", Name(names[each]))][1:]
    rate = notation.percent(board.leaders[0].rate) + _caveats(board.leaders, names)
    return Line("Best", [*who, f", {rate}"], basis, top.leaders[0] if leaders == 1 else None)


def _best_value(board: Board) -> Line:
    """The cheapest contender: a leader, or one that is not clearly behind."""
    top, names = leaders_of(board), wording.short_names(board)
    contenders = {*top.leaders, *top.peers}
    places = [at for at, row in enumerate(board.ranked) if row.profile.id in contenders]
    cheapest = top.cheapest or _cheapest(board, places)

    def unanswered(answer: str, why: str) -> Line:
        return Line("Best value", [answer], why)

    if not any(row.cost_with_estimates.captured or row.tokens.captured for row in board.ranked):
        return unanswered("Unknown", "Neither cost nor tokens were captured.")
    among = "the best one" if len(places) == 1 else f"the {len(places):,} contenders"
    if cheapest is None:
        return unanswered("Unknown", f"Cost is missing or incomplete for {among}.")
    name, by_tokens = names[cheapest.profile], cheapest.measure == "total_tokens"
    row = next(row for row in board.ranked if row.profile.id == cheapest.profile)
    amount = f"{notation.count(cheapest.per_attempt)} tokens" if by_tokens else wording.cost_of(row)
    price, unknown = f"{amount} an attempt", len(cheapest.left_out)
    if unknown and unknown == len(places) - 1:
        figures = "token counts" if by_tokens else "costs"
        return unanswered("Unknown", f"Of {among}, only {name} has complete {figures}.")
    gaps = f", leaving out {unknown:,} with incomplete figures" * bool(unknown)
    least = "Fewest tokens" if by_tokens else "Cheapest"
    if top.finding == "unordered" and len(top.leaders) < len(board.ranked):
        return unanswered("Not settled", f"{least} near the top{gaps}: {name}.")
    if top.finding == "clear":
        basis = "No other matches its results, at any price."
    else:
        basis = f"{least} of {among}{gaps}."
    if top.leaders == (cheapest.profile,):
        answer: Sentence = [f"The same, at {price}"]
    else:
        answer = [Name(name), f", {notation.percent(row.rate)}{_caveats([row], names)} at {price}"]
    return Line("Best value", answer, basis, cheapest.profile)


def _caveats(rows: Sequence[Row], names: Mapping[str, str]) -> str:
    """Such as " (self-reported)", to follow a figure that these rows share."""

    def said_of(some: list[Row], label: str) -> str:
        if len(some) == len(rows):
            return label
        whose = names[some[0].profile.id] if len(some) == 1 else f"{len(some):,} of them"
        return f"{label} for {whose}"

    found = []
    if unchecked := [row for row in rows if not row.provenance.is_checked]:
        labels = {wording.reported(row.provenance) for row in unchecked}
        label = labels.pop() if len(labels) == 1 else "wholly or partly self-reported"
        found.append(said_of(unchecked, label))
    if mixed := [row for row in rows if row.provenance.mixed_conditions]:
        found.append(said_of(mixed, "mixed conditions"))
    return f" ({', '.join(found)})" if found else ""
