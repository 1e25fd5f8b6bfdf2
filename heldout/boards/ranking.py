"""Applies a suite's counting rules to its cells."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from heldout.boards.cells import Cells, Rows
from heldout.boards.grid import OUTCOMES, Grid
from heldout.boards.values import (
    Board,
    Provenance,
    PublicPrice,
    PublicProfile,
    PublicRules,
    Row,
    attempt_totals,
    known,
)
from heldout.stats.arrays import Counts, Floats, Mask
from heldout.stats.pairs import compare_in_blocks
from heldout.stats.ranks import has_coverage, rank_ranges, ranks
from heldout.stats.rates import estimate, fail_missing, unit_values


class Rates(NamedTuple):
    """Each array has one item for each row, which is NaN if the row has no value."""

    rate: Floats
    effective_n: Floats
    low: Floats
    high: Floats
    # Tasks with an attempt that counts, and whether those are enough for a rank.
    covered: Counts
    is_ranked: Mask


def rates_of(cells: Cells, units: Counts, rules: PublicRules) -> Rates:
    parts = []
    for block in cells.blocks(every_task=rules.missing == "fail"):
        counted = (
            fail_missing(block.value, block.kept)
            if rules.missing == "fail"
            else (block.value, block.kept)
        )
        found = estimate(*counted, units[block.tasks])
        covered = np.count_nonzero(block.kept, axis=1)
        parts.append((found.rate, found.effective_n, found.low, found.high, covered))
    rate, effective_n, low, high, covered = map(np.concatenate, zip(*parts, strict=True))
    is_ranked = has_coverage(covered, cells.tasks, rules.min_coverage)
    if rules.missing == "fail":
        is_ranked = np.full(len(cells), cells.tasks > 0)
    return Rates(rate, effective_n, low, high, covered, is_ranked)


def unit_values_of(board: Board, rows: Rows | None = None) -> Floats:
    """These rows' values on each unit, in the order of the units' numbers."""
    cells = board.evidence if rows is None else board.evidence.pick(rows)
    return _unit_values(cells, board.units, board.rules)


def score_rows(
    profiles: Sequence[PublicProfile],
    provenance: Mapping[str, Provenance],
    prices: Sequence[PublicPrice | None],
    grid: Grid,
    units: Counts,
    rules: PublicRules,
) -> list[Row]:
    """One row for each profile, in the profiles' order."""
    sources = [provenance.get(profile.id, Provenance()) for profile in profiles]
    is_apart = np.array([rules.ranked == "checked" and not it.is_checked for it in sources], bool)
    rates = rates_of(grid.cells, units, rules)
    rates = rates._replace(is_ranked=rates.is_ranked & ~is_apart)
    places, floors = (
        _ranks_and_ranges(grid.cells, rates, units, rules),
        _floors(grid, rates, units, rules),
    )

    def row(index: int) -> Row:
        rate = known(rates.rate[index])
        rank, rank_range = places.get(index, (None, None))
        totals = attempt_totals(
            grid.row_outcomes[index],
            grid.row_sums[index],
            grid.row_captured[index],
            grid.row_per_attempt[index],
        )
        return Row(
            **vars(totals),
            profile=profiles[index],
            provenance=sources[index],
            rank=rank,
            rank_range=rank_range,
            rate=rate,
            interval=None if rate is None else (float(rates.low[index]), float(rates.high[index])),
            effective_n=known(rates.effective_n[index]),
            floor=None if rate is None else known(floors[index]),
            tasks=int(rates.covered[index]),
            breakdown=grid.breakdowns[index],
            price=prices[index] if totals.is_estimated else None,
            is_apart=bool(is_apart[index]),
        )

    return [row(index) for index in range(len(profiles))]


def board_order(rows: Sequence[Row]) -> list[int]:
    """By rank; then the unranked by coverage, since their rates cannot be compared.

    Those that are listed apart come last.
    """

    def key(index: int) -> tuple[bool, bool, int, float, str]:
        row = rows[index]
        rate = (row.rate or 0) * row.is_apart
        return row.rank is None, row.is_apart, row.rank or -row.tasks, -rate, row.profile.id

    return sorted(range(len(rows)), key=key)


def _unit_values(cells: Cells, units: Counts, rules: PublicRules) -> Floats:
    found, first = np.empty((len(cells), len(np.unique(units)))), 0
    for block in cells.blocks(every_task=True):
        values = np.nan_to_num(block.value) if rules.missing == "fail" else block.value
        found[first : (first := first + len(values))] = unit_values(values, units)
    return found


def _ranks_and_ranges(
    cells: Cells, rates: Rates, units: Counts, rules: PublicRules
) -> dict[int, tuple[int, tuple[int, int]]]:
    ranked = np.flatnonzero(rates.is_ranked)
    places: dict[int, tuple[int, tuple[int, int]]] = {}
    rank = ranks(rates.rate[ranked])
    for rows, pairs in compare_in_blocks(_unit_values(cells.pick(ranked), units, rules)):
        table = np.column_stack([ranked[rows], rank[rows], *rank_ranges(pairs, rank[rows])])
        places |= {index: (place, (best, worst)) for index, place, best, worst in table.tolist()}
    return places


def _floors(grid: Grid, rates: Rates, units: Counts, rules: PublicRules) -> Floats:
    """The rates if all that is left out had failed. NaN where nothing is."""
    leaves_out = (rates.covered < len(units)) & (rules.missing == "exclude")
    leaves_out |= (grid.row_outcomes[:, OUTCOMES.index("ungraded")] > 0) & (
        rules.ungraded == "exclude"
    )
    _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    cells = grid.cells.pick(np.flatnonzero(leaves_out))
    rows, indexes = cells.indexes()
    shares = np.nan_to_num(grid.floor[indexes]) / sizes[unit][cells.stored.task[indexes]]
    floors = np.full(len(leaves_out), np.nan)
    floors[leaves_out] = np.bincount(rows, shares, len(cells)) / max(len(sizes), 1)
    return floors
