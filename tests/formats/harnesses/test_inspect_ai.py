import json
import zipfile

import pytest

from heldout.formats.records import Cause, Outcome, Reason
from heldout.formats.scales import Scale
from tests.formats.bundling import as_zip
from tests.formats.harnesses.samples.inspect_ai import (
    LOG,
    SAMPLES,
    SECRET,
    as_json,
    call,
    log,
    members,
    results,
    sample,
    scored,
    usage,
)

NAN = float("nan")
SEVERAL = scored(match="I", parts={"tests": 0.25, "style": 0.75})
AGENT, GRADER = usage(100, 10, total_cost=0.1), usage(900, 90, total_cost=0.7)
BOTH = {"acme/heron": usage(1000, 100, total_cost=0.1 + 0.7)}


def only(reader, one, scorer="", **header):
    (record,) = reader.records(as_json(log(one, **header)), scorer=scorer)
    return record


def span(key, kind, parent=None):
    return {"event": "span_begin", "id": key, "type": kind, "parent_id": parent}


def step(action):
    return {"event": "step", "type": "scorer", "action": action}


def test_a_sample_is_an_attempt(reader):
    first, partial, slow, crashed = reader.records(SAMPLES["json"])
    assert (first.task, first.attempt, first.id, first.run) == ("1", 1, "u1", "run-1")
    assert (first.wall_seconds, first.turns, first.tool_calls) == (2.5, 3, 1)
    assert first.configuration[1:5] == ("acme/heron", "", "inspect", "0.3.250")
    assert (partial.outcome_at(1), partial.outcome_at(0.5)) == (Outcome.FAILED, Outcome.PASSED)
    assert (slow.outcome, slow.cause) == (Outcome.FAILED, Cause.TIMEOUT)
    assert crashed.outcome is Outcome.UNGRADED
    (warning,) = reader.reading.warnings
    assert all(part in warning for part in ("50.0%", "25.0%", "partial credit"))


def test_every_way_of_saving_a_log_gives_the_same_records(reader):
    expected = reader.records(SAMPLES["json"])
    assert len({record.id for record in expected}) == 4
    for content in SAMPLES["deflate"], SAMPLES["zstandard"], json.dumps(LOG, sort_keys=True):
        assert reader.records(content) == expected


def test_samples_without_uuids_differ_between_runs(reader):
    assert only(reader, sample(1)).id != only(reader, sample(1), run="run-2").id


def test_an_unfinished_log_is_read_with_a_warning(reader):
    assert len(reader.records(SAMPLES["unfinished"])) == 1
    assert "did not finish" in reader.reading.warnings[0]


def test_the_last_member_of_a_name_wins(reader):
    name = "samples/1_epoch_1.json"
    files = members(log(sample(1, "I"))) | {zipfile.ZipInfo(name): as_json(sample(1, "C"))}
    with pytest.warns(UserWarning, match="Duplicate name"):
        packed = as_zip(files)
    assert [record.score for record in reader.records(packed)] == [1]


@pytest.mark.parametrize(
    ("value", "score"),
    [("N", 0), (True, 1), ("Yes", 1), ("no", 0), ("0.25", 0.25), ([1, "I"], 0.5), (NAN, None)],
)
def test_score_values(reader, value, score):
    record = only(reader, sample(1, value))
    assert record.score == score
    assert (record.reason is Reason.GRADER) == (score is None)


@pytest.mark.parametrize("values", [(1, 7), (0, -1), (SECRET,)])
def test_scores_on_another_scale_are_refused(reader, values):
    fault = reader.fault(as_json(log(*(sample(n, value) for n, value in enumerate(values)))))
    assert "no number from 0 to 1" in fault.message
    assert SECRET not in str(fault)


def test_a_stray_text_is_ungraded_with_a_warning(reader):
    records = reader.records(as_json(log(sample(1), sample(2, SECRET))))
    assert [record.outcome for record in records] == [Outcome.PASSED, Outcome.UNGRADED]
    assert "gave no verdict" in reader.reading.warnings[0]


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ({"error": {"message": "RateLimitError()"}}, Reason.PROVIDER),
        ({"error": {"message": "The sandbox died"}}, Reason.INFRASTRUCTURE),
        ({"error": {"message": "KeyError()"}, "events": [span("s", "scorer")]}, Reason.GRADER),
        ({"error": {"message": "KeyError()"}}, Reason.OTHER),
        ({"limit": {"type": "token"}}, Reason.BUDGET),
        ({"scores": scored(match="C"), "invalidation": {"reason": SECRET}}, Reason.OTHER),
    ],
)
def test_why_a_sample_is_ungraded(reader, parts, reason):
    assert only(reader, sample(1, scores=None) | parts).reason is reason


@pytest.mark.parametrize(("scorer", "first"), [("", "'match', "), ("parts", "")])
def test_scores_that_differ_are_refused_until_one_is_chosen(reader, scorer, first):
    fault = reader.fault(as_json(log(sample(1, scores=SEVERAL))), scorer=scorer)
    assert fault.message.endswith(f"--scorer, choose from {first}'parts.tests', 'parts.style'")


def test_a_published_log_keeps_the_first_score_that_it_was_read_by(reader):
    (record,) = reader.records(as_json(log(sample(1, scores=SEVERAL))), is_published=True)
    assert record.score == 0


def test_a_headline_or_agreement_settles_which_score_counts(reader):
    assert only(reader, sample(1, scores=scored(match="C", judge=1))).score == 1
    named = {"headline": {"scorer": "parts", "score": "style"}}
    assert only(reader, sample(1, scores=SEVERAL), results=named).score == 0.75
    assert not reader.reading.warnings


@pytest.mark.parametrize(("name", "score"), [("match", 0), ("parts.style", 0.75), ("style", 0.75)])
def test_a_scorer_or_a_key_can_be_chosen(reader, name, score):
    assert only(reader, sample(1, scores=SEVERAL), name).score == score


def test_an_unknown_scorer_lists_those_of_the_log(reader):
    fault = reader.fault(as_json(log(sample(1, scores=SEVERAL))), scorer="judge")
    assert fault.message.endswith("'judge'; choose from 'match', 'parts.tests', 'parts.style'")


def test_a_headline_in_percent_agrees(reader):
    reader.records(as_json(log(sample(1), sample(2, "I"), results=results(50))))
    assert not reader.reading.warnings


@pytest.mark.parametrize(
    ("spent", "expected"),
    [
        (usage(100, 10, input_tokens_cache_read=60), (100, 10, 60)),
        (usage(100, 10, cache_read_input_tokens=60), (100, 10, 60)),
        (
            usage(
                100, 10, input_tokens_cache_read=60, input_tokens_cache_write=5, total_tokens=175
            ),
            (165, 10, 60),
        ),
        (usage(100, 10, reasoning_tokens=4), (100, 10, 0)),
        (
            usage(100, 10, input_tokens_cache_read=9, reasoning_tokens=40, total_tokens=150),
            (100, 50, 9),
        ),
    ],
)
def test_each_token_counts_once(reader, spent, expected):
    record = only(reader, sample(1, model_usage={"acme/heron": spent}))
    assert (record.input_tokens, record.output_tokens, record.cached_tokens) == expected


@pytest.mark.parametrize(
    "parts",
    [
        {
            "events": [
                call(AGENT),
                span("s", "scorer"),
                span("t", "x", "s"),
                call(GRADER, span_id="t"),
            ]
        },
        {"events": [call(AGENT), step("begin"), call(GRADER), step("end")]},
        {"events": [], "role_usage": {"grader": GRADER}},
        {"events": [], "model_usage": {"acme/wren": GRADER, "acme/heron": AGENT}},
        {
            "events": [call(AGENT), call(GRADER, role="grader")],
            "model_usage": {"acme/heron": AGENT},
        },
    ],
    ids=["spans", "steps", "role", "other model", "scored again"],
)
def test_the_graders_usage_is_not_the_agents(reader, parts):
    record = only(reader, sample(1, model_usage=BOTH) | parts)
    assert (record.input_tokens, record.output_tokens, record.cost_usd) == (100, 10, 0.1)


def test_usage_is_unknown_if_only_the_grader_ran(reader):
    events = [call(GRADER, role="grader")]
    record = only(reader, sample(1, events=events, model_usage={"acme/heron": GRADER}))
    assert (record.input_tokens, record.cost_usd, record.turns) == (None, None, None)


@pytest.mark.parametrize(
    ("other", "keys"),
    [
        (log(sample(1), task="maps", run="2"), {"sums/1", "maps/1"}),
        (log(sample(2), task="maps", run="2"), {"1", "2"}),
        (log(sample(1), run="2"), {"1"}),
    ],
)
def test_equal_ids_of_different_inspect_tasks_stay_apart(reader, other, keys):
    archive = as_zip({"a.json": as_json(log(sample(1))), "b.eval": as_zip(members(other))})
    assert {record.task for record in reader.records(archive)} == keys
    assert bool(reader.reading.warnings) == ("sums/1" in keys)


def test_faults_say_what_is_wrong(reader):
    assert "cut off" in reader.fault(SAMPLES["json"][:-200]).message
    assert "no samples" in str(reader.refusal(as_json(log())))
    fault = reader.fault(as_zip(members(LOG) | {"samples/9_epoch_1.json": b"{}"}))
    assert (fault.place, fault.field) == ("'samples/9_epoch_1.json'", "id")


def at(hour, *samples, **changes):
    whole = log(*samples, run=f"run-{hour}", **changes)
    whole["eval"] |= {"task_id": "shared", "created": f"2026-03-01T{hour}:00:00"}
    return whole


def test_a_retry_without_uuids_replaces_the_log_that_was_killed(reader):
    killed, retry = at(10, sample(1), status="started"), at(11, sample(1), sample(2, "I"))
    files = {"a.json": as_json(killed), "b.json": as_json(retry)}
    assert reader.outcomes(as_zip(files)) == ["1 passed", "2 failed"]


def test_finished_runs_that_share_a_task_id_both_count(reader):
    files = {"a.json": as_json(at(10, sample(1))), "b.json": as_json(at(11, sample(1, "I")))}
    assert reader.outcomes(as_zip(files)) == ["1 passed", "1 failed"]


def test_scores_are_read_on_the_given_scale(reader):
    records = reader.records(as_json(log(sample(1, 5), sample(2, 2))), scale=Scale(1, 5))
    assert [record.score for record in records] == [1, 0.25]
