import pytest

from heldout.faults import Refused
from heldout.running.harnesses import find_harness, private_parts
from heldout.running.sandboxes import SandboxChoice
from heldout.suites.folder import load_suite
from tests.running.small_suites import HEADER, task, write

SERVICE = '[services.shop]\ncommand = ["python", "mocks/shop.py"]\n'
FILES = (
    *("small/tasks/a/solution/solve.sh", "small/tasks/a/grader/test.sh", "small/grade.py"),
    *("small/solve.py", "small/helpers/keys.py", "small/services/db.py", "small/mocks/shop.py"),
    *("small/.git/HEAD", "small/.env", "small/agent/main.py", "small/docs/guide.md"),
    *("small/runs/out/notes.txt", "keyed/deep/.env.local", "old/1.eval", "shared/expected.txt"),
    *("linking/main.py", "own/main.py", "own/.env.example"),
)


@pytest.fixture
def with_files(tmp_path):
    write(tmp_path, dict.fromkeys(FILES, "") | {"small/suite.toml": HEADER + SERVICE + task("a")})
    (tmp_path / "small/v1.toml").write_text(HEADER)
    (tmp_path / "alias").symlink_to("small/tasks/a")
    (tmp_path / "linking/answers").symlink_to("../small/tasks")
    (tmp_path / "small/tasks/a/grader/expected.txt").symlink_to(tmp_path / "shared/expected.txt")
    suite = load_suite(tmp_path / "small")
    choice = SandboxChoice("bubblewrap", (suite.root, suite.root / "runs/out"))

    def find(name):
        settings = {"command": "true", "files": [name]}
        private = private_parts(suite, choice.hidden)
        return find_harness("command", choice, settings=settings, folder=tmp_path, private=private)

    return find


@pytest.mark.parametrize(
    "name",
    [
        *("small", "small/tasks", "small/tasks/a/solution/solve.sh", "small/suite.toml"),
        *("small/grade.py", "small/solve.py", "small/helpers", "small/services/db.py"),
        "small/v1.toml",
        *("small/mocks", "small/.git", "small/.git/HEAD", "small/.env", "small/runs"),
        *("small/runs/out/notes.txt", "keyed", "old", "shared", "alias", "alias/grader", "linking"),
    ],
)
def test_what_is_hidden_is_refused(with_files, name):
    with pytest.raises(Refused, match=f"'{name}' would show the agent .*, which must stay hidden"):
        with_files(name)


@pytest.mark.parametrize("name", ["own", "small/agent", "small/docs", "linking/main.py"])
def test_the_agents_own_files_are_taken(with_files, name):
    assert with_files(name).name == "command"
