"""Drives a site as its owner and its submitters do: by the command, and by the pages."""

import csv
import io
import json
import re
from pathlib import Path
from traceback import walk_stack

import pytest
from click.testing import CliRunner
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.urls import reverse

from heldout.cli import heldout
from runs.models import Attempt, Upload
from runs.uploads import jobs
from tests.admin.visiting import client_of
from tests.factories import json_lines, make_admin, make_profile, make_suite, make_user, settled
from tests.pages.reading import html_of, main_text

LEDGER_WRITE = re.compile(
    r'(INSERT INTO|UPDATE|DELETE FROM) "runs_(attempt|run|entry|holding|earliertotals)"'
)
OUR_PACKAGES = ("heldout.", "tasks.", "runs.", "leaderboard.", "tests.")


@pytest.fixture(autouse=True)
def in_a_folder(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def one_writer():
    """Fails a test in which any module but the ledger's writer changes the ledger's tables."""
    others = set()

    def watch(execute, sql, *rest):
        if LEDGER_WRITE.match(sql):
            callers = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(None))
            caller = next(name for name in callers if name.startswith(OUR_PACKAGES))
            if caller != "runs.ledger.writer" and not caller.startswith("tests."):
                others.add(caller)
        return execute(sql, *rest)

    with connection.execute_wrapper(watch):
        yield
    assert not others


@pytest.fixture
def committed(transactional_db, monkeypatch):
    """For `heldout verify`, which needs a transaction of its own. The test runs the jobs."""
    monkeypatch.setattr(jobs, "wake", lambda: None)


@pytest.fixture
def version(db):
    make_profile("alpha")
    return make_suite(tasks=10)


@pytest.fixture
def owner(db):
    return client_of(make_admin())


@pytest.fixture
def sam(version):
    """A submitter whose uploads are reviewed."""
    return client_of(make_user("sam", "demo"))


@pytest.fixture
def tess(version):
    return client_of(make_user("tess", "demo", trusted=True))


def run(*arguments, code=0, **how):
    """What the command printed, on both streams."""
    result = CliRunner().invoke(heldout, list(map(str, arguments)), catch_exceptions=False, **how)
    assert result.exit_code == code, result.output
    return result.output


def correct(*arguments):
    return run("correct", *arguments, "--reason", "Why.", "--yes")


def table(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def saved(content, name="results.csv"):
    """Rows as a table, bytes as they are, or a folder of files by their names."""
    path = Path(name)
    if isinstance(content, dict):
        for member, own in content.items():
            saved(own, path / member)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else table(content))
    return path


def ingest(content, *options, name="results.csv", **how):
    return run("ingest", saved(content, name), "--suite", "demo", *options, **how)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {toml(each)}" for name, each in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def manifest(tasks=10, changed=(), **fields):
    """`tasks` is a count, or a list of numbers or of tables. Task 3 is key-3, with the ID 03."""
    tasks = [
        {"key": f"key-{each}", "id": f"{each:02}", "changed": each in changed}
        if isinstance(each, int)
        else each
        for each in (range(1, tasks + 1) if isinstance(tasks, int) else tasks)
    ]
    fields = {"slug": "demo", "title": "Demo", "tasks": tasks, **fields}
    return "".join(f"{name} = {toml(value)}\n" for name, value in fields.items())


def import_suite(*arguments, options=(), code=0, **fields):
    file = saved(manifest(*arguments, **fields).encode(), "suite.toml")
    return run("suite", "import", file, *options, code=code)


def attempt_at(key, version="1", profile="alpha"):
    """The number that `heldout correct` takes."""
    own = Attempt.objects.filter(entry__version__label=version, entry__profile=profile)
    return own.current().get(task__key=key).pk


def last_upload():
    return Upload.objects.latest("pk")


def board(**query):
    return Client().get("/api/v1/boards/demo", query).json()


def passes(**query):
    return {row["profile"]: (row["passed"], row["graded"]) for row in board(**query)["rows"]}


def history():
    """The newest line first."""
    return [" ".join(each.text().split()) for each in page("history/").css(".journal > li")]


def page(view="", **query):
    return html_of(Client().get(f"/boards/demo/{view}", query))


def check_in_portal(client, rows):
    """Uploads through the form, which makes a dry run."""
    form = {"version": client.get("/submit/").context["form"]["version"].field.queryset[0].pk}
    client.post("/submit/", {**form, "file": SimpleUploadedFile("r.jsonl", json_lines(rows))})
    return settled(last_upload())


def upload_page(client, upload):
    return client.get(reverse("upload", args=[upload.public_id]))


def confirm_in_portal(client, upload, seen=None):
    """Presses the button on the page as it was seen, or as it is. Returns the next page's text."""
    shown = html_of(seen or upload_page(client, upload)).css_first("[name=shown]").attrs["value"]
    client.post(reverse("upload_confirm", args=[upload.public_id]), {"shown": shown})
    return main_text(upload_page(client, settled(upload)))


def submit_in_portal(client, rows):
    confirm_in_portal(client, upload := check_in_portal(client, rows))
    return upload
