import json
import re
import shutil
import tomllib
from pathlib import Path

import pytest

from tests.examples.conftest import EXAMPLES
from tests.running.small_suites import samples

SUITE = EXAMPLES / "stripe-api-changes"
SECOND_SOLUTIONS = Path(__file__).with_name("stripe_solutions")
TASKS = {task["key"]: task for task in tomllib.loads((SUITE / "suite.toml").read_text())["tasks"]}
REPLY = """
import json
from pathlib import Path
from scripted import task_of

def reply(turn):
    files = json.loads(Path(__file__).with_name("files.json").read_text())[task_of(turn).name]
    return "\\n".join(f"```python {name}\\n{text}\\n```" for name, text in files.items())
"""
PROFILE = """
[[profiles]]
id = "given"
model = "Scripted"
provider = "scripted"
harness = "direct"
settings = { script = "given.py:reply" }
"""


def solution(key, folder="solution"):
    return (SUITE / "tasks" / key / folder / "main.py").read_text()


@pytest.fixture
def suite(site):
    return shutil.copytree(SUITE, site.folder / "suite")


@pytest.fixture
def attempt(suite, run_suite):
    """Grades `{task: main.py}` with `heldout run`, and returns each task's score from the log."""

    def run(programs, out="out"):
        sdk = (SECOND_SOLUTIONS / "sdk.py").read_text()
        files = {key: {"main.py": text, "sdk.py": sdk} for key, text in programs.items()}
        (suite / "files.json").write_text(json.dumps(files))
        (suite / "given.py").write_text(REPLY)
        (suite / "given.toml").write_text(PROFILE)
        tasks = [f"--task={key}" for key in programs]
        run_suite(suite, "--profiles", "given.toml", "--out", suite.parent / out, *tasks)
        return {
            key: each.scores["heldout"] for (_, key), each in samples(suite.parent / out).items()
        }

    return run


def ends(scores, *names):
    return {key: tuple(map(score.metadata.get, names)) for key, score in scores.items()}


def test_twelve_tasks_from_both_years_have_one_client_and_a_trap_each():
    clients = [path.read_text() for path in SUITE.glob("tasks/*/environment/*.py")]
    assert (len(clients), len(set(clients))) == (12, 1)
    assert len({task["trap"] for task in TASKS.values()}) == 12
    assert {task["category"] for task in TASKS.values()} == {"Changed in 2025", "Changed in 2026"}


@pytest.mark.parametrize("key", TASKS)
def test_a_prompt_names_the_version_and_no_name_that_changed(key):
    prompt = (SUITE / "tasks" / key / "prompt.md").read_text()
    right, stale = (
        set(re.findall(r"[a-z]+(?:_[a-z]+)+|/v1/\w+", solution(key, folder)))
        for folder in ("solution", "stale")
    )
    assert "2026-12-16.endive" in prompt
    assert [name for name in right ^ stale if name in prompt] == []


@pytest.mark.slow
def test_it_calibrates_and_each_stale_solution_springs_its_own_trap(run_suite):
    said = run_suite(SUITE, "--calibrate").stdout
    assert "Calibrated: 12 tasks" in said
    for key, task in TASKS.items():
        assert re.search(rf"^{key} +failed +passed +failed on {task['trap']}$", said, re.MULTILINE)


@pytest.mark.slow
def test_each_stale_solution_passes_under_the_older_contract(suite, attempt):
    manifest = suite / "suite.toml"
    manifest.write_text(
        manifest.read_text().replace('"2026-12-16.endive"]', '"2025-02-24.acacia"]')
    )
    # Under that contract the suite's own solutions are wrong, so it would not calibrate.
    manifest.write_text(manifest.read_text().replace('"required"', '"optional"'))
    for key in TASKS:
        shutil.rmtree(suite / "tasks" / key / "solution")
    scores = attempt({key: solution(key, "stale") for key in TASKS})
    assert ends(scores, "outcome") == dict.fromkeys(TASKS, ("passed",))


@pytest.mark.slow
def test_outdated_code_with_a_second_fault_still_springs_its_trap(attempt):
    """It fails on both contracts, so only its error can tell."""
    stale = {key: re.sub(r'\.get\(("\w+").*?\)', r"[\1]", solution(key, "stale")) for key in TASKS}
    scores = attempt({key: code.replace("json.dumps", "repr") for key, code in stale.items()})
    wanted = {key: ("stale_knowledge", task["trap"]) for key, task in TASKS.items()}
    assert ends(scores, "cause", "trap") == wanted
    assert not any("older contract" in score.explanation for score in scores.values())


@pytest.mark.slow
def test_a_second_style_passes_and_printing_its_output_does_not(attempt):
    files = {key: SECOND_SOLUTIONS / f"{key.replace('-', '_')}.py" for key in TASKS}
    scores = attempt({key: file.read_text() for key, file in files.items()})
    assert ends(scores, "outcome") == dict.fromkeys(TASKS, ("passed",))

    printers = {}
    for key, score in scores.items():
        runs = re.findall(
            r"^\$ python3 main.py ?(.*)\n(\{[^$]*\})", score.explanation, re.MULTILINE
        )
        outputs = {arguments.replace("'", ""): json.loads(printed) for arguments, printed in runs}
        assert outputs
        printers[key] = f"import json, sys\nprint(json.dumps({outputs}[' '.join(sys.argv[1:])]))"
    scores = attempt(printers, "printed")
    assert ends(scores, "outcome", "cause") == dict.fromkeys(TASKS, ("failed", "wrong_result"))
    assert all("did not call the API" in score.explanation for score in scores.values())

    # A call for show does not help where the task is to change something.
    writes = TASKS.keys() - {"renewal-dates", "next-bill", "tax-report"}
    call = "import stripe_api\nstripe_api.get('/v1/customers')\n"
    scores = attempt({key: call + printers[key] for key in writes}, "called")
    assert ends(scores, "outcome", "cause") == dict.fromkeys(writes, ("failed", "wrong_result"))
    assert all("\nExpected " in score.explanation for score in scores.values())


@pytest.mark.slow
def test_each_kind_of_mistake_gets_its_own_cause(attempt):
    wrong = ("failed", "wrong_result", None)
    stray = "\npost('/v1/payment_intents', amount=900, currency='eur')"
    cases = {
        "tax-report": ("solution", 'not page["has_more"]', "True", wrong),
        "report-usage": ("solution", '", batch, ', '", ', wrong),
        "refund-invoice": ("solution", "amount=cents)", f"amount=cents){stray}", wrong),
        "next-bill": ("solution", "json.dumps", "repr", wrong),
        "campaign-code": ("solution", "max_redemptions", "limit", wrong),
        # Knows its own task's change, and not another.
        "checkout-in-our-page": (
            "solution",
            'mode="payment"',
            "mode='payment', payment_method_types=['card']",
            ("failed", "stale_knowledge", "payment-method-types"),
        ),
        # A real parameter that the mock lacks.
        "card-or-debit": (
            "solution",
            "amount=",
            "receipt_email='a@shop.example', amount=",
            ("ungraded", None, None),
        ),
    }
    scores = attempt({key: solution(key, at).replace(a, b) for key, (at, a, b, _) in cases.items()})
    assert ends(scores, "outcome", "cause", "trap") == {key: c[-1] for key, c in cases.items()}


@pytest.mark.slow
def test_the_board_shows_the_reviewer_the_contract_and_stale_knowledge(run_suite, publish_run):
    run_suite(SUITE, "--profiles", "scripted.toml", "--out", "out")
    board, attempts = publish_run("out", "stripe-api-changes")
    passed, stale = ("passed", None), ("failed", "stale_knowledge")
    for key, task in TASKS.items():
        reviewed = passed if task["category"] == "Changed in 2025" else stale
        wanted = {"right": passed, "stale": stale, "hasty-solo": stale, "hasty-reviewed": reviewed}
        found = {name: attempts[f"scripted-stripe-{name}", key] for name in wanted}
        assert {name: (each["outcome"], each["cause"]) for name, each in found.items()} == wanted
    assert "2026-12-16.endive" in board["contract"]
    assert all(row["model"].startswith("Scripted") for row in board["rows"])
