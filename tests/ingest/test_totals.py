"""The vectorised cell totals against the definition, written the slow way."""

import math
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.boards.growing_totals import FEWEST_SETTLED, are_settled, grown
from heldout.boards.totals import ATTEMPT, CELL, in_counting_order, total_cells
from heldout.formats.records import Outcome
from heldout.suites.manifest import ATTEMPT_RULES, Rules
from runs.ledger.totals import cells_by_profile
from runs.models import Entry
from tests.factories import make_suite, outcomes, publish

attempt = st.fixed_dictionaries(
    {
        "task": st.integers(1, 3),
        "upload": st.integers(1, 2),
        "finished_at": st.none() | st.integers(0, 2),
        "number": st.none() | st.integers(1, 2),
        "outcome": st.sampled_from(Outcome),
        "score": st.none() | st.sampled_from([0, 0.25, 1]),
        "turns": st.none() | st.integers(1, 4),
    }
)
rules = st.builds(
    Rules,
    metric=st.sampled_from(["pass_rate", "score"]),
    ungraded=st.sampled_from(["exclude", "fail"]),
    best_of=st.integers(1, 3),
)


def value_of(row, rules):
    if row["outcome"] == Outcome.UNGRADED:
        return 0
    if rules.metric == "score" and row["score"] is not None:
        return row["score"]
    return int(row["outcome"] == Outcome.PASSED)


def kept_by(rule, rows, rules):
    order = ("upload", "finished_at", "number", "position")
    rows = sorted(rows, key=lambda row: [-1 if row[key] is None else row[key] for key in order])
    if rules.ungraded == "exclude":
        rows = [row for row in rows if row["outcome"] != Outcome.UNGRADED]
    if rule == "best":
        first = rows[: rules.best_of]
        return sorted(first, key=lambda row: (-value_of(row, rules), row["turns"] or math.inf))[:1]
    return rows[-1:] if rule == "latest" else rows


def same(got, values, summary):
    return got == pytest.approx(summary(values)) if values else math.isnan(got)


@given(st.lists(attempt, min_size=1, max_size=12), rules)
def test_cells_follow_the_counting_rules(rows, rules):
    rows = [row | {"position": position} for position, row in enumerate(rows)]
    columns = np.array([tuple(row.get(name) for name in ATTEMPT.names) for row in rows], ATTEMPT)
    cells = total_cells(in_counting_order(columns), rules)

    assert list(cells["task"]) == sorted({row["task"] for row in rows})
    harsh = rules.model_copy(update={"ungraded": "fail"})
    for cell in cells:
        own = [row for row in rows if row["task"] == cell["task"]]
        for outcome in Outcome:
            assert cell[outcome.word] == sum(row["outcome"] == outcome for row in own)
        for index, rule in enumerate(ATTEMPT_RULES):
            kept = kept_by(rule, own, rules)
            assert cell["kept"][index] == len(kept)
            assert same(cell["value"][index], [value_of(row, rules) for row in kept], fmean)
            assert same(cell["most_turns"][index], [r["turns"] for r in kept if r["turns"]], max)
            floor = [value_of(row, rules) for row in kept_by(rule, own, harsh)]
            assert same(cell["floor"][index], floor, fmean)


@pytest.mark.parametrize("metric", ["pass_rate", "score"])
@pytest.mark.parametrize("ungraded", ["exclude", "fail"])
@pytest.mark.parametrize("best_of", [3, FEWEST_SETTLED + 4])
def test_totals_that_grow_night_by_night_equal_those_of_all_attempts(metric, ungraded, best_of):
    rules = Rules(metric=metric, ungraded=ungraded, best_of=best_of)
    chance, so_far, cells = np.random.default_rng(0), np.empty(0, ATTEMPT), np.empty(0, CELL)
    for night in range(60):
        new = np.zeros(8, ATTEMPT)
        for name in (name for name in ATTEMPT.names if ATTEMPT[name].kind == "f"):
            new[name] = chance.choice([np.nan, 0, 1, 2], len(new))
        new["score"], new["cost_usd"] = new["score"] / 3, new["cost_usd"] / 7
        new["upload"], new["position"] = night, range(len(new))
        new["task"] = chance.integers(0, 3 + night // 15, len(new))
        new["outcome"] = chance.choice(list(Outcome), len(new))
        settled = cells[are_settled(cells, rules)]
        read = np.concatenate([so_far[~np.isin(so_far["task"], settled["task"])], new])
        cells = grown(settled, total_cells(in_counting_order(read), rules), rules)
        so_far = np.concatenate([so_far, new])
        whole = total_cells(in_counting_order(so_far), rules)
        for name in CELL.names:
            np.testing.assert_allclose(cells[name], whole[name], rtol=1e-13, err_msg=name)
    assert len(settled) >= 3
    if metric == "pass_rate":
        np.testing.assert_array_equal(cells["value"], whole["value"])


@pytest.mark.django_db
def test_earlier_revisions_and_outdated_layouts_are_computed_from_the_attempts():
    version = make_suite()
    publish(outcomes("alpha", "PF", total_tokens=7))
    first = cells_by_profile(version, 1)["alpha"].tobytes()
    publish(outcomes("alpha", "FFP") + outcomes("beta", "P"))
    second = cells_by_profile(version, 2)["alpha"].tobytes()

    assert {name: cells.tobytes() for name, cells in cells_by_profile(version, 1).items()} == {
        "alpha": first
    }
    Entry.objects.update(totals=b"another layout")
    assert cells_by_profile(version, 2)["alpha"].tobytes() == second != first
