"""A file that holds no results is told once what it seems to be, and what to send."""

import json

import pytest

from tests.formats.bundling import as_zip
from tests.formats.samples import as_array, as_lines

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0f\nsize 12\n"
CHAT = [{"role": "user", "content": "SECRET"}, {"role": "assistant", "content": "SECRET"}]


@pytest.mark.parametrize("pack", [str, lambda text: as_zip({"run/output.jsonl": text})])
@pytest.mark.parametrize(
    ("content", "said"),
    [
        (POINTER, "git lfs pull"),
        (as_lines([{"instance_id": "a", "test_result": {}, "history": CHAT}] * 9), "OpenHands"),
        (as_lines([{"instance_id": "a", "model_patch": "SECRET"}] * 9), "SWE-bench predictions"),
        (json.dumps({"a": {"model_patch": "SECRET"}}), "SWE-bench predictions"),
        (as_lines(CHAT), "a transcript"),
        (as_array(CHAT), "a transcript"),
        (json.dumps({"schema_version": "ATIF-v1.4", "steps": []}), "a transcript"),
        (json.dumps({"encrypted_data": "x", "salt": "y"}), "hal-decrypt"),
        (json.dumps({"results": {}, "configs": {}, "versions": {}}), "--log_samples"),
        (json.dumps({"testRunLink": "https://example.com/SECRET"}), "DEEPEVAL_RESULTS_FOLDER"),
        (json.dumps({"rows": [{"task": "a", "passed": True}]}), "Call that list 'attempts'"),
        ("<!DOCTYPE html>\n<title>a, b</title>", "web page"),
    ],
    ids=lambda value: value[:20],
)
def test_a_known_kind_of_file(reader, pack, content, said):
    refusal = reader.refusal(pack(content))
    assert (said in refusal.message, refusal.faults) == (True, ())
    assert "SECRET" not in refusal.message


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (as_lines([{"city": "a", "rain": 3}] * 999), "Its columns are 'city', 'rain'"),
        (as_array([{"task_id": "a", "prompt": "SECRET"}] * 999), "names no column 'outcome'"),
        ("task_id,ok\na,pass\nb,fail\n", "--column 'outcome=ok'"),
        ("Case,passed,model\na,pass,heron\n", "--column task=NAME"),
        ("model,accuracy\nheron,0.5\n", "If it sums up each model"),
    ],
    ids=lambda value: value[:20],
)
def test_rows_of_something_else_are_one_fault(reader, content, said):
    fault = reader.fault(content)
    assert (said in fault.message, fault.count) == (True, 1)


def test_a_key_that_only_late_rows_have_is_still_found(reader):
    rows = [{"task": "a"}] * 9000 + [{"task": "b", "passed": True}]
    assert reader.fault(as_lines(rows)).count == 9000


def test_a_pointer_among_results_is_pointed_out(reader):
    reader.records(as_zip({"a.csv": "task,passed\na,1\n", "b.csv": POINTER}))
    assert "Git LFS has left only a pointer in 1 file: 'b.csv'" in reader.warned
