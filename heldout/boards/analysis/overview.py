"""A summary of each board of a site, and from those, models against suites."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from heldout.boards.analysis.verdict import Leaders, leaders_of, sentence_of
from heldout.boards.refusals import NotFound, listed
from heldout.boards.tasks import natural_order
from heldout.boards.values import Board, PublicRules, Row
from heldout.stats.rates import mean_of_rates

METHOD = (
    "A model's figure on a suite is that of its best ranked configuration there. The combined "
    "figure is the plain mean of those, over the suites on which every compared model is ranked."
)


@dataclass(frozen=True, eq=False)
class Summary:
    """A board without its cells: small enough to keep one for every suite of a site."""

    slug: str
    title: str
    summary: str
    version: str
    versions: tuple[str, ...]
    revision: int
    revised_at: datetime | None
    last_run: datetime | None
    rules: PublicRules
    tasks: int
    attempts: int
    ranked: int
    rows: tuple[Row, ...]
    standing: Leaders
    verdict: str


class OverviewSuite(BaseModel):
    slug: str
    title: str
    version: str
    revision: int
    metric: Literal["pass_rate", "score"]


class OverviewResult(BaseModel):
    profile: str = Field(description="The model's best ranked profile on the suite.")
    profiles: int = Field(description="How many ranked ones it was the best of.")
    rank: int
    rate: float
    interval: tuple[float, float]


class Combined(BaseModel):
    rate: float
    interval: tuple[float, float]


class OverviewRow(BaseModel):
    model: str
    name: str
    organisation: str | None
    released: date | None
    results: dict[str, OverviewResult] = Field(description="By slug. None is not ranked there.")
    combined: Combined | None = Field(description="Null unless all rows share two suites or more.")


class Overview(BaseModel):
    suites: list[OverviewSuite]
    shared_suites: list[str] = Field(description="Those on which every row is ranked.")
    method: str = METHOD
    rows: list[OverviewRow] = Field(description="The best first, or else those on most suites.")


def summary_of(board: Board) -> Summary:
    return Summary(
        slug=board.slug,
        title=board.title,
        summary=board.summary,
        version=board.version,
        versions=board.versions,
        revision=board.revision,
        revised_at=board.revised_at,
        last_run=board.last_run,
        rules=board.rules,
        tasks=len(board.tasks),
        attempts=board.attempts,
        ranked=len(board.ranked),
        rows=board.rows,
        standing=leaders_of(board),
        verdict="".join(sentence_of(board)),
    )


def overview_of(boards: Sequence[Summary], models: Collection[str] = ()) -> Overview:
    """Of these models, or else of all. Those that have been given one name count as one."""
    found: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for board in boards:
        for row in board.rows[: board.ranked]:
            found[row.profile.model_name][board.slug].append(row)
    if models:
        names = {name: name for name in found} | {
            row.profile.model: row.profile.model_name for b in boards for row in b.rows[: b.ranked]
        }
        if not names.keys() >= set(models):
            raise NotFound(f"No board ranks such a model. They have {listed(sorted(found))}.")
        found = {names[model]: found[names[model]] for model in models}
    used = [board for board in boards if any(board.slug in own for own in found.values())]
    shared = [board.slug for board in used if all(board.slug in own for own in found.values())]
    return Overview(
        suites=[OverviewSuite.model_validate(vars(b) | {"metric": b.rules.metric}) for b in used],
        shared_suites=shared,
        rows=sorted((_row(own, shared) for own in found.values()), key=_order),
    )


def _row(by_suite: dict[str, list[Row]], shared: list[str]) -> OverviewRow:
    results = {
        slug: OverviewResult.model_validate(
            vars(rows[0]) | {"profile": rows[0].profile.id, "profiles": len(rows)}
        )
        for slug, rows in by_suite.items()
    }
    combined = None
    if len(shared) > 1:
        counted = [results[slug] for slug in shared]
        rate, interval = mean_of_rates([r.rate for r in counted], [r.interval for r in counted])
        combined = Combined(rate=rate, interval=interval)
    profile = next(iter(by_suite.values()))[0].profile
    return OverviewRow(
        model=profile.model,
        name=profile.model_name,
        organisation=profile.organisation,
        released=profile.released,
        results=results,
        combined=combined,
    )


def _order(row: OverviewRow) -> tuple[float, int, object]:
    return -(row.combined.rate if row.combined else 0), -len(row.results), natural_order(row.name)
