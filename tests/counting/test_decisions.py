"""A decision is never undone or hidden in silence."""

import pytest
from django.urls import reverse

from leaderboard.admin.display import page_url
from runs.models import JournalLine, Profile
from tasks.models import SuiteVersion
from tests.admin.visiting import act, text
from tests.counting.conftest import (
    board,
    correct,
    history,
    import_suite,
    ingest,
    last_upload,
    manifest,
    passes,
    run,
    saved,
    submit_in_portal,
    upload_page,
)
from tests.factories import make_profile, outcomes
from tests.pages.reading import main_text


def sums(second=2):
    return [
        {"key": "sum", "answers": {"gross": 12, "net": 10}},
        {"key": "count", "answers": {"all": second}},
    ]


@pytest.fixture
def corrected():
    import_suite(sums())
    correct("answers", saved(manifest(sums(3)).encode(), "answers.toml"))
    correct("embargo", "demo", "hidden")
    correct("key", "demo", "net")


@pytest.mark.parametrize("more", [[], [{"key": "extra"}]], ids=["as it was", "with another task"])
def test_an_import_keeps_the_corrections_of_a_version_with_no_results(corrected, more):
    said = import_suite(sums() + more)
    for kept in ("per_task = 'hidden'", "answer_key = 'net'", "answers of 1 task ('count')"):
        assert kept in said.partition("Kept")[2]

    rows = [{"task": "sum", "answer": 10}, {"task": "count", "answer": 3}]
    rows += [{"task": task["key"], "outcome": "passed"} for task in more]
    ingest(rows, "--profile", make_profile("alpha"))
    assert (passes(), board()["embargoed"]) == ({"alpha": (len(rows), len(rows))}, True)


def test_the_admins_import_says_so_too(corrected, owner):
    said = text(act(owner, SuiteVersion, "import", text=manifest(sums())))
    assert "Kept per_task = 'hidden', as it was decided earlier" in said


def test_a_manifest_that_has_the_corrections_gets_no_warning(corrected):
    said = import_suite(sums(3), rules={"per_task": "hidden", "answer_key": "net"})
    assert said == "demo, version 1: unchanged, with 2 tasks.\n"


def test_a_retired_task_stays_retired_if_it_is_left_out_and_put_back():
    import_suite(3)
    correct("retire", "demo", "03")
    import_suite([1, 2, 4])
    import_suite(4)
    assert board()["retired_tasks"] == ["03"]


def test_lifting_an_embargo_says_when_another_version_still_withholds():
    for label in "12":
        import_suite(version=label, rules={"per_task": "hidden"})
    said = correct("embargo", "demo", "public", "--suite-version", "1")
    assert "Per-task results stay withheld: version '2' shares tasks" in said
    assert "stay withheld while version 2" in history()[0]
    assert ("are public" in history()[0], board(version="1")["embargoed"]) == (False, True)

    correct("embargo", "demo", "public")
    assert ("are public" in history()[0], board(version="1")["embargoed"]) == (True, False)


def test_a_drafts_embargo_says_that_it_reaches_the_public_version():
    import_suite(), import_suite([11], version="apart")
    said = import_suite(version="draft", visibility="private", rules={"per_task": "hidden"})
    assert "Version '1' shares tasks with this one, so this embargo withholds" in said
    assert ("'apart' shares" in said, board(version="1")["embargoed"]) == (False, True)
    assert "Warning" not in correct("embargo", "demo", "public")
    assert "Version '1' shares tasks" in correct("embargo", "demo", "hidden")


@pytest.mark.parametrize(
    ("categories", "warns"),
    [
        ("aaaaab", True),
        ("aaaaa-", True),
        ("aaaaabbbbb", False),
        ("aaaaabbbcc", False),
        ("ab", False),
    ],
)
def test_an_embargo_warns_when_categories_give_a_task_away(categories, warns):
    tasks = [
        {"key": f"key-{n}", **({} if name == "-" else {"category": name})}
        for n, name in enumerate(categories)
    ]
    warning = "give away the results at the other 1 task"
    assert "Warning" not in import_suite(tasks)
    assert (warning in correct("embargo", "demo", "hidden")) == warns
    assert (warning in import_suite(tasks, slug="other", rules={"per_task": "hidden"})) == warns


def test_an_embargo_warns_of_a_date_that_is_past(owner):
    warning = "2020-01-31, is not in the future, so it withholds nothing"
    assert warning in import_suite(slug="other", rules={"per_task": "2020-01-31"})
    import_suite()
    address = page_url(SuiteVersion.objects.last(), "embargo")
    dated = {"per_task": "dated", "until": "2020-01-31", "reason": "Why."}
    assert warning in text(owner.post(address, dated))
    assert warning in correct("embargo", "demo", "2020-01-31")


def test_a_declined_withdrawal_stays_on_the_submitters_page(owner, tess):
    upload = submit_in_portal(tess, outcomes("alpha", "PPF"))
    tess.post(reverse("upload_withdraw", args=[upload.public_id]), {"reason": "It did badly."})
    act(owner, upload, "decline_withdrawal", reason="A <bad> run counts too.")
    page = main_text(upload_page(tess, upload))
    assert "An admin declined the request to withdraw it" in page
    assert "Their reason: A <bad> run counts too." in page


def test_why_a_profile_was_retired_is_kept_until_it_is_redacted(owner, version):
    ingest(outcomes("alpha", "P"))
    for name in ("alpha", make_profile("unused")):
        run("profile", "retire", name, "--reason", "Registered by mistake.")
        assert "Registered by mistake." in text(owner.get(page_url(Profile(name))))
    act(owner, JournalLine.objects.last(), "redact", reason="It held a secret.")
    assert "Registered by mistake." not in text(owner.get(page_url(Profile("alpha"))))


def test_a_regrade_shows_the_files_warnings(version):
    ingest(outcomes("alpha", "PPF"))
    file = saved(outcomes("alpha", "PFF", flavour="mint"), "again.csv")
    (warning,) = [line for line in run("check", file).splitlines() if "flavour" in line]
    assert warning in correct("regrade", last_upload().public_id, file)
