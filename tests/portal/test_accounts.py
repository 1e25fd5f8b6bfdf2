from urllib.parse import parse_qs, urlsplit

import pytest
from allauth.socialaccount.providers import registry
from allauth.socialaccount.providers.github.provider import GitHubProvider
from allauth.socialaccount.providers.github.views import GitHubOAuth2Adapter
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.core.cache import caches
from django.test import Client

from tests.factories import PASSWORD, make_user
from tests.pages.reading import main_text

pytestmark = pytest.mark.django_db

LOGIN = "/accounts/login/"
LOCKED = "Too many failed attempts"


def sign_up(client, name, password=PASSWORD, **more):
    data = {"username": name, "password1": password, "password2": password, **more}
    return client.post("/accounts/signup/", data)


def guess(name, password="wrong", **request):
    return Client().post(LOGIN, {"login": name, "password": password}, **request)


def test_signing_up_needs_no_mail_and_says_that_the_name_is_public(client, mailoutbox):
    assert "This is public" in main_text(client.get("/accounts/signup/"))
    assert sign_up(client, "Robin").url == "/submit/"
    assert get_user(client).username == "Robin"
    client.post("/accounts/logout/")
    assert get_user(client).is_anonymous
    assert guess("robin", PASSWORD).url == "/submit/"
    assert mailoutbox == []


@pytest.mark.parametrize(
    ("name", "password", "cause"),
    [
        ("Operator", PASSWORD, "reserved"),
        ("SAM", PASSWORD, "taken"),
        ("\N{CYRILLIC SMALL LETTER O}perator", PASSWORD, "Use up to 39"),
        ("robin", "shortish", "too short"),
        ("robin", "password123", "too common"),
        ("robin-the-second", "robin-the-second", "too similar"),
    ],
)
def test_a_poor_name_or_password_is_refused(client, name, password, cause):
    make_user("sam")
    assert cause in main_text(sign_up(client, name, password))
    assert User.objects.count() == 1


def test_nothing_offers_mail(client):
    assert "ask an admin to reset it" in main_text(client.get(LOGIN))
    for path in ("password/reset/", "email/", "confirm-email/", "login/code/confirm/"):
        assert client.get(f"/accounts/{path}").status_code == 404


def test_signing_in_never_leads_off_the_site(client):
    make_user("sam")
    data = {"login": "sam", "password": PASSWORD, "next": "https://elsewhere.invalid/"}
    assert client.post(LOGIN, data).url == "/submit/"


def test_failures_for_a_name_are_counted_whatever_the_host():
    make_user("sam")
    for n in range(5):
        assert "is wrong" in main_text(guess("sam", HTTP_HOST=f"name-{n}.test"))
    assert LOCKED in main_text(guess("Sam", PASSWORD))
    # As another process would see it.
    caches.create_connection("default").clear()
    assert guess("sam", PASSWORD).status_code == 302


@pytest.mark.parametrize(("proxies", "locked"), [(0, True), (1, False), (2, True), (3, True)])
def test_the_forwarded_address_counts_only_behind_trusted_proxies(settings, proxies, locked):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = proxies
    for n in range(11):
        last = guess(f"user-{n}", HTTP_X_FORWARDED_FOR=f"192.0.2.200, 192.0.2.{n}")
    assert (LOCKED in main_text(last)) is locked


def test_a_flood_of_sign_ups_gets_the_sites_own_page(client, settings):
    settings.ACCOUNT_RATE_LIMITS = {"signup": "1/m/ip"}
    sign_up(Client(), "one")
    assert "Wait a minute" in main_text(sign_up(client, "two"), 429)


def test_a_password_can_be_changed(client, sam):
    new = {"password1": "another-long-phrase", "password2": "another-long-phrase"}
    path = "/accounts/password/change/"
    assert "current password" in main_text(client.post(path, {"oldpassword": "no", **new}))
    assert client.post(path, {"oldpassword": PASSWORD, **new}).url == "/submit/"
    assert guess("sam", "another-long-phrase").status_code == 302


@pytest.mark.parametrize("secure", [True, False])
def test_cookies_are_secure_over_https(client, secure):
    assert bool(client.get(LOGIN, secure=secure).cookies["csrftoken"]["secure"]) is secure


def test_public_pages_ignore_who_is_signed_in(client, sam):
    for path in ("/", "/boards/demo/", "/methodology/"):
        response = client.get(path)
        assert response.status_code == 200
        assert not response.cookies
        assert "Cookie" not in response.get("Vary", "")


def test_github_is_absent_until_configured(client):
    assert "GitHub" not in main_text(client.get(LOGIN))
    assert client.post("/accounts/github/login/").status_code == 404


def test_a_newcomer_from_github_chooses_a_name(client, settings, monkeypatch, mailoutbox):
    settings.SOCIALACCOUNT_PROVIDERS = {"github": {"APPS": [{"client_id": "id", "secret": "s"}]}}
    monkeypatch.setitem(registry.provider_map, "github", GitHubProvider)
    account = {"id": 7, "login": "operator", "email": "robin@example.invalid"}
    # Stands in for the two calls that would reach GitHub.
    monkeypatch.setattr(
        GitHubOAuth2Adapter, "get_access_token_data", lambda *_, **__: {"access_token": "t"}
    )
    monkeypatch.setattr(
        GitHubOAuth2Adapter,
        "complete_login",
        lambda self, request, *_, **__: self.get_provider().sociallogin_from_response(
            request, account
        ),
    )

    def return_from_github():
        away = urlsplit(client.post("/accounts/github/login/", {"next": "/submit/tokens/"}).url)
        assert away.netloc == "github.com"
        query = {"code": "c", "state": parse_qs(away.query)["state"][0]}
        return client.get("/accounts/github/login/callback/", query).url

    assert "Continue with GitHub" in main_text(client.get(LOGIN))
    assert "could not sign you in" in client.get("/accounts/github/login/callback/").text
    signup = return_from_github()
    assert "This is public" in main_text(client.get(signup))
    assert "reserved" in main_text(client.post(signup, {"username": "operator"}))
    assert client.post(signup, {"username": "robin"}).url == "/submit/tokens/"
    assert "Set a password" in main_text(client.get("/accounts/password/change/", follow=True))
    client.logout()
    assert return_from_github() == "/submit/tokens/"
    assert (get_user(client).username, get_user(client).email, mailoutbox) == ("robin", "", [])
