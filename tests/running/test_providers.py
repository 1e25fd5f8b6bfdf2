"""A provider's faults are not the model's, and the model's are not the provider's."""

import time
from collections import Counter

import pytest

from tests.running.small_suites import HEADER, RUN, question, rows, samples, task, write
from tests.running.stand_in import Error, Reply, profile, provider

pytestmark = pytest.mark.slow

# Each has the question's answer in its words.
ENDINGS = {
    "coded": ("context", Error(400, "The most is 42.", "context_length_exceeded")),
    "worded": ("context", Error(400, "The input is longer than the model's context length (42).")),
    "as-500": ("context", Error(500, "The request exceeds the available context size of 42.")),
    "filtered": ("refusal", Reply("It is 42", finish="content_filter")),
    "declined": ("refusal", Reply(refusal="Rule 42 forbids that.")),
    "moderated": ("refusal", Error(403, "Your input was flagged under rule 42.")),
}
FILE_TASK = {
    "tasks/file/grader/test.sh": "test -e done",
    "tasks/file/solution/done": "",
}
# Prints whatever comes back, as harnesses do.
BRIDGED = """
    import json, os, sys, urllib.error, urllib.request
    body = json.dumps(dict(model=os.environ["MODEL"], messages=[dict(role="user", content="q")]))
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, body.encode(), {"Content-Type": "application/json"})
    open("done", "w")
    try:
        print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
    except urllib.error.HTTPError as error:
        print(error.read())
    sys.exit(int(sys.argv[1]))
"""


def bridged(model, code=0, more=""):
    settings = f'settings.command = ["python3", "a.py", "{code}"]\nsettings.files = ["a.py"]\n'
    return profile(model, "command", settings + more, f"{model}-exits-{code}")


def results(site):
    scores = {key: each.scores["heldout"] for key, each in samples(site.folder / "out").items()}
    return {
        key: (score.metadata["outcome"], score.metadata.get("limit"), score.answer)
        for key, score in scores.items()
    }


def test_an_overflow_or_a_refusal_is_no_reply_and_the_work_is_graded(bubblewrap, site):
    def script(model, messages):
        first = len(messages) == 1 and messages[0]["content"] == "file"
        return Reply(command="touch done") if first else ENDINGS[model][1]

    profiles = [
        *(profile(model, "react", "limits.retries = 2") for model in ENDINGS),
        *(profile(model, name=f"{model}-direct") for model in ("worded", "filtered")),
        *(bridged("coded"), bridged("worded", 1), bridged("filtered")),
    ]
    files = {"suite.toml": HEADER + question("q") + task("file"), "a.py": BRIDGED}
    write(site.folder / "small", files | FILE_TASK | {"profiles.toml": "".join(profiles)})
    with provider(site, script) as server:
        site.run(*RUN, check=True)
    found = results(site)
    assert len(found) == 2 * len(profiles)
    for (name, key), result in found.items():
        limit = next(ENDINGS[model][0] for model in ENDINGS if name.startswith(model))
        passes = key == "file" and "direct" not in name
        assert result == ("passed" if passes else "failed", limit, ""), (name, key)
    assert server.calls("as-500") == server.calls("moderated") == 3


def test_an_overflow_in_or_after_the_review_leaves_the_first_reply(bubblewrap, site):
    def script(model, messages):
        is_review = "You review" in messages[0]["content"]
        if len(messages) == 1:
            return Reply("41")
        return Reply("Try again.") if is_review and model == "later" else ENDINGS["coded"][1]

    profiles = "".join(profile(m, more='reviewer = "default"') for m in ("review", "later"))
    write(site.folder / "small", {"suite.toml": HEADER + question("q"), "profiles.toml": profiles})
    with provider(site, script) as server:
        site.run(*RUN, check=True)
    assert set(results(site).values()) == {("failed", "context", "41")}
    assert (server.calls("review"), server.calls("later")) == (2, 3)


def test_waiting_is_not_the_agents_time_and_has_an_end(bubblewrap, site):
    seen = Counter()

    def script(model, messages):
        seen[model] += 1
        if model in ("endless", "given-up") or (model != "slow" and seen[model] < 4):
            headers = {"retry-after": 5} if model.startswith("told") else {}
            return Error(503 if model == "down" else 429, "Slow down.", headers=headers)
        if model == "slow":
            if seen[model] == 1:
                return Error(429, "Slow down.")
            time.sleep(8)
        return Reply("42")

    limit = "limits.time = 4\n"
    profiles = [
        *(profile(model, "react", limit) for model in ("told", "untold", "down", "slow")),
        bridged("told-too", more="limits.time = 12"),
        profile("endless", more=f"{limit}limits.wait = 2\nsettings.max_retries = 1000"),
        profile("given-up", more="settings.max_retries = 0"),
    ]
    files = {"suite.toml": HEADER + question("q"), "profiles.toml": "".join(profiles)}
    write(site.folder / "small", files | {"a.py": BRIDGED})
    with provider(site, script):
        site.run(*RUN, "--parallel", 8, check=True)
    found = {row["profile"]: row for row in rows(site)}
    assert {name: row.get("reason") or row["outcome"] for name, row in found.items()} == {
        **dict.fromkeys(("told", "untold", "down", "told-too-exits-0"), "passed"),
        **dict.fromkeys(("endless", "given-up"), "provider"),
        "slow": "failed",
    }
    # It was told to wait for ten seconds.
    whole = samples(site.folder / "out")["told", "q"].total_time
    assert whole - found["told"]["wall_seconds"] >= 10


def test_a_profile_stops_at_a_wrong_key_or_model_and_the_others_go_on(bubblewrap, site):
    errors = {"no-key": Error(401, "Incorrect API key."), "gone": Error(404, "No such model.")}
    profiles = "".join(profile(m, more="limits.retries = 2") for m in (*errors, "sound"))
    suite = HEADER + "".join(question(f"q{n}") for n in range(5))
    write(site.folder / "small", {"suite.toml": suite, "profiles.toml": profiles})
    with provider(site, lambda model, _: errors.get(model, Reply("42"))) as server:
        printed = site.run(*RUN, "--parallel", 1, check=True).stdout
        assert [server.calls(model) for model in (*errors, "sound")] == [1, 1, 5]
        assert Counter(row["outcome"] for row in rows(site)) == {"ungraded": 2, "passed": 5}
        assert "no-key was stopped, with 4 attempts not run. Check the API key" in printed
        assert "gone was stopped, with 4 attempts not run. Check the model's name" in printed
        errors.clear()
        site.run(*RUN, check=True)
    assert Counter(row["outcome"] for row in rows(site)) == {"passed": 15}


def test_limits_and_budgets_count_thinking_that_is_billed_apart(bubblewrap, site):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 610}
    models = '[[models]]\nmodel = "scripted-thinks"\nprice = { input = 0, output = 1000 }'
    files = {
        "suite.toml": HEADER + question("q"),
        "profiles.toml": profile("thinks", "react", "limits.spend = 0.4", "limited")
        + profile("thinks", "react", name="budgeted"),
        "models.toml": models,
    }
    write(site.folder / "small", files)
    with provider(site, lambda *_: Reply(command=":", usage=usage)):
        site.run(*RUN, "--models", "models.toml", "--budget", 1, check=True)
    found = {r["profile"]: (r["outcome"], r["output_tokens"], r["cost_usd"]) for r in rows(site)}
    assert found == {"limited": ("failed", 510, 0.51), "budgeted": ("ungraded", 1020, 1.02)}


INSPECT_TASK = """
    from inspect_ai import Task, task
    from inspect_ai.dataset import Sample
    from inspect_ai.model import get_model
    from inspect_ai.scorer import Score, accuracy, includes, model_graded_qa, scorer

    @scorer(metrics=[accuracy()])
    def late():
        async def score(state, target):
            if state.output.completion == "42":
                await get_model().generate("Am I right?")
            return Score(value=1)
        return score

    @task
    def sums(by):
        scorers = {
            "text": includes,
            "model": model_graded_qa,
            "named": lambda: model_graded_qa(model="openai-api/standin/judge"),
            "late": late,
        }
        return Task([Sample("6 times 7", target="42")], scorer=scorers[by]())
"""


def inspect_suite(site, by, profiles, more=""):
    run = f'[run]\ninspect_task = "task.py@sums"\ninspect_args.by = "{by}"\n{more}\n'
    files = {"suite.toml": f"{HEADER}{run}[[tasks]]\nkey = 1\n", "task.py": INSPECT_TASK}
    write(site.folder / "small", files | {"profiles.toml": profiles})


def test_an_inspect_tasks_scorer_does_not_see_the_error(bubblewrap, site):
    models = ("coded", "worded", "filtered")
    profiles = (profile(m, h, name=f"{m}-{h}") for m in models for h in ("inspect", "react"))
    inspect_suite(site, "text", "".join(profiles))
    with provider(site, lambda model, _: ENDINGS[model][1]):
        site.run(*RUN, check=True)
    assert Counter(results(site).values()) == {
        ("failed", "context", ""): 4,
        ("failed", "refusal", ""): 2,
    }


def test_an_inspect_task_grades_a_harness_that_crashes(bubblewrap, site):
    inspect_suite(site, "text", bridged("pupil", 1))
    write(site.folder / "small", {"a.py": BRIDGED})
    with provider(site, lambda *_: Reply("41")):
        site.run(*RUN, check=True)
    assert [(row["outcome"], row["cause"]) for row in rows(site)] == [("failed", "other")]


def judged(model, messages):
    usage = {"prompt_tokens": 5000, "completion_tokens": 1000, "total_tokens": 6000}
    return Reply("GRADE: I", usage=usage) if model == "judge" else Reply("42")


def test_a_model_grader_needs_a_judge_whose_cost_is_kept_apart(bubblewrap, site):
    prices = "".join(
        f'[[models]]\nmodel = "{name}"\nprice = {{ input = 1000, output = 1000 }}\n'
        for name in ("scripted-pupil", "judge")
    )
    write(site.folder / "small", {"models.toml": prices})
    options = ("--models", "models.toml", "--budget", 1, "--parallel", 1, "--repeats")
    with provider(site, judged) as server:
        inspect_suite(site, "model", profile("pupil", "inspect"))
        refused = site.run(*RUN)
        assert (refused.returncode, server.asked) == (1, [])
        assert "grade itself. Name a judge" in refused.stderr

        judge = 'judge = "openai-api/standin/judge"'
        inspect_suite(site, "model", profile("pupil", "inspect"), judge)
        site.run(*RUN, *options, 2, check=True)
        printed = site.run(*RUN, *options, 3, check=True).stdout
    fields = ("outcome", "input_tokens", "output_tokens", "cost_usd", "turns")
    assert [[row[f] for f in fields] for row in rows(site)] == [["failed", 100, 10, 0.11, 1]] * 3
    assert "$0.33" in printed
    assert "The judge used 18,000 tokens ($18.00)" in printed


def test_a_task_may_name_its_own_judge(bubblewrap, site):
    inspect_suite(site, "named", profile("pupil"))
    with provider(site, judged) as server:
        site.run(*RUN, check=True)
    assert [each["model"] for each in server.asked] == ["pupil", "judge"]
    assert [(row["outcome"], row["input_tokens"]) for row in rows(site)] == [("failed", 100)]


def test_a_scorer_that_turns_to_the_contestant_later_gives_no_grade(bubblewrap, site):
    inspect_suite(site, "late", profile("pupil"))
    with provider(site, judged) as server:
        printed = site.run(*RUN, "--repeats", 3, "--parallel", 1, check=True).stdout
    assert server.calls("pupil") == 1
    assert [(row["outcome"], row["reason"]) for row in rows(site)] == [("ungraded", "grader")]
    assert "grade itself. Name a judge" in printed
