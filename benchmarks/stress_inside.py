"""The stress measurements that are taken inside a site's own process. Prints them as JSON."""

import json
import resource
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

from benchmarks import made_up
from benchmarks.inside import get, seconds
from leaderboard.cli.bootstrap import start_django

VIEWS = ("", "tasks/", "tradeoffs/", "categories/", "reliability/", "outcomes/", "heatmap.svg")


def counting_builds() -> Any:
    from leaderboard.boards import build

    return patch.object(build, "build_board", wraps=build.build_board)


def queries_of(*paths: str) -> int:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as queries:
        for path in paths:
            get(path)
    return len(queries)


def publish(slug: str, profiles: int, run: str, tasks: int = made_up.TASKS) -> None:
    from heldout.formats.options import Options
    from runs.uploads.direct import ingest_file

    with tempfile.TemporaryDirectory() as folder:
        made_up.write_sample(file := Path(folder, "run.jsonl"), tasks, profiles, tasks)
        ingest_file(file, slug, Options(run=run), create=True)


def shape(slug: str) -> dict[str, float]:
    from django.test import Client

    from leaderboard.boards.build import cached_board
    from leaderboard.boards.selection import Selection, suite_state

    get("/methodology/")
    start = f"/boards/{slug}/"
    with counting_builds() as builds:
        found = {"build": seconds(lambda: cached_board(Selection(slug), suite_state(slug)))}
        for path in (
            "/",
            f"/api/v1/boards/{slug}",
            "/profiles/made-up-1/",
            *(start + it for it in VIEWS),
        ):
            get(path)
        get(f"{start}compare/?a=made-up-1&b=made-up-2")
        tasks = cached_board(Selection(slug), suite_state(slug)).tasks
        paths = {
            "badge": [f"{start}badges/made-up-{n}.svg" for n in range(9)],
            "task page": [f"{start}tasks/{task.id}/" for task in tasks[:9]],
            "404": [f"{start}tasks/none-{n}/" for n in range(9)],
        }
        for name, own in paths.items():
            ask = Client().get if name == "404" else get
            found[name] = median(seconds(partial(ask, path)) for path in own)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return found | {"builds": builds.call_count, "peak_mb": peak}


def revisions() -> dict[str, float]:
    from leaderboard.rendering import page_cache

    def cold(path: str) -> float:
        page_cache.clear()
        return seconds(partial(get, path)) * 1000

    publish("fewer", 25, "first")
    for slug, profiles in {"board": 250, "fewer": 25}.items():
        publish(slug, profiles, "second")
    rounds = [(cold("/boards/board/?revision=1"), cold("/boards/board/")) for _ in range(7)]
    old, now = map(median, zip(*rounds, strict=True))
    page_cache.clear()
    queries, fewer = (queries_of(f"/boards/{slug}/?revision=1") for slug in ("board", "fewer"))
    return {"old": old, "now": now, "queries": queries, "fewer": fewer}


def suites() -> dict[str, float]:
    found: dict[str, float] = {}
    paths = ("/", "/profiles/made-up-1/")
    for name, numbers in {"fewer": range(2), "queries": range(2, 200)}.items():
        for number in numbers:
            publish(f"suite-{number}", 8, "first", tasks=12)
        queries_of(*paths)
        publish("suite-0", 8, name, tasks=12)
        with counting_builds() as builds:
            taken = seconds(lambda name=name: found.update({name: queries_of(*paths)}))  # type: ignore[misc]
    return found | {"builds": builds.call_count, "seconds": taken}


if __name__ == "__main__":
    start_django()
    case = sys.argv[1]
    print(json.dumps({"revisions": revisions, "suites": suites}.get(case, partial(shape, case))()))
