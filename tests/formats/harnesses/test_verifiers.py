import pytest

from heldout.formats.records import Cause, Outcome, Reason
from heldout.formats.scales import Scale
from tests.formats.bundling import as_zip
from tests.formats.harnesses.samples.verifiers import (
    SAMPLES,
    SECRET,
    agent_trace,
    episode,
    rollout,
    run,
)
from tests.formats.samples import as_lines


def test_each_rollout_is_an_attempt_at_its_example(reader):
    first, second, broken = reader.records(as_zip(SAMPLES["rollouts"]))
    assert (first.task, first.attempt, first.outcome) == ("0", 1, Outcome.PASSED)
    assert (second.task, second.attempt, second.outcome) == ("0", 2, Outcome.FAILED)
    assert (broken.outcome, broken.reason) == (Outcome.UNGRADED, Reason.PROVIDER)
    assert (first.total_tokens, first.wall_seconds, first.turns, first.tool_calls) == (
        110,
        1.5,
        2,
        1,
    )
    assert (first.configuration.described_name, first.answer) == ("heron via verifiers", None)
    assert not reader.warned


def test_the_trace_tells_the_agents_answer_from_the_right_one(reader):
    trace = reader.traces(as_zip(SAMPLES["rollouts"]))[0]
    assert (trace["answer"], trace["expected"]) == (f"{SECRET} 4", f"{SECRET} gold")
    assert trace["steps"][1]["tool_calls"][0]["arguments"] == {"a": 4}


def test_the_first_releases_tell_examples_by_their_prompts(reader):
    rows = [
        {"prompt": p, "completion": "4", "answer": "4", "task": "default", "reward": 1}
        for p in "aab"
    ]
    assert [record.attempt for record in reader.records(as_lines(rows))] == [1, 2, 1]


def test_a_table_with_the_same_columns_stays_a_table(reader):
    row = {"task": "a", "prompt": "", "completion": "", "answer": "", "reward": 1, "model": "heron"}
    assert reader.records(as_lines([row]))[0].configuration.name == "heron"


def test_the_agents_own_error_is_a_failure(reader):
    (record,) = reader.records(as_lines([rollout(0, 0, error="ToolParseError('x')")]))
    assert (record.outcome, record.cause) == (Outcome.FAILED, Cause.TOOL_USE)


@pytest.mark.parametrize(
    ("returned", "outcome"),
    [
        ("no content and did not call any tools", "failed"),
        ("reasoning but no content and did not call any tools", "failed"),
        ("no content, reasoning, and did not call any tools", "ungraded"),
        ("no response choices", "ungraded"),
    ],
)
def test_a_model_that_thinks_and_never_answers_fails(reader, returned, outcome):
    name = "EmptyModelResponseError"
    error = {"error": name, "error_chain_repr": f"{name}('Model returned {returned}')"}
    assert reader.outcomes(as_lines([rollout(0, 0, error=error)])) == [f"0 {outcome}"]


def test_rewards_that_add_up_to_more_than_one(reader):
    content = as_lines([rollout(0, 1.2, metrics={"is_right": 1})] * 3)
    assert "--scale, or choose with --scorer one of 'is_right'" in reader.fault(content).message
    assert reader.records(content, scorer="is_right")[0].score == 1
    assert reader.records(content, scale=Scale(0, 1.2))[0].score == 1
    assert "no reward 'speed'" in reader.fault(content, scorer="speed").message


def test_environments_keep_their_examples_apart(reader):
    files = run(rollout(0)) | run(rollout(0, 0), folder="two", env_id="words")
    assert reader.outcomes(as_zip(files)) == ["sums/0 passed", "words/0 failed"]


def test_a_last_row_that_is_half_written_is_left_out(reader):
    assert reader.outcomes(as_lines([rollout(0), rollout(1)])[:-40]) == ["0 passed"]
    assert "half written" in reader.warned


def test_an_episode_has_its_agents_rewards_and_usage_and_not_its_judges(reader):
    judge = agent_trace("wren", 0, trainable=False)
    (record,) = reader.records(as_lines([episode(7, judge, agent_trace())]))
    assert (record.task, record.outcome) == ("7", Outcome.PASSED)
    assert (record.input_tokens, record.cached_tokens, record.cost_usd) == (200, 80, 0.5)
    assert (record.configuration.name, record.wall_seconds) == ("heron via bash", 2.5)
    assert reader.traces(SAMPLES["episodes"])[0]["answer"] == f"{SECRET} 4"


@pytest.mark.parametrize(("ok", "outcome"), [(True, None), (False, Outcome.UNGRADED)])
def test_an_error_voids_an_episode_unless_a_retry_overcame_it(reader, ok, outcome):
    trace = agent_trace(score=0, ok=ok, errors=[{"type": "SandboxError"}])
    never_began = episode(1, ok=False, errors=[{"type": "SandboxError"}])
    first, second = reader.records(as_lines([episode(0, trace), never_began]))
    assert (first.outcome, second.reason) == (outcome, Reason.INFRASTRUCTURE)
    assert second.configuration == first.configuration
