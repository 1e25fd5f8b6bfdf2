"""The files that `settings.files` copies into the sandbox, and those that it may not."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from heldout.faults import Refused, quoted
from heldout.suites.folder import MANIFEST, SuiteFolder

_HIDDEN_PARTS = (MANIFEST, "tasks", "services", "helpers", "grade.py", "solve.py")
# Wherever they are: history, keys, another suite's answers, and another run's logs.
_HIDDEN_NAMES = (".git", ".env", ".env.*", MANIFEST, "*.eval")
_SLUG = re.compile(rb"^\W*slug\W*=", re.MULTILINE)


def private_parts(suite: SuiteFolder, hidden: Iterable[Path]) -> Iterator[Path]:
    """With all that they link to. `hidden` are the folders that the sandbox hides."""
    run, services = suite.manifest.run, suite.manifest.services.values()
    names = [*_HIDDEN_PARTS, *([run.inspect_task.split("@")[0]] if run.inspect_task else [])]
    # Python keeps a grader's compiled code, with its answers, beside it.
    parts = [suite.root / name for name in (*names, "__pycache__")]
    named = (suite.root / word for s in services for word in s.command if not word.startswith("/"))
    parts += filter(os.path.isfile, named)
    # A manifest may have any name.
    parts += (f for f in suite.root.glob("*.toml") if f.is_file() and _SLUG.search(f.read_bytes()))
    # The suite's own folder may hold the agent's files too.
    parts += (path for path in hidden if path != suite.root.resolve())
    linked = (path for part in parts for path in _all_in(part) if path.is_symlink())
    yield from (Path(os.path.realpath(path)) for path in (*parts, *linked))


def own_files(names: Sequence[str], folder: Path, private: Iterable[Path]) -> dict[str, Path]:
    barred, files = set(private if names else ()), {}
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts or not Path(name).parts:
            raise Refused(f"settings.files: {quoted(name)} must be a path inside {folder}.")
        if not (folder / name).exists():
            raise Refused(f"settings.files: there is no {quoted(name)} in {folder}.")
        files[name] = (folder / name).resolve()
        if found := hidden_in(folder / name, Path(name), barred):
            raise Refused(
                f"settings.files: {quoted(name)} would show the agent {found}, which must stay "
                "hidden. List only the agent's own files."
            )
    return files


def hidden_in(source: Path, name: Path, barred: set[Path]) -> Path | None:
    if ".git" in (*name.parts, *source.resolve().parts) or _has_hidden_name(name):
        return source
    around = {parent for path in barred for parent in path.parents}
    for path in _all_in(source.resolve()):
        real = Path(os.path.realpath(path))
        if _has_hidden_name(path) or _has_hidden_name(real):
            return path
        if real in around:
            return min(each for each in barred if real in each.parents)
        if barred.intersection((real, *real.parents)):
            return real
    return None


def _has_hidden_name(path: Path) -> bool:
    return any(map(path.match, _HIDDEN_NAMES)) and path.suffix not in (".example", ".sample")


def _all_in(top: Path) -> Iterator[Path]:
    yield top
    for folder, folders, files in os.walk(top):
        yield from (Path(folder, name) for name in sorted(folders + files))
