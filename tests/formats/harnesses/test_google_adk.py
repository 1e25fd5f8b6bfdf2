from tests.formats.bundling import as_zip
from tests.formats.harnesses.samples.google_adk import SAMPLES, case, result


def test_a_crash_and_a_case_that_was_not_evaluated_are_ungraded(reader):
    expected = ["dig passed", "sow failed", "rake ungraded", "weed ungraded"]
    assert reader.outcomes(SAMPLES["object"]) == expected


def test_json_that_was_saved_as_a_string_gives_the_same(reader):
    assert reader.unplaced(SAMPLES["string"]) == reader.unplaced(SAMPLES["object"])


def test_thinking_counts_as_output_and_no_usage_is_unknown(reader):
    first, *_, crashed = reader.records(SAMPLES["object"])
    assert (first.input_tokens, first.output_tokens, crashed.input_tokens) == (200, 30, None)


def test_a_file_for_each_case_is_one_configuration_for_each_app(reader):
    files = {
        "a.json": result(case("dig", 1)),
        "b.json": result(case("sow", 2, crashed=True), time=1788256900),
        "c.json": result(case("dig", 1), app="barn"),
    }
    dig, sow, other = (record.configuration for record in reader.records(as_zip(files)))
    assert dig == sow != other
    assert sow.model == "heron-2"


def test_the_invocations_are_the_trace(reader):
    trace = reader.traces(SAMPLES["object"])[1]
    _, call, reply = trace["steps"]
    assert call["tool_calls"][0]["arguments"] == {"kind": "plum"}
    assert "7" in call["observation"]["results"][0]["content"]
    assert reply["message"] == trace["answer"] == "Seven."
    assert trace["ending"]["faults"][0] == "Scored too low on match"
