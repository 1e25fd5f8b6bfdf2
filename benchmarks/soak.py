"""Loads a board's pages while 50 uploads arrive, then checks that every total is exact.

Run `python -m benchmarks.soak` for SQLite. With `--postgres URL` it makes and drops a database of
its own on that server, and starts Redis and a worker. It exits 1 at any fault.
"""

import argparse
import os
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from statistics import quantiles

import httpx
import orjson

from benchmarks import made_up
from benchmarks.processes import HELDOUT, Command, run, scratch_database, serving

UPLOADS = 50
VISITORS = 8
# On the board at the start, and in each upload.
PROFILES, UPLOADED_PROFILES = 25, 2
PAGE, BOARD = "/boards/soak/", "/api/v1/boards/soak"
PATIENCE_SECONDS = 120
# Graded and passed attempts, by profile.
Totals = Counter[tuple[str, str]]


@dataclass
class Visits:
    statuses: Counter[int] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)
    halves: int = 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="URL")
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="heldout-soak-") as name:
        files = [Path(name, f"{number}.jsonl") for number in range(UPLOADS + 1)]
        for number, file in enumerate(files):
            made_up.write_attempts(file, UPLOADED_PROFILES if number else PROFILES, 1, f"{number}-")
        with site(Path(name), files[0], arguments.postgres) as api:
            raise SystemExit(0 if soak(api, files, arguments.seconds) else 1)


@contextmanager
def site(folder: Path, first: Path, postgres: str | None) -> Iterator[httpx.Client]:
    """Gives a trusted submitter's client."""
    environment = {name: text for name, text in os.environ.items() if "HELDOUT_" not in name}
    environment.update(HELDOUT_DATA=str(folder / "data"), DATABASE_URL="", REDIS_URL="")
    with ExitStack() as stack:
        if postgres:
            environment["DATABASE_URL"] = stack.enter_context(scratch_database(postgres))
            environment["REDIS_URL"] = stack.enter_context(redis_server(folder))
        made_up.write_manifest(folder / "suite.toml", "soak")
        run([HELDOUT, "migrate"], environment)
        run([HELDOUT, "suite", "import", folder / "suite.toml"], environment)
        run([HELDOUT, "ingest", first, "--suite", "soak", "--create"], environment)
        create = [str(HELDOUT), "token", "create", "bot", "--suite", "soak", "--trusted"]
        create += [f"--owns=made-up-{number}" for number in range(UPLOADED_PROFILES)]
        token = subprocess.run(create, env=environment, capture_output=True, text=True, check=True)
        if postgres:
            stack.enter_context(running([HELDOUT, "worker"], environment))
        url = stack.enter_context(serving([HELDOUT, "serve", "--port", "{port}"], environment))
        yield stack.enter_context(client(url, {"Authorization": f"Bearer {token.stdout.strip()}"}))


@contextmanager
def redis_server(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder]
    with running(["redis-server", *options], os.environ):
        yield f"redis://127.0.0.1:{port}/0"


@contextmanager
def running(command: Command, environment: Mapping[str, str]) -> Iterator[None]:
    arguments = list(map(str, command))
    with subprocess.Popen(arguments, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


def client(url: httpx.URL | str, headers: dict[str, str] | None = None) -> httpx.Client:
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=PATIENCE_SECONDS)


def soak(api: httpx.Client, files: list[Path], seconds: float) -> bool:
    start = time.monotonic()
    with ThreadPoolExecutor(VISITORS + UPLOADS) as pool:
        visitors = [pool.submit(visit, api.base_url, start + seconds) for _ in range(VISITORS)]
        # Five at a time, so that uploads contend with each other too.
        moments = [start + seconds * (number - number % 5) / UPLOADS for number in range(UPLOADS)]
        endings = Counter(pool.map(upload, [api] * UPLOADS, files[1:], moments))
    visits = [visitor.result() for visitor in visitors]
    statuses = sum((each.statuses for each in visits), Counter[int]())
    halves = sum(each.halves for each in visits)
    cuts = quantiles([time for each in visits for time in each.seconds], n=100)
    expected = totals_in(files)
    attempts = sum(count for (_, kind), count in expected.items() if kind == "graded")
    exported = api.get(f"{BOARD}/attempts.csv").text.count("\n") - 1
    exact = totals_on(api.get(BOARD)) == expected and exported == attempts
    print(f"Requests in {seconds:g} s from {VISITORS} visitors, by status: {dict(statuses)}")
    print(f"Latency: median {cuts[49] * 1000:.0f} ms, 99th percentile {cuts[98] * 1000:.0f} ms")
    print(f"Uploads: {dict(endings)}. Boards that showed part of one: {halves}")
    print(f"Attempts: {attempts:,} sent, {exported:,} exported. Totals are exact: {exact}")
    return exact and not halves and set(statuses) == {200} and set(endings) == {"published"}


def visit(url: httpx.URL, until: float) -> Visits:
    visits, paths = Visits(), cycle([PAGE, BOARD, "/", PAGE, BOARD, f"{PAGE}history/"])
    with client(url) as visitor:
        while time.monotonic() < until:
            response = visitor.get(path := next(paths))
            visits.statuses[response.status_code] += 1
            visits.seconds.append(response.elapsed.total_seconds())
            if path == BOARD and response.is_success:
                totals = totals_on(response)
                graded = {totals[f"made-up-{n}", "graded"] for n in range(UPLOADED_PROFILES)}
                visits.halves += len(graded) > 1 or graded.pop() % made_up.TASKS > 0
    return visits


def upload(api: httpx.Client, file: Path, moment: float) -> str:
    """Says what became of it."""
    time.sleep(max(moment - time.monotonic(), 0))
    response = api.post(f"{BOARD}/uploads", files={"file": (file.name, file.read_bytes())})
    location, deadline = response.headers.get("Location"), time.monotonic() + PATIENCE_SECONDS
    while response.is_success:
        status: str = response.json()["status"]
        if status not in ("received", "processing") or time.monotonic() > deadline:
            return status
        time.sleep(0.25)
        response = api.get(location)
    return f"HTTP {response.status_code}"


def totals_in(files: list[Path]) -> Totals:
    totals = Totals()
    for file in files:
        for row in map(orjson.loads, file.read_bytes().splitlines()):
            totals[row["profile"], "graded"] += 1
            totals[row["profile"], "passed"] += row["outcome"] == "passed"
    return totals


def totals_on(board: httpx.Response) -> Totals:
    rows = orjson.loads(board.content)["rows"]
    return Totals(
        {(row["profile"], kind): row[kind] for row in rows for kind in ("graded", "passed")}
    )


if __name__ == "__main__":
    main()
