"""`heldout trace --task` passes over the other tasks, and prints what a full reading would."""

import json

import pytest
from click.testing import CliRunner

from heldout.cli import heldout
from tests.factories import json_lines
from tests.formats.bundling import as_zip
from tests.formats.harnesses.samples import inspect_ai, tau2
from tests.formats.harnesses.samples.inspect_ai import log, members, results, sample, scored
from tests.traces.made_up import CHAT


def chat(key, value="C", **more):
    return sample(key, value, messages=CHAT, **more)


FILES = {
    "native": json_lines({"task": key, "outcome": "passed", "trace": CHAT} for key in "ab"),
    "a task that lacks the score that counts": as_zip(
        members(log(chat("a", scores=scored(style="C")), chat("b"), results=results(1)))
    ),
    "logs whose IDs clash": as_zip(
        {
            f"{task}.eval": as_zip(members(log(chat(1, value), chat(2), task=task, run=task)))
            for task, value in (("sums", "C"), ("words", "I"))
        }
    ),
    "tau2, with its domain": tau2.run(*(tau2.simulation(key, messages=CHAT) for key in "ab")),
}


@pytest.fixture
def trace(tmp_path):
    def run(content, *options):
        (path := tmp_path / "results").write_bytes(content)
        return CliRunner().invoke(heldout, ["trace", str(path), "--json", *options])

    return run


@pytest.mark.parametrize("name", FILES)
def test_one_task_is_as_it_is_among_all(trace, name):
    scorer = ["--scorer", "match"] * ("score" in name)
    everything = json.loads(trace(FILES[name], *scorer).stdout)
    assert len(everything) > 1
    for attempt in everything:
        assert attempt["steps"]
        assert json.loads(trace(FILES[name], "--task", attempt["task"], *scorer).stdout) == [
            attempt
        ]


def test_the_other_samples_of_a_log_stay_unopened(trace):
    files = inspect_ai.members(log(chat("a"), chat("b"), results=results(1)))
    broken = as_zip(files | {"samples/b_epoch_1.json": b"[]"})
    assert trace(broken, "--task", "a").exit_code == 0
    assert "samples/b_epoch_1.json" in trace(broken, "--task", "b").stderr
    assert "It has 'a'" in trace(as_zip(files), "--task", "c").stderr.replace('"', "'")


def test_a_fault_in_a_row_that_is_read_still_stops_it(trace):
    rows = [{"task": "a", "outcome": "passed", "trace": CHAT}, {"task": "b", "outcome": "plum"}]
    result = trace(json_lines(rows), "--task", "a")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "row 2" in result.stderr
