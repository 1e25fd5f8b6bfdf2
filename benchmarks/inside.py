"""The measurements that are taken inside a site's own process. Prints them as JSON."""

import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import made_up
from leaderboard.cli.bootstrap import start_django

ROUNDS = 9
BY_CELL = """
    SELECT entry_id, task_id, COUNT(*), SUM(outcome), SUM(total_tokens), AVG(wall_seconds),
           SUM(cost_usd)
    FROM runs_attempt JOIN runs_entry ON runs_entry.id = entry_id
    WHERE version_id = %s GROUP BY entry_id, task_id
"""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def when_ready(client: Any, address: str) -> Any:
    """Asks again while the page shows the progress of copying traces."""
    while (response := client.get(address)).status_code == 202:
        time.sleep(0.25)
    if response.status_code != 200:
        raise SystemExit(f"{address} gave {response.status_code}.")
    return response


def get(path: str) -> bytes:
    from django.test import Client

    response = Client().get(path, headers={"Accept-Encoding": "gzip"})
    if response.status_code != 200:
        raise SystemExit(f"{path} gave {response.status_code}.")
    return bytes(response.content)


def publish_and_show(slug: str, file: Path) -> None:
    from heldout.formats.options import Options
    from runs.uploads.direct import ingest_file

    if ingest_file(file, slug, Options()).tally.total_added != made_up.TASKS:
        raise SystemExit(f"{file.name} was not published whole.")
    get(f"/boards/{slug}/")


def group_by_cell() -> None:
    from django.db import connection

    from tasks.lookup import find_version

    with connection.cursor() as cursor:
        cursor.execute(BY_CELL, [find_version("large").pk])
        cursor.fetchall()


def uncached_json() -> float:
    from leaderboard.rendering.page_cache import PAGES

    PAGES.clear()
    return seconds(partial(get, "/api/v1/boards/wide"))


def size_and_queries(slug: str) -> tuple[int, int]:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    from leaderboard.rendering import page_cache

    page_cache.clear()
    with CaptureQueriesContext(connection) as queries:
        return len(get(f"/boards/{slug}/")), len(queries)


def main() -> None:
    start_django()
    pages = {slug: size_and_queries(slug) for slug in made_up.SIZES}
    times: dict[str, list[float]] = {"wide": [], "large": [], "group_by": [], "json": []}
    with tempfile.TemporaryDirectory() as folder:
        for number in range(ROUNDS):
            file = Path(folder, f"run-{number}.jsonl")
            made_up.write_attempts(file, 1, 1, f"run-{number}-")
            for slug in ("wide", "large"):
                times[slug].append(seconds(partial(publish_and_show, slug, file)))
            times["group_by"].append(seconds(group_by_cell))
            times["json"].append(uncached_json())
    print(json.dumps({"pages": pages, **{name: median(each) for name, each in times.items()}}))


if __name__ == "__main__":
    main()
