from tests.formats.bundling import as_zip
from tests.formats.harnesses.samples.agent_eval import SAMPLES, SECRET, TIME, run

RESULTS = as_zip(SAMPLES["experiments"])


def test_folders_name_the_tasks_and_the_experiments(reader):
    found = [(it.configuration.name, it.task, it.outcome.word) for it in reader.records(RESULTS)]
    assert sorted(found) == [
        ("plain", "beds/dig", "failed"),
        ("plain", "rake", "ungraded"),
        ("plain", "sow", "failed"),
        ("plain", "sow", "passed"),
        ("with-docs", "sow", "passed"),
    ]
    assert "earlyExit" in reader.warned
    assert "Found no results" not in reader.warned


def test_an_experiment_has_the_same_name_alone(reader):
    (record,) = reader.records(as_zip(run("sow", 1, "passed", "with-docs")))
    assert (record.configuration.name, record.configuration.model) == ("with-docs", "heron-2")
    assert (record.wall_seconds, record.turns, record.input_tokens) == (20.5, 3, None)


def test_a_failure_of_the_infrastructure_is_ungraded(reader):
    verdict = {f"results/plain/{TIME}/sow/classification.json": b'{"failureType": "infra"}'}
    (record,) = reader.records(as_zip(run("sow", 1, "failed") | verdict))
    assert (record.outcome.word, record.reason.word) == ("ungraded", "infrastructure")


def test_a_result_without_its_folders_is_refused(reader):
    assert (
        "whole folder" in reader.fault(b'{"status": "passed", "duration": 1, "o11y": {}}').message
    )


def test_the_transcript_and_the_tests_output_are_the_trace(reader):
    (trace,) = reader.traces(as_zip(run("sow", 1, "failed")))
    call = trace["steps"][0]
    assert call["tool_calls"][0]["function_name"] == "Bash"
    assert call["observation"]["results"][0]["is_error"]
    assert (trace["answer"], trace["grader_output"]) == (SECRET, f" FAIL  EVAL.ts > {SECRET}")
