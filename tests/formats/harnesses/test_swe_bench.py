import pytest

from heldout.formats.format import NeedsRoster
from heldout.formats.records import Outcome, Reason
from tests.formats.bundling import as_zip
from tests.formats.harnesses.samples.swe_bench import (
    DETAILS,
    LISTS,
    METADATA,
    ROSTER,
    SAMPLES,
    SUBMISSION,
    as_json,
    entry,
    report,
    website,
)


def words(records):
    return [record.outcome.word for record in sorted(records, key=lambda record: record.task)]


def test_a_final_report_counts_only_what_was_evaluated(reader):
    records = reader.records(report(infra_failure_ids=ROSTER[3:4]))
    assert words(records) == ["passed", "failed", "failed", "ungraded"]
    assert records[3].reason is Reason.INFRASTRUCTURE
    (warning,) = reader.reading.warnings
    assert "20.0%, and the pass rate here is 33.3%" in warning
    assert "1 that ended in an error and 1 that had no evaluation" in warning


@pytest.mark.parametrize(
    ("name", "model", "run"),
    [
        ("acme__heron-2.5.night.json", "acme/heron-2.5", "night"),
        ("heron.try-1.2.json", "heron", "try-1.2"),
        ("heron-2.5.json", "heron-2.5", None),
        ("report.json", "", None),
    ],
)
def test_a_final_reports_name_gives_model_and_run(reader, name, model, run):
    unnamed = reader.records(report())[0].run
    record = reader.records(as_zip({name: report()}))[0]
    assert (record.configuration.model, record.run) == (model, run or unnamed)


def test_two_runs_with_equal_results_are_different_attempts(reader):
    files = {"heron.day.json": report(), "heron.night.json": report()}
    assert len({record.id for record in reader.records(as_zip(files))}) == 8


def test_a_final_report_that_contradicts_itself_is_refused(reader):
    assert "also in resolved_ids" in reader.fault(report(unresolved_ids=ROSTER[:1])).message


def test_a_submission_fails_what_it_does_not_list_and_its_other_files_are_unread(reader):
    decoy = {"loom/trajs/one/details.json": as_json(DETAILS)}
    records = reader.records(as_zip(SUBMISSION | decoy), roster=ROSTER)
    assert words(records) == ["passed", "failed", "ungraded", "failed", "failed"]
    assert records[0].configuration.name == "heron + wren via Loom"
    (warning,) = reader.reading.warnings
    assert "20.0%, and the pass rate here is 25.0%" in warning


def test_a_submission_without_metadata_reads_only_its_results(reader):
    files = {name: text for name, text in SUBMISSION.items() if name.endswith(".json")}
    assert len(reader.records(as_zip(files), roster=ROSTER)) == 5


def test_a_submission_needs_the_suites_tasks(reader):
    refusal = reader.refusal(as_zip(SUBMISSION))
    assert isinstance(refusal, NeedsRoster)
    assert "--suite-file" in refusal.message


def test_the_roster_shows_in_no_place_id_run_or_warning(reader):
    def told(roster):
        records = reader.records(LISTS, roster=roster)
        return {r.task: (r.place, r.id, r.run) for r in records}, reader.reading.warnings

    said = told(ROSTER)
    assert said == told(ROSTER[::-1])
    assert said[0][ROSTER[3]][0] == said[0][ROSTER[4]][0]
    assert "barn" not in f"{list(said[0].values())} {said[1]}"


def test_older_lists_overlap_and_repeat(reader):
    lists = {"no_generation": ROSTER[2:3] * 2, "test_timeout": ROSTER[:2], "resolved": ROSTER[:1]}
    records = reader.records(as_json(lists), roster=ROSTER[:3])
    assert words(records) == ["passed", "ungraded", "failed"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"a: &a [1, 1]\nb: [*a, *a]", "alias"),
        (b"a: " + b"[" * 300, "nested deeper"),
        (b"#" * 70_000, "smaller than"),
        (b"a: !!python/name:os.getcwd", "not valid YAML"),
        (b"a: 2026-13-45", "not valid YAML"),
        (b"- a", "mapping"),
    ],
    ids=range(6),
)
def test_unsound_metadata_is_refused(reader, text, cause):
    files = SUBMISSION | {"loom/metadata.yaml": text}
    assert cause in reader.fault(as_zip(files), roster=ROSTER).message


def test_an_entry_on_two_boards_counts_once(reader):
    records = reader.records(SAMPLES["website"])
    names = [record.configuration.name for record in records[::2]]
    assert names == ["heron via mini-SWE-agent 1.2.0", "wren via mini-SWE-agent 1.2.0"]
    assert (records[0].outcome, records[0].cost_usd, records[0].turns) == (Outcome.PASSED, 0.5, 7)
    assert reader.reading.warnings == []


def test_entries_with_the_same_tags_stay_apart(reader):
    records = reader.records(website([entry("low"), entry("high")]))
    assert len({record.configuration.name for record in records}) == 2


def test_a_wrong_headline_and_an_entry_without_details_are_pointed_out(reader):
    reader.records(website([entry("a", resolved=80), entry("b", per_instance_details=None)]))
    skipped, headline = reader.reading.warnings
    assert "Skipped 1 result" in skipped
    assert "80.0%, and the pass rate here is 50.0%" in headline


def test_a_bare_map_takes_its_names_from_the_metadata(reader):
    files = {"per_instance_details.json": as_json(DETAILS), "metadata.yml": METADATA}
    records = reader.records(as_zip(files))
    assert (words(records), records[0].configuration.harness) == (["passed", "failed"], "Loom")
    assert reader.fault(as_json(DETAILS | {"x": {"resolved": "no"}})).place == "instance 3"


@pytest.mark.parametrize("content", [report(), LISTS, SAMPLES["website"], SAMPLES["map"]])
def test_a_cut_file_says_so(reader, content):
    assert "cut off" in reader.fault(content[:-20], roster=ROSTER).message


def test_an_sb_cli_report_keeps_its_failed_evaluations_and_names_no_model(reader):
    content = report(error_ids=[], failed_ids=ROSTER[3:4])
    records = reader.records(as_zip({"Subset.swe_bench_verified__test__night.json": content}))
    assert (records[3].outcome, records[3].reason) == (Outcome.UNGRADED, Reason.INFRASTRUCTURE)
    assert {record.configuration[:2] for record in records} == {("", "")}


def test_logs_give_the_same_attempts_as_the_final_report(reader):
    summed = {
        record.id: record.outcome for record in reader.records(as_zip(SAMPLES["named-report"]))
    }
    records = reader.records(as_zip(SAMPLES["logs"]))
    assert [summed[record.id] for record in records] == [record.outcome for record in records]
    assert [record.outcome.word for record in records] == ["passed", "failed", "ungraded"]
    assert records[0].configuration.model == "acme/heron-2.5"


def test_logs_beside_the_final_report_add_only_traces(reader):
    traces = reader.traces(as_zip(SAMPLES["logs"] | SAMPLES["named-report"]))
    assert [trace and trace["changes"]["diff"] for trace in traces] == ["+hinge\n"] * 2 + [
        None,
        "+hinge\n",
    ]
    assert reader.reading.format == "swebench-report"


@pytest.mark.parametrize("summary", [{}, SAMPLES["named-report"]])
def test_a_patch_that_did_not_apply_fails_and_keeps_its_id(reader, summary):
    files = SAMPLES["logs"] | summary
    log = next(name for name in files if name.endswith(f"{ROSTER[3]}/run_instance.log"))
    outage = reader.records(as_zip(files | {log: "Error building image"}))[-1]
    said = "2027-01-02 09:00:00,000 - INFO - >>>>> Patch Apply Failed:\nHunk #1 FAILED at 3."
    rejected = reader.records(as_zip(files | {log: said}))[-1]
    assert (outage.outcome, rejected.outcome) == (Outcome.UNGRADED, Outcome.FAILED)
    assert (rejected.id, rejected.reason) == (outage.id, None)


def test_a_map_of_true_and_false_is_read_unless_it_is_one_of_settings(reader):
    assert reader.outcomes(SAMPLES["pro"]) == [f"{ROSTER[0]} passed", f"{ROSTER[1]} failed"]
    assert "no known format" in reader.refusal('{"debug": true}').message


def test_a_patch_without_a_report_or_a_log_is_ungraded(reader):
    files = {name: text for name, text in SAMPLES["logs"].items() if not name.endswith(".log")}
    assert reader.outcomes(as_zip(files))[-1] == f"{ROSTER[3]} ungraded"
