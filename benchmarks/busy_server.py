"""The cases of `busy_site` that need the real server, with one worker."""

import http.client
import os
import socket
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import httpx

from benchmarks import made_up, processes
from benchmarks.inside import seconds
from benchmarks.many_nights import PROFILES, TASKS, publish
from benchmarks.processes import HELDOUT
from benchmarks.speed import Figure

CROWD = 50
PASSWORD = "a-made-up-password"
PATIENCE_SECONDS = 600


def waiting(folder: Path, nights: int) -> Iterator[Figure]:
    publish(folder, "other", [{"profile": "made-up-0", "task": "a", "outcome": "passed"}])
    for profiles in (200, 1000):
        yield from _waiting_for_a_board(folder, profiles)


def _waiting_for_a_board(folder: Path, profiles: int) -> Iterator[Figure]:
    from heldout.formats.options import Options
    from runs.uploads.direct import ingest_file

    made_up.write_attempts(file := folder / "wide.jsonl", profiles, 1)
    ingest_file(file, slug := f"wide-{profiles}", Options(), create=True)
    with _site() as url, _visitor(url) as visitor, ThreadPoolExecutor(1) as pool:
        cached = partial(_get, visitor, "/boards/other/")
        idle = median(seconds(cached) for _ in range(50))
        crowd = [http.client.HTTPConnection(urlsplit(url).netloc) for _ in range(CROWD)]
        start = time.perf_counter()
        for each in crowd:
            each.request("GET", f"/boards/{slug}/", headers={"Accept-Encoding": "gzip"})
        answered = pool.submit(lambda: {each.getresponse().status for each in crowd})
        times = _timed_while(cached, lambda: not answered.done(), pause=0.01)
        build = time.perf_counter() - start
        if answered.result() != {200}:
            raise SystemExit(f"The crowd got {answered.result()}.")
    work = f"A cached page while {CROWD} wait for a board of {profiles:,}"
    yield Figure(f"{work}, slowest; their page's build", 1000 * max(times), 1000 * build, "ms", 0.1)
    yield Figure(f"{work}, median; idle", 1000 * median(times), 1000 * idle, "ms", None)


def signing_in(folder: Path, nights: int) -> Iterator[Figure]:
    from django.contrib.auth.models import User

    size = _publish_answers(folder, nights * PROFILES * TASKS)
    # One for each time, since an account's sign-ins are limited.
    password = User.objects.create_user("user-0", password=PASSWORD).password
    User.objects.bulk_create(User(username=f"user-{n}", password=password) for n in range(1, 30))
    names = (f"user-{n}" for n in range(30))
    command = [f"{HELDOUT}", "correct", "key", "answers", "second", "--reason", "Made up.", "--yes"]
    with _site() as url:

        def sign_in() -> None:
            with _visitor(url) as visitor:
                _get(visitor, "/accounts/login/")
                form = {"login": next(names), "password": PASSWORD}
                form["csrfmiddlewaretoken"] = visitor.cookies["csrftoken"]
                if not visitor.post("/accounts/login/", data=form).is_redirect:
                    raise SystemExit("Signing in failed.")
                _get(visitor, "/submit/")

        idle = median(seconds(sign_in) for _ in range(5))
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as correction:
            while correction.poll() is None and not _is_locked():
                time.sleep(0.05)
            start = time.perf_counter()
            times = _timed_while(sign_in, _is_locked, pause=3)
            locked = time.perf_counter() - start
        if correction.returncode:
            raise SystemExit("The correction failed.")
    work = f"Signing in during a correction of {size:,} attempts, slowest; idle"
    yield Figure(work, max(times), idle, "s", 3)
    yield Figure("That correction's lock, to within 3 s", locked, None, "s", None)


def too_large(folder: Path, nights: int) -> Iterator[Figure]:
    publish(folder, "limited", [{"profile": "made-up-0", "task": "a", "outcome": "passed"}])
    command = [f"{HELDOUT}", "token", "create", "bot", "--suite", "limited"]
    token = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    with _site() as url:

        def announce(size: int) -> None:
            with (
                socket.create_connection(("127.0.0.1", urlsplit(url).port), 10) as sender,
                sender.makefile(encoding="utf-8") as answer,
            ):
                sender.sendall(
                    "POST /api/v1/boards/limited/uploads HTTP/1.1\r\nHost: localhost\r\n"
                    f"Authorization: Bearer {token}\r\nContent-Length: {size}\r\n"
                    "Content-Type: multipart/form-data; boundary=a\r\n\r\n".encode()
                )
                if " 413 " not in (status := answer.readline()):
                    raise SystemExit(f"The server answered {status}")

        large, larger = (
            1000 * median(seconds(partial(announce, size * 2**30)) for _ in range(9))
            for size in (2, 20)
        )
    yield Figure("413 for 20 GiB, with none of it sent; for 2 GiB", larger, large, "ms", 2)


def _publish_answers(folder: Path, attempts: int) -> int:
    """Every verdict changes with the answer that counts."""
    tasks, repeats = range(200), range(10)
    task = '[[tasks]]\nkey = "task-{}"\nanswers = {{ first = 41, second = 42 }}\n'
    manifest = f'slug = "answers"\ntitle = "Made up"\n{"".join(map(task.format, tasks))}'
    (folder / "answers.toml").write_text(manifest)
    processes.run([HELDOUT, "suite", "import", folder / "answers.toml"], os.environ)
    rows = [
        {"profile": f"made-up-{profile}", "task": f"task-{task}", "answer": f"{41 + repeat % 2}"}
        for profile in range(max(attempts // (len(tasks) * len(repeats)), 1))
        for task in tasks
        for repeat in repeats
    ]
    publish(folder, "answers", rows)
    return len(rows)


def _is_locked() -> bool:
    from django.db import connection

    with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=0.2)) as database:
        try:
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def _timed_while(work: Callable[[], object], busy: Callable[[], bool], pause: float) -> list[float]:
    times = []
    while busy():
        times.append(seconds(work))
        time.sleep(pause)
    if not times:
        raise SystemExit("The site was not busy for long enough to measure.")
    return times


def _site() -> AbstractContextManager[str]:
    return processes.serving([HELDOUT, "serve", "--port={port}", "--workers=1"], os.environ)


def _visitor(url: str) -> httpx.Client:
    return httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE_SECONDS)


def _get(visitor: httpx.Client, path: str) -> None:
    visitor.get(path).raise_for_status()
