"""A run that is sent again, grown or saved in another way, counts once."""

import json
import random

import pytest

from tests.counting.conftest import (
    board,
    check_in_portal,
    confirm_in_portal,
    history,
    ingest,
    passes,
    run,
    saved,
    upload_page,
)
from tests.factories import make_profile, make_suite, outcomes
from tests.formats.harnesses.samples import swe_bench, tau_bench
from tests.pages.reading import main_text

FIRST, WHOLE = "PPPPPP", "PPPPPPFFFF"


def with_ids(rows):
    return [row | {"id": f"trial-{n}"} for n, row in enumerate(rows)]


def measured(cost=lambda dollars: dollars, time=lambda text: text):
    return [
        row
        | {"cost_usd": cost(0.01937 * n), "finished_at": time(f"2026-03-01 10:{n:02}:{n * 5:02}")}
        for n, row in enumerate(outcomes("alpha", "PPPPPPPFFF"), 1)
    ]


def test_half_of_a_tau_bench_run_and_then_all_of_it():
    make_suite(tasks=list(map(str, range(50))))
    rewards = random.Random(1).sample([1.0] * 84 + [0.0] * 116, 200)
    trials = [tau_bench.trial(n % 50, reward, n // 50) for n, reward in enumerate(rewards)]
    how = ("--profile", make_profile("alpha"))
    ingest(json.dumps(trials[:100]).encode(), *how, name="half.json")
    said = ingest(json.dumps(trials).encode(), *how, name="whole.json")
    assert passes() == {"alpha": (84, 200)}
    assert "it has 100 of the attempts that are on the board, and adds 100" in said
    assert board()["rows"][0]["runs"] == 1


@pytest.mark.parametrize(
    ("first", "grown"),
    [
        (outcomes("alpha", FIRST, run="night-1"), outcomes("alpha", WHOLE, run="night-1")),
        (outcomes("alpha", FIRST), outcomes("alpha", WHOLE)),
        (outcomes("alpha", FIRST, run="night-1"), outcomes("alpha", WHOLE, run="night-1")[::-1]),
        (outcomes("alpha", FIRST, attempt=1), outcomes("alpha", WHOLE, attempt=1)),
        (outcomes("alpha", FIRST), with_ids(outcomes("alpha", WHOLE))),
    ],
    ids=["label", "no label", "label, sorted afresh", "attempt column", "gains IDs"],
)
def test_a_grown_table_adds_only_its_new_rows(version, first, grown):
    ingest(first)
    assert "continues the run of 'alpha'" in ingest(grown, "--dry-run")
    assert "Published 4 attempts" in ingest(grown)
    assert passes() == {"alpha": (6, 10)}


def test_the_portal_says_that_a_file_continues_a_run(tess):
    confirm_in_portal(tess, check_in_portal(tess, outcomes("alpha", FIRST)))
    grown = check_in_portal(tess, outcomes("alpha", WHOLE))
    preview = main_text(upload_page(tess, grown))
    assert "continues the run of 'alpha'" in preview
    assert "60.0%" in preview.partition("Board after")[2]
    confirm_in_portal(tess, grown)
    assert passes() == {"alpha": (6, 10)}


@pytest.mark.parametrize("coarse_first", [False, True])
@pytest.mark.parametrize(
    "coarse",
    [measured(cost=lambda dollars: f"{dollars:.2f}"), measured(time=lambda text: text[:-3])],
    ids=["cents", "minutes"],
)
def test_a_table_saved_with_less_precision_is_the_same(version, coarse, coarse_first):
    first, second = (coarse, measured()) if coarse_first else (measured(), coarse)
    ingest(first)
    assert "the same run is already on the board" in ingest(second)
    assert passes() == {"alpha": (7, 10)}


@pytest.mark.parametrize(
    "second",
    [
        measured(cost=lambda dollars: dollars + 0.02),
        measured(time=lambda text: text.replace("03-01", "03-02")),
        [row | {"run": "night-2"} for row in measured()],
    ],
    ids=["other costs", "the next day", "another label"],
)
def test_a_true_repeat_with_the_same_outcomes_counts(version, second):
    ingest([row | {"run": "night-1"} for row in measured()])
    ingest(second)
    assert passes() == {"alpha": (14, 20)}


def test_hundreds_of_repeats_are_recognised_when_rounded_and_sorted_afresh(version):
    chance = random.Random(1)
    rows = [row | {"cost_usd": round(chance.random(), 5)} for row in outcomes("alpha", "PF") * 800]
    ingest(rows[:1000])
    ingest([row | {"cost_usd": f"{row['cost_usd']:.2f}"} for row in chance.sample(rows, 1600)])
    assert passes() == {"alpha": (800, 1600)}


def test_a_table_of_second_attempts_counts(version):
    ingest(outcomes("alpha", WHOLE, attempt=1))
    assert "Warning" not in ingest(outcomes("alpha", WHOLE, attempt=2))
    assert passes() == {"alpha": (12, 20)}


@pytest.mark.parametrize("copy", ["heron.night (1).json", "heron.night - Copy.json", "report.json"])
def test_a_copy_of_a_swe_bench_report_is_the_same_run(copy):
    make_suite(tasks=swe_bench.ROSTER)
    how = ("--profile", make_profile("alpha"))
    ingest(swe_bench.report(), *how, name="heron.night.json")
    # As `heldout submit` sends it.
    run("convert", saved(swe_bench.report(), copy), "--output", "sent.jsonl")
    run("ingest", "sent.jsonl", "--suite", "demo", *how)
    assert passes() == {"alpha": (1, 3)}


def test_two_parts_of_a_run_that_overlap_count_each_attempt_once(version):
    ingest(measured()[:6])
    assert "it has 2 of the attempts that are on the board, and adds 4" in ingest(measured()[4:])
    assert passes() == {"alpha": (7, 10)}


def test_a_run_under_a_second_profile_gets_a_warning(version):
    ingest(measured())
    said = ingest([row | {"profile": make_profile("beta")} for row in measured()])
    assert "already has this run of 10 attempts under 'alpha'" in said
    assert "Warning" not in ingest(outcomes(make_profile("gamma"), "PFPFPFPFPF"))


@pytest.mark.parametrize("named", [with_ids, list])
def test_values_that_were_unknown_are_filled_in_as_a_revision(version, named):
    ingest(named(outcomes("alpha", WHOLE)))
    said = ingest(named(outcomes("alpha", WHOLE, cost_usd=0.25)))
    assert "Published new values for 10 attempts to demo, version 1, as revision 2" in said
    assert [board(revision=n)["rows"][0]["cost_usd"] for n in (1, 2)] == [None, 2.5]
    assert passes() == {"alpha": (6, 10)}
    assert "Filled in what was unknown of 10 attempts" in history()[0]


def test_a_known_value_is_never_replaced(version):
    ingest(with_ids(outcomes("alpha", WHOLE, cost_usd=0.25)))
    said = ingest(with_ids(outcomes("alpha", WHOLE, cost_usd=0.01)))
    assert "The board keeps its own" in said
    assert board()["rows"][0]["cost_usd"] == 2.5
