import json

import pytest

from heldout.formats.records import Cause, Outcome, Reason
from tests.formats.bundling import as_zip
from tests.formats.harnesses.samples.tau2 import SAMPLES, run, said, simulation


def test_only_the_agents_side_of_what_ran_counts(reader):
    passed, failed = reader.records(SAMPLES["text"])
    assert (passed.task, passed.attempt, passed.id) == ("library/1", 1, "sim-1-0")
    assert (passed.input_tokens, passed.output_tokens, passed.cost_usd) == (300, 30, 0.02)
    assert (passed.turns, passed.tool_calls, passed.wall_seconds) == (2, 1, 4)
    assert passed.configuration.described_name == "acme/heron via tau2 0123456"
    assert (failed.attempt, failed.outcome, failed.cause) == (2, Outcome.FAILED, Cause.TIMEOUT)


@pytest.mark.parametrize(
    ("reward", "ending", "outcome", "reason"),
    [
        (0.9999995, "agent_stop", Outcome.PASSED, None),
        (0.99, "user_stop", Outcome.FAILED, None),
        (0, "agent_error", Outcome.FAILED, None),
        (0, "infrastructure_error", Outcome.UNGRADED, Reason.INFRASTRUCTURE),
        (None, "user_stop", Outcome.UNGRADED, Reason.GRADER),
    ],
)
def test_outcomes(reader, reward, ending, outcome, reason):
    (record,) = reader.records(run(simulation("1", reward, termination_reason=ending)))
    assert (record.outcome, record.reason) == (outcome, reason)


def test_a_reward_that_makes_no_sense_is_a_fault(reader):
    fault = reader.fault(run(simulation("1"), simulation("2", 5)))
    assert (fault.place, fault.field) == ("simulation 2", "reward_info.reward")


def test_a_cost_of_zero_or_null_is_unknown(reader):
    costs = [simulation(n, agent_cost=cost) for n, cost in enumerate([0.0, None, 0.5])]
    assert [record.cost_usd for record in reader.records(run(*costs))] == [None, None, 0.5]


def test_domains_keep_tasks_apart_and_keys_do_not_split_an_agent(reader):
    files = {"a": run(simulation("1")), "b": run(simulation("1"), domain="telecom", key="other")}
    first, second = reader.records(as_zip(files))
    assert (first.task, second.task) == ("library/1", "telecom/1")
    assert first.configuration == second.configuration
    assert "give away the answer" in reader.reading.warnings[0]


def test_the_order_of_keys_does_not_matter(reader):
    backwards = dict(reversed(json.loads(SAMPLES["text"]).items()))
    assert reader.records(json.dumps(backwards)) == reader.records(SAMPLES["text"])


def test_a_voice_run_is_read_from_its_folder(reader):
    spoken, other = reader.records(as_zip(SAMPLES["voice"]))
    assert (spoken.task, spoken.input_tokens, spoken.turns) == ("library/1", 50, None)
    assert other.outcome is Outcome.FAILED
    assert not reader.reading.warnings


def test_a_voice_runs_index_stands_in_for_missing_files(reader):
    whole = reader.records(as_zip(SAMPLES["voice"]))
    alone = reader.records(SAMPLES["voice"]["run/results.json"])
    assert [(r.id, r.task, r.outcome) for r in alone] == [(r.id, r.task, r.outcome) for r in whole]
    assert "whole folder" in reader.reading.warnings[0]


def test_simulations_need_their_results_file(reader):
    files = {name: text for name, text in SAMPLES["voice"].items() if "simulations" in name}
    assert "no results.json" in reader.fault(as_zip(files)).message


def test_discarded_simulations_do_not_count(reader):
    discarded = run(simulation("1", 0.0, id="thrown-away"))
    files = SAMPLES["voice"] | {"run/hallucination_discarded/results.json": discarded}
    assert reader.outcomes(as_zip(files)) == ["library/1 passed", "library/2 failed"]


def test_output_tokens_that_are_zero_throughout_are_unknown(reader):
    (record,) = reader.records(run(simulation("1", messages=[said("assistant", 100, 0)])))
    assert (record.input_tokens, record.output_tokens, record.total_tokens) == (100, None, None)
