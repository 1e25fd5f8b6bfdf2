"""Opening one attempt of a 1 GB log against one of a 10 MB log, and a trace of 5,000 steps."""

import argparse
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.inside import ROUNDS, seconds, when_ready
from benchmarks.large_files import ORDINARY_STEPS, TAU2, write_json
from leaderboard.cli.bootstrap import start_django

SIZE_TARGET = 2
LONG_STEPS, LONG_TARGET = 5000, 10


def publish(folder: Path, slug: str, samples: int, steps: int) -> str:
    """Gives the address of the attempt in the middle of a made-up log."""
    from heldout.formats.options import Options
    from runs.models import Run
    from runs.uploads.direct import ingest_file

    write_json(file := folder / f"{slug}.json", TAU2, samples, steps)
    ingest_file(file, slug, Options(), create=True)
    file.unlink()
    return f"/runs/{Run.objects.latest('pk').pk}/attempts/{samples // 2}/"


def measure(folder: Path, size: int) -> int:
    from django.contrib.auth.models import User
    from django.test import Client

    client = Client()
    client.force_login(User.objects.create_superuser("owner"))

    def show(address: str, **search: str) -> None:
        response = (
            client.post(address, search, follow=True) if search else when_ready(client, address)
        )
        if b"A made-up line" not in response.content:
            raise SystemExit(f"{address} shows no trace.")

    sample_bytes = len(json.dumps(TAU2.step)) * ORDINARY_STEPS
    addresses = {
        "10 MB": publish(folder, "small", 10**7 // sample_bytes, ORDINARY_STEPS),
        "large": publish(folder, "large", size // sample_bytes, ORDINARY_STEPS),
        "long": publish(folder, "long", 1, LONG_STEPS),
    }
    cases = {name: partial(show, address) for name, address in addresses.items()}
    for name, case in cases.items():
        print(f"The first look at {name}: {seconds(case):.2f} s", flush=True)
    cases["long, last step"] = partial(show, f"{addresses['long']}?step={LONG_STEPS}")
    cases["long, searched"] = partial(show, addresses["long"], search="quotes")
    rounds = [[seconds(case) for case in cases.values()] for _ in range(ROUNDS)]
    small, *others = map(median, zip(*rounds, strict=True))
    for name, taken in zip(list(cases)[1:], others, strict=True):
        print(f"{name}: {taken / small:.2f} ({taken * 1000:.0f} ms; {small * 1000:.0f} ms)")
    return int(others[0] / small > SIZE_TARGET or max(others[1:]) / small > LONG_TARGET)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size-mb", type=int, default=1000, help="of the large log")
    size = parser.parse_args().size_mb * 10**6
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HELDOUT_DATA=f"{folder}/data", DATABASE_URL="", REDIS_URL="")
        start_django()
        return measure(Path(folder), size)


if __name__ == "__main__":
    sys.exit(main())
