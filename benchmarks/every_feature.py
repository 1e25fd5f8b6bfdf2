"""Times each command, Python call and page on a usual site, and on sites ten times its size.

Run `python -m benchmarks.every_feature [SHAPE...]`. It prints processor seconds and queries, and
exits 1 if a case that takes over half a second has grown more than 12 times.
"""

import argparse
import io
import multiprocessing
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import heldout
from benchmarks.made_up_site import SHAPES, Shape, write_files
from heldout.cli import heldout as command_line
from leaderboard.cli.bootstrap import start_django

MOST_GROWTH, NOTICED_SECONDS = 12, 0.5
Cases = Iterator[tuple[str, Callable[[], object]]]

ON_FILES = """check all.jsonl --suite-file suite.toml; check all.jsonl --list-tasks
convert all.jsonl; failures all.jsonl; trace all.jsonl --search Timeout
compare new.jsonl all.jsonl --old-profile made-up-0 --suite-file suite.toml"""
ON_A_SITE = """suite suspects s; suite quality s; suite tasks s; suite uploads s; suite missing s
suite attempts s {task}; export s; export s --what cells --format csv; export s --what attempts
export s --attempts best; model reprice; verify; backup backup.zip
ingest new.jsonl --suite s --dry-run; ingest new.jsonl --suite s"""
CORRECTIONS = """key s old --dry-run; answers answers.toml --dry-run
regrade {upload} regraded.jsonl --dry-run; withdraw {upload} --dry-run; embargo s hidden --dry-run
cheat {attempt} --dry-run; void {attempt} --dry-run; label {attempt} --cause timeout --yes
retire s {task} --yes"""
BOARD_PAGES = """/ /?attempts=best /?category=Area+1 /?revision=1 /history/ /history.atom /tasks/
/tasks/{task}/ /compare/ /compare/?{pair} /categories/ /tradeoffs/ /reliability/ /outcomes/
/progress/ /share/ /embed/ /chart.svg /chart.png /cost.svg /cost.png /preview.png /heatmap.svg
/badges/made-up-0.svg /quality/ /failures/ /failures/{run}/{position}/ /tasks/{task}/attempts/
/tasks/{task}/attempts/pair/?pick={run}.{position}&pick={other}"""
BOARD_API = """? /history /effects /plan?{pair} /compare?{pair} /categories /tradeoffs /reliability
/outcomes /progress /ranking.csv /profiles/made-up-0/runs /tasks/{task} /cells.csv /cells.json
/attempts.csv /attempts.json"""
OTHER_PAGES = """/ /sitemap.xml /api/v1/overview /profiles/made-up-0/ /runs/{run}/
/runs/{run}/attempts/{position}/ /runs/{run}/attempts/{position}/export /submit/ /submit/uploads/
/submit/uploads/{upload}/ /submit/profiles/ /submit/evaluations/new/
/admin/"""


def command(line: str) -> None:
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())), redirect_stderr(io.StringIO()):
        command_line(line.split(), standalone_mode=False)


def commands(lines: str, form: str = "{}", **names: object) -> Cases:
    for line in re.split(r"; |\n", lines):
        yield f"heldout {form.format(line)}", partial(command, form.format(line).format(**names))


def fetch(client: Any, address: str, form: dict[str, str] | None = None) -> None:
    response = client.post(address, form, follow=True) if form else client.get(address)
    if response.status_code not in (200, 302):
        raise RuntimeError(f"{address} gave {response.status_code}.")
    response.getvalue()


def on_files() -> Cases:
    yield from commands(ON_FILES)
    yield "heldout.read", lambda: sum(1 for _ in heldout.read("all.jsonl", traces=True))
    yield "heldout.board", lambda: heldout.board("all.jsonl", suite="suite.toml").document


def publishing(shape: Shape) -> Cases:
    from runs.models import Run
    from runs.traces import traces_of

    yield from commands("suite import suite.toml; profile import profiles.toml")
    yield from commands("model import models.toml")
    lines = [f"ingest {number}.jsonl --suite s" for number in range(shape.uploads)]
    yield "heldout ingest, every file", lambda: list(map(command, lines))
    yield "Copying every trace", lambda: traces_of(Run.objects.all())


def on_a_site() -> Cases:
    from django.apps import apps
    from django.contrib.auth.models import User
    from django.test import Client

    from leaderboard.admin import site
    from runs.models import Attempt, Upload
    from tasks.models import SuiteVersion

    # The admin's pages are opened for the first account, and nobody may change their own role.
    User.objects.create_user("colleague")
    client = Client()
    client.force_login(User.objects.create_superuser("owner"))
    failed = Attempt.objects.filter(outcome=0, task__key="task-1").order_by("pk")
    attempt, other = failed[:2]
    names: dict[str, Any] = {
        "task": attempt.task.public_id,
        "attempt": attempt.pk,
        "run": attempt.run_id,
        "position": attempt.position,
        "other": f"{other.run_id}.{other.position}",
        "upload": Upload.objects.earliest("pk").public_id,
        "pair": "a=made-up-0&b=made-up-1",
    }
    for start, ends in (
        ("/boards/s", BOARD_PAGES),
        ("/api/v1/boards/s", BOARD_API),
        ("", OTHER_PAGES),
    ):
        for address in (start + end for end in ends.split()):
            yield address, partial(fetch, client, address.format(**names))
    yield "Search", partial(fetch, client, "/boards/s/search/", {"search": "Timeout"})
    for model in filter(site.is_registered, apps.get_models()):
        pages = site.get_model_admin(model)
        folder = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        if row := model._default_manager.order_by("pk").first():
            actions = [f"{{}}/{each.name}/" for each in getattr(pages, "row_actions", ())]
            for end in ["", "{}/change/", *actions]:
                yield folder + end, partial(fetch, client, folder + end.format(row.pk))
    version = f"/admin/tasks/suiteversion/{SuiteVersion.objects.get().pk}"
    yield (
        "Preview of a key",
        partial(fetch, client, f"{version}/key/", {"counting": "old", "reason": "R"}),
    )
    yield from commands(ON_A_SITE, **names)
    yield from commands(CORRECTIONS, "correct {} --reason R", **names)
    yield from commands("suite import next.toml")


def measure(shape: Shape) -> dict[str, tuple[float, int]]:
    """In a process of its own, since Django starts only once."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ.update(HELDOUT_DATA=f"{folder}/data", DATABASE_URL="", REDIS_URL="")
        write_files(Path(folder), shape)
        start_django()
        groups = on_files(), publishing(shape), on_a_site()
        return {name: cost_of(work) for cases in groups for name, work in cases}


def cost_of(work: Callable[[], object]) -> tuple[float, int]:
    from django.db import connection

    queries = 0

    def count(execute: Callable[..., object], *arguments: object) -> object:
        nonlocal queries
        queries += 1
        return execute(*arguments)

    start = time.process_time()
    with connection.execute_wrapper(count):
        work()
    return time.process_time() - start, queries


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=f"Of {', '.join(SHAPES)}. By default, all.")
    names = list(dict.fromkeys(["usual", *(parser.parse_args().shapes or SHAPES)]))
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        columns = list(pool.map(measure, [SHAPES[name] for name in names]))
    print(f"| Seconds (queries) | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
    missed = False
    for case, (usual, _) in columns[0].items():
        costs = [column[case] for column in columns]
        grew = max(costs)[0] > max(MOST_GROWTH * usual, NOTICED_SECONDS)
        cells = " | ".join(f"{seconds:.2f} ({queries})" for seconds, queries in costs)
        print(f"| {case}{' (missed)' * grew} | {cells} |")
        missed |= grew
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
