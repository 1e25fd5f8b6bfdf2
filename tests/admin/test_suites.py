import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from heldout.faults import Refused
from leaderboard.admin.display import list_url, page_url
from runs.models import JournalLine
from tasks.lookup import version_for_upload
from tasks.models import SuiteVersion, VersionTask
from tests.admin.visiting import act, form_values, staff_with, text, texts
from tests.factories import make_suite, outcomes, publish

MANIFEST = 'slug = "new"\ntitle = "New"\n[[tasks]]\nkey = "one"\n'


def test_a_manifest_is_imported_from_a_file_or_pasted(owner):
    file = SimpleUploadedFile("suite.toml", MANIFEST.encode())
    assert "created, with 1 task" in text(act(owner, SuiteVersion, "import", file=file))
    assert "unchanged" in text(act(owner, SuiteVersion, "import", text=MANIFEST))
    assert JournalLine.objects.get(suite__slug="new").actor.username == "admin"
    retitled = MANIFEST.replace('"New"', '"Newer"')
    assert "updated, with 1 task" in text(act(owner, SuiteVersion, "import", text=retitled))


@pytest.mark.parametrize(
    ("manifest", "fault"),
    [
        ("", "Choose a file or paste the text"),
        ("\n\nslug = ", "not valid TOML"),
        (MANIFEST + 'promt = "x"', "tasks entry 1, promt: unknown key"),
        (MANIFEST.replace('"new"', '"demo"'), "tasks entry 1, key: is not among this version's"),
    ],
)
def test_a_manifests_faults_are_listed_with_their_places(owner, manifest, fault):
    publish(outcomes("alpha", "PPF"))
    assert fault in texts(act(owner, SuiteVersion, "import", text=manifest), ".refusal")[0]
    assert SuiteVersion.objects.get().title == "Demo"


def test_a_version_closes_and_opens(owner, version):
    act(owner, version, "close")
    with pytest.raises(Refused, match="takes no more uploads"):
        version_for_upload("demo")
    act(owner, version, "open")
    assert version_for_upload("demo") == version


def test_mending_removes_a_secret_from_every_revision_and_the_journal_says_so(owner, client):
    version = make_suite("leaky", summary="Use sk-leaked.", grading="Two\nlines.\n")
    boards = ["/", "/boards/leaky/", "/boards/leaky/?revision=0"]
    assert all("sk-leaked" in client.get(url).text for url in boards)
    values = form_values(owner.get(page_url(version, "mend")))
    assert "Nothing differs" in text(act(owner, version, "mend", **values))

    act(owner, version, "mend", **{**values, "summary": "Safe.", "reason": "It held a key."})
    line = version.journal.last()
    assert (line.revision, line.details) == (1, {"changed": ["summary"]})
    assert line.reason == "It held a key."
    assert not any("sk-leaked" in client.get(url).text for url in boards)


@pytest.fixture
def task():
    posed = {"key": "sum", "prompt": "Add the zebras.", "answers": {"gross": "1347732"}}
    return make_suite("secret", [posed]).tasks.get()


def test_prompts_and_answers_show_only_with_their_permission(task):
    page = text(staff_with("view_versiontask", "view_prompt").get(page_url(task)))
    assert "Add the zebras." in page
    assert "gross: 1347732" in page

    clerk = staff_with("view_versiontask", "add_suiteversion", "change_suiteversion")
    for url in (page_url(task), page_url(task, "history"), list_url(VersionTask)):
        page = text(clerk.get(url))
        assert "zebras" not in page
        assert "1347732" not in page
    assert act(clerk, SuiteVersion, "import", text=MANIFEST).status_code == 403


def test_prompts_cannot_be_probed_by_search_or_lookup(task):
    clerk, tasks = staff_with("view_versiontask"), list_url(VersionTask)
    assert texts(clerk.get(tasks, {"q": "sum"}), ".field-key") == ["sum"]
    for word in ("zebras", "1347732"):
        assert texts(clerk.get(tasks, {"q": word}), ".field-key") == []
    for lookup in ("prompt__contains", "answers__0__1", "version__tasks__prompt__gt", "prompt"):
        assert clerk.get(tasks, {lookup: "zebras"}).status_code == 400
