"""From `heldout run` to a board, with the real harnesses from npm and a scripted model."""

import json
import subprocess

import pytest

from tests.fixtures.sandboxes import need_program
from tests.fixtures.scripted_server import ANTHROPIC_MODEL, OPENAI_MODEL, Refusal, in_turn, shell
from tests.running.small_suites import HEADER, RUN, rows, samples, task, write


@pytest.mark.slow
@pytest.mark.parametrize(
    ("harness", "program", "model"),
    [
        ("pi", "pi", ANTHROPIC_MODEL),
        ("OpenCode", "opencode", OPENAI_MODEL),
        ("Claude Code", "claude", OPENAI_MODEL),
    ],
)
def test_a_real_harness_solves_a_task(bubblewrap, site, scripted_server, harness, program, model):
    version = subprocess.check_output(
        [need_program(program), "--version"], stderr=subprocess.STDOUT, text=True
    ).split()[0]
    write(
        site.folder / "small",
        {
            "suite.toml": HEADER + task("fix-the-sum"),
            "tasks/fix-the-sum/environment/add.py": "print(2 - 3)",
            "tasks/fix-the-sum/grader/test.sh": 'test "$(python3 add.py)" = 5',
            "profiles.toml": f"""
                [[profiles]]
                id = "real"
                model = "made-up"
                harness = "{harness}"
                settings.model = "{model}"
            """,
        },
    )
    scripted_server.script = in_turn(shell("sed -i s/-/+/ add.py"), "Fixed.")
    site.env.update(scripted_server.env)
    site.run(*RUN, timeout=600)

    (attempt,) = rows(site)
    assert (attempt["outcome"], attempt["harness_version"]) == ("passed", version)
    assert attempt["input_tokens"] == scripted_server.input_tokens > 0
    assert attempt["output_tokens"] == scripted_server.output_tokens > 0
    assert (attempt["turns"], attempt["tool_calls"]) == (len(scripted_server.usage), 1)

    site.run("ingest", "out", "--suite", "small", check=True)
    (row,) = json.loads(site.run("export", "small", check=True).stdout)["rows"]
    assert (row["profile"], row["rate"]) == ("real", 1)


@pytest.mark.slow
def test_a_harness_that_gives_up_at_an_overflow_has_failed(bubblewrap, site, scripted_server):
    names = {"pi": "pi", "opencode": "opencode", "claude-code": "claude"}
    names |= {"codex": "codex", "gemini-cli": "gemini"}
    profile = (
        '[[profiles]]\nid = "{0}"\nmodel = "made-up"\nharness = "{0}"\nsettings.model = "{1}"\n'
    )
    for program in names.values():
        need_program(program)
    files = {
        "suite.toml": HEADER + task("q", "answers.right = 4096"),
        "profiles.toml": "".join(profile.format(name, OPENAI_MODEL) for name in names),
    }
    write(site.folder / "small", files)
    scripted_server.script = in_turn(Refusal(400, "The maximum context length is 4096 tokens."))
    site.env.update(scripted_server.env)
    site.run(*RUN, timeout=600)

    scores = [each.scores["heldout"].metadata for each in samples(site.folder / "out").values()]
    assert [(score["outcome"], score["limit"]) for score in scores] == [("failed", "context")] * 5


@pytest.mark.slow
def test_a_command_has_its_own_name_and_private_variables(bubblewrap, site):
    profile = f"""
        [[profiles]]
        id = "own"
        model = "made-up"
        harness = "Goose"
        settings.model = "{OPENAI_MODEL}"
        settings.command = ["echo", "${{ANSWER}}"]
        settings.env = {{ ANSWER = "4${{OWNERS_VALUE}}2", INNER_HOST = "inner-name" }}
    """
    suite = HEADER + task("q", "answers.right = 42")
    write(site.folder / "small", {"suite.toml": suite, "profiles.toml": profile})
    site.env |= {
        "OWNERS_VALUE": "7",
        "SCRIPTED_API_KEY": "k",
        "SCRIPTED_BASE_URL": "http://x.invalid",
    }
    site.run(*RUN, check=True)
    assert [(row["harness"], row["outcome"]) for row in rows(site)] == [("Goose", "passed")]
    site.run("ingest", "out", "--suite", "small", check=True)
    public = site.run("export", "small", check=True).stdout
    assert '"Goose"' in public
    assert not any(word in public for word in ("inner-name", "INNER_HOST", "ANSWER"))
