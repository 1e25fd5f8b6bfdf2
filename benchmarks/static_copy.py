"""`heldout build` for 25 profiles and for 250. Its time and size should grow in proportion."""

import sys
import tempfile
from pathlib import Path

from benchmarks import made_up
from benchmarks.processes import HELDOUT, run
from benchmarks.speed import Figure, empty_site, ingest

SIZES = (25, 250)
# Ten times the profiles, and a fifth to spare.
TARGET = 12


def build(folder: Path, profiles: int) -> tuple[float, float, float]:
    """Seconds, megabytes, and the seconds of a rebuild after another board has changed."""
    made_up.write_manifest(folder / "board.toml", "board")
    made_up.write_attempts(folder / "board.jsonl", profiles, 1)
    site = folder / f"site-{profiles}"
    with empty_site(None) as environment:
        ingest(folder, "board", environment)
        command = [HELDOUT, "build", site, "--url", "https://example.org"]
        cost = run(command, environment)
        size = sum(path.stat().st_size for path in site.rglob("*.*")) / 1e6
        made_up.write_manifest(folder / "other.toml", "other", 10)
        (folder / "other.jsonl").write_text('{"profile": "new", "task": "task-1", "passed": true}')
        ingest(folder, "other", environment)
        return cost.seconds, size, run(command, environment).seconds


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (build(Path(folder), profiles) for profiles in SIZES)
    figures = [
        Figure("Time to build 250 profiles; 25", large[0], small[0], "s", TARGET),
        Figure("Size of the copy; the same", large[1], small[1], "MB", TARGET),
        Figure("A rebuild after a small board is added; the first", large[2], large[0], "s", 0.25),
    ]
    print(*figures, sep="\n")
    return int(not all(figure.is_met for figure in figures))


if __name__ == "__main__":
    sys.exit(main())
