"""The cases of `busy_site` that run inside the site's process, on a made-up nightly job."""

import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import orjson

from benchmarks.inside import seconds, when_ready
from benchmarks.speed import Figure
from heldout.formats.options import Options

PROFILES, TASKS = 4, 40
ROUNDS = 7
Rows = list[dict[str, Any]]


def rows_of(night: int, *, ids: bool = True, traces: bool = False) -> Rows:
    chance, rows = Random(night), []
    for number in range(PROFILES * TASKS):
        row: dict[str, Any] = {
            "profile": f"made-up-{number % PROFILES}",
            "task": f"task-{number // PROFILES}",
            "outcome": chance.choice(["passed", "failed"]),
            "total_tokens": chance.randrange(10**5),
            "wall_seconds": round(chance.uniform(5, 300), 1),
            "cost_usd": round(chance.random(), 4),
        }
        if ids:
            row["id"] = f"{night}-{number}"
        if traces:
            reply = f"A made-up reply, {chance.randrange(50)}."
            row["trace"] = {"messages": [{"role": "assistant", "content": reply}]}
        rows.append(row)
    return rows


def publish(folder: Path, slug: str, rows: Rows, run: str = "") -> float:
    """Returns the processor time that it took."""
    from runs.uploads.direct import ingest_file

    (file := folder / "night.jsonl").write_bytes(b"\n".join(map(orjson.dumps, rows)))
    start = time.process_time()
    done = ingest_file(file, slug, Options(run=run), create=True)
    spent = time.process_time() - start
    if done.tally.total_added != len(rows):
        raise SystemExit(f"A file was not published whole to {slug}.")
    return spent


def nightly(folder: Path, nights: int) -> Iterator[Figure]:
    def with_ids(slug: str, night: int) -> float:
        return publish(folder, slug, rows_of(night))

    def labelled(slug: str, night: int) -> float:
        return publish(folder, slug, rows_of(night, ids=False), f"night-{night}")

    def with_a_column(slug: str, night: int) -> float:
        rows = rows_of(night, ids=False)
        return publish(folder, slug, [row | {"run": f"night-{night}"} for row in rows])

    def bare(slug: str, night: int) -> float:
        return publish(folder, slug, rows_of(night, ids=False))

    yield _late_against_third("with IDs", "ids", nights, with_ids)
    yield _late_against_third("with --run", "run", nights, labelled)
    yield _late_against_third("with a column `run`", "column", nights, with_a_column)
    yield _late_against_third("with no ID or label", "bare", nights, bare)


def _late_against_third(
    kind: str, slug: str, nights: int, send: Callable[[str, int], float]
) -> Figure:
    from runs.models import Upload
    from runs.uploads.review import withdraw

    for night in range(nights - 1):
        send(slug, night)
        if night == nights // 2:
            withdraw(Upload.objects.latest("pk"), None, "One night goes wrong.")
    rounds = []
    for number in range(ROUNDS):
        *_, third = (send(f"{slug}-{number}", night) for night in range(3))
        rounds.append((send(slug, nights + number), third))
    late, third = (1000 * median(each) for each in zip(*rounds, strict=True))
    return Figure(f"Upload {nights} {kind}; upload 3", late, third, "ms", 2)


def task_page(folder: Path, nights: int) -> Iterator[Figure]:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    counts, times = [], []
    for slug, size in (("many", nights), ("few", 30)):
        for night in range(size):
            publish(folder, slug, rows_of(night, traces=True))
        when_ready(_owner(), page := _task_address(slug))
        with CaptureQueriesContext(connection) as queries:
            when_ready(_owner(), page)
        counts.append(len(queries))
        times.append(
            1000 * median(seconds(partial(when_ready, _owner(), page)) for _ in range(ROUNDS))
        )
    work = f"A private task page after {nights} uploads; after 30"
    yield Figure(work, counts[0], counts[1], "queries", 1)
    yield Figure(work, times[0], times[1], "ms", None)


def first_view(folder: Path, nights: int) -> Iterator[Figure]:
    """All the nights are in one upload."""
    rows = [row for night in range(nights) for row in rows_of(night, traces=True)]
    publish(folder, "small", rows[:200])
    publish(folder, "traced", rows)
    when_ready(_owner(), _task_address("small"))
    size, owner, start = f"{len(rows):,} attempts", _owner(), time.perf_counter()
    task, failures, search = (
        _task_address("traced"),
        *(f"/boards/traced/{page}/" for page in ("failures", "search")),
    )
    first = {
        "task page": seconds(partial(owner.get, task)),
        "failures": seconds(partial(owner.get, failures)),
        "search": seconds(partial(owner.post, search, {"search": "reply"}, follow=True)),
    }
    when_ready(_owner(), task)
    whole = time.perf_counter() - start
    for name, taken in first.items():
        yield Figure(f"First answer, {name}, {size}; copying the traces", taken, whole, "s", 0.1)


def _task_address(slug: str) -> str:
    from tasks.models import Task

    task = Task.objects.get(suite__slug=slug, key="task-0")
    return f"/boards/{slug}/tasks/{task.public_id}/attempts/"


@cache
def _owner() -> Any:
    from django.contrib.auth.models import User
    from django.test import Client

    client = Client()
    client.force_login(User.objects.create_superuser("owner"))
    return client
