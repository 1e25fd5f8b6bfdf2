import json

from heldout.formats.records import Cause, Configuration, Outcome, Reason
from tests.formats.bundling import as_zip
from tests.formats.harnesses.samples.terminal_bench import SAMPLES, TRIALS, results, trial


def test_a_run_counts_each_trial_once_and_gives_both_headlines(reader):
    passed, failed, ungraded = reader.records(as_zip(SAMPLES["run"]))
    assert (passed.task, passed.outcome, passed.cause) == ("mend-fence.hard", Outcome.PASSED, None)
    assert (passed.total_tokens, passed.wall_seconds, passed.run) == (110, 90, "night")
    assert passed.configuration.name == "heron via loom (acme)"
    assert (failed.outcome, failed.cause) == (Outcome.FAILED, Cause.TIMEOUT)
    assert (ungraded.outcome, ungraded.reason) == (Outcome.UNGRADED, Reason.GRADER)
    (warning,) = reader.reading.warnings
    assert "33.3%, and the pass rate here is 50.0%: it counts 1 ungraded trial as" in warning


def test_without_metadata_the_attempts_are_the_same_but_unnamed(reader):
    named, bare = reader.records(as_zip(SAMPLES["run"])), reader.records(SAMPLES["results"])
    assert [(r.id, r.run) for r in bare] == [(r.id, r.run) for r in named]
    assert {record.configuration for record in bare} == {Configuration()}


def test_the_older_layout(reader):
    old = trial("a.b", True, id=None, uuid="u1", trial_name="a.b.3-of-5", agent_started_at=None)
    (record,) = reader.records(results(old))
    assert (record.id, record.attempt, record.wall_seconds) == ("u1", 3, None)


def test_zero_tokens_are_unknown_even_beside_real_counts(reader):
    silent = trial("b", False, total_input_tokens=0, total_output_tokens=0)
    records = reader.records(results(trial("a", True), silent))
    assert [record.total_tokens for record in records] == [110, None]


def test_separate_runs_differ_and_a_copied_run_keeps_its_ids(reader):
    first, second = results(trial("a", True)), results(trial("a", True, run="day"))
    files = {"1/results.json": first, "2/results.json": second, "3/results.json": first}
    assert [record.id for record in reader.records(as_zip(files))] == [
        "night-a",
        "day-a",
        "night-a",
    ]


def test_a_trial_without_its_run_is_read(reader):
    files = {name: text for name, text in SAMPLES["run"].items() if name != "night/results.json"}
    (record,) = reader.records(as_zip(files))
    assert (record.task, record.configuration.harness) == ("paint-shed", "loom")


def test_json_lines_are_left_to_the_native_reader(reader):
    rows = [{**each, "is_resolved": True} for each in TRIALS]
    assert len(reader.records("\n".join(map(json.dumps, rows)))) == 3


def test_faults_name_their_place(reader):
    fault = reader.fault(results(trial("a", True), trial("b", "maybe")))
    assert (fault.place, fault.field) == ("trial 2", "is_resolved")
    assert "cut off" in reader.fault(SAMPLES["results"][:200]).message
    broken = SAMPLES["run"] | {"night/run_metadata.json": b'{"run_id": '}
    assert "run_metadata.json" in reader.fault(as_zip(broken)).place
