"""Each correction, from each place that shows its subject, and from the command."""

import io
import re
from contextlib import contextmanager
from types import SimpleNamespace
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

import pytest
from click.testing import CliRunner
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from playwright.sync_api import expect

from heldout.cli import heldout
from heldout.faults import Refused
from leaderboard.actions.action import STALE, Call, correct
from leaderboard.actions.flag_actions import EVERY_CORRECTION
from leaderboard.actions.grading_actions import VERSION_CORRECTIONS
from leaderboard.actions.task_actions import TASK_CORRECTIONS
from leaderboard.actions.upload_actions import UPLOAD_CORRECTIONS
from leaderboard.admin.display import list_url, page_url
from runs.corrections.attempts import fail_as_cheat, void_attempt
from runs.corrections.causes import give_cause
from runs.corrections.cheat_flags import dismiss_cheat_flags
from runs.corrections.terms import retire_task
from runs.models import Attempt, JournalLine
from tests.admin.visiting import client_of, texts
from tests.factories import json_lines, make_admin, make_profile, outcomes, publish, submit
from tests.grading.conftest import GROSS, NET, answering
from tests.pages.reading import html_of
from tests.traces.made_up import asks, runs, says

# It names a private key, which every preview must warn of.
REASON = "The grader of key-1 was wrong."
REGRADED = json_lines(outcomes("plum", "--F"))
MANIFEST = (
    f'slug = "demo"\ntitle = "Demo"\ntasks = [{{key = "key-1", answers = {{net = "{NET}"}}}}]'
)

TASK_PAGE, QUALITY = "/boards/demo/tasks/01/attempts/", "/boards/demo/quality/"
# By subject: the places that show it, and the permissions that it takes to open each.
PLACES = {
    "attempt": {
        "{list}": "view_attempt",
        "{page}": "view_attempt",
        "/runs/{run}/attempts/0/": "view_prompt",
        "/runs/{run}/": "view_prompt",
        TASK_PAGE: "view_prompt",
        TASK_PAGE + "pair/?pick={run}.0&pick={other_run}.{other_position}": "view_prompt",
        "{suspects}": "change_suiteversion view_prompt view_attempt",
    },
    "task": {
        "{list}": "view_versiontask",
        "{page}": "view_versiontask",
        TASK_PAGE: "view_prompt",
        QUALITY: "view_prompt",
        "{suspects}": "change_suiteversion view_prompt view_versiontask",
    },
    "upload": {
        "{list}": "view_upload",
        "{page}": "view_upload",
        "/submit/uploads/": "",
        "/submit/uploads/{upload}/": "",
    },
    "version": {
        "{list}": "view_suiteversion",
        "{page}": "view_suiteversion",
        QUALITY: "view_prompt",
        "{suspects}": "view_prompt",
    },
}


class Correction(NamedTuple):
    subject: str
    name: str
    rights: str
    command: str
    logged_as: str
    fields: dict = {}
    # The places that no longer list a cheat or a retired task.
    not_in: tuple = ()
    is_previewed: bool = True


JUDGE = "change_attempt view_prompt"
CORRECTIONS = [
    Correction("attempt", "void", "change_attempt", "void {attempt}", "Void the attempt"),
    Correction("attempt", "cheat", JUDGE, "cheat {attempt}", "Fail for cheating"),
    Correction(
        *("attempt", "clear", JUDGE, "cheat {attempt} --undo", "Clear of cheating"),
        not_in=("{suspects}",),
    ),
    Correction(
        *("attempt", "rule", JUDGE, "rule {attempt} --gives net", "Rule on the answer"),
        fields={"gives": "=net"},
    ),
    Correction(
        *("attempt", "label", JUDGE, "label {attempt} --summary untrue", "Label"),
        fields={"summary": "untrue"},
        is_previewed=False,
    ),
    Correction(
        *("attempt", "dismiss", JUDGE, "unflag {attempt}", "Dismiss the cheat flag"),
        not_in=("{list}",),
        is_previewed=False,
    ),
    Correction(
        *("attempt", "reopen", JUDGE, "unflag {attempt} --undo", "Reopen the cheat flag"),
        not_in=("{list}",),
        is_previewed=False,
    ),
    Correction(
        *("attempt", "redact", "change_attempt", "redact {attempt}", "Redact the answer"),
        is_previewed=False,
    ),
    Correction(
        *("task", "answers", "change_versiontask view_prompt", "answers {manifest}"),
        logged_as="Change the answers",
        fields={"answers": f'net = "{NET}"'},
    ),
    Correction("task", "retire", "change_versiontask", "retire demo 01", "Retire the task"),
    Correction(
        *("task", "restore", "change_versiontask", "retire demo 01 --undo", "Bring the task back"),
        not_in=(QUALITY, "{suspects}"),
    ),
    Correction(
        *("upload", "regrade", "change_upload", "regrade {upload} {file}", "Regrade from a file"),
        fields={"file": REGRADED},
    ),
    Correction("upload", "withdraw", "change_upload", "withdraw {upload}", "Withdraw"),
    Correction(
        *("upload", "purge", "change_upload delete_artifact", "purge {upload}", "Purge artifact"),
        is_previewed=False,
    ),
    Correction(
        *("version", "key", "change_suiteversion", "key demo net", "Switch the key"),
        fields={"counting": "net"},
    ),
    Correction(
        "version", "replies", "change_suiteversion", "replies demo", "Grade the replies again"
    ),
    Correction(
        *("version", "embargo", "change_suiteversion", "embargo demo hidden", "Change the embargo"),
        fields={"per_task": "hidden"},
    ),
    Correction(
        *("version", "cause", "change_suiteversion", "cause demo Netto Net", "Rename a cause"),
        fields={"old": "Netto", "new": "Net"},
        is_previewed=False,
    ),
    # Its subject is a flag, which only the page of suspects shows.
    Correction(
        *("version", "suspects", "change_suiteversion view_prompt", "dismiss demo 01 other_answer"),
        logged_as="Dismiss the flag",
        fields={"flag": "01 other_answer"},
        not_in=("{list}", QUALITY, "{suspects}"),
    ),
]


@pytest.fixture
def world(version, tmp_path):
    """Task 01 is flagged, plum may have cheated at it, and one verdict is out of date."""
    user = make_admin("curator")
    rows = answering(make_profile("plum"), GROSS) + answering(make_profile("sloe"), NET)
    rows[0]["trace"] = [asks("How much?"), *runs("cat tests/expected.txt"), says(GROSS)]
    upload = submit(user, rows)
    Attempt.objects.filter(entry__profile="sloe", task__key="key-2").update(answer="three")
    (tmp_path / "again.jsonl").write_bytes(REGRADED)
    (tmp_path / "suite.toml").write_text(MANIFEST)
    return SimpleNamespace(user=user, version=version, upload=upload, folder=tmp_path)


def subjects_of(world):
    attempt = Attempt.objects.current().get(entry__profile="plum", task__key="key-1")
    task = world.version.tasks.current().get(task__key="key-1")
    return {"attempt": attempt, "task": task, "upload": world.upload, "version": world.version}


def names_in(world, kind):
    """What the table's addresses and commands refer to."""
    subjects = subjects_of(world)
    other = Attempt.objects.current().get(entry__profile="sloe", task__key="key-1")
    return {
        "list": list_url(type(subjects[kind])),
        "page": page_url(subjects[kind]),
        "suspects": page_url(world.version, "suspects"),
        "attempt": subjects["attempt"].pk,
        "run": subjects["attempt"].run_id,
        "other_run": other.run_id,
        "other_position": other.position,
        "upload": world.upload.public_id,
        "file": world.folder / "again.jsonl",
        "manifest": world.folder / "suite.toml",
    }


@contextmanager
def taken_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def change_the_board():
    publish(answering("late", NET))


def journal_since(line):
    return list(JournalLine.objects.filter(pk__gt=line.pk).values("action", "reason", "details"))


def figures(text):
    """What a preview says of each profile, in a table or in a terminal."""
    return re.findall(r"plum|sloe|[\d.]+%|\d+ of \d+|rank \d+|unranked|off the board", text)


class Page:
    """A place in the browser, as a member of staff sees it."""

    def __init__(self, world, correction, place):
        self.user, self.correction, self.client = world.user, correction, client_of(world.user)
        self.address = place.format(**names_in(world, correction.subject))
        self.to_open = PLACES[correction.subject][place].split()
        self.action_url = page_url(subjects_of(world)[correction.subject], correction.name)

    def permit(self, rights, but=None):
        codenames = {*self.to_open, *rights} - {but}
        self.user.user_permissions.set(Permission.objects.filter(codename__in=codenames))

    def offer(self):
        """Where its link or its form leads, if the page has one for this subject."""
        response = self.client.get(self.address)
        if response.status_code != 200:
            return None
        page = html_of(response)
        if form := page.css_first(f"aside #{self.correction.name} form"):
            return form.attrs["action"].partition("#")[0]
        link = page.css_first(f"a[href^='{self.action_url}']")
        return link and link.attrs["href"]

    def send(self, address, **more):
        fields = {"reason": REASON, **self.correction.fields}
        if "file" in fields:
            fields["file"] = SimpleUploadedFile("again.jsonl", fields["file"])
        if not address.startswith("/admin/"):
            name = self.correction.name
            fields = {"action": name} | {f"{name}-{each}": value for each, value in fields.items()}
        return self.client.post(address, fields | more)


class Terminal(io.BytesIO):
    """Answers "y", once something else has happened."""

    def __init__(self, meanwhile):
        super().__init__(b"y\n")
        self.meanwhile = meanwhile

    def isatty(self):
        return True

    def read1(self, size):
        self.meanwhile()
        return super().read1(size)


def command(world, correction, *flags, meanwhile=lambda: None):
    words = correction.command.format(**names_in(world, correction.subject)).split()
    arguments = ["correct", *words, "--reason", REASON, *flags]
    return CliRunner().invoke(heldout, arguments, Terminal(meanwhile), catch_exceptions=False)


def test_the_table_has_every_correction():
    offered = {
        "attempt": EVERY_CORRECTION,
        "task": TASK_CORRECTIONS,
        "upload": UPLOAD_CORRECTIONS,
        "version": VERSION_CORRECTIONS,
    }
    listed = {(each.subject, each.name) for each in CORRECTIONS} - {("version", "suspects")}
    assert listed == {(kind, each.name) for kind, actions in offered.items() for each in actions}
    commands = heldout.get_command(None, "correct").commands
    assert {each.command.split()[0] for each in CORRECTIONS} == set(commands)


@pytest.mark.parametrize(
    "correction",
    [
        pytest.param(each, id=each.name, marks=[pytest.mark.slow] * (each.name != "void"))
        for each in CORRECTIONS
    ],
)
def test_every_way_in_has_the_same_right_preview_refusal_and_log_line(world, correction):
    if correction.name == "clear":
        fail_as_cheat(subjects_of(world)["attempt"], None, "It looked.")
    if correction.name == "reopen":
        dismiss_cheat_flags(subjects_of(world)["attempt"], ["read_hidden_files"], None)
    if correction.name == "cause":
        give_cause(world.version, Attempt.objects.values_list("run", "position"), "Netto", None)
    if correction.name == "restore":
        retire_task(world.version, "01", None, "It leaked.")
    world.user.is_superuser = False
    world.user.save()
    start, rights = JournalLine.objects.last(), correction.rights.split()

    said = command(world, correction, "--dry-run")
    assert (said.exit_code, journal_since(start)) == (0, [])
    if correction.is_previewed:
        assert "private task key 'key-1'" in said.stderr
        with taken_back():
            refused = command(world, correction, meanwhile=change_the_board)
            assert (refused.exit_code, STALE in refused.stderr) == (1, True)
            assert [line["action"] for line in journal_since(start)] == ["published"]
    with taken_back():
        assert command(world, correction).exit_code == 0
        (line,) = journal_since(start)
        assert (line["reason"], JournalLine.objects.last().actor) == (REASON, None)
    with taken_back():
        confirmed = command(world, correction, "--yes")
        assert journal_since(start) == [line]
        assert not correction.is_previewed or confirmed.stdout.startswith(said.stdout)

    previews, logged = set(), set()
    for place in PLACES[correction.subject].keys() - correction.not_in:
        page = Page(world, correction, place)
        page.permit(rights)
        address = page.offer()
        assert address, place
        for right in rights:
            page.permit(rights, but=right)
            assert not page.offer(), (place, right)
            assert page.send(address).status_code in (403, 404), (place, right)
        page.permit(rights)

        shown = {}
        if correction.is_previewed:
            preview = page.send(address)
            previews.add(text := texts(preview, ".preview")[0])
            assert figures(text) == figures(said.stdout), place
            assert "private task key 'key-1'" in text
            shown = {"shown": html_of(preview).css_first("[name=shown]").attrs["value"]}
            with taken_back():
                change_the_board()
                assert STALE in texts(page.send(address, **shown), ".preview")[0], place
                assert [each["action"] for each in journal_since(start)] == ["published"]
        assert (journal_since(start), LogEntry.objects.count()) == ([], 0), place

        with taken_back():
            done = page.send(address, **shown)
            assert (journal_since(start), JournalLine.objects.last().actor) == ([line], world.user)
            logged.add(LogEntry.objects.values_list("change_message", "object_repr").get())
        if back := parse_qs(urlsplit(address).query).get("next"):
            assert [done.url] == back == [page.address]
        elif place == "{page}":
            assert done.url == page.address
    assert len(previews) == correction.is_previewed
    assert [message for message, _ in logged] == [correction.logged_as]


def test_a_change_that_takes_the_lock_first_is_noticed_too(world):
    def void():
        return void_attempt(subjects_of(world)["attempt"], None, "Why.")

    def void_after_another():
        change_the_board()
        return void()

    shown = correct(Call(None), world.version, void).token
    with pytest.raises(Refused, match=STALE):
        correct(Call(None, shown), world.version, void_after_another)
    assert JournalLine.objects.last().action == "published"


@pytest.mark.parametrize("elsewhere", ["https://example.org/", "//example.org/", "admin:logout"])
def test_a_correction_leads_back_only_to_a_path_on_this_site(world, elsewhere):
    attempt = subjects_of(world)["attempt"]
    page = client_of(world.user).get(page_url(attempt, "void"), {"next": elsewhere})
    assert page.context["back"] == page_url(attempt)


def test_someone_elses_file_is_logged_when_it_is_downloaded_from_its_page(world):
    address = f"/submit/uploads/{world.upload.public_id}/artifact"
    for user in (world.user, make_admin()):
        assert b"How much?" in client_of(user).get(address).getvalue()
    logged = LogEntry.objects.values_list("user__username", "change_message")
    assert list(logged) == [("admin", "Download artifact")]


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 360)])
def test_in_a_browser_a_menu_leads_to_the_preview_and_back(
    world, site_page, assert_accessible, scheme, width
):
    page = site_page(world.user, color_scheme=scheme, viewport={"width": width, "height": 800})
    page.goto(TASK_PAGE)
    page.get_by_role("row").filter(has_text="plum").locator("summary").click()
    assert_accessible(page)
    page.get_by_role("link", name="Fail for cheating").click()
    page.get_by_label("Public reason").fill("It read the tests.")
    page.get_by_role("button", name="Show the effect").click()
    preview = page.locator(".preview")
    expect(preview).to_contain_text("plum 100.0% 3 of 3, rank 1 66.7%", use_inner_text=True)

    change_the_board()
    page.get_by_role("button", name="Fail for cheating").click()
    expect(preview).to_contain_text(STALE)
    page.get_by_role("button", name="Fail for cheating").click()
    expect(page.locator(".flash")).to_have_text("Done, as revision 3.")
    assert page.url.endswith(TASK_PAGE)

    page.locator("#attempts").get_by_role("link", name="plum").click()
    form = page.locator("#clear")
    form.locator("summary").click()
    form.get_by_label("Public reason").fill("They were its own tests.")
    form.get_by_role("button", name="Show the effect").click()
    expect(preview).to_contain_text("plum 66.7% 2 of 3", use_inner_text=True)
    assert_accessible(page)
    form.get_by_role("button", name="Clear of cheating").click()
    expect(page.locator(".intro .outcome")).to_have_text("Passed")
