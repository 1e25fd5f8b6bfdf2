"""Slow work is done before the write lock is taken, so that other writers need not wait for it."""

import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner
from django.core.files.storage import default_storage
from django.db import connection

from heldout.cli import heldout
from heldout.faults import Refused
from heldout.suites.answers import AnswerKeys
from runs.artifacts.storage import AtomicFileStorage
from runs.corrections.keys import change_keys
from runs.models import Attempt
from runs.uploads import direct
from tests.factories import json_lines, make_profile, make_suite, make_user, publish, submit

pytestmark = pytest.mark.django_db(transaction=True)

PROSE = "The invoices for this customer were listed and added up, with care. " * 30


def answers(tasks, repeats, profile="alpha"):
    """No two are the same, since equal answers are graded once."""
    return [
        {
            "profile": profile,
            "task": f"key-{n}",
            "answer": f"{'So. ' * repeat}{PROSE}It is {n + repeat % 2}.",
        }
        for n in range(tasks)
        for repeat in range(repeats)
    ]


def graded_suite(tasks):
    return make_suite(tasks=[{"key": f"key-{n}", "answers": {"sum": n}} for n in range(tasks)])


def watch(monkeypatch, owner, name, look):
    """Calls `look` before each call of the method, and returns the list of what it gave."""
    seen, method = [], getattr(owner, name)

    def watched(*arguments):
        seen.append(look(len(seen)))
        return method(*arguments)

    monkeypatch.setattr(owner, name, watched)
    return seen


def is_locked(_):
    return connection.in_atomic_block


def test_a_second_writer_succeeds_while_5000_long_answers_are_graded(monkeypatch):
    def write(number):
        if connection.vendor == "sqlite" and number % 500 == 0:
            # With no patience, this fails at once if the ingest holds the lock.
            with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=0)) as other:
                other.execute("INSERT INTO tasks_suite (slug, revision) VALUES (?, 0)", [number])
                other.commit()
        return connection.in_atomic_block

    graded_suite(500)
    locked = watch(monkeypatch, AnswerKeys, "grade", write)
    publish(answers(500, 10))
    assert locked == [False] * 5000
    assert Attempt.objects.filter(outcome=1).count() == 2500


def test_a_submitters_answers_are_graded_once_and_before_the_lock(monkeypatch):
    graded_suite(3)
    make_profile()
    locked = watch(monkeypatch, AnswerKeys, "grade", is_locked)
    assert submit(make_user(suite="demo", trusted=True), answers(3, 2)).status == "published"
    assert locked == [False] * 6


def test_answers_that_change_after_grading_are_the_ones_that_count(monkeypatch):
    version = graded_suite(1)

    def change(_):
        change_keys(version, None, "Miscounted.", answers={"key-0": {"sum": 1}})

    watch(monkeypatch, direct, "stored_ahead", change)
    publish(answers(1, 2))
    assert list(Attempt.objects.order_by("position").values_list("outcome", flat=True)) == [0, 1]


def test_corrections_grade_and_copy_before_the_lock(monkeypatch, tmp_path):
    make_suite(tasks=[{"key": "key-0", "answers": {"sum": 0}}, "key-1"])
    rows = [*answers(1, 2), {"profile": "alpha", "task": "key-1", "outcome": "failed"}]
    copies = watch(monkeypatch, AtomicFileStorage, "_save", is_locked)
    upload = publish(rows).upload
    graded = watch(monkeypatch, AnswerKeys, "match", is_locked)
    (tmp_path / "r.jsonl").write_bytes(json_lines([*rows[:2], rows[2] | {"outcome": "passed"}]))
    (tmp_path / "s.toml").write_text(
        'slug = "demo"\ntitle = "Demo"\ntasks = [{key = "key-0", answers = {sum = 1}}]'
    )
    for words in (
        ["regrade", upload.public_id, tmp_path / "r.jsonl"],
        ["answers", tmp_path / "s.toml"],
    ):
        done = CliRunner().invoke(heldout, ["correct", *map(str, words), "--reason=Why", "--yes"])
        assert "Done" in done.output
    assert (copies, graded) == ([False] * 2, [False] * 4)


def test_bytes_that_were_copied_ahead_go_if_the_file_is_then_refused(monkeypatch):
    make_suite(rules={"max_attempts": 1})
    names = []
    save = AtomicFileStorage._save
    monkeypatch.setattr(
        AtomicFileStorage, "_save", lambda *each: names.append(each[1]) or save(*each)
    )
    with pytest.raises(Refused, match="max_attempts is 1"):
        publish([{"profile": "refused", "task": "key-1", "outcome": "passed"}] * 2)
    assert [default_storage.exists(name) for name in names] == [False]
