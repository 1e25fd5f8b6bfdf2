"""Makes a Board from per-cell totals, whether they come from a site's database or from files."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Protocol

import numpy as np

from heldout.boards.answer_keys import AnswerKeyTotals, rates_by_answer_key
from heldout.boards.flags import Flag, open_flags
from heldout.boards.grid import lay_out
from heldout.boards.ranking import board_order, score_rows
from heldout.boards.tasks import Tasks, in_category, open_categories, unit_numbers
from heldout.boards.totals import CellTotals
from heldout.boards.values import (
    Board,
    Embargo,
    Provenance,
    PublicPrice,
    PublicProfile,
    PublicRules,
    SetAside,
)
from heldout.suites.manifest import AttemptRule, Rules, Visibility


class SuiteTexts(Protocol):
    """What a board shows of its suite. A manifest has these, and so does a stored version."""

    @property
    def title(self) -> str: ...
    @property
    def summary(self) -> str: ...
    @property
    def about(self) -> str: ...
    @property
    def grading(self) -> str: ...
    @property
    def contract(self) -> str: ...
    @property
    def source(self) -> str: ...
    @property
    def rules(self) -> Rules: ...


@dataclass(frozen=True)
class BoardParts:
    slug: str
    suite: SuiteTexts
    version: str
    versions: Sequence[str]
    revision: int
    tasks: Tasks
    set_aside: SetAside
    # These three are by profile ID. `profiles` are in order of arrival, and may have no totals.
    totals: Mapping[str, CellTotals]
    profiles: Mapping[str, PublicProfile]
    provenance: Mapping[str, Provenance]
    by_answer_key: Sequence[AnswerKeyTotals]
    # The task number and kind of each flag that an admin has dismissed.
    dismissed: Collection[tuple[int, str]] = ()
    embargo: Embargo | None = None
    prices: Mapping[str, PublicPrice] = field(default_factory=dict)
    visibility: Visibility = "public"
    revised_at: datetime | None = None
    # Failures by profile, task number and the name of a cause of the suite's own.
    own_causes: Mapping[tuple[str, int, str], int] = field(default_factory=dict)


def assemble_board(
    parts: BoardParts, category: str | None = None, attempts: AttemptRule | None = None
) -> tuple[Board, list[Flag]]:
    """The flags name tasks and profiles together, and are for admins only."""
    suite, profile_ids = parts.suite, list(parts.totals)
    rules = public_rules(suite.rules, attempts)
    categories = open_categories(parts.tasks, parts.embargo is not None)
    tasks = in_category(parts.tasks, category, categories)
    prices = [parts.prices.get(each) for each in profile_ids]
    units = unit_numbers(tasks.values())
    grid = lay_out(parts.totals.values(), tasks, units, rules, prices)
    profiles = [parts.profiles[each] for each in profile_ids]
    rows = score_rows(profiles, parts.provenance, prices, grid, units, rules)
    order = board_order(rows)
    ranked_rates = np.array([row.rate if row.rank else None for row in rows], float)
    flags = open_flags(parts.dismissed, tasks, profile_ids, grid, ranked_rates)
    by_answer_key = rates_by_answer_key(parts.by_answer_key, tasks, profile_ids, grid.cells, rules)
    board = Board(
        slug=parts.slug,
        title=suite.title,
        summary=suite.summary,
        about=suite.about,
        visibility=parts.visibility,
        grading=suite.grading,
        contract=suite.contract,
        source=suite.source,
        version=parts.version,
        versions=tuple(parts.versions),
        revision=parts.revision,
        rules=rules,
        category=category,
        categories=tuple(categories),
        tasks=tuple(tasks.values()),
        rows=tuple(rows[index] for index in order),
        set_aside=parts.set_aside,
        open_flags=len(flags),
        readings=() if parts.embargo else tuple(by_answer_key),
        embargo=parts.embargo,
        revised_at=parts.revised_at,
        own_causes=_by_profile(parts.own_causes, tasks),
        evidence=grid.cells.pick(order),
        units=units,
        makers=tuple(dict.fromkeys(profile.maker for profile in parts.profiles.values())),
    )
    return board, flags


def _by_profile(
    own_causes: Mapping[tuple[str, int, str], int], tasks: Tasks
) -> dict[str, Counter[str]]:
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for (profile, task, name), count in own_causes.items():
        if task in tasks:
            found[profile][name] += count
    return dict(found)


def public_rules(rules: Rules, attempts: AttemptRule | None) -> PublicRules:
    shown = {each.name: getattr(rules, each.name) for each in fields(PublicRules)}
    return replace(PublicRules(**shown), attempts=attempts or rules.attempts)
