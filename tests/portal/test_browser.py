import pytest
from django.urls import reverse
from playwright.sync_api import expect

from runs.models import Upload
from runs.uploads import jobs, review
from tests.factories import make_admin, offer, outcomes, publish, settled, submit

pytestmark = pytest.mark.django_db(transaction=True)

TABLE = "task,model,outcome\nkey-1,Heron 2,passed\nkey-2,Heron 2,passed\nkey-3,Heron 2,failed\n"
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    const event = new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true});
    document.querySelector(".drop").dispatchEvent(event);
}"""


@pytest.fixture
def visit(site_page, sam):
    """Opens a path as the signed-in submitter."""

    def open_path(path, **options):
        page = site_page(sam, **options)
        page.goto(path)
        return page

    return open_path


@pytest.fixture
def no_worker(monkeypatch):
    """Uploads wait until the test runs their jobs."""
    monkeypatch.setattr(jobs, "wake", lambda: None)


def choose(page, text):
    file = {"name": "run.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("Results file").set_input_files(file)


@pytest.mark.slow
def test_a_dropped_file_is_mapped_previewed_and_confirmed(visit):
    page = visit("/submit/")
    errors = []
    page.on("console", lambda note: note.type == "error" and errors.append(note.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.evaluate(DROP, ["run.csv", TABLE])
    page.get_by_role("button", name="Upload and preview").click()
    page.get_by_label("Heron 2").select_option("alpha")
    page.get_by_role("button", name="Show the preview").click()
    expect(page.locator(".change")).to_contain_text("66.7% 20.8–93.9%")
    expect(page.locator(".warning")).to_contain_text("The file's model is 'Heron 2'")
    page.get_by_role("button", name="Confirm and submit").press("Enter")
    expect(page.locator("#status")).to_have_text("In review")
    review.approve(Upload.objects.get(status="in_review"), make_admin())
    expect(page.get_by_role("link", name="See the board")).to_be_visible(timeout=30_000)
    assert errors == []


def test_progress_shows_and_an_upload_can_be_cancelled(visit):
    page = visit("/submit/")
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 20_000}
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    devtools.send("Network.emulateNetworkConditions", slow)
    choose(page, TABLE + "\n" * 2_000_000)
    page.get_by_role("button", name="Upload and preview").click()
    expect(page.get_by_role("progressbar")).not_to_have_attribute("value", "0")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Upload and preview")).to_be_focused()


def test_refusals_show_in_the_form(visit, monkeypatch):
    monkeypatch.setenv("HELDOUT_MAX_UPLOAD_BYTES", "1000")
    monkeypatch.setenv("HELDOUT_MAX_DAILY_UPLOADS", "0")
    page = visit("/submit/")
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    for text, cause in ((TABLE * 20, "larger than the limit"), (TABLE, "Try again after")):
        choose(page, text)
        page.get_by_role("button", name="Upload and preview").click()
        expect(page.get_by_role("alert")).to_contain_text(cause)
    assert len(posts) == 1


def test_the_form_and_the_status_page_work_without_javascript(visit, no_worker):
    page = visit("/submit/", java_script_enabled=False)
    choose(page, TABLE)
    page.get_by_label("Profile").select_option("alpha")
    page.get_by_role("button", name="Upload and preview").click()
    expect(page.locator("#status")).to_have_text("Received")
    jobs.work_off()
    expect(page.get_by_role("button", name="Confirm and submit")).to_be_visible()


def test_the_status_page_updates_by_itself(visit, sam, no_worker):
    upload = offer(sam, outcomes("alpha", "PPF"), dry_run=True).upload
    page = visit(reverse("upload", args=[upload.public_id]))
    expect(page.locator("#status")).to_have_text("Received")
    settled(upload)
    expect(page.locator("#status")).to_have_text("Checked, not submitted")


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_a_preview_and_a_rejection_are_accessible(
    visit, sam, no_worker, assert_accessible, assert_tab_reaches_everything, scheme, width
):
    publish(outcomes("alpha", "FFP"))
    size = {"width": width, "height": 800}
    for rows in (outcomes("alpha", "PU", model="Other"), TABLE.encode()):
        path = reverse("upload", args=[submit(sam, rows, dry_run=True).public_id])
        page = visit(path, color_scheme=scheme, viewport=size)
        assert_accessible(page)
        assert_tab_reaches_everything(page)
