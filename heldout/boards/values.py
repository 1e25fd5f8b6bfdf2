"""What a board holds. Nothing here has a place for a prompt, an answer or a group's name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from itertools import accumulate
from typing import Literal, TypedDict

import numpy as np

from heldout.boards.cells import Cells, Matrices
from heldout.stats.arrays import Counts, Floats
from heldout.suites.calibration import CalibrationStatus
from heldout.suites.manifest import AttemptRule, Visibility

# Shown in place of a text that held a secret.
REDACTED = "[redacted]"
# What a board calls whoever publishes from the command line.
OPERATOR = "operator"
# The measures that profiles are compared on, by their names in `AttemptTotals`.
USAGES = ("tokens", "wall_seconds", "cost_usd", "cost_with_estimates")


@dataclass(frozen=True)
class PublicProfile:
    """None is "not recorded"."""

    id: str
    model: str
    provider: str | None
    harness: str | None
    harness_version: str | None
    reviewer: str | None
    retired: bool
    # The fields that are masked because they held a secret.
    redacted: tuple[str, ...] = ()
    # What the owner says of the model. Unlike the rest, it can be corrected.
    name: str | None = None
    organisation: str | None = None
    released: date | None = None
    url: str | None = None
    open_weights: bool | None = None
    # The profile's own words for its row.
    label: str | None = None

    @property
    def model_name(self) -> str:
        return self.name or self.model

    @property
    def maker(self) -> str:
        return self.organisation or self.model_name


@dataclass(frozen=True)
class PublicPrice:
    """Dollars for a million tokens. Cached ones with no price of their own cost as other input."""

    input: float
    output: float
    cached: float | None
    cache_write: float | None
    source: Literal["owner", "genai-prices"]
    # The day on which it was taken.
    date: date

    @property
    def by_kind(self) -> list[float]:
        """For one token of each kind in a cell's `unpriced_tokens`."""
        prices = (self.input, self.cached, self.cache_write, self.output)
        return [(self.input if price is None else price) / 1e6 for price in prices]


@dataclass(frozen=True)
class ProfileDetails:
    tools: Sequence[str]
    settings: Mapping[str, object]
    limits: Mapping[str, object]
    instructions_hash: str | None
    has_context: bool
    # The SHA-256 of an agent that a submitter attached.
    agent_archive: str | None
    withholds_mcp: bool
    # None if it covers a context, since it would confirm a guess at that.
    fingerprint: str | None
    registered_at: datetime | None
    # For each setting that is not shown whole, such as "settings.command". Compared, never shown.
    private_digests: Mapping[str, str]


@dataclass(frozen=True)
class PublicTask:
    id: str
    # The task's key, and only on a suite that publishes its keys.
    name: str | None
    category: str | None
    # Tasks with the same number count as one.
    group: int | None
    # Each check's result, and whether they are all as they should be: "shown" by artifacts or
    # "declared" in the manifest. Otherwise "wrong" or "unchecked".
    calibration: Mapping[str, str]
    calibrated: CalibrationStatus
    site_graded: bool


@dataclass(frozen=True)
class SetAside:
    """The version's tasks that are not on the board."""

    # How many wait for calibration, and the IDs of the retired.
    pending: int
    retired: tuple[str, ...]


@dataclass(frozen=True)
class PublicReading:
    """A named answer that some tasks have beside another."""

    name: str
    # How many tasks have it, and on how many of those it is the one that counts.
    tasks: int
    counts_on: int
    # Each profile's rate on the whole board if it counted on all of them.
    rates: Mapping[str, float | None]


@dataclass(frozen=True)
class Embargo:
    # The first day on which results are public. None is never.
    until: date | None
    # The label of the version whose rule this is: this one, or one that shares a task with it.
    version: str


@dataclass(frozen=True)
class PublicRules:
    metric: Literal["pass_rate", "score"]
    # The rule in view, which a visitor may choose.
    attempts: AttemptRule
    best_of: int
    ungraded: Literal["exclude", "fail"]
    missing: Literal["exclude", "fail"]
    min_coverage: float
    pass_threshold: float
    per_task: Literal["public", "hidden"] | date
    ranked: Literal["all", "checked"] = "all"


@dataclass(frozen=True)
class Usage:
    """A measure's sum over the attempts that captured it, out of all the attempts."""

    total: float | None
    captured: int
    attempts: int
    # Averaged by task first, so that repeats add no weight. Not `total` over `captured`.
    per_attempt: float | None

    @property
    def is_partial(self) -> bool:
        return 0 < self.captured < self.attempts


class Figures(TypedDict):
    """A tally as the JSON and the CSV name it."""

    passed: int
    graded: int
    ungraded: int
    total_tokens: int | None
    mean_wall_seconds: float | None
    cost_usd: float | None
    attempts_with_tokens: int
    attempts_with_time: int
    attempts_with_cost: int


@dataclass(frozen=True)
class AttemptTotals:
    """Counts and measures over every attempt, whichever of them the rules keep."""

    passed: int
    failed: int
    ungraded: int
    tokens: Usage
    wall_seconds: Usage
    cost_usd: Usage
    cost_with_estimates: Usage
    # The part of that which is estimated, for attempts whose cost was not captured.
    estimated_cost_usd: float | None

    @property
    def attempts_with_estimate(self) -> int:
        return self.cost_with_estimates.captured - self.cost_usd.captured

    @property
    def is_estimated(self) -> bool:
        return self.estimated_cost_usd is not None

    @property
    def graded(self) -> int:
        return self.passed + self.failed

    @property
    def attempts(self) -> int:
        return self.graded + self.ungraded

    @property
    def figures(self) -> Figures:
        return Figures(
            passed=self.passed,
            graded=self.graded,
            ungraded=self.ungraded,
            total_tokens=None if self.tokens.total is None else int(self.tokens.total),
            mean_wall_seconds=self.wall_seconds.per_attempt,
            cost_usd=self.cost_usd.total,
            attempts_with_tokens=self.tokens.captured,
            attempts_with_time=self.wall_seconds.captured,
            attempts_with_cost=self.cost_usd.captured,
        )


Verification = Literal["self_reported", "partly_verified", "verified"]


@dataclass(frozen=True)
class Provenance:
    submitters: tuple[str, ...] = ()
    runs: int = 0
    verified_runs: int = 0
    owner_runs: int = 0
    # Whether any attempt is verified, if only in a part of a run.
    has_verified: bool = False
    # The runs that the owner has neither run nor verified.
    reported_runs: int = 0
    # Whether releases of `heldout run` made its attempts under different conditions.
    mixed_conditions: bool = False
    # Whether an upload that the owner has neither run nor verified filled in some of its values.
    reported_values: bool = False

    @property
    def verification(self) -> Verification:
        if not (self.verified_runs or self.has_verified):
            return "self_reported"
        is_whole = self.verified_runs == self.runs and not self.reported_values
        return "verified" if is_whole else "partly_verified"

    @property
    def is_checked(self) -> bool:
        return not (self.reported_runs or self.reported_values)


@dataclass(frozen=True)
class Row(AttemptTotals):
    profile: PublicProfile
    provenance: Provenance
    rank: int | None
    rank_range: tuple[int, int] | None
    rate: float | None
    interval: tuple[float, float] | None
    effective_n: float | None
    # None when nothing is left out of the rate.
    floor: float | None
    # Tasks with an attempt that counts.
    tasks: int
    breakdown: "Breakdown"
    # None unless some of its cost is estimated.
    price: PublicPrice | None = None
    # Whether it has no rank because it is not checked, on a board that ranks only those that are.
    is_apart: bool = False


@dataclass(frozen=True)
class Cell(AttemptTotals):
    rate: float | None
    n: int


@dataclass(frozen=True)
class Breakdown:
    """What a row's cells add up to, beyond its totals."""

    # By the number of each Reason or Cause, with 0 for none given.
    reasons: Sequence[int]
    causes: Sequence[int]
    summaries_checked: int
    summaries_untrue: int
    # Failures that used no tokens, and the rate if they had never been run.
    tokenless_failures: int
    rate_without_tokenless: float | None
    # When its first and its latest attempt finished.
    first_run: datetime | None
    last_run: datetime | None


@dataclass(frozen=True, eq=False)
class Board:
    slug: str
    title: str
    summary: str
    about: str
    visibility: Visibility
    grading: str
    contract: str
    source: str
    version: str
    # Oldest first.
    versions: tuple[str, ...]
    revision: int
    rules: PublicRules
    category: str | None
    # Those that may be asked for.
    categories: tuple[str, ...]
    # In the natural order of their IDs.
    tasks: tuple[PublicTask, ...]
    # In rank order or as sorted, then the unranked.
    rows: tuple[Row, ...]
    set_aside: SetAside
    open_flags: int
    # Empty under an embargo, since they differ by the results of a few tasks.
    readings: tuple[PublicReading, ...]
    embargo: Embargo | None
    # For computing totals. Whatever shows a single task's results must use `cells` instead.
    evidence: Cells
    # Each task's unit number.
    units: Counts
    # Each profile's `maker` in order of arrival, with those whose results were all withdrawn.
    makers: tuple[str, ...]
    # When its revision was made. None for a board made from files.
    revised_at: datetime | None = None
    # By profile and name, the failures with a cause of the suite's own. Rows count them as "other".
    own_causes: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    # If a visitor has filtered or sorted the rows, the board that they come from.
    narrowed_from: "Board | None" = None
    # What they asked for, as in the address.
    filters: Mapping[str, str] = field(default_factory=dict)
    # If they have sorted the rows, the same ones in rank order.
    unsorted: "Board | None" = None

    @property
    def whole(self) -> "Board":
        return self.narrowed_from or self

    @property
    def in_rank_order(self) -> "Board":
        return self.unsorted or self

    @property
    def hides_rows(self) -> bool:
        return len(self.rows) < len(self.whole.rows)

    @property
    def first_run(self) -> datetime | None:
        return min(filter(None, (row.breakdown.first_run for row in self.rows)), default=None)

    @property
    def last_run(self) -> datetime | None:
        return max(filter(None, (row.breakdown.last_run for row in self.rows)), default=None)

    @property
    def embargoed(self) -> bool:
        return self.embargo is not None

    @property
    def cells(self) -> Cells | None:
        """None under an embargo."""
        return None if self.embargoed else self.evidence

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.rows if row.rank is not None]

    @property
    def unranked(self) -> list[Row]:
        return [row for row in self.rows if row.rank is None]

    @property
    def apart(self) -> list[Row]:
        return [row for row in self.rows if row.is_apart]

    @property
    def incomplete(self) -> list[Row]:
        return [row for row in self.unranked if not row.is_apart]

    @property
    def leaders(self) -> list[Row]:
        """Those that rank highest of the rows in view."""
        best = min((row.rank for row in self.rows if row.rank), default=1)
        return [row for row in self.rows if row.rank == best]

    @property
    def attempts(self) -> int:
        return sum(row.attempts for row in self.rows)

    @property
    def embargo_ends(self) -> date | None:
        return self.embargo.until if self.embargo else None


def cell_at(cells: Matrices, row: int, column: int) -> Cell:
    at = (row, column)
    totals = attempt_totals(
        cells.outcomes[at], cells.sums[at], cells.captured[at], cells.per_attempt[at]
    )
    return Cell(**vars(totals), rate=known(cells.value[at]), n=int(cells.kept[at]))


def attempt_totals(
    outcomes: Counts, sums: Floats, captured: Counts, per_attempt: Floats
) -> AttemptTotals:
    passed, failed, ungraded = outcomes.tolist()
    totals, counts = sums.tolist(), captured.tolist()
    estimate = totals[-1] if counts[-1] else None
    tokens, time, cost, with_estimates = [
        Usage(total if count else None, count, passed + failed + ungraded, mean if count else None)
        for total, count, mean in zip(
            # Lists, since a download does this for every cell.
            [*totals[:2], *accumulate(totals[2:])],
            [*counts[:2], *accumulate(counts[2:])],
            per_attempt.tolist(),
            strict=True,
        )
    ]
    return AttemptTotals(passed, failed, ungraded, tokens, time, cost, with_estimates, estimate)


def known(number: float | np.float64) -> float | None:
    return None if number != number else float(number)


def time_of(seconds: float) -> datetime | None:
    return None if known(seconds) is None else datetime.fromtimestamp(seconds, UTC)
