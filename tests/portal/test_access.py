import pytest
from django.urls import reverse

from runs.access.grants import decline_access, invite, suites_open_to
from runs.models import Grant
from tests.factories import PASSWORD, make_user
from tests.pages.reading import html_of, main_text


def test_a_visitor_is_told_how_submitting_works(client, version):
    response = client.get("/submit/")
    assert "How it works" in main_text(response)
    assert html_of(response).css_first("main a[href='/accounts/signup/']")
    assert not response.cookies


def test_a_newcomer_asks_for_access_and_sees_the_answer(client, version):
    client.force_login(make_user("robin"))
    assert "Ask for access" in main_text(client.get("/submit/"))
    assert "Ask for access first" in main_text(client.post("/submit/"), 403)
    asked = client.post(reverse("access"), {"suite": "demo", "note": "Hello"}, follow=True)
    assert "Waiting for an admin" in main_text(asked)
    grant = Grant.objects.get(status="requested", note="Hello")
    decline_access(grant)
    again = client.post(reverse("access"), {"suite": "demo"})
    assert "You cannot upload to this suite" in main_text(again, 400)


def test_a_closed_suite_offers_no_upload_form(client, sam, version):
    version.is_open = False
    version.save()
    assert "takes no uploads at present" in main_text(client.get("/submit/"))


def test_an_invitation_survives_signing_up_and_works_once(client, version):
    link = reverse("invitation", args=[invite(version.suite)])
    assert client.post(link).url == f"/accounts/login/?next={link}"
    signup = html_of(client.get(link)).css_first("main a.primary").attributes["href"]
    after = html_of(client.get(signup)).css_first("[name=next]").attributes["value"]
    data = {"username": "robin", "password1": PASSWORD, "password2": PASSWORD, "next": after}
    assert "Accept as robin" in main_text(client.post("/accounts/signup/", data, follow=True))
    assert not Grant.objects.exists()
    assert "Upload and preview" in main_text(client.post(link, follow=True))

    late = make_user("late")
    client.force_login(late)
    assert "has been used" in main_text(client.post(link), 404)
    assert not suites_open_to(late)


@pytest.mark.parametrize(
    "name",
    [
        *("submit", "access", "uploads", "tokens", "own_profiles", "profile_request"),
        *("account_change_password", "account_logout", "account_login", "account_signup"),
    ],
)
def test_no_cache_may_keep_a_page(client, sam, name):
    assert client.get(reverse(name))["Cache-Control"] == "private, no-store"
    client.logout()
    assert client.get(reverse(name))["Cache-Control"] == "private, no-store"
