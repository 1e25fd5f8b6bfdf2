"""The fields of the public JSON and CSV. Scripts rely on them: add, but never rename or drop."""

from dataclasses import astuple, fields
from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from heldout.boards.analysis.health import DataHealth, health_of
from heldout.boards.analysis.plan import smallest_difference_of
from heldout.boards.analysis.verdict import BoardVerdict, verdict_of
from heldout.boards.values import (
    Board,
    Figures,
    PublicPrice,
    PublicReading,
    PublicRules,
    PublicTask,
    Row,
    Verification,
)
from heldout.suites.manifest import Visibility


class BoardRow(BaseModel):
    """One profile's result. Counts and measures cover every attempt. Null is unknown."""

    profile: str
    model: str
    provider: str | None
    harness: str | None
    harness_version: str | None
    reviewer: str | None
    retired: bool
    rank: int | None = Field(
        description="Null if it covers too few tasks, or must be `checked` and is not."
    )
    rank_range: tuple[int, int] | None = Field(description="The best and worst plausible rank.")
    rate: float | None = Field(description="An unrounded fraction.")
    interval: tuple[float, float] | None = Field(description="The 95% Wilson interval.")
    effective_n: float | None
    floor: float | None = Field(
        description="The rate if all that is left out had failed. Null when nothing is left out."
    )
    tasks: int = Field(description="Tasks with an attempt that counts.")
    passed: int
    failed: int
    graded: int
    ungraded: int
    total_tokens: int | None
    mean_wall_seconds: float | None = Field(description="Per attempt, averaged by task first.")
    cost_usd: float | None
    attempts_with_tokens: int
    attempts_with_time: int
    attempts_with_cost: int
    submitters: list[str]
    runs: int
    verified_runs: int
    verification: Verification
    # With defaults, so that the JSON of a site that has none of them still reads.
    owner_runs: int = Field(0, description="Those of its runs that the site's owner ran.")
    name: str = Field("", description="The model's name for readers, or else `model`.")
    organisation: str | None = None
    released: date | None = None
    url: str | None = None
    open_weights: bool | None = None
    estimated_cost_usd: float | None = Field(
        None, description="For the attempts that have no captured cost, from their tokens."
    )
    attempts_with_estimate: int = 0
    price: PublicPrice | None = Field(None, description="The price behind the estimate.")
    tokens_per_attempt: float | None = Field(None, description="Averaged by task first.")
    cost_per_attempt: float | None = Field(
        None, description="In dollars, with estimates, averaged by task first."
    )
    label: str | None = Field(None, description="The profile's own words for its row.")
    checked: bool = Field(False, description="Whether the owner ran or verified all of it.")
    mixed_conditions: bool = Field(
        False, description="Whether it mixes attempts that `heldout run` made in different ways."
    )


class BoardDocument(BaseModel):
    slug: str
    title: str
    summary: str
    grading: str
    contract: str
    source: str
    version: str
    versions: list[str] = Field(description="Oldest first.")
    revision: int = Field(description="Names this board for good.")
    category: str | None
    categories: list[str]
    tasks: int
    metric: Literal["pass_rate", "score"]
    rules: PublicRules
    embargoed: bool = Field(description="Whether per-task results are withheld.")
    embargo_ends: date | None = Field(description="The day on which they become public, if any.")
    first_run: datetime | None
    last_run: datetime | None
    pending_tasks: int = Field(description="Off the board until they are calibrated.")
    retired_tasks: list[str]
    open_flags: int = Field(description="Suspected faults of graders that no admin has settled.")
    readings: list[PublicReading]
    ranked: int = Field(description="How many profiles have a rank, whatever the filters.")
    verdict: BoardVerdict
    health: DataHealth
    rows: list[BoardRow] = Field(description="In rank order or as sorted, then the unranked.")
    task_list: list[PublicTask]
    about: str = Field("", description="Markdown.")
    visibility: Visibility = "public"
    smallest_difference: float | None = Field(
        None,
        description="The smallest true gap between two rates that these tasks show 80% of the "
        "time. Null with under two ranked profiles, or too few tasks to show any.",
    )
    filters: dict[str, str] = Field({}, description="Those that chose the rows that this is about.")


# The columns of `cells.csv` and the fields of `cells.json`, in order.
CELL_COLUMNS: dict[str, object] = {
    "profile": str,
    "task": str,
    "task_name": str | None,
    "category": str | None,
    "group": int | None,
    **dict.fromkeys(["rate", "interval_low", "interval_high"], float | None),
    "n": int,
    **Figures.__annotations__,
}


def board_document(board: Board) -> BoardDocument:
    derived = {
        "tasks": len(board.tasks),
        "metric": board.rules.metric,
        "embargoed": board.embargoed,
        "embargo_ends": board.embargo_ends,
        "first_run": board.first_run,
        "last_run": board.last_run,
        "pending_tasks": board.set_aside.pending,
        "retired_tasks": board.set_aside.retired,
        "ranked": len(board.whole.ranked),
        "verdict": verdict_of(board),
        "health": health_of(board),
        "rows": [board_row(row) for row in board.rows],
        "task_list": board.tasks,
        "smallest_difference": smallest_difference_of(board),
    }
    # Of the board's own fields, only those that the document declares are taken.
    return BoardDocument.model_validate(vars(board) | derived)


def board_row(row: Row) -> BoardRow:
    derived = {
        **row.figures,
        "profile": row.profile.id,
        "name": row.profile.model_name,
        "verification": row.provenance.verification,
        "checked": row.provenance.is_checked,
        "attempts_with_estimate": row.attempts_with_estimate,
        "tokens_per_attempt": row.tokens.per_attempt,
        "cost_per_attempt": row.cost_with_estimates.per_attempt,
    }
    # As above, only the fields that `BoardRow` declares are taken.
    return BoardRow.model_validate(vars(row.profile) | vars(row.provenance) | vars(row) | derived)


# The columns that a field of several values takes up in a flat table.
SPREAD = {
    "rank_range": ["rank_best", "rank_worst"],
    "interval": ["interval_low", "interval_high"],
    "price": [f"price_{part.name}" for part in fields(PublicPrice)],
}
ROW_COLUMNS = [column for name in BoardRow.model_fields for column in SPREAD.get(name, [name])]


def flattened(row: BoardRow) -> list[object]:
    # A user's name holds no space.
    values = dict(row) | {"submitters": " ".join(row.submitters)}
    values["price"] = row.price and astuple(row.price)
    return [
        part
        for name, value in values.items()
        for part in ((value or [None] * len(SPREAD[name])) if name in SPREAD else [value])
    ]
