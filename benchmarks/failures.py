"""Grouping and searching 2,000 made-up failures, against 20,000."""

import json
import os
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from click.testing import CliRunner

from benchmarks.inside import ROUNDS, seconds, when_ready
from heldout.cli import heldout
from leaderboard.cli.bootstrap import start_django

SIZES = (2_000, 20_000)
# Ten times the failures may take this many times as long.
TARGET = 12
PROFILES, REPEATS = 10, 2
OUTPUTS = (
    "Traceback (most recent call last):\nFileNotFoundError: no /tmp/{n}/out.csv",
    "FAILED tests/test_{task}.py::test_{task} - assert {n} == 0\n1 failed, 4 passed in 0.{n}s",
    "Expected {n} refunds of ch_{n}x, but found none",
)


def made_up(count: int) -> list[dict[str, Any]]:
    chance, rows = random.Random(count), []
    for number in range(count):
        task, n = number // (PROFILES * REPEATS), chance.randrange(10**6)
        call = {"id": "c", "function": {"name": "bash", "arguments": {"command": f"sow {n}"}}}
        step = [
            {"role": "assistant", "content": f"A made-up line, {n}. " * 8, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": "A made-up result. " * 30},
        ]
        trace = {
            "messages": step * 5,
            "grader_output": chance.choice(OUTPUTS).format(n=n, task=task),
        }
        profile = f"made-up-{number % PROFILES}"
        rows.append({"task": f"t{task}", "profile": profile, "outcome": "failed", "trace": trace})
    return rows


def measure(folder: Path, count: int, client: Any) -> dict[str, float]:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    from heldout.formats.options import Options
    from runs.uploads.direct import ingest_file

    slug, file = f"size-{count}", folder / f"{count}.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in made_up(count)))
    ingest_file(file, slug, Options(), create=True)

    def checked(get: Callable[[], str], wanted: str) -> Callable[[], None]:
        def case() -> None:
            if wanted not in get():
                raise SystemExit(f"{wanted!r} is not shown.")

        return case

    def search(words: str) -> str:
        return str(client.post(f"/boards/{slug}/search/", {"search": words}, follow=True).text)

    address = f"/boards/{slug}/failures/"
    page = checked(lambda: when_ready(client, address).text, f"{count:,} failed")
    command = checked(lambda: CliRunner().invoke(heldout, ["failures", str(file)]).output, "no …")
    taken = {"The page, first view": seconds(page)}
    with CaptureQueriesContext(connection) as queries:
        page()
    if any('"content"' in query["sql"] for query in queries):
        raise SystemExit("The second view read the traces again.")
    cases = {
        "The page, again": page,
        "A search that all match": checked(lambda: search("made-up line"), f"{count:,} attempts"),
        "A search that none match": checked(lambda: search("nowhere"), "0 attempts"),
    }
    taken |= {name: median(seconds(it) for _ in range(ROUNDS)) for name, it in cases.items()}
    return taken | {"heldout failures": seconds(command)}


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HELDOUT_DATA=f"{folder}/data", DATABASE_URL="", REDIS_URL="")
        start_django()
        from django.contrib.auth.models import User
        from django.test import Client

        client = Client()
        client.force_login(User.objects.create_superuser("owner"))
        # The first size only warms the imports and templates.
        _, small, large = (measure(Path(folder), count, client) for count in (100, *SIZES))
    for name in small:
        print(f"{name}: {large[name] / small[name]:.1f} ({large[name]:.2f} s; {small[name]:.2f} s)")
    return int(any(large[name] / small[name] > TARGET for name in small))


if __name__ == "__main__":
    sys.exit(main())
