from tests.formats.bundling import as_zip
from tests.formats.harnesses.samples.aider import SAMPLES, SECRET, exercise

RUN = as_zip(SAMPLES["run"])


def test_the_last_try_decides_and_languages_keep_exercises_apart(reader):
    expected = [
        "go/bowling passed",
        "go/clock ungraded",
        "rust/bowling failed",
        "rust/clock passed",
    ]
    assert reader.outcomes(RUN) == expected
    assert "reports 50.0%, and the pass rate here is 66.7%" in reader.warned


def test_a_run_is_one_configuration_despite_a_crash_and_a_second_commit(reader):
    records = reader.records(RUN)
    (configuration,) = {record.configuration for record in records}
    assert configuration.described_name == "heron via aider abc1234 (acme)"
    assert (records[0].total_tokens, records[0].cost_usd, records[0].category) == (110, 0.25, "go")


def test_the_first_try_alone(reader):
    retried, _, _, at_once = reader.records(RUN, scorer="pass_rate_1")
    assert (retried.outcome.word, retried.cost_usd, at_once.cost_usd) == ("failed", None, 0.25)
    assert "'pass_rate_1'" in reader.fault(RUN, scorer="first").message


def test_another_edit_format_is_another_configuration(reader):
    files = exercise("go", "a", True) | exercise("go", "a", True, run="day", edit_format="whole")
    assert len({record.configuration for record in reader.records(as_zip(files))}) == 2


def test_the_chat_history_is_the_trace(reader):
    steps = [(step["source"], step["message"]) for step in reader.traces(RUN)[0]["steps"]]
    assert steps == [("system", "Added a.py"), ("user", "Mend it."), ("agent", f"{SECRET} Done.")]


def test_the_tests_output_and_the_cost_are_not_the_agents_words(reader):
    applied = "> Tokens: 3k sent.\nCost: $0.02 message.  \n> Applied edit to a.py  \n"
    history = (
        f"#### Mend it.  \n\n```\nfirst\n```\n\n{applied}```\n>   assert a\n1 failed\n```"
        f"\n#### Again.  \n\nMended.\n\n{applied}```\n1 passed\n\n```"
    )
    files = exercise("go", "a", False, True)
    files["night/go/exercises/practice/a/.aider.chat.history.md"] = history
    (trace,) = reader.traces(as_zip(files))
    said = [step["message"] for step in trace["steps"] if step["source"] == "agent"]
    assert (said, trace["answer"]) == (["```\nfirst\n```", "Mended."], "Mended.")
    assert trace["grader_output"] == ">   assert a\n1 failed\n1 passed"
