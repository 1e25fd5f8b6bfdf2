"""What is worked out from a project's files. test_mining.py runs two of the results."""

import json

import pytest

from heldout.running.mining import for_node, for_python
from heldout.running.mining.change_parts import ChangeParts
from heldout.running.mining.recipes import Tree
from heldout.running.mining.repository import Repository
from tests.running.mining.made_up import History


def recipe_for(language, folder, files):
    commit = History(folder / "clone").commit("Begin", files)
    return language.recipes(Tree(Repository(folder / "clone"), commit))[0]


GROUPS = """
[project]
name = "pots"
dependencies = ["plum>=1; os_name == 'posix'"]
optional-dependencies = { test = ["pots[fast]"], fast = ["pear"], docs = ["quince"] }
[dependency-groups]
tests = [{ include-group = "more" }]
more = ["fig"]
dev = ["quince"]
"""
CFG = "[options]\ninstall_requires =\n  plum\n[options.extras_require]\ndev = pear\n"


@pytest.mark.parametrize(
    ("files", "installer", "line", "inputs"),
    [
        ({"pyproject.toml": GROUPS}, "pip", "'\"'\"'' fig pear\n", []),
        ({"setup.cfg": CFG}, "pip", "add pytest plum pear\n", []),
        (
            {"requirements.txt": "", "requirements/test.txt": "", "requirements/docs.txt": ""},
            "pip",
            "add pytest -rrequirements.txt -rrequirements/test.txt\n",
            ["requirements.txt", "requirements/docs.txt", "requirements/test.txt"],
        ),
        (
            {"pyproject.toml": GROUPS, "uv.lock": "", "examples/pyproject.toml": ""},
            "uv",
            "--no-default-groups --group=tests --extra=test --no-install-workspace",
            ["pyproject.toml", "uv.lock"],
        ),
        (
            {"pyproject.toml": "\ufeff[tool.poetry.dependencies]\r\nplum = '1'"},
            "Poetry",
            "install --no-root",
            ["pyproject.toml"],
        ),
    ],
)
def test_python(tmp_path, files, installer, line, inputs):
    recipe = recipe_for(for_python, tmp_path, files)
    assert (recipe.installer, recipe.inputs) == (installer, inputs)
    assert line in recipe.setup
    assert "quince" not in recipe.setup


@pytest.mark.parametrize(
    ("lock", "script", "chosen", "words"),
    [
        ("package-lock.json", "eslint . && TZ=UTC jest --watch", ("npm", "Jest"), "TZ=UTC JEST_"),
        ("pnpm-lock.yaml", "pnpm lint && vitest --typecheck", ("pnpm", "Vitest"), "vitest run --c"),
        (
            "yarn.lock",
            "nyc mocha -r ./env --bail test/",
            ("yarn", "Mocha"),
            "mocha -r ./env --exit",
        ),
        ("README", "tsx --test test/*.ts", ("npm", "Node's runner"), "node --import=tsx --test "),
        ("README", "tape test/*.js", ("npm", ""), ""),
    ],
)
def test_node(tmp_path, lock, script, chosen, words):
    files = {"package.json": json.dumps({"scripts": {"test": script}}), lock: ""}
    recipe = recipe_for(for_node, tmp_path, files)
    assert (recipe.installer, recipe.runner) == chosen
    assert words in recipe.test
    assert bool(words) == recipe.test.endswith(" $TESTS")


def test_a_branch_that_gathers_others_is_walked_in_its_turn(tmp_path):
    history = History(tmp_path / "clone")
    history.commit("Begin", {"a.py": ""})
    history.git("checkout", "--quiet", "-b", "develop")
    history.commit("One", {"a.py": "1", "tests/test_a.py": "", "docs/conf.py": ""})
    history.git("checkout", "--quiet", "-b", "feature")
    history.commit("Two", {"b.go": ""})
    history.commit("Three", {"b_test.go": "", "testdata/b": ""})
    for into, branch in (("develop", "feature"), ("main", "develop")):
        history.git("checkout", "--quiet", into)
        history.git("merge", "--quiet", "--no-ff", "--no-edit", branch)

    found = map(ChangeParts.of, Repository(history.folder).changes(None))

    assert [(parts.code, parts.to_run, list(parts.rest)) for parts in found] == [
        (["b.go"], ["b_test.go"], ["b.go"]),
        (["a.py"], ["tests/test_a.py"], ["a.py", "docs/conf.py"]),
    ]
