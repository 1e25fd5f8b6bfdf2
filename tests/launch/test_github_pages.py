"""The workflow in docs/static.md, as it stands."""

import json
import shutil
import subprocess

import pytest
import yaml
from django.db import transaction

from tests.factories import make_suite
from tests.manual.pages import ROOT, blocks_of

[WORKFLOW] = [it.text for it in blocks_of(ROOT / "docs/static.md") if it.language == "yaml"]
[JOB] = yaml.safe_load(WORKFLOW)["jobs"].values()
[BUILD] = [step["run"] for step in JOB["steps"] if "heldout build" in step.get("run", "")]


@pytest.mark.parametrize(("is_private", "code"), [("true", 0), ("false", 1), ("", 1)])
def test_its_first_step_stops_in_a_public_repository(is_private, code):
    command = [shutil.which("bash"), "-e", "-c", JOB["steps"][0]["run"]]
    assert subprocess.run(command, env={"IS_PRIVATE": is_private}).returncode == code


@pytest.mark.slow
def test_task_ids_stay_from_push_to_push(site):
    (site.folder / "results").mkdir()
    (site.folder / "models.toml").write_text('[[models]]\nmodel = "plum"\nname = "Plum 2"')

    def push(keys, secret="s" * 32):
        shutil.rmtree(site.data, ignore_errors=True)
        tasks = "".join(f'[[tasks]]\nkey = "{key}"\ncategory = "{key}"\n' for key in keys)
        (site.folder / "suite.toml").write_text(f'slug = "my-suite"\ntitle = "Mine"\n{tasks}')
        (site.folder / "results/night.csv").write_text("model,task,outcome\nplum,b,passed\n")
        site.shell(BUILD, PAGES_URL="https://example.org/evals", HELDOUT_TASK_ID_KEY=secret)
        board = json.loads((site.folder / "site/api/v1/boards/my-suite.json").read_text())
        return {task["category"]: task["id"] for task in board["task_list"]}

    first, second = push("abc"), push("edcb")
    assert [first[key] for key in "bc"] == [second[key] for key in "bc"]
    assert first["a"] not in second.values()
    assert "Plum 2" in (site.folder / "site/boards/my-suite/index.html").read_text()
    with pytest.raises(AssertionError, match="HELDOUT_TASK_ID_KEY: Set this secret"):
        push("abc", secret="")


def test_ids_depend_on_the_secret_and_avoid_those_that_are_given(db, settings):
    def id_of_a(secret, *others):
        settings.TASK_ID_KEY = secret
        with transaction.atomic():
            found = make_suite(tasks=["a", *others]).suite.tasks.get(key="a").public_id
            transaction.set_rollback(True)
        return found

    usual = id_of_a("one")
    assert id_of_a("one", "b") == usual != id_of_a("two")
    assert id_of_a("one", {"key": "b", "id": usual}) != usual
