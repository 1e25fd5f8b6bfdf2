import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.corrections.redaction import purge_artifact, redact_answer
from runs.models import Artifact, Attempt, JournalLine, Run, TraceDigest
from tests.factories import make_admin, make_suite, make_user, publish
from tests.failures.test_command import row
from tests.pages.reading import html_of, main_text, texts
from tests.traces.made_up import runs, says

pytestmark = pytest.mark.django_db

FAILURES, SEARCH = "/boards/demo/failures/", "/boards/demo/search/"
HOSTILE = "KeyError: <b id=hacked>"
TASKS = [{"key": "key-1"}, {"key": "key-2"}, {"key": "key-3", "answers": {"net": 10, "gross": 12}}]


@pytest.fixture
def owner(client):
    client.force_login(admin := make_admin())
    make_suite(tasks=TASKS)
    for name in ("wren", "kite"):
        steps = [*runs("grep -r Plüms"), says("Done.")]
        publish(
            [
                row("key-1", HOSTILE, profile=name, steps=steps, answer=f"Secret of {name}"),
                row("key-2", "FAILED a.py::test_b", profile=name, steps=steps)
                | {"outcome": "passed" if name == "kite" else "failed"},
                {"task": "key-3", "profile": name, "answer": "It is 12."},
            ]
        )
    client.user = admin
    return client


def titles(client, query=""):
    return texts(html_of(client.get(FAILURES + query)), ".failure-groups h2 a")


def group_address():
    attempt = Attempt.objects.filter(task__key="key-1").current().first()
    return f"{FAILURES}{attempt.run_id}/{attempt.position}/"


def name_group(client, **given):
    digest = client.get(group_address()).context["form"]["digest"].value()
    return client.post(group_address(), {"digest": digest, **given})


def search(client, words, query=""):
    response = client.post(SEARCH + query, {"search": words}, follow=True)
    assert words not in str(response.redirect_chain)
    return texts(html_of(response), "mark")


def test_a_version_a_profile_and_a_run_have_their_groups(owner):
    shared = ["Gave the answer named “gross”", HOSTILE]
    assert titles(owner) == [*shared, "Did not pass test_b"]
    assert titles(owner, "?profile=kite") == shared
    assert titles(owner, f"?run={Run.objects.get(entry__profile='kite').pk}") == shared
    assert "Every profile ends this way at key-1" in main_text(owner.get(FAILURES))
    for query in ("?profile=nobody", "?run=99", "?run=x", "?version=9"):
        assert owner.get(FAILURES + query).status_code == 404


def test_a_second_view_reads_no_trace(owner):
    titles(owner)
    with CaptureQueriesContext(connection) as queries:
        assert len(titles(owner)) == 3
        assert search(owner, "nowhere") == []
    assert not [each for each in queries if '"content"' in each["sql"]]


def test_naming_a_group_is_one_correction(owner):
    lines = JournalLine.objects.count()
    assert name_group(owner, new_cause="Forgot the key").status_code == 302
    assert JournalLine.objects.count() == lines + 1
    assert texts(html_of(owner.get(FAILURES)), ".failure-groups .tag") == ["Forgot the key"]
    assert "Forgot the key" in main_text(owner.get("/boards/demo/outcomes/"))


def test_a_group_that_has_changed_is_not_named(owner):
    refused = owner.post(group_address(), {"digest": "of another", "new_cause": "Forgot"})
    assert (refused.status_code, "has changed" in refused.text) == (400, True)
    assert not Attempt.objects.exclude(cause=None)


def test_naming_needs_the_right_to_correct(owner):
    reader = make_user("reader")
    reader.is_staff = True
    reader.save()
    reader.user_permissions.add(Permission.objects.get(codename="view_prompt"))
    owner.force_login(reader)
    assert "Name the cause" not in owner.get(FAILURES).text
    assert name_group(owner, new_cause="Forgot").status_code == 403


def test_search_finds_output_replies_calls_and_answers(owner):
    assert search(owner, "keyerror") == ["KeyError"] * 2
    assert search(owner, "PLÜMS") == ["Plüms"] * 4
    assert search(owner, "done.", "?profile=kite") == ["Done."] * 2
    assert search(owner, "it is 12") == ["It is 12"] * 2
    assert search(owner, "Secret of wren") == ["Secret of wren"]
    assert search(owner, "%_") == []


def test_what_is_redacted_or_purged_is_neither_grouped_nor_found(owner):
    titles(owner)
    for attempt in Attempt.objects.filter(task__key="key-1").current():
        redact_answer(attempt, owner.user, "A secret.")
    assert HOSTILE not in titles(owner)
    assert search(owner, "keyerror") == []
    for artifact in Artifact.objects.filter(purged_at=None):
        purge_artifact(artifact, owner.user, "Secrets.")
    assert not TraceDigest.objects.all()
