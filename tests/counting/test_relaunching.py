"""Hiding and launching again keeps every link that was public, and opens no other."""

from pathlib import Path

import httpx
import pytest
from django.test import Client

from tests.counting.conftest import (
    board,
    correct,
    history,
    import_suite,
    ingest,
    last_upload,
    page,
    run,
)
from tests.factories import make_profile, outcomes


def open_revisions(**query):
    addresses = ("/boards/demo/", "/api/v1/boards/demo", "/api/v1/boards/demo/attempts.csv")
    first, *others = (
        [n for n in range(12) if Client().get(each, {"revision": n, **query}).status_code == 200]
        for each in addresses
    )
    assert others == [first, first]
    return first


def test_what_was_public_is_so_again(version):
    ingest(outcomes("alpha", "PPF"))
    public, then = last_upload(), board(revision=1)
    run("suite", "hide", "demo")
    assert open_revisions() == []
    ingest(outcomes(make_profile("unreleased"), "PPP"))
    correct("withdraw", last_upload().public_id), correct("withdraw", public.public_id)
    assert "revisions from 2 until 6 stay private" in run("suite", "launch", "demo")

    assert (open_revisions(), open_revisions(version="1")) == ([0, 1, 6], [0, 1, 6])
    assert board(revision=1) == then
    assert (len(history()), "unreleased" in str(history())) == (3, False)
    statuses = [Client().get(f"/profiles/{each}/").status_code for each in ("alpha", "unreleased")]
    assert statuses == [200, 404]
    assert page(revision=1).css_first("a[href$='#revision-6']")

    run("suite", "hide", "demo"), run("suite", "launch", "demo", "--unlisted")
    assert open_revisions() == [0, 1, 6, 8]
    run("suite", "launch", "demo", "--with-history")
    assert open_revisions() == list(range(10))


def test_what_an_import_changes_as_it_hides_or_launches_stays_private():
    import_suite(3, visibility="private")
    import_suite(4, visibility="public")
    assert open_revisions() == [2]
    import_suite(5, visibility="private")
    import_suite(6, visibility="public")
    assert open_revisions() == [2, 6]


def test_another_versions_number_opens_no_hidden_revision(version):
    import_suite(version="2")
    run("suite", "hide", "demo", "--suite-version", "1")
    ingest(outcomes("alpha", "PPP"), "--suite-version", "1"), ingest(outcomes("alpha", "F"))
    run("suite", "launch", "demo", "--suite-version", "1")
    assert (open_revisions(), open_revisions(version="1")) == ([0, 1, 4, 5], [0, 1, 5])


@pytest.mark.slow
def test_an_earlier_releases_journal_tells_what_was_public_and_decided(site):
    """The backup is of release 05580e2, with made-up results. Its suites' revisions:

    again: 0 created, 1 published, 2 hidden, 3 published, 4 launched, 5 and 6 mended and hidden by
    one import, 7 launched. hidden: 0 created private, 1 published, 2 launched, 3 key switched,
    4 task retired, 5 embargoed, 6 hidden.
    """
    site.run("restore", Path(__file__).with_name("relaunched.zip"), check=True)
    (site.folder / "next.toml").write_text(
        'slug="hidden"\ntitle="A"\nversion="2"\ncarry_from="1"\nrules={per_task="public"}\n'
        'tasks=[{key="sum",answers={gross=12,net=10}},{key="leaked"}]'
    )
    site.run("suite", "launch", "hidden", check=True)
    site.run("suite", "import", "next.toml", check=True)
    boards = f"{site.serve()}/api/v1/boards"
    for slug, expected in (("again", [0, 1, 4, 7]), ("hidden", [2, 3, 4, 5, 7])):
        answers = [httpx.get(f"{boards}/{slug}?revision={n}") for n in range(8)]
        assert [n for n, answer in enumerate(answers) if answer.is_success] == expected
    latest = httpx.get(f"{boards}/hidden").json()
    assert (latest["version"], latest["retired_tasks"], latest["embargoed"]) == ("2", ["02"], True)
    assert [(row["passed"], row["graded"]) for row in latest["rows"]] == [(1, 1)]
