"""What an upload's page offers when its file was not understood, or its profiles are new."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from heldout.formats.options import Options
from heldout.formats.records import Outcome
from leaderboard.admin.display import list_url, page_url
from runs.models import Attempt, Profile, Upload
from runs.uploads.submissions import ask_to_withdraw
from tests.admin.visiting import act, client_of, staff_with
from tests.factories import PASSWORD, make_admin, make_user, outcomes, publish, settled, submit
from tests.pages.reading import html_of, main_text, texts
from tests.portal.test_browser import choose
from tests.portal.test_uploads import PASSES, newest, url

TWO_MODELS = outcomes(None, "PPF", model="Heron 2", harness="loom", provider="acme")
TWO_MODELS += outcomes(None, "FFP", model="Wren")
# Here "model" is what each task is about.
CARS = b"task,model,outcome\nkey-1,Sedan,passed\nkey-2,Coupe,passed\nkey-3,Van,failed\n"
WIDE = b"task,heron-2,wren-1,audit 3\nkey-1,pass,fail,pass\nkey-2,pass,pass,pass\n"
WIDE += b"key-3,fail,fail,later\n"


def dry_run(user, content, **options):
    name = "run.csv" if isinstance(content, bytes) else "run.jsonl"
    return submit(user, content, filename=name, dry_run=True, options=Options(**options))


def check_again(client, upload, **changed):
    """Sends the form as the page has filled it in."""
    form = client.get(url(upload)).context["form"]
    values = {field.name: field.value() or "" for field in form}
    response = client.post(url(upload, "upload_retry"), values | changed)
    assert response.status_code == 302, response.context["form"].errors
    return newest()


def is_in_view(client, upload, field):
    node = html_of(client.get(url(upload))).css_first(f"[name={field}]")
    while node := node.parent:
        if node.tag == "details" and "open" not in node.attributes:
            return False
    return True


def new_profiles():
    rows = Profile.objects.exclude(pk="alpha").order_by("pk")
    return list(rows.values_list("pk", "model", "provider", "harness", "standing__owner"))


def test_one_press_registers_the_profiles_that_the_command_would_make(version):
    owner = client_of(admin := make_admin())
    upload = dry_run(admin, TWO_MODELS)
    assert "New profile: wren" in texts(html_of(owner.get(url(upload))), "option[selected]")
    assert (check_again(owner, upload), settled(upload).added) == (upload, 6)
    assert new_profiles() == [
        ("heron-2-via-loom-acme", "Heron 2", "acme", "loom", None),
        ("wren", "Wren", "", "", None),
    ]
    assert dry_run(admin, TWO_MODELS).status == "checked"
    assert publish(TWO_MODELS).new_profiles == []


@pytest.mark.parametrize("first", ["alpha", "SKIP"])
def test_only_what_is_chosen_is_registered(version, first):
    admin = make_admin()
    upload = check_again(client_of(admin), dry_run(admin, TWO_MODELS), profile_0=first)
    assert (upload.status, [row[0] for row in new_profiles()]) == ("checked", ["wren"])


def test_nothing_is_registered_if_the_file_cannot_be_checked_again(version):
    owner = client_of(admin := make_admin())
    upload = dry_run(admin, TWO_MODELS)
    act(owner, version, "close")
    sent = owner.post(url(upload, "upload_retry"), {"profile_0": "SKIP", "profile_1": "wren"})
    assert (sent.status_code, new_profiles()) == (400, [])


def test_no_profile_is_offered_or_demanded_while_the_file_has_other_faults(version):
    owner = client_of(admin := make_admin())
    upload = dry_run(admin, b"task,model,score\nkey-1,Wren,1\nkey-2,Wren,7\n")
    assert "New profile" not in owner.get(url(upload)).text
    upload = check_again(owner, upload, scale="10")
    assert (upload.needs_profiles, new_profiles()) == (True, [])
    assert check_again(owner, upload).added == 2


def test_a_submitter_registers_nothing_and_an_admin_does_it_for_them(client, sam):
    upload = dry_run(sam, TWO_MODELS)
    sent = client.post(url(upload, "upload_retry"), {"profile_0": "SKIP", "profile_1": "wren"})
    assert (sent.status_code, new_profiles()) == (400, [])
    for rights in (["change_upload"], ["view_upload", "add_profile"]):
        assert staff_with(*rights).get(page_url(upload, "register")).status_code == 403

    reviewer = staff_with("change_upload", "add_profile")
    names = reviewer.get(page_url(upload, "register")).context["form"]["names"].value()
    assert "Registered heron-2" in act(reviewer, upload, "register", names=names).text
    assert [row[-1] for row in new_profiles()] == [sam.pk, sam.pk]
    assert (settled(upload).status, upload.added) == ("checked", 6)


def test_a_wrong_model_column_is_left_unread_and_that_can_be_undone(client, sam):
    upload = check_again(client, dry_run(sam, CARS), columns="model=")
    assert [found["name"] for found in upload.configurations] == [""]
    upload = check_again(client, upload, profile_0="alpha")
    assert (upload.status, upload.added, upload.warnings[1:]) == ("checked", 3, [])
    upload = check_again(client, upload, columns="")
    assert [found["name"] for found in upload.configurations] == ["Sedan", "Coupe", "Van"]


def test_other_columns_register_nothing_and_end_the_old_matches(version):
    owner = client_of(admin := make_admin())
    upload = check_again(owner, dry_run(admin, CARS, mapping={"Van": "alpha"}), columns="model=")
    assert (upload.needs_profiles, upload.options) == (True, {"columns": {"model": [""]}})
    assert new_profiles() == []


def test_a_guessed_column_with_faults_can_be_left_out(client, sam):
    upload = dry_run(sam, WIDE)
    assert "audit 3" in " ".join(upload.errors)
    upload = check_again(client, upload, columns="outcome=heron-2\noutcome=wren-1")
    assert check_again(client, upload, profile_0="alpha", profile_1="SKIP").added == 3


def test_columns_is_in_view_when_a_message_names_it(client, sam):
    upload = dry_run(sam, b"Case,outcome\nkey-1,passed\n", profile="alpha")
    assert "with --column task=NAME" in " ".join(upload.errors)
    for page in (client.get(url(upload)), client_of(make_admin()).get(page_url(upload))):
        assert "under Columns, as task=NAME" in main_text(page)
        assert "--" not in main_text(page)
    assert is_in_view(client, upload, "columns")
    assert is_in_view(client, wrong := check_again(client, upload, columns="task=Kase"), "columns")
    assert check_again(client, wrong, columns="task=Case").added == 1


def test_run_label_is_in_view_only_when_the_file_adds_nothing(client, sam):
    assert not is_in_view(client, dry_run(sam, PASSES), "run")
    publish(PASSES)
    upload = dry_run(sam, PASSES, same_run=True)
    assert is_in_view(client, upload, "run")
    assert check_again(client, upload, run="second").added == 3


def test_a_regrade_has_the_field_that_its_refusal_names(version):
    owner, upload = client_of(make_admin()), publish(outcomes("alpha", "FFF")).upload
    file = SimpleUploadedFile("new.csv", b"task,profile,score\nkey-1,alpha,10\nkey-2,alpha,0\n")
    assert "under Highest score" in act(owner, upload, "regrade", file=file, reason="Fixed.").text
    file.seek(0)
    act(owner, upload, "regrade", file=file, reason="Fixed.", scale="10")
    assert Attempt.objects.all().current().filter(outcome=Outcome.PASSED).count() == 1


def test_both_lists_show_a_withdrawal_that_was_asked_for(version):
    upload = submit(tess := make_user("tess", "demo", trusted=True), PASSES)
    owner = client_of(make_admin())

    def shown():
        pages = client_of(tess).get("/submit/uploads/"), owner.get(list_url(Upload))
        return ["Withdrawal asked for" in main_text(page) for page in pages]

    assert shown() == [False, False]
    ask_to_withdraw(upload, tess, "The wrong file.")
    assert shown() == [True, True]
    act(owner, upload, "withdraw", reason="As asked.")
    assert shown() == [False, False]


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_an_expired_sign_in_keeps_the_file(site_page, sam):
    page = site_page(sam)
    page.goto("/submit/")
    choose(page, "task,profile,outcome\nkey-1,alpha,passed\n")
    page.context.clear_cookies(name="sessionid")
    page.get_by_role("button", name="Upload and preview").click()
    expect(page.get_by_role("alert")).to_contain_text("You were signed out")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in again").click()
    opened.value.locator("[name=login]").fill("sam")
    opened.value.locator("[name=password]").fill(PASSWORD)
    opened.value.locator("[name=password]").press("Enter")
    expect(opened.value.get_by_role("button", name="Sign out")).to_be_visible()
    page.get_by_role("button", name="Upload and preview").click()
    expect(page.get_by_role("button", name="Confirm and submit")).to_be_visible(timeout=30_000)
