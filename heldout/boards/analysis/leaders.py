"""What the evidence says of the rows in view: who leads, who is close, and who is cheapest."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from heldout.boards.analysis.health import health_of
from heldout.boards.analysis.memo import once_per_view
from heldout.boards.ranking import unit_values_of
from heldout.boards.values import Board, Row
from heldout.stats import ALPHA
from heldout.stats.basics import TOLERANCE
from heldout.stats.pairs import PAIRS_AT_ONCE, compare_all, compare_in_blocks
from heldout.stats.ranks import rank_ranges, ranks

Finding = Literal["no_results", "none_ranked", "one_ranked", "unordered", "contested", "clear"]
Price = Literal["cost_usd", "cost_with_estimates", "total_tokens"]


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
    """By the figures that the rows show."""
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
