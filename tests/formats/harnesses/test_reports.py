import json

import pytest

from heldout.formats.records import Outcome
from tests.formats.bundling import as_zip
from tests.formats.harnesses.samples.reports import junit, pytest_json, rspec

UNGRADED = (Outcome.UNGRADED, None)
RESULTS = {
    "junit skips": (junit("", "<error/>", "<skipped/>", attributes='tests="15"'), (None, 0.5)),
    "junit flaky": (junit("<flakyFailure/><system-out>x</system-out>"), (None, 1)),
    "junit twice failed": (junit("", "<failure/><error/><skipped/>"), (None, 0.5)),
    "junit all skipped": (junit("<skipped/>"), UNGRADED),
    "junit empty": (junit(attributes='tests="4"'), UNGRADED),
    "junit unlisted error": (junit("", attributes='errors="10"'), UNGRADED),
    "junit suite error": (b"<testsuite><testcase/><error/></testsuite>", UNGRADED),
    "junit not run": (b'<testsuite><testcase status="notrun"/></testsuite>', UNGRADED),
    "junit namespace": (b'<!-- <a> --><testsuite xmlns="a:b"><testcase/></testsuite>', (None, 1)),
    "junit utf-16": ("<testsuite><testcase/></testsuite>".encode("utf-16"), (None, 1)),
    "rspec pending": (rspec("passed", "failed", "pending"), (None, 0.5)),
    "rspec empty": (rspec(), UNGRADED),
    "rspec load error": (rspec("passed", errors_outside_of_examples_count=1), UNGRADED),
    "rspec both": (
        rspec("passed", "failed", errors_outside_of_examples_count=1),
        (Outcome.FAILED, 0.5),
    ),
    "pytest kinds": (pytest_json("xpassed", "error", "xfailed", "skipped"), (None, 0.5)),
    "pytest summary": (pytest_json(summary={"passed": 3, "failed": 1, "total": 4}), (None, 0.75)),
    "pytest passed": (pytest_json("passed", "rerun", exitcode=0), (None, 1)),
    "pytest empty": (pytest_json(exitcode=5), UNGRADED),
    "pytest interrupted": (pytest_json("passed", exitcode=2), UNGRADED),
}


@pytest.mark.parametrize(("content", "expected"), RESULTS.values(), ids=RESULTS)
def test_a_report_is_one_scored_attempt(reader, content, expected):
    (record,) = reader.records(content, task="mend-fence")
    assert (record.outcome, record.score) == expected
    assert record.wall_seconds is None


def test_the_task_is_the_option_or_else_the_folder(reader):
    packed = as_zip({"run/paint-shed/out.xml": junit("")})
    assert reader.records(packed)[0].task == "paint-shed"
    assert reader.records(packed, task="mend-fence")[0].task == "mend-fence"
    assert "--task" in reader.fault(junit("")).message
    assert "--task" in reader.fault(as_zip({"out.xml": junit("")})).message


def test_the_id_follows_the_run_and_not_the_bytes(reader):
    def id_of(content, task="a"):
        return reader.records(content, task=task)[0].id

    report = pytest_json("failed")
    assert id_of(json.dumps(json.loads(report), indent=2, sort_keys=True)) == id_of(report)
    assert len({id_of(report), id_of(report, "b"), id_of(pytest_json("failed", created=5))}) == 3


FAULTS = {
    "entity": (b'<!DOCTYPE testsuite [<!ENTITY a "b">]><testsuite>&a;</testsuite>', "DOCTYPE"),
    "deep": (b"<testsuite>" * 100_000, "nested deeper"),
    "long tag": (b'<testsuite name="' + b"x" * (2**24 + 1), "longer than"),
    "encoding": (b'<?xml version="1.0" encoding="nope"?><testsuite/>', "encoding"),
    "mismatch": (b"<testsuite><a></b></testsuite>", "mismatched tag"),
    "cut junit": (junit("")[:-9], "cut off"),
    "cut rspec": (rspec("passed")[:60], "cut off"),
    "cut pytest": (pytest_json("passed")[:60], "cut off"),
    "rspec status": (rspec("odd"), "'passed', 'failed' or 'pending'"),
    "pytest outcome": (pytest_json("odd"), "none of pytest's own"),
}


@pytest.mark.parametrize(("content", "cause"), FAULTS.values(), ids=FAULTS)
def test_an_unsound_report_is_refused(reader, content, cause):
    assert cause in reader.fault(content, task="mend-fence").message


@pytest.mark.parametrize(("other", "outcome"), [("failed", "failed"), ("passed", "ungraded")])
def test_an_rspec_example_that_ended_the_process(reader, other, outcome):
    assert reader.outcomes(rspec(other, ""), task="t") == [f"t {outcome}"]
