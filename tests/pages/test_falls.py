"""A new run that is clearly behind the earlier ones is said to be, until it no longer is."""

import pytest

from heldout.formats.options import Options
from runs.corrections.terms import change_embargo, retire_task
from runs.models import JournalLine
from runs.uploads.review import withdraw
from tests.factories import make_suite, make_user, outcomes, publish, submit
from tests.pages.reading import html_of, main_text, texts

GOOD, BAD = "P" * 18 + "FF", "P" * 4 + "F" * 16
pytestmark = pytest.mark.django_db


def run(label, letters, **fields):
    return publish(outcomes("alpha", letters, **fields), options=Options(run=label)).upload


def falls_of(upload):
    return upload.journal.get().details.get("falls")


def notes(client, page=""):
    return texts(html_of(client.get(f"/boards/demo/{page}")), "#falls p")


def test_a_fall_is_told_everywhere_until_its_run_is_withdrawn(client):
    make_suite(tasks=20)
    assert [falls_of(run(label, GOOD)) for label in "abc"] == [None] * 3
    upload = run("d", BAD)

    assert falls_of(upload) == {"alpha": {"was": 0.9, "now": 0.2, "tasks": 20}}
    assert "clearly behind its earlier ones: 20.0% against 90.0%" in upload.warnings[0]
    for page in ("", "embed/"):
        assert "from 90.0% to 20.0% on the 20 tasks" in notes(client, page)[0]
    for page in ("history/", "history.atom"):
        assert "20.0% against 90.0%, on 20 tasks" in client.get(f"/boards/demo/{page}").text

    withdraw(upload, None, "A broken proxy")
    assert notes(client) == []
    assert [len(notes(client, f"?revision={number}")) for number in (3, 4)] == [0, 1]


def test_only_a_real_recovery_ends_the_note(client):
    make_suite(tasks=20)
    run("a", GOOD), run("b", BAD), run("few", "-----PP"), run("still low", "P" * 6 + "F" * 14)
    assert len(notes(client)) == 1
    run("back", GOOD)
    assert notes(client) == []


def test_the_note_is_carried_and_can_be_corrected_away(client):
    make_suite(tasks=8)
    run("a", "P" * 8), run("b", "PPFFFFFF"), run("one task", "--P")
    second = make_suite(tasks=8, version="2", carry_from="1")
    assert len(notes(client)) == 1
    retire_task(second, "08", None, "Broken")
    assert (len(notes(client)), len(notes(client, "?version=1"))) == (0, 1)


@pytest.mark.parametrize(
    ("letters", "fields"),
    [("PPPP" + "U" * 16, {}), ("PPPP", {}), (BAD, {"finished_at": "2020-01-01T00:00:00Z"})],
    ids=["ungraded", "not run", "an older run"],
)
def test_what_is_no_fall(letters, fields):
    make_suite(tasks=20)
    run("a", GOOD, finished_at="2021-01-01T00:00:00Z")
    assert falls_of(run("b", letters, **fields)) is None


def test_a_run_in_parts_falls_once(client):
    make_suite(tasks=12)
    run("a", "P" * 12)
    parts = [
        [row | {"id": row["task"]} for row in outcomes("alpha", "F" * size)] for size in (4, 8, 12)
    ]
    uploads = [publish(rows, options=Options(run="b")).upload for rows in parts]
    assert [bool(falls_of(upload)) for upload in uploads] == [False, True, False]
    assert "on the 12 tasks" in notes(client)[0]


def test_among_many_profiles_a_fall_must_be_clearer():
    make_suite(tasks=20)
    half = "PF" * 10
    noisy = {f"noisy-{number}": half[::-1] for number in range(5)}
    again = noisy | {"unlucky": "F" * 12 + "PF" * 4, "broken": "F" * 20, "same": half}
    for label, sent in (("a", dict.fromkeys(again, half)), ("b", again)):
        rows = [row for name, letters in sent.items() for row in outcomes(name, letters)]
        upload = publish(rows, options=Options(run=label)).upload
    assert list(falls_of(upload)) == ["broken"]


@pytest.mark.parametrize("is_later", [False, True])
def test_an_embargo_withholds_the_figures(client, is_later):
    version = make_suite(tasks=20, rules={} if is_later else {"per_task": "hidden"})
    run("a", GOOD)
    upload = run("b", BAD)
    if is_later:
        change_embargo(version, "hidden", None, "Tuning")
    else:
        assert "%" not in upload.warnings[0]
        # The rate of the earlier runs on tasks of the sender's choice would give those away.
        assert falls_of(run("c", "F" * 8 + "U" * 12)) is None
    assert "%" not in notes(client)[0]
    assert "earlier ones." in main_text(client.get("/boards/demo/history/"))
    events = client.get("/api/v1/boards/demo/history").json()["events"]
    shown = [event["details"]["falls"] for event in events if "falls" in event["details"]]
    assert shown == [{"alpha": {"was": None, "now": None, "tasks": None}}]


def test_unpublished_answers_are_not_graded_aloud():
    make_suite(tasks=[{"key": f"key-{n}", "answers": {"right": "7"}} for n in range(8)])

    def answers(text):
        return [{"profile": "alpha", "task": f"key-{n}", "answer": text} for n in range(8)]

    publish(answers("7"))
    sam, again = make_user(suite="demo"), {"options": Options(run="b")}
    unpublished = [
        publish(answers("9"), dry_run=True, **again).upload,
        submit(sam, answers("9"), dry_run=True, **again),
        submit(sam, answers("9"), **again),
    ]
    assert [upload.status for upload in unpublished[1:]] == ["checked", "in_review"]
    assert not any("behind" in "".join(upload.warnings) for upload in unpublished)
    assert not JournalLine.objects.filter(details__has_key="falls").exists()
    assert falls_of(publish(answers("8"), options=Options(run="c")).upload)
