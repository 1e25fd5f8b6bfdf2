"""Splits a change into its tests and the rest, and says why one cannot be a task."""

import re
from dataclasses import dataclass

from heldout.running.mining.repository import REMOVED, SUBMODULE, Blob, Change

# More than this is no longer one job that a few sentences can ask for.
MOST_CODE_FILES = 12
MOST_CODE_LINES = 600

_TEST_NAME = re.compile(
    r"""(?x)(?:^|/)(?:
        test[_-][^/]*\.\w+ | [^/]*[._-](?:tests?|spec)\.\w+ | tests?\.\w+
      | \w*(?:Tests?|IT|Spec)\.(?:java|kt|scala|cs|php|swift)
    )$"""
)
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|__tests__|specs?)/|^testing/|(?:^|/)testdata/")
_TEST_SUPPORT = re.compile(
    r"(?:^|/)(?:conftest\.py$|__(?:snapshots|mocks|fixtures)__/)|\.snap$|\.test-d\.ts$"
)
_NO_TEST = re.compile(
    r"(?:^|/)(?:fixtures?|__fixtures__|helpers?|utils?|support|data|testdata|mocks?)/"
    r"|(?:^|/)(?:_\w*|conftest|helpers?|utils?|setup|common)\.\w+$|\.(?:d|test-d)\.[cm]?ts$"
)
_SOURCE = re.compile(
    r"\.(?:pyi?|pyx|[cm]?[jt]sx?|vue|svelte|go|rs|rb|java|kts?|scala|cs|fs|php|swift|dart|exs?|erl"
    r"|c|h|cc|cpp|hpp|m|sh|bash|pl|pm|lua|r|jl|hs|ml|clj|zig|sql|tcl)$",
    re.IGNORECASE,
)
_ASIDE = re.compile(r"^(?:docs?|examples?|benchmarks?|website|\.[\w-]+)/")


@dataclass(frozen=True)
class ChangeParts:
    tests: dict[str, Blob]
    rest: dict[str, Blob]
    # Of the rest, the program's own source.
    code: list[str]
    # Of the tests, the files to run.
    to_run: list[str]

    @classmethod
    def of(cls, change: Change) -> "ChangeParts":
        patterns = (_TEST_NAME, _TEST_FOLDER, _TEST_SUPPORT)
        tests = {
            path: blob
            for path, blob in change.files.items()
            if any(pattern.search(path) for pattern in patterns) and not _ASIDE.search(path)
        }
        rest = {path: blob for path, blob in change.files.items() if path not in tests}
        sources = [path for path in tests if tests[path].mode != REMOVED and _SOURCE.search(path)]
        # Mocha and Node's runner also take any file in a folder of tests.
        to_run = [path for path in sources if _TEST_NAME.search(path)] or [
            path
            for path in sources
            if not (path.endswith(".py") or _NO_TEST.search(path) or _TEST_SUPPORT.search(path))
        ]
        code = [path for path in rest if _SOURCE.search(path) and not _ASIDE.search(path)]
        return cls(tests, rest, code, [path for path in to_run if "/fixtures/" not in path])

    def fault(self, change: Change) -> str | None:
        if not self.code:
            return "change no code"
        if not self.to_run:
            return "change no test"
        lines = sum(change.lines[path] for path in self.code)
        if len(self.code) > MOST_CODE_FILES or lines > MOST_CODE_LINES:
            return f"change more than {MOST_CODE_FILES} files or {MOST_CODE_LINES} lines of code"
        # $TESTS is split at spaces, and solve.sh is the name of a solution's script.
        is_odd = "solve.sh" in self.rest or any(re.search(r"[\s*?]|^-", p) for p in self.to_run)
        if is_odd or any(blob.mode == SUBMODULE for blob in change.files.values()):
            return "change a submodule, or a file whose name a task cannot have"
        return None
