"""Turns the stored per-cell totals into a board's cells and rows, some profiles at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heldout.boards.cells import BLOCK, Cells, CellValues, cell_means
from heldout.boards.tasks import Tasks, task_places
from heldout.boards.totals import CELL, MEASURES, CellTotals
from heldout.boards.values import Breakdown, PublicPrice, PublicRules, known, time_of
from heldout.formats.records import Cause
from heldout.stats.arrays import Counts, Floats, ratio
from heldout.stats.rates import estimate
from heldout.suites.manifest import ATTEMPT_RULES

# In the order of `CellValues.outcomes`, and of `CellValues.sums`.
OUTCOMES = ("passed", "failed", "ungraded")
SHOWN_MEASURES = [MEASURES.index(name) for name in ("total_tokens", "wall_seconds", "cost_usd")]
# Records are moved as plain bytes, which NumPy copies many times faster.
_RAW = np.dtype((np.void, CELL.itemsize))


@dataclass(frozen=True)
class Grid:
    cells: Cells
    # For each row.
    row_outcomes: Counts
    row_sums: Floats
    row_captured: Counts
    row_per_attempt: Floats
    breakdowns: list[Breakdown]
    # The rest are for each stored cell, and are never part of a Board.
    # Its value if ungraded attempts had failed.
    floor: Floats
    # Whether a failure gives another of the task's answers, or is blamed on the grader.
    other_answer: NDArray[np.bool_]
    grader_mismatch: NDArray[np.bool_]
    # The gist of its latest wrong answer.
    wrong_gist: Floats


def lay_out(
    stored: Iterable[CellTotals],
    tasks: Tasks,
    units: Counts,
    rules: PublicRules,
    prices: Sequence[PublicPrice | None] = (),
) -> Grid:
    parts: list[dict[str, Any]] = []
    first = 0
    for records, places, sizes in _batches(stored, tasks):
        own = prices[first : first + len(sizes)]
        parts.append(_lay_out_batch(records, places, sizes, units, rules, own))
        first += len(sizes)
    breakdowns = [each for part in parts for each in part.pop("breakdowns")]
    # One at a time, so that no more than one is held twice.
    whole: dict[str, Any] = {
        name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])
    }
    values = CellValues(**{it.name: whole.pop(it.name) for it in fields(CellValues)})
    # Threads share a board, so nothing may write to it.
    for array in vars(values).values():
        array.flags.writeable = False
    stops = np.cumsum(sizes := whole.pop("sizes"))
    return Grid(Cells(len(tasks), values, stops - sizes, stops), breakdowns=breakdowns, **whole)


def _batches(
    stored: Iterable[CellTotals], tasks: Tasks
) -> Iterator[tuple[CellTotals, Counts, Counts]]:
    """The records in view, in the board's order; their tasks' places; and each row's length."""
    place_of = task_places(tasks)
    records: list[NDArray[np.void]] = []
    places: list[Counts] = []

    def batch() -> tuple[CellTotals, Counts, Counts]:
        joined = np.concatenate([np.empty(0, _RAW), *records]).view(CELL)
        return (
            joined,
            np.concatenate([np.empty(0, int), *places]),
            np.array([*map(len, places)], int),
        )

    size = 0
    for found in stored:
        own = place_of(found["task"])
        order = np.argsort(own, kind="stable")[np.count_nonzero(own < 0) :]
        records.append(found.view(_RAW).take(order))
        places.append(own[order])
        # Small enough to stay in the processor's cache.
        if (size := size + len(order)) > BLOCK // 30:
            yield batch()
            records, places, size = [], [], 0
    yield batch()


def _lay_out_batch(
    records: CellTotals,
    places: Counts,
    sizes: Counts,
    units: Counts,
    rules: PublicRules,
    prices: Sequence[PublicPrice | None],
) -> dict[str, Any]:
    stops, rule = np.cumsum(sizes), ATTEMPT_RULES.index(rules.attempts)
    starts = stops - sizes

    def under_rule(name: str) -> NDArray[Any]:
        return np.ascontiguousarray(records[name][:, rule])

    def by_row(values: NDArray[Any]) -> NDArray[Any]:
        totals = np.zeros((len(sizes), *values.shape[1:]), np.result_type(values, int))
        totals[sizes > 0] = np.add.reduceat(values, starts[sizes > 0], axis=0, dtype=totals.dtype)
        return totals

    sums = np.zeros((len(records), 4))
    captured: NDArray[Any] = np.zeros(sums.shape, np.int32)
    sums[:, :3], captured[:, :3] = (
        records[name][:, SHOWN_MEASURES] for name in ("sums", "captured")
    )
    for price, start, stop in zip(prices, starts, stops, strict=False):
        if price:
            sums[start:stop, 3] = records["unpriced_tokens"][start:stop] @ price.by_kind
            captured[start:stop, 3] = records["unpriced"][start:stop]
    turns: Any = np.column_stack([under_rule("fewest_turns"), under_rule("most_turns")]).astype(
        "f4"
    )
    outcomes = np.column_stack([records[name] for name in OUTCOMES])
    values = CellValues(
        places.astype(np.int32),
        under_rule("value"),
        under_rule("kept"),
        turns,
        outcomes,
        sums,
        captured,
        records["summaries_untrue"] > 0,
    )
    means = cell_means(sums, captured)
    tokenless = by_row(records["tokenless_failures"])
    without = np.full(len(sizes), np.nan)
    if tokenless.any():
        cells = Cells(len(units), values, starts, stops).pick(np.flatnonzero(tokenless))
        without[tokenless > 0] = _rates_from_values(
            cells, under_rule("value_without_tokenless"), units, rules
        )
    first, last = np.full((2, len(sizes)), np.nan)
    first[sizes > 0] = np.fmin.reduceat(records["first_finished_at"], starts[sizes > 0])
    last[sizes > 0] = np.fmax.reduceat(records["last_finished_at"], starts[sizes > 0])
    names = ("reasons", "causes", "summaries_checked", "summaries_untrue")
    columns = [*(by_row(records[name]) for name in names), tokenless, without, first, last]
    return vars(values) | {
        "breakdowns": [
            Breakdown(reasons, causes, checked, untrue, failures, known(rate), *map(time_of, times))
            for reasons, causes, checked, untrue, failures, rate, *times in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ],
        "sizes": sizes,
        "row_outcomes": by_row(outcomes),
        "row_sums": by_row(sums),
        "row_captured": by_row(captured),
        "row_per_attempt": ratio(by_row(np.nan_to_num(means)), by_row(~np.isnan(means))),
        "floor": under_rule("floor"),
        "other_answer": records["other_answers"] > 0,
        "grader_mismatch": records["causes"][:, Cause.GRADER_MISMATCH] > 0,
        "wrong_gist": records["wrong_gist"].copy(),
    }


def _rates_from_values(cells: Cells, values: Floats, units: Counts, rules: PublicRules) -> Floats:
    rates = []
    for block in cells.blocks(every_task=rules.missing == "fail"):
        own = block.spread(values, np.nan)
        if rules.missing == "fail":
            # Only tasks that were missing to begin with, or the failures would come straight back.
            own = np.where(block.kept == 0, 0, own)
        rates.append(estimate(own, block.kept, units[block.tasks]).rate)
    return np.concatenate(rates)
