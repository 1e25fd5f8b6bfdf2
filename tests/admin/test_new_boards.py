"""Suites and versions that are made in the admin, and a version's manifest."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from heldout.suites.manifest import load_manifest
from leaderboard.actions.consequences import board_at
from leaderboard.admin.display import list_url, page_url
from runs.models import Artifact, Profile, Upload
from runs.suites.drafting import next_label
from runs.suites.importing import import_manifest
from tasks.models import Suite, SuiteVersion
from tasks.version_tasks import tasks_by_key
from tests.admin.visiting import act, form_values, staff_with, text, texts
from tests.factories import json_lines, make_suite, outcomes, publish

TABLE = b"model,task,category,outcome\nmade-up,a,Tax,passed\nmade-up,b,Fees,failed\n"
CURATOR = ("add_suiteversion", "change_suiteversion", "view_prompt")


def sent(content=TABLE, name="results.csv"):
    return SimpleUploadedFile(name, content)


def stored():
    return [model.objects.count() for model in (Suite, SuiteVersion, Profile, Upload, Artifact)]


def tallies(version):
    return {row.profile.id: (row.passed, row.failed) for row in board_at(version).rows}


def test_a_preview_stores_nothing(owner):
    before = stored()
    page = owner.post(list_url(SuiteVersion, "start"), {"file": sent(), "title": "Mine"})
    assert texts(page, ".shifts tbody tr") == ["made-up 50.0% 1 of 2, rank 1"]
    assert "New profiles: made-up." in text(page)
    assert stored() == before


@pytest.mark.parametrize("ticked", [{}, {"reported": "on"}])
def test_a_result_file_becomes_a_private_board(owner, ticked):
    act(owner, SuiteVersion, "start", file=sent(), title="My agents", **ticked)
    made = SuiteVersion.objects.get(suite__slug="my-agents")
    assert (made.title, made.visibility) == ("My agents", "private")
    assert tallies(made) == {"made-up": (1, 1)}
    assert made.uploads.get().by_owner == (not ticked)
    assert {line.actor.username for line in made.journal.all()} == {"admin"}


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ({"title": "Demo"}, "A suite has the address 'demo' already"),
        ({"title": "基准"}, "Enter up to 100 of a-z"),
        ({"title": "Mine", "profile": "My agent"}, "Enter up to 100 of a-z"),
        ({"title": "Mine", "slug": "My/own"}, "Enter up to 100 of a-z"),
        ({"title": "Mine", "content": TABLE + b"made-up,c,Tax,perhaps\n"}, "row 4, outcome"),
    ],
)
def test_a_refusal_says_why_and_leaves_nothing_behind(owner, given, fault):
    before, given = stored(), dict(given)
    file = sent(given.pop("content", TABLE))
    assert fault in text(act(owner, SuiteVersion, "start", file=file, **given))
    assert stored() == before


def test_a_file_that_names_no_model_can_be_given_a_profile(owner):
    file = sent(b"task,outcome\na,passed\n")
    act(owner, SuiteVersion, "start", file=file, title="Mine", profile="my-agent")
    assert tallies(SuiteVersion.objects.last()) == {"my-agent": (1, 0)}


def test_results_are_published_only_by_those_who_may(version):
    curator, before = staff_with(*CURATOR), stored()
    assert act(curator, SuiteVersion, "start", file=sent(), title="Mine").status_code == 403
    assert "You may not publish" in text(act(curator, version, "next", label="2", file=sent()))
    assert stored() == before


@pytest.mark.parametrize(("carries", "rows"), [({"carries": "on"}, {"alpha": (1, 0)}), ({}, {})])
def test_a_new_version_is_a_private_draft(owner, client, version, carries, rows):
    publish(outcomes("alpha", "PPF"))
    edits = {"changed": ["key-2"], "dropped": ["key-3"], "added": " new\r\n\r\n"}
    act(owner, version, "next", label="2", **edits, **carries)
    second = SuiteVersion.objects.get(label="2")
    marks = {key: use.changed for key, use in tasks_by_key(second).items()}
    assert marks == {"key-1": False, "key-2": True, "new": False}
    assert tallies(second) == rows
    assert client.get("/api/v1/boards/demo").json()["version"] == "1"

    act(
        owner,
        second,
        "next",
        **{"label": form_values(owner.get(page_url(second, "next")))["label"]},
    )
    assert not any(use.changed for use in SuiteVersion.objects.get(label="3").tasks.all())


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ({"label": "1"}, "demo has a version '1' already"),
        ({"label": "1", "rows": outcomes("alpha", "PPP")}, "demo has a version '1' already"),
        ({"added": "key-1"}, "This version has 'key-1' already"),
        ({"dropped": ["key-1", "key-2", "key-3"]}, "tasks: is empty"),
        ({"dropped": ["key-1"], "rows": outcomes("alpha", "PPP")}, "'key-1'"),
    ],
)
def test_a_refused_version_changes_nothing(owner, version, given, fault):
    before, given = stored(), {"label": "2", **given}
    if rows := given.pop("rows", None):
        given["file"] = sent(json_lines(rows), "results.jsonl")
    page = act(owner, version, "next", **given)
    assert fault in " ".join(texts(page, ".refusal, .errorlist"))
    assert stored() == before
    assert SuiteVersion.objects.get().visibility == "public"


def test_the_next_manifest_can_be_written_on_its_page(owner, version):
    publish(outcomes("alpha", "PPF"))
    draft = form_values(owner.get(page_url(version, "next-manifest")))["text"]
    act(
        owner, version, "next-manifest", text=draft.replace('attempts = "all"', 'attempts = "best"')
    )
    second = SuiteVersion.objects.get(label="2")
    assert (second.rules.attempts, tallies(second)) == ("best", {"alpha": (2, 1)})


@pytest.mark.parametrize(
    ("label", "then"), [("v1.9", "v1.10"), ("2027-01", "2027-02"), ("a", "a-2")]
)
def test_the_next_label_counts_on(label, then):
    assert next_label(make_suite("other", version=label)) == then


def test_the_downloaded_manifest_has_the_corrections_and_changes_nothing(owner):
    posed = {"key": 'a "b"', "prompt": "Two\nlines \\ é", "answers": {"net": "1", "gross": "2"}}
    more = {"key": "c", "date": "2026-05-01", "calibration": {"empty": "failed"}, "group": "g"}
    version = make_suite("sums", [posed, more], canary="a canary text", visibility="unlisted")
    act(owner, version, "key", counting="gross", reason="It asks for that.")
    act(owner, version, "embargo", per_task="dated", until="2999-01-31", reason="A contest.")
    act(owner, version, "mend", title="Sums", summary="Edited.")
    act(owner, tasks_by_key(version)["c"], "retire", reason="It leaked.")
    revision = Suite.objects.get(slug="sums").revision

    manifest = load_manifest(act(owner, version, "manifest").getvalue())
    assert (manifest.rules.answer_key, str(manifest.rules.per_task)) == ("gross", "2999-01-31")
    assert (manifest.summary, manifest.canary) == ("Edited.", "a canary text")
    assert manifest.tasks[0].model_dump(include=set(posed)) == posed
    again = import_manifest(manifest)
    assert (again.change, again.warnings) == ("unchanged", [])
    assert Suite.objects.get(slug="sums").revision == revision
    assert act(staff_with("change_suiteversion"), version, "manifest").status_code == 403
