"""Keeps the test runner's settings and code out of the agent's hands.

Before test.sh runs, these files are put back as the task gave them. What the reference solution
changes is a part of the task, and stays as the agent left it.
"""

import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

import anyio

from heldout.running.environments.starting_files import StartingFiles, size_and_digest
from heldout.running.graders.guard_script import MARKS, on_path, runner_section, with_environments
from heldout.running.sandboxes import (
    GRADING,
    WORKSPACE,
    SandboxDied,
    copy_paths_in,
    own_python,
    run_in_sandbox,
)
from heldout.running.sandboxes.config import TEMPORARY
from heldout.running.sandboxes.sandbox_commands import own_config, read_if_there

_SCRIPT = Path(__file__).with_name("guard_script.py").read_text()
_SECONDS = 300

# The runner's own, whether they are changed, new or gone. A folder counts as a whole.
_RUNNER = re.compile(
    r"""(?x)
    (?:^|/)(?:
        conftest\.py | \.?pytest\.(?:ini|toml) | \.?unittest\.cfg | nose2\.cfg | noxfile\.py
      | (?:site|user)customize(?:\.\w+)* | \.?venv | \.?env/bin | \.tox | pyvenv\.cfg
      | site-packages | vendor/(?:bin|bundle|composer|phpunit|autoload\.php)
      | node_modules | \.node_modules | \.node_libraries | \.npmrc | \.yarnrc(?:\.yml)? | \.pnp\.\w+
      | \.pnpmfile\.cjs | bunfig\.toml | node\.config\.json | \.mocharc(?:\.\w+)? | \.taprc
      | (?:jest|vite|vitest|ava|playwright|karma|babel)\.(?:config|conf|setup|workspace)\.\w+
      | \.babelrc(?:\.\w+)? | \.swcrc | __mocks__ | __snapshots__
      | \.rspec(?:-local)? | (?:spec|rails)_helper\.rb | phpunit\.xml(?:\.dist)?
      | junit-platform\.properties | \.cargo/config(?:\.toml)? | \.mvn
    )(?=/|$)
    # `python -m pytest` looks in the workspace first.
    | ^(?:src/)?(?:
        _?pytest(?:_\w+)? | py | pluggy | iniconfig | pygments | xdist | unittest | doctest
      | nose2? | coverage | runpy
    )(?:(?:\.[\w-]+)?\.(?:pyc?|so)$ | (?=/__(?:init|main)__\.))
    """
)
# Removed without a word: whoever runs the tests leaves these.
_CACHE = re.compile(
    r"(?:^|/)(?:__pycache__|\.pytest_cache|node_modules/\.(?:cache|vite[\w-]*))(?:/|$)"
)
# The runner has a section in these, and the rest is the project's.
_SHARED = re.compile(
    r"(?:^|/)(?:pyproject\.toml|setup\.cfg|tox\.ini|package\.json|entry_points\.txt)$"
)
# The agent's own tests decide nothing, and yet can stop the others or patch what they test.
NEW_TESTS = "new test files"
_TEST_FILE = re.compile(
    r"(?:^|/)(?:test_[^/]*|[^/]*[._](?:test|spec)\.\w+|(?:run[_-]?)?tests?\.\w+|\w*Tests?\.java)$"
)
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|__tests__|spec)(?=/)")
_NEW_TEST = re.compile(rf"{_TEST_FILE.pattern}|{_TEST_FOLDER.pattern}.*/__init__\.py$")
# Below the home folder and the temporary ones, beside the names above.
_OUTSIDE = (
    *(".config/rspec", ".config/go/env", ".cargo/config", ".cargo/config.toml"),
    *(".m2/settings.xml", ".mavenrc", ".gradle/init.d", ".gradle/init.gradle"),
    *(".cargo/env", ".nvm/nvm.sh"),
)
RULES = {
    "runner": _RUNNER.pattern,
    "cache": _CACHE.pattern,
    "shared": _SHARED.pattern,
    "tests": _NEW_TEST.pattern,
    "new_tests": NEW_TESTS,
    "test_file": _TEST_FILE.pattern,
    "test_folder": _TEST_FOLDER.pattern,
    "outside": _OUTSIDE,
    "workspace": WORKSPACE,
    "grading": GRADING,
    "scratch": TEMPORARY,
}


class GuardFailed(Exception):
    """The sandbox's files could not be gone through."""


async def put_back(
    files: StartingFiles,
    paths: Sequence[str],
    free: Collection[str],
    since: float,
    *,
    acts: bool = True,
) -> list[str]:
    """Empties the grader's folder too. Returns the files and folders that the agent had changed.

    It looks at or below `paths`. Those in `free` stay. `since` is when the attempt began. Unless
    it `acts`, it only looks.
    """
    runner, start = await anyio.to_thread.run_sync(_guarded, files, paths)
    variables = dict(config.build.variables) if (config := own_config()) else {}
    folders = on_path(variables.get("PATH", "/"), WORKSPACE)
    given = {
        "paths": paths,
        "start": start,
        "free": list(free),
        "acts": acts,
        "since": since,
        "on_path": [path for each in folders if each[0] != "/" for path in files.paths_in(each)],
        **RULES,
        "runner": runner,
    }
    try:
        done = await run_in_sandbox(
            [own_python(), "-ISc", _SCRIPT], input=json.dumps(given), folder="/", timeout=_SECONDS
        )
    except TimeoutError:
        raise GuardFailed(f"It took more than {_SECONDS} seconds.") from None
    if not done.success:
        raise GuardFailed(done.stderr.strip().rpartition("\n")[2][-300:])
    changed, in_doubt, numbers = json.loads(done.stdout)
    missing = list(map(list(start).__getitem__, numbers))
    for path in in_doubt:
        before = file.read_bytes() if (file := files.get(path)) and file.is_file() else b""
        now = await read_if_there(f"{WORKSPACE}/{path}")
        if now is None or runner_section(path, now) != runner_section(path, before):
            changed.append(path)
            missing += [path] if file else []
            if acts:
                await run_in_sandbox(
                    ["sh", "-c", 'chmod u+w "${1%/*}"; rm -f "$1"', "-", f"./{path}"]
                )
    if acts and missing:
        try:
            await copy_paths_in(files.below(missing), WORKSPACE)
        except SandboxDied as error:
            # If the sandbox still answers, the agent has left no room for them.
            await run_in_sandbox(["true"], folder="/")
            raise GuardFailed(str(error)) from None
    return sorted(changed)


def named_in(prompt: str, environment: Path | None) -> list[str]:
    """With no reference solution, what the prompt names is taken to be a part of the task."""
    words = {word.strip("./") or word for word in re.findall(r"[\w./-]+", prompt)}
    words |= {f".{word}" for word in words if f".{word}" in prompt}
    files = StartingFiles([environment.resolve()] if environment else [])
    own = [unit for unit, _ in _guarded(files, ["."])[1].values()]
    new = (word for word in words if "." in word and (_RUNNER.search(word) or _SHARED.search(word)))
    return sorted(
        {NEW_TESTS, *new, *(unit for unit in own if "." in unit and Path(unit).name in words)}
    )


def _guarded(files: StartingFiles, paths: Sequence[str]) -> tuple[str, dict[str, tuple[str, str]]]:
    """The runner's pattern, and by path, what each guarded file counts as, and its digest."""
    below, guarded = files.below(paths), {}
    above = {folder for path in paths for folder in PurePosixPath(path).parents}
    marks = filter(files.get, (str(folder / mark) for folder in above for mark in MARKS))
    runner = re.compile(with_environments(_RUNNER.pattern, [*marks, *below]))
    for path, file in below.items():
        whole = _TEST_FILE.search(path) or _SHARED.search(path)
        found = runner.search(path) or whole or _TEST_FOLDER.search(path)
        if found and not _CACHE.search(path):
            guarded[path] = path[: found.end()], size_and_digest(file)[1]
    return runner.pattern, guarded
