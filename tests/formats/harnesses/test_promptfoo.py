import hashlib
import json

import pytest

from heldout.formats.records import Outcome, Reason
from tests.formats.bundling import as_zip
from tests.formats.harnesses.samples.promptfoo import ERROR, SAMPLES, old_row, output, row, summary


def test_results(reader):
    passed, failed, error, other = reader.records(SAMPLES["wrapped"])
    assert (passed.id, passed.run, passed.outcome) == ("r1", "eval-1", Outcome.PASSED)
    assert (passed.input_tokens, passed.output_tokens, passed.wall_seconds) == (30, 5, 1.5)
    assert failed.outcome is Outcome.FAILED
    assert (error.outcome, error.reason) == (Outcome.UNGRADED, Reason.PROVIDER)
    assert passed.configuration[1:5] == ("acme:heron", "", "promptfoo", "0.120.0")
    assert (other.task, other.configuration.model) == (passed.task, "custom provider")
    (warning,) = reader.reading.warnings
    assert all(part in warning for part in ("33.3%", "50.0%", "error"))


def test_older_files_tell_an_error_by_its_lack_of_a_grading(reader):
    rows = summary(old_row(1, False), old_row(2, False, **ERROR), version=2)
    outcomes = [record.outcome for record in reader.records(json.dumps(rows))]
    assert outcomes == [Outcome.FAILED, Outcome.UNGRADED]


def test_a_task_is_the_hash_of_its_test(reader):
    case = {"vars": {"b": 1, "a": "x"}, "assert": [], "options": {"ignored": 1}}
    new, old = reader.records(output(row(1, testCase=case), row(1, testCase=None, vars={"a": 1})))
    text = b'{"assert":[],"description":null,"vars":{"a":"x","b":1}}'
    assert new.task == hashlib.sha256(text).hexdigest()[:16]
    assert old.task == hashlib.sha256(b'{"a":1}').hexdigest()[:16]


def test_repeats_are_attempts_at_one_task(reader):
    records = reader.records(output(row(1, testIdx=0), row(1, testIdx=1), row(1, repeatIndex=4)))
    assert len({record.task for record in records}) == 1
    assert [record.attempt for record in records] == [1, 2, 5]


def test_each_prompt_is_a_configuration(reader):
    rows = [old_row(1), old_row(2), old_row(1, prompt={"display": "another"})]
    first, second, third = reader.records(json.dumps(summary(*rows, version=2)))
    assert first.configuration == second.configuration != third.configuration


def evaluation(name, said="fern", *, cached=True, **more):
    return output(row(1, id=name, response={"output": said, "cached": cached}, **more))


def test_a_replay_beside_its_original_is_left_out(reader):
    files = {"a.json": evaluation("a"), "d.json": evaluation("d", "moss")}
    files |= {f"{name}.json": evaluation(name, cached=False) for name in "bc"}
    assert [each.former_id or each.id for each in reader.records(as_zip(files))] == [*"bcd"]
    assert "Left out 1 replay" in reader.reading.warnings[0]


def test_replays_of_one_reply_are_one_attempt_in_any_upload(reader):
    runs = evaluation("a"), evaluation("b"), evaluation("c", "moss"), evaluation("d", repeatIndex=1)
    first, again, *others = (reader.records(run)[0].id for run in runs)
    assert first == again
    assert len({first, *others}) == 3


def test_json_lines(reader):
    rows = [row(number, testIdx=number) for number in (1, 2)]
    lines = reader.outcomes("\n".join(map(json.dumps, rows)))
    assert (reader.reading.format, lines) == ("promptfoo", reader.outcomes(output(*rows)))


def test_a_replay_is_not_the_providers_cache(reader):
    replay = {"cached": True, "tokenUsage": {"cached": 35, "total": 35}}
    tokens = {"prompt": 30, "completion": 5, "completionDetails": {"cacheReadInputTokens": 20}}
    rows = row(1, response=replay), row(2, response={"tokenUsage": tokens})
    replayed, fresh = reader.records(output(*rows))
    assert (replayed.input_tokens, replayed.cached_tokens, replayed.wall_seconds) == (None,) * 3
    assert (fresh.input_tokens, fresh.cached_tokens) == (30, 20)
    assert "replayed 1 result" in reader.reading.warnings[0]


def test_faults_say_what_is_wrong(reader):
    assert reader.fault(output(row(1) | {"success": None})).field == "success"
    assert "cut off" in reader.fault(SAMPLES["wrapped"][:80]).message


def judged(*checks, **more):
    grading = {"pass": False, "componentResults": checks}
    return output(row(1, False, gradingResult=grading, **more))


OUTAGE = {"pass": False, "metadata": {"graderError": True}}
OLD_OUTAGE = {"pass": False, "reason": "API call error: 503", "assertion": {"type": "llm-rubric"}}


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        (judged(OUTAGE, {"pass": True}), Outcome.UNGRADED),
        (judged(OLD_OUTAGE), Outcome.UNGRADED),
        (judged(OUTAGE, {"pass": False}), Outcome.FAILED),
        (
            output(row(1, False, failureReason=0, error="No output", gradingResult=None)),
            Outcome.FAILED,
        ),
    ],
)
def test_a_judges_outage_is_no_verdict_and_an_empty_reply_is_one(reader, content, outcome):
    assert reader.records(content)[0].outcome is outcome


@pytest.mark.parametrize(("completion", "total"), [(50, 2150), (2050, 2150)])
def test_thinking_counts_as_output_once(reader, completion, total):
    usage = {"prompt": 100, "completion": completion, "total": total}
    usage["completionDetails"] = {"reasoning": 2000}
    (record,) = reader.records(output(row(1, response={"tokenUsage": usage})))
    assert (record.input_tokens, record.output_tokens) == (100, 2050)


def test_a_copy_of_a_file_without_ids_counts_once(reader):
    files = dict.fromkeys(["out.json", "backup/out.json"], SAMPLES["bare"])
    assert len(reader.records(as_zip(files))) == 2
    assert "a copy of" in reader.warned
