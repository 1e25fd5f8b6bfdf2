"""A bad suite or profile is refused before any model call, with the place and the cause."""

import pytest

from heldout.faults import Refused
from heldout.suites.folder import load_suite, read_manifest
from heldout.suites.model_cards import load_models
from tests.running.small_suites import HEADER, RUN, question, scripted, task, write

TEST = {"tasks/a/grader/test.sh": "true"}


@pytest.mark.parametrize(
    ("manifest", "files", "expected"),
    [
        (task("a"), {}, "tasks entry 1 ('a'): has no grader"),
        ('[[tasks]]\nkey = "a"', TEST, "prompt: is missing; give it here or in tasks/a/prompt.md"),
        (task("a"), TEST | {"tasks/a/prompt.md": "b"}, "prompt: is also in"),
        (task("a"), TEST | {"tasks/a/grader/grade.py": ""}, "has both grade.py and test.sh"),
        (task("a"), {"tasks/a/grader/test.sh": "true\r\n"}, "has Windows line ends"),
        (task("a"), TEST | {"tasks/a/solution": ""}, "tasks/a/solution should be a folder"),
        (task("../tasks/a"), TEST, "has no grader"),
        (task("a" * 400), TEST, "has no grader"),
        (question("a"), TEST, "answers: cannot be used together with tasks/a/grader"),
        (question("a", 'trap = "t"'), {}, "trap: needs a test.sh or grade.py"),
        (question("a", 'services = ["b"]'), {}, "services: no [services] table is 'b'"),
        (question("a") + '[services.b]\ncommand = ["x"]\nagnet = true', {}, "mean 'agent'?"),
        (question("a") + '[services.b]\ncommand = ["x"]\nmcp = "mcp"', {}, "a path such as /mcp"),
        (question("a") + '[services."B c"]\ncommand = ["x"]', {}, "starting with a letter"),
        (question("a") + "[run]\nmemory = 1", {}, "did you mean 'memory_mb'?"),
    ],
)
def test_a_bad_suite(tmp_path, manifest, files, expected):
    with pytest.raises(Refused, match=r"suite\.toml has") as refused:
        load_suite(write(tmp_path, {"suite.toml": HEADER + manifest, **files}))
    assert expected in str(refused.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_prompt_file_as_windows_saves_it(tmp_path, encoding):
    write(tmp_path, {"suite.toml": f'{HEADER}[[tasks]]\nkey = "a"', **TEST})
    (tmp_path / "tasks/a/prompt.md").write_bytes("Café\r\nbill\r\n".encode(encoding))
    assert read_manifest(tmp_path).tasks[0].prompt == "Café\nbill"


def test_a_digest_follows_the_task_and_not_its_neighbours(tmp_path):
    def digest(files):
        suite = load_suite(write(tmp_path, files))
        return suite.digest(suite.tasks["a"])

    first = digest({"suite.toml": HEADER + task("a") + question("b"), **TEST})
    assert digest({"profiles.toml": "x", "tasks/b/x": "", "tasks/a/__pycache__/x": ""}) == first
    changes = ("tasks/a/environment/x", "tasks/a/grader/y", "helpers/z.py", "docs/api.md")
    assert len({first, *(digest({name: "new"}) for name in changes)}) == 5


def test_a_model_is_priced_once():
    with pytest.raises(Refused, match="models entry 2, model: 'a' is listed twice"):
        load_models(b'[[models]]\nmodel = "a"\n' * 2)


def test_prices_come_from_the_models_file_or_else_from_genai_prices():
    from heldout.running.providers.call_prices import find_price

    assert find_price("GPT-4o mini", "openai/gpt-4o-mini", {}).output == 0.6
    assert find_price("gpt-4o-mini", "openai-api/local/gpt-4o-mini", {}) is None
    own = load_models(b'[[models]]\nmodel = "GPT-4o mini"\nprice = { input = 1, output = 2 }')
    assert find_price("GPT-4o mini", "openai/gpt-4o-mini", own).output == 2


@pytest.mark.slow
def test_every_bad_profile_is_named(bubblewrap, site):
    real = '[[profiles]]\nid = "{}"\nmodel = "made-up"\nharness = "{}"\n{}\n'
    cases = {
        real.format("a", "direct", 'provider = "anthropic"'): "ANTHROPIC_API_KEY",
        real.format("b", "gooose", ""): "('b'), harness: there is no harness 'gooose'",
        real.format("c", "direct", 'settings.script = "scripted.py:f"'): "as a real model",
        scripted("d", "limits.turn = 3", script="f"): "limits.turn: unknown key; did you mean",
        scripted("e", "settings.temprature = 1", script="f"): "did you mean 'temperature'?",
        real.format("j", "pi", 'settings = { model = "anthropic/m", top_p = 1 }'): (
            "settings.top_p: is not sent to anthropic"
        ),
        real.format(
            "k", "direct", 'settings.files = ["a"]'
        ): "files would have no effect on direct",
        real.format("l", "command", 'settings = { command = "x", files = ["suite.toml"] }'): (
            "'suite.toml' would show the agent"
        ),
        scripted("f"): "('f'), model: 'scripted-1' has no price, which --budget needs",
        scripted("g"): "scripted.py has no function 'g'",
        scripted("h", 'reviewer = "strict"', script="f"): "should be 'none' or 'default'",
        scripted("i", 'harness_version = "0.0.1"', script="f"): "The profile says react 0.0.1",
    }
    files = {
        "suite.toml": HEADER + question("q"),
        "profiles.toml": "".join(cases),
        "scripted.py": "def f(turn): return ''",
    }
    write(site.folder / "small", files)
    site.env = {name: value for name, value in site.env.items() if "ANTHROPIC" not in name}
    refused = site.run(*RUN, "--budget", 1)
    assert refused.returncode == 1
    assert [expected for expected in cases.values() if expected not in refused.stderr] == []
    assert "[bold]" not in refused.stderr
    assert not (site.folder / "out").exists()


@pytest.mark.slow
def test_a_grader_that_does_not_load(bubblewrap, site):
    write(site.folder / "small", {"suite.toml": HEADER + task("a"), "grade.py": "\nimport nope"})
    refused = site.run("run", "small", "--calibrate")
    assert refused.returncode == 1
    assert "grade.py, line 2: ModuleNotFoundError" in refused.stderr


@pytest.mark.parametrize(
    "options", [(), ("--profiles", "p"), ("--calibrate", "--budget", "1"), ("--budget", "nan")]
)
def test_wrong_usage(site, options):
    assert site.run("run", "small", *options).returncode == 2
