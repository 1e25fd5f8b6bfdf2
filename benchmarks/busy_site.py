"""A site that is busy, or has grown: each case beside its baseline from the same run, on SQLite.

python -m benchmarks.busy_site [CASE ...] [--nights 500]

It exits 1 if a target is missed.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks import busy_server, many_nights
from leaderboard.cli.bootstrap import start_django

CASES = {
    "waiting": busy_server.waiting,
    "signing-in": busy_server.signing_in,
    "too-large": busy_server.too_large,
    "task-page": many_nights.task_page,
    "first-view": many_nights.first_view,
    "nightly": many_nights.nightly,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--nights", type=int, default=500, help="Each has 160 attempts.")
    options = parser.parse_args()
    if unknown := set(options.cases) - CASES.keys():
        parser.error(f"There is no case {min(unknown)}.")
    met = True
    with tempfile.TemporaryDirectory(prefix="heldout-") as folder:
        os.environ.update(HELDOUT_DATA=f"{folder}/data", DATABASE_URL="", REDIS_URL="")
        start_django()
        print("| Case | Measured | Baseline | Ratio | Target |\n|---|---|---|---|---|")
        for name in options.cases or CASES:
            for figure in CASES[name](Path(folder), options.nights):
                print(figure, flush=True)
                met &= figure.is_met
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
