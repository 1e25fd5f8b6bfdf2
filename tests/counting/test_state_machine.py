"""Random months of a board's life, against a model that knows which attempts are the same.

Each profile's files tell its attempts apart in one way: by IDs, by a run label, or by times.
Nothing may become more visible, and no correction may be lost, except by a step that says so.
"""

import itertools
import os
import random
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import pytest
from django.test import Client

from heldout.faults import Refused
from heldout.formats.records import Cause, Outcome
from leaderboard.boards.preview import preview_of
from runs.access.visibility import set_visibility
from runs.backup.verification import verify
from runs.corrections.attempts import fail_as_cheat, label_attempt, lift_cheat, void_attempt
from runs.corrections.terms import retire_task
from runs.ledger.verifying import verify as verify_upload
from runs.models import Attempt, Upload
from runs.uploads import review
from runs.uploads.submissions import confirm
from tasks.lookup import find_version
from tasks.models import Task
from tests.admin.visiting import client_of
from tests.counting.conftest import table
from tests.counting.model import Model, Sent, Try, Version
from tests.factories import (
    json_lines,
    make_admin,
    make_profile,
    make_suite,
    make_user,
    settled,
    submit,
)

SEEDS = int(os.environ.get("HELDOUT_TEST_SEEDS", "6"))
STEPS = 70
BOARD = "/api/v1/boards/demo"
CAUSES = (None, Cause.TIMEOUT)
PROFILES = ("by-id", "by-label", "by-time")
START = datetime(2026, 3, 1, tzinfo=UTC)


@dataclass
class TrueRun:
    name: str
    profile: str
    attempts: list[Try] = field(default_factory=list)
    # The last version that can tell its attempts from those at a task that changed later.
    last_version: int | None = None


class Machine:
    def __init__(self, seed):
        self.random, self.serials = random.Random(seed), itertools.count(1)
        self.model, self.runs, self.boards = Model([]), [], {}
        # The revisions that visitors could see when they were current.
        self.opened = set()
        self.profiles = self.random.sample(PROFILES, self.random.choice([1, 1, 2]))
        declared = self.random.choice(["public", "private"])
        tasks = dict.fromkeys(range(1, 6), 0)
        self.add_version(Version("1", tasks, is_private=declared == "private", declared=declared))
        for name in self.profiles:
            make_profile(name)
        self.admin = make_admin()
        self.staff = client_of(self.admin)
        self.reviewed, self.trusted = (
            make_user("sam", "demo"),
            make_user("tess", "demo", trusted=True),
        )

    def step(self):
        weights = {
            self.upload: 2,
            self.grow: 4,
            self.save_again: 4,
            self.approve: 4,
            self.withdraw: 2,
            self.resend: 2,
            self.correct: 2,
            self.label: 2,
            self.verify: 1,
            self.retire: 0.5,
            self.hide_or_launch: 1.5,
            self.import_again: 1.5,
            self.new_version: 1,
        }
        (step,) = (
            self.random.choices(list(weights), list(weights.values()))
            if self.runs
            else [self.upload]
        )
        print(step.__name__)
        step()
        for version in self.model.versions:
            found = self.staff.get(BOARD, {"version": version.label}).json()
            assert totals(found) == self.model.board(version), f"version {version.label}"
            self.check_verification(version, found)
            assert is_public(version=version.label) != version.is_private
            self.boards[version, found["revision"]] = totals(found)
            if not version.is_private:
                self.opened.add((version, found["revision"]))

    def check_verification(self, version, found):
        for row in found["rows"]:
            own = [each for each in self.model.counting(version) if each.profile == row["profile"]]
            if row["verification"] == "verified":
                assert all(each.verified for each in own)

    def hide_or_launch(self):
        version = self.random.choice(self.model.versions)
        version.is_private = not version.is_private
        set_visibility(stored(version), "private" if version.is_private else "public", self.admin)

    def import_again(self):
        """The manifest as it was, or with its visibility line deleted. Its title is new."""
        version = self.random.choice(self.model.versions)
        self.import_manifest(version, self.random.choice([None, version.declared]))

    def retire(self):
        version = self.model.versions[-1]
        if len(left := sorted(version.tasks.keys() - version.retired)) > 3:
            version.retired.add(task := self.random.choice(left))
            public_id = Task.objects.get(key=f"key-{task}").public_id
            retire_task(stored(version), public_id, self.admin, "Why.")

    def verify(self):
        if upload := self.pick("published"):
            verify_upload(upload, self.admin)
            sent = self.model.sent[upload.pk]
            for attempt in sent.attempts:
                attempt.verified = True
            version = sent.version
            if self.model.counting(version) <= set(sent.attempts):
                rows = self.staff.get(BOARD, {"version": version.label}).json()["rows"]
                assert {row["verification"] for row in rows} <= {"verified"}

    def label(self):
        """As the form is saved: with a cause, or with none."""
        attempt, row = self.pick_attempt()
        if attempt:
            cause = None if row.outcome != Outcome.FAILED else self.random.choice(CAUSES)
            with suppress(Refused):
                summary_true = self.random.random() < 0.5
                label_attempt(row, self.admin, cause=cause, summary_true=summary_true)

    def upload(self):
        self.runs.append(TrueRun(f"run-{len(self.runs)}", self.random.choice(self.profiles)))
        self.grow(self.runs[-1])

    def grow(self, run=None):
        run = run or self.random.choice(self.runs)
        version = self.model.versions[-1 if run.last_version is None else run.last_version]
        for task in self.random.choices(list(version.tasks), k=self.random.randint(1, 4)):
            number = 1 + sum(each.task == task for each in run.attempts)
            facts = (run.profile, task, version.tasks[task], number, self.random.random() < 0.6)
            run.attempts.append(Try(next(self.serials), *facts))
        self.send(run, run.attempts[:], version)

    def save_again(self):
        """The run as it was at some time, to any version that it fits."""
        run = self.random.choice(self.runs)
        last = None if run.last_version is None else run.last_version + 1
        version = self.random.choice(self.model.versions[:last])
        size = self.random.choice([len(run.attempts), self.random.randint(1, len(run.attempts))])
        made = itertools.takewhile(
            lambda each: each.edition <= version.tasks.get(each.task, -1), run.attempts[:size]
        )
        if attempts := list(made):
            self.send(run, attempts, version)

    def resend(self):
        """The very bytes of a withdrawn upload."""
        if upload := self.pick("withdrawn"):
            self.hand_in(self.trusted, replace(self.model.sent[upload.pk]))

    def approve(self):
        if upload := self.pick("in_review"):
            self.check_preview(upload, sent := self.model.sent[upload.pk])
            review.approve(upload, self.admin)
            assert settled(upload).status == "published"
            sent.status = "published"

    def withdraw(self):
        if (upload := self.pick("published")) and upload.holds_attempts:
            review.withdraw(upload, self.admin, "Why.")
            self.model.sent[upload.pk].status = "withdrawn"

    def correct(self):
        attempt, row = self.pick_attempt()
        if attempt is None:
            return
        if self.random.random() < 0.3:
            void_attempt(row, self.admin, "Why.")
            attempt.voided = True
        else:
            (lift_cheat if attempt.cheated else fail_as_cheat)(row, self.admin, "Why.")
            attempt.cheated = not attempt.cheated

    def pick_attempt(self):
        """One that counts, and its row. Cheats are chosen more often."""
        version = self.random.choice(self.model.versions)
        counting = sorted(self.model.counting(version), key=lambda each: each.serial)
        if not counting:
            return None, None
        (attempt,) = self.random.choices(counting, [1 + 9 * each.cheated for each in counting])
        own = Attempt.objects.filter(entry__version__label=version.label).current()
        (row,) = own.filter(entry__profile=attempt.profile, **mark_of(attempt, self.runs))
        print("  attempt", attempt.serial, "in version", version.label)
        return attempt, row

    def new_version(self):
        """Fixes one task and adds another."""
        if len(self.model.versions) == 3:
            return
        last, known = self.model.versions[-1], self.model.ever_published()
        changed = self.random.choice(list(last.tasks))
        for run in self.runs:
            unseen = any(each.task == changed and each not in known for each in run.attempts)
            if unseen and run.last_version is None:
                run.last_version = len(self.model.versions) - 1
        tasks = last.tasks | {changed: last.tasks[changed] + 1, len(last.tasks) + 1: 0}
        source = last if self.random.random() < 0.75 else None
        print("  changed", changed, "carries" if source else "")
        # Its manifest is a copy of the last, which has the retired tasks and maybe no visibility.
        version = Version(str(int(last.label) + 1), tasks, source, changed, set(last.retired))
        version.is_private = last.is_private
        version.declared = self.random.choice([None, last.declared])
        version.is_private |= version.declared == "private"
        self.add_version(version)

    def add_version(self, version):
        self.import_manifest(version, version.declared)
        self.model.versions.append(version)

    def import_manifest(self, version, visibility):
        make_suite(
            tasks=[{"key": f"key-{n}", "changed": n == version.changed} for n in version.tasks],
            title=f"Demo {next(self.serials)}",
            version=version.label,
            carry_from=version.source and version.source.label,
            **({"visibility": visibility} if visibility else {}),
        )

    def send(self, run, attempts, version):
        has_ids, has_costs, is_rounded, is_sorted, is_table = (
            self.random.random() < chance for chance in (0.2, 0.5, 0.4, 0.4, 0.5)
        )
        rows = [row_of(run, each, has_ids, has_costs, is_rounded) for each in attempts]
        print(
            "  to",
            version.label,
            run.name,
            [(each.serial, each.task) for each in attempts],
            rows[0],
        )
        if is_sorted:
            self.random.shuffle(rows)
        user = self.random.choice([self.reviewed, self.trusted, self.trusted])
        content = table(rows) if is_table else json_lines(rows)
        self.hand_in(user, Sent(version, attempts, has_costs, content))

    def hand_in(self, user, sent):
        """As in the portal: a preview, and then its confirmation."""
        model, label = self.model, sent.version.label
        upload = submit(user, sent.content, filename="results", label=label, dry_run=True)
        assert upload.status == "checked", upload.errors
        new = self.check_preview(upload, sent)
        upload, is_repeat = confirm(upload, user)
        if is_repeat:
            return
        sent.status = settled(upload).status
        model.sent[upload.pk] = sent
        print("  ", upload.pk, sent.status)
        is_back = new & model.ever_published(["withdrawn"], sent.version)
        if is_back or (new and user == self.reviewed):
            assert sent.status == "in_review"
        elif user == self.trusted and not model.ever_published(["withdrawn"]) & set(sent.attempts):
            assert sent.status == "published"

    def check_preview(self, upload, sent):
        """The step's last check then shows that this is what was published."""
        preview, model, version = preview_of(upload), self.model, sent.version
        shown = model.board(version) | {
            row.profile.id: (row.passed, row.graded, row.cost_usd.captured)
            for row in (change.after for change in (preview.changes if preview else ()))
        }
        assert shown == model.board(version, sent), upload.warnings
        new = model.counting(version, sent) - model.counting(version)
        assert upload.added == len(new)
        return new

    def pick(self, status):
        chosen = [pk for pk, each in self.model.sent.items() if each.status == status]
        upload = Upload.objects.get(pk=self.random.choice(chosen)) if chosen else None
        print("  ", upload and upload.pk)
        return upload


def stored(version):
    return find_version("demo", version.label)


def is_public(**query):
    return Client().get(BOARD, query).status_code == 200


def totals(document):
    return {
        row["profile"]: (row["passed"], row["graded"], row["attempts_with_cost"])
        for row in document["rows"]
    }


def time_of(attempt):
    return START + timedelta(minutes=7 * attempt.serial, seconds=attempt.serial % 59 + 1)


def row_of(run, attempt, has_id, has_cost, is_rounded):
    outcome = "passed" if attempt.passed else "failed"
    row = {"profile": run.profile, "task": f"key-{attempt.task}", "outcome": outcome}
    if run.profile == "by-id" or has_id:
        row["id"] = f"trial-{attempt.serial}"
    if run.profile == "by-label":
        row |= {"run": run.name, "attempt": attempt.number}
    if run.profile == "by-time":
        row["finished_at"] = f"{time_of(attempt):%Y-%m-%d %H:%M:%S}"[: 16 if is_rounded else None]
    if has_cost:
        row["cost_usd"] = round(0.01937 * attempt.serial, 2 if is_rounded else 5)
    return row


def mark_of(attempt, runs):
    """A filter that finds the stored attempt."""
    if attempt.profile == "by-id":
        return {"source_id": f"trial-{attempt.serial}"}
    if attempt.profile == "by-time":
        end = time_of(attempt).timestamp()
        return {"finished_at__range": (end - 60, end)}
    (name,) = (run.name for run in runs if attempt in run.attempts)
    return {"run__label": name, "task__key": f"key-{attempt.task}", "number": attempt.number}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_totals_always_agree_and_each_preview_is_what_gets_published(seed, committed, monkeypatch):
    monkeypatch.setenv("HELDOUT_MAX_DAILY_UPLOADS", str(STEPS))
    machine = Machine(seed)
    for _ in range(STEPS):
        machine.step()

    for (version, revision), then in machine.boards.items():
        query = {"version": version.label, "revision": revision}
        assert totals(machine.staff.get(BOARD, query).json()) == then, query
        was_open = (version, revision) in machine.opened
        assert is_public(**query) == (was_open and not version.is_private), query
    found = verify()
    assert (found.problems, found.double_counts) == ([], [])
