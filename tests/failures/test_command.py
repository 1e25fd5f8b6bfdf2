"""`heldout failures`, and its kin, on made-up files."""

import json

import pytest
from click.testing import CliRunner

import heldout
from heldout.cli import heldout as command
from heldout.failures.groups import OTHER, UNEXPLAINED
from tests.traces.made_up import asks, calls, runs, says


def row(task, grader=None, *, profile="wren", outcome="failed", steps=(), **more):
    trace = {"messages": [asks("Sow."), *steps], "grader_output": grader}
    return {"task": task, "profile": profile, "outcome": outcome, "trace": trace, **more}


@pytest.fixture
def invoke(tmp_path):
    def invoke(name, content, *arguments):
        (file := tmp_path / "made-up.json").write_text(json.dumps(content))
        return CliRunner().invoke(command, [name, str(file), *arguments])

    return invoke


@pytest.fixture
def groups(invoke):
    def groups(content, *arguments):
        result = invoke("failures", content, "--json", *arguments)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return groups


def sizes(groups):
    return [(each["title"], each["count"]) for each in groups]


def test_each_failure_goes_by_what_went_wrong(groups):
    lost = "Traceback (most recent call last):\nFileNotFoundError: no /tmp/run{0}/out-{0}.csv"
    rows = [row(f"t{n}", lost.format(n), profile=f"p{n % 2}") for n in range(5)]
    rows += [row("sum", f"FAILED a.py::test_sum - assert {n} == 9") for n in range(4)]
    rows += [row(f"u{n}", steps=runs("x", f"bash: line {n}: jq: not found")) for n in range(3)]
    rows += [row("v", f"Error {n}", outcome="ungraded", reason="provider") for n in (429, 503)]
    rows += [row("slow", "FAILED a.py::test_sum", cause="timeout")]
    rows += [row("fine", lost.format(9), outcome="passed")]
    found = groups(rows)
    assert sizes(found) == [
        ("FileNotFoundError: no …", 5),
        ("Did not pass test_sum", 4),
        ("Last tool error: bash: line …: jq: not found", 3),
        ("Not graded, provider refused: Error …", 2),
        ("Ran out of time", 1),
    ]
    assert (found[0]["tasks"], found[0]["profiles"]) == ([f"t{n}" for n in range(5)], ["p0", "p1"])
    assert sizes(groups(rows, "--profile", "p1")) == [("FileNotFoundError: no …", 2)]


def test_failed_and_ungraded_never_share_a_group(groups):
    rows = [row("a", "KeyError: 'x'", outcome=it) for it in ("failed", "ungraded") * 2]
    assert sizes(groups(rows)) == [("KeyError: 'x'", 2), ("Not graded: KeyError: 'x'", 2)]


def test_an_error_that_the_agent_got_past_is_no_reason(groups):
    steps = [*runs("x", "Error: no such file"), *runs("y", "fine")]
    assert sizes(groups([row("a", steps=steps)] * 2)) == [(UNEXPLAINED, 2)]


def test_wrong_answers_keep_their_numbers(groups):
    rows = [row("a") for _ in range(5)]
    for each, answer in zip(rows, ["It is 41.", "41", "So: 41.0", "43", "I say 43"], strict=True):
        each["trace"] |= {"answer": answer, "expected": "42"}
    assert sizes(groups(rows)) == [("Answered 41", 3), ("Answered 43", 2)]


def test_many_groups_of_one_are_gathered(groups):
    rows = [row(f"t{n}", f"FAILED a.py::test_{n}") for n in range(11)]
    ungraded = row("t0", outcome="ungraded")
    assert sizes(groups([*rows, ungraded])) == [(OTHER, 11), ("Not graded", 1)]
    assert len(groups(rows[:10])) == 10


def test_a_task_that_everyone_fails_alike_is_suspected(groups):
    rows = [row("odd", "KeyError: 'x'", profile=name) for name in ("wren", "kite")]
    assert groups(rows)[0]["patterns"] == ["Every profile ends this way at odd: suspect the task."]
    assert groups([*rows, row("odd", outcome="passed")])[0]["patterns"] == []


def test_one_harness_is_blamed_only_beyond_chance(groups):
    def tried(tasks):
        return [
            row(f"t{n}", "KeyError: 'x'", profile=f"{model}-{harness}", harness=harness)
            | {"model": model, "outcome": "failed" if harness == "loom" else "passed"}
            for n in range(tasks)
            for model in ("wren", "kite")
            for harness in ("loom", "spindle")
        ]

    said = "Only the harness loom does this. Others made 6 attempts at the same tasks."
    assert groups(tried(3))[0]["patterns"] == [said]
    assert groups(tried(1))[0]["patterns"] == []


def test_the_run_with_which_it_began_is_named(groups):
    rows = [
        row(f"t{n}", "KeyError: 'x'", run=run, finished_at=f"2026-03-0{day}T00:00:00Z")
        | {"outcome": "passed" if day == 1 else "failed"}
        for run, day in (("wed", 3), ("mon", 1), ("tue", 2))
        for n in range(4)
    ]
    assert groups(rows)[0]["patterns"][0].startswith("It began with the run “tue”.")


def tau_trial(number, *steps):
    wanted = [{"name": "cancel_order", "kwargs": {"id": "A"}}]
    info = {"reward_info": {"reward": 0.0, "info": {"r_actions": 0.0}, "actions": wanted}}
    return {"task_id": number, "reward": 0.0, "info": info, "traj": [asks("Hi"), *steps]}


def test_tau_calls_are_compared_with_the_tasks(groups):
    cancel, refund = calls("cancel_order", "ok", id="A"), calls("refund", "ok", "c2")
    trials = [
        tau_trial(0, *calls("cancel_order", "ok", id="B")),
        tau_trial(1, *cancel, *refund),
        tau_trial(2, *calls("get_order", "ok")),
        tau_trial(3, *calls("cancel_order", "Error: too late", id="A")),
    ]
    twice = [each | {"trial": n} for each in trials for n in range(2)]
    assert {each["tasks"][0]: each["title"] for each in groups(twice)} == {
        "0": "Called cancel_order with the wrong arguments",
        "1": "Made an unwanted call of refund",
        "2": "Left out a needed call of cancel_order",
        "3": "Did not get past an error from cancel_order",
    }


def test_terminal_bench_gives_its_tests_and_limits(groups):
    def trial(name, mode):
        tests = {"test_a": "passed", "test_b": "failed"}
        own = {"task_id": "t", "trial_name": name, "is_resolved": False}
        return own | {"failure_mode": mode, "parser_results": tests}

    trials = [trial("a", "unset"), trial("b", "unset"), trial("c", "agent_timeout")]
    assert sizes(groups({"results": trials})) == [
        ("Did not pass test_b", 2),
        ("Ran out of time", 1),
    ]


def test_the_text_is_safe_for_a_terminal(invoke):
    output = invoke("failures", [row("a", "KeyError: \x1b]0;mine\x07")] * 2).stdout
    assert "2 attempts did not pass, in 1 group." in output
    assert "\x1b" not in output


def test_an_unknown_profile_is_refused_and_no_failure_is_said(invoke):
    rows = [row("a", outcome="passed")]
    refused = invoke("failures", rows, "--profile", "kite")
    assert (refused.exit_code, "These have: 'wren'" in refused.output) == (1, True)
    assert "No attempt failed" in invoke("failures", rows).stdout
    assert json.loads(invoke("failures", rows, "--json").stdout) == []


def test_trace_takes_every_task_and_searches(invoke):
    rows = [
        row("a", "No  PLUMS"),
        row("b", steps=[says("no plums")]),
        row("c", steps=runs("echo no plums")),
        row("d", steps=runs("ls", "no plums")),
    ]

    def tasks(*arguments):
        return [it["task"] for it in json.loads(invoke("trace", rows, "--json", *arguments).stdout)]

    assert tasks() == ["a", "b", "c", "d"]
    assert tasks("--search", "No plums") == ["a", "b", "c"]
    assert tasks("--search", "pears") == []


def test_read_gives_traces_when_asked(tmp_path):
    rows = [row("a", "Too few.", steps=[says("Seven.")]), {"task": "b", "outcome": "failed"}]
    (file := tmp_path / "made-up.json").write_text(
        json.dumps([rows[0], rows[1] | {"profile": "x"}])
    )
    first, second = heldout.read(file, traces=True)
    assert first.trace["grader_output"] == "Too few."
    assert [step["message"] for step in first.trace["steps"]] == ["Sow.", "Seven."]
    assert second.trace is None
    assert next(heldout.read(file)).trace is None


def test_a_tool_result_needs_no_role(invoke):
    """As R's vitals writes it."""
    call = {"role": "assistant", "tool_calls": [{"id": "c", "function": "count", "arguments": {}}]}
    result = {"id": "m", "content": "7", "tool_call_id": "c", "function": "count"}
    printed = invoke("trace", [row("a", steps=[call, result])], "--json").stdout
    _, step = json.loads(printed)[0]["steps"]
    assert [(it["source_call_id"], it["content"]) for it in step["observation"]["results"]] == [
        ("c", "7")
    ]
