"""Which of a board's rows a visitor asks for, and in what order. Ranks stay as they are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from heldout.boards.refusals import BadParameter, NotFound, listed
from heldout.boards.tasks import natural_order
from heldout.boards.values import Board, Row
from heldout.boards.wording import full_name

FILTERS = ("organisation", "model", "harness", "reviewer")
# None is unknown.
SORT_KEYS: dict[str, Callable[[Row], Any]] = {
    "rank": lambda row: row.rank,
    "name": lambda row: natural_order(full_name(row.profile)),
    "rate": lambda row: row.rate,
    "tasks": lambda row: row.tasks,
    "passed": lambda row: row.passed,
    "tokens": lambda row: row.tokens.total,
    "time": lambda row: row.wall_seconds.per_attempt,
    "cost": lambda row: row.cost_usd.total,
    "tokens_per_attempt": lambda row: row.tokens.per_attempt,
    "cost_per_attempt": lambda row: row.cost_with_estimates.per_attempt,
}
SORTS = [sign + name for name in SORT_KEYS for sign in ("", "-")]


@dataclass(frozen=True)
class Listing:
    model: str | None = None
    harness: str | None = None
    reviewer: str | None = None
    # A leading "-" puts the highest first.
    sort: str = "rank"
    organisation: str | None = None
    # Profile IDs, with commas between.
    only: str | None = None
    # "checked" keeps the rows that the owner ran or verified.
    verification: str | None = None

    @classmethod
    def parse(cls, parameters: Mapping[str, object]) -> "Listing":
        given = {name: str(parameters[name]) for name in vars(cls()) if parameters.get(name)}
        if given.get("sort", "rank") not in SORTS:
            raise BadParameter(
                f"The parameter 'sort' should be one of {listed(list(SORT_KEYS))}, "
                "with a '-' before it to put the highest first."
            )
        if given.get("verification", "checked") != "checked":
            raise BadParameter("The parameter 'verification' should be 'checked', or left out.")
        return cls(**given)

    @property
    def filters(self) -> dict[str, str]:
        names = (*FILTERS, "verification", "only")
        return {name: vars(self)[name] for name in names if vars(self)[name]}

    def parameters(self) -> dict[str, str]:
        return self.filters | ({} if self.sort == "rank" else {"sort": self.sort})

    def places(self, board: Board) -> list[int]:
        """Indexes into the board's rows: the ranked, then the unranked, each with unknowns last."""
        key = SORT_KEYS[self.sort.removeprefix("-")]
        keys = {place: key(board.rows[place]) for place in self._matching(board)}
        known = [place for place in keys if keys[place] is not None]
        known.sort(key=keys.__getitem__, reverse=self.sort.startswith("-"))
        unknown = [place for place in keys if keys[place] is None]
        return sorted(known + unknown, key=lambda place: _section(board.rows[place]))

    def narrow(self, board: Board) -> Board:
        """The board with just these rows, in this order, for every view to work from."""
        if not self.parameters():
            return board
        return _with_rows(board, self.places(board), self.filters)

    def _matching(self, board: Board) -> list[int]:
        wanted = [(name, value) for name, value in self.filters.items() if name in FILTERS]
        profiles = [row.profile.id for row in board.rows]
        chosen = set(self.only.split(",") if self.only else profiles)
        if not chosen <= set(profiles):
            hint = f"It has {listed(profiles)}." if profiles else "It has no results yet."
            raise NotFound(f"The parameter 'only' names a profile that this board lacks. {hint}")
        for name, value in wanted:
            if value not in (options := filter_options(board, name)):
                hint = f"It has {listed(options)}." if options else "It has none to choose from."
                raise NotFound(f"This board has no such {name}. {hint}")
        return [
            place
            for place, row in enumerate(board.rows)
            if row.profile.id in chosen
            and (row.provenance.is_checked or not self.verification)
            and all(getattr(row.profile, name) == value for name, value in wanted)
        ]


def with_only_rows(board: Board, rows: Sequence[Row]) -> Board:
    """For an embed or a picture, which has room for only some rows, and speaks of no others."""
    if len(rows) == len(board.rows):
        return board
    places = {row.profile.id: place for place, row in enumerate(board.whole.rows)}
    return _with_rows(board.whole, [places[r.profile.id] for r in rows], board.filters)


def _section(row: Row) -> tuple[bool, bool]:
    return row.rank is None, row.is_apart


def _with_rows(whole: Board, places: list[int], filters: Mapping[str, str]) -> Board:
    rows, in_order = tuple(whole.rows[place] for place in places), sorted(places)
    return replace(
        whole,
        rows=rows,
        evidence=whole.evidence.pick(places),
        readings=tuple(
            replace(it, rates={row.profile.id: it.rates[row.profile.id] for row in rows})
            for it in whole.readings
        ),
        narrowed_from=whole,
        filters=filters,
        unsorted=None if places == in_order else _with_rows(whole, in_order, filters),
    )


def filter_options(board: Board, name: str) -> list[str]:
    return sorted(
        {getattr(row.profile, name) for row in board.rows} - {None, ""}, key=natural_order
    )
