"""Puts a copy into a folder: all of it or none, and nothing that is not ours is touched."""

import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from heldout.faults import Refused

# Names the files of the last build, so that a board that has turned private leaves the folder.
RECORD = ".heldout-build"
# Says what those files were made from.
PARTS = ".heldout-parts"
# Without it, GitHub Pages would put the files through Jekyll.
NO_JEKYLL = ".nojekyll"


class Written(NamedTuple):
    files: int
    size: int


def write_copy(folder: Path, files: Iterable[tuple[str, bytes | None]]) -> Written:
    """A file with no content stays as the last build left it. `PARTS` should come last."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for stale in folder.glob(f"{RECORD}-*"):
            shutil.rmtree(stale)
        with tempfile.TemporaryDirectory(prefix=f"{RECORD}-", dir=folder) as draft:
            sizes = {}
            for name, content in files:
                if content is None:
                    sizes[name] = (folder / name).stat().st_size
                else:
                    (path := Path(draft, name)).parent.mkdir(parents=True, exist_ok=True)
                    sizes[name] = path.write_bytes(content)
            _replace(folder, Path(draft), list(sizes))
    except OSError as error:
        raise Refused(f"{folder} cannot be written: {error.strerror}.") from None
    return Written(len(sizes), sum(sizes.values()))


def _replace(folder: Path, draft: Path, names: list[str]) -> None:
    record = folder / RECORD
    listed = record.read_text("utf-8").splitlines() if record.exists() else []
    earlier = {
        name for name in listed if (folder / name).resolve().is_relative_to(folder.resolve())
    }
    for name in names:
        if name not in earlier and (folder / name).exists():
            raise Refused(f"{folder / name} is in the way, and is not from an earlier build.")
    # First, so that an interrupted move leaves no file that the next build would not know.
    record.write_text("\n".join(sorted({*earlier, *names})), "utf-8")
    (folder / PARTS).unlink(missing_ok=True)
    for name in earlier.difference(names):
        (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()
    for name in names:
        if (draft / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(folder / name)
    record.write_text("\n".join(sorted(names)), "utf-8")
    (folder / NO_JEKYLL).touch()
