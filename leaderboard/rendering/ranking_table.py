"""What the ranking's table shows. Whatever is the same in every row is said once, below it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from heldout.boards import wording
from heldout.boards.notation import percent
from heldout.boards.values import OPERATOR, Board, Provenance, PublicPrice, Row, Usage
from heldout.faults import first_of


class Mark(NamedTuple):
    label: str
    style: str
    url: str


def usages_of(row: Row) -> dict[str, Usage]:
    return {"cost": row.cost_with_estimates, "tokens": row.tokens, "time": row.wall_seconds}


def source_of(source: Provenance) -> str:
    """Such as "self-reported, by sam"."""
    label, names = wording.provenance_of(source), [n for n in source.submitters if n != OPERATOR]
    return (
        f"{label}, by {first_of(names, 3)}" if names and source.owner_runs < source.runs else label
    )


def prices_of(rows: Iterable[Row]) -> list[tuple[str, PublicPrice]]:
    used = {(row.profile.model_name, row.price) for row in rows if row.price}
    return sorted(used, key=lambda pair: (pair[0], pair[1].date))


@dataclass
class Ranking:
    board: Board
    rows: Sequence[Row]
    marks: Mapping[str, list[Mark]] = field(default_factory=dict)
    can_tick: bool = False
    ticked: Sequence[str | None] = ()

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.rows if row.rank]

    @property
    def incomplete(self) -> list[Row]:
        return [row for row in self.rows if not (row.rank or row.is_apart)]

    @property
    def apart(self) -> list[Row]:
        return [row for row in self.rows if row.is_apart]

    @cached_property
    def measures(self) -> list[str]:
        """The measures that get a column."""
        known = {name for row in self.rows for name, it in usages_of(row).items() if it.captured}
        return [name for name in ("cost", "tokens", "time") if name in known]

    @cached_property
    def cost_places(self) -> int:
        return wording.cost_places(self.rows)

    @property
    def uncaptured(self) -> str:
        """Such as "cost and time were"."""
        *others, last = [
            name for name in ("cost", "tokens", "time") if name not in self.measures
        ] or [""]
        if others:
            return f"{', '.join(others)} and {last} were"
        return last and f"{last} {'were' if last == 'tokens' else 'was'}"

    @property
    def has_gaps(self) -> bool:
        return any(not usages_of(row)[name].captured for row in self.rows for name in self.measures)

    @property
    def has_floor(self) -> bool:
        return any(row.floor is not None for row in self.rows)

    @property
    def has_ungraded(self) -> bool:
        return any(row.ungraded for row in self.rows)

    @property
    def has_weights(self) -> bool:
        """Whether weighing tasks alike shows as a rate that is not passed over graded."""
        rules = self.board.rules
        if rules.metric == "score" or rules.attempts != "all":
            return False
        counts_others = "fail" in (rules.ungraded, rules.missing)
        return any(
            percent(row.rate) != percent(row.passed / row.graded)
            for row in self.rows
            if row.graded and not counts_others
        )

    @property
    def has_reported(self) -> bool:
        return any("self-reported" in source or "partly" in source for source in self._sources)

    @property
    def source(self) -> str:
        """Empty unless every row has the same."""
        return min(self._sources) if len(self._sources) == 1 else ""

    @property
    def prices(self) -> list[tuple[str, PublicPrice]]:
        return prices_of(self.rows)

    @property
    def rate_detail(self) -> str:
        rules = self.board.rules
        best = f"{wording.attempts_name('best', rules.best_of)}, " * (rules.attempts == "best")
        return f"{best}95% interval"

    @cached_property
    def _sources(self) -> set[str]:
        return {source_of(row.provenance) for row in self.rows}
