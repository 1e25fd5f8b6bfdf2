import pytest
from django.urls import reverse

from leaderboard.actions.profile_form import ProfileForm
from runs.access.tokens import Unauthenticated, authenticate, create_token
from runs.models import Profile, ProfileRequest, Token
from runs.profiles.requests import decline_profile, grant_profile
from tests.factories import make_profile, make_suite, make_user
from tests.pages.reading import html_of, main_text, texts


def test_a_token_is_shown_once_and_can_be_revoked(client, sam):
    page = html_of(client.post(reverse("tokens"), {"name": "CI", "suites": "demo", "days": 30}))
    [text] = texts(page, "#token")
    assert texts(page, "#command") == [
        f"HELDOUT_TOKEN={text} heldout submit results.csv --url http://testserver --suite demo"
        " --profile PROFILE_ID"
    ]
    listed = main_text(client.get(reverse("tokens")))
    assert "never" in listed
    assert text not in listed
    token = authenticate(text)
    assert "never" not in main_text(client.get(reverse("tokens")))
    assert "Revoked" in main_text(
        client.post(reverse("token_revoke", args=[token.pk]), follow=True)
    )
    with pytest.raises(Unauthenticated):
        authenticate(text)


def test_tokens_stay_within_ones_own_rights(client, sam, version):
    make_suite("other", visibility="private")
    data = {"name": "CI", "suites": "other", "days": 30}
    assert client.post(reverse("tokens"), data).status_code == 400
    create_token(make_user("rival", "demo"), [version.suite], "theirs", 1)
    assert client.post(reverse("token_revoke", args=[Token.objects.get().pk])).status_code == 404
    assert Token.objects.get().is_active


def test_profile_requests_show_where_they_stand(client, sam):
    def ask(profile_id):
        data = {"id": profile_id, "model": "Heron 2", "settings": "temperature = 0.2"}
        return client.post(reverse("profile_request"), data, follow=True)

    assert "is taken" in main_text(ask("alpha"), 400)
    for profile_id in ("one", "two", "three"):
        ask(profile_id)
    granted = grant_profile(ProfileRequest.objects.get(spec__id="one"))
    assert granted.settings == {"temperature": 0.2}
    decline_profile(ProfileRequest.objects.get(spec__id="two"), "Say which harness")
    page = html_of(client.get(reverse("own_profiles")))
    assert texts(page, ".state") == ["Requested", "Declined", "Registered"]
    assert "Say which harness" in texts(page, ".wide")
    client.force_login(make_user("newcomer"))
    assert "get access to a suite" in main_text(ask("four"), 403)


def test_a_profile_comes_through_the_form_unchanged(db):
    settings = {"a b": 'é"\n\x7f😀', "deep": {"list": [1, 1e-7, True, {"x": "y"}]}}
    make_profile(instructions=" One\nTwo\n", tools=["a", "b c"], settings=settings)
    profile = Profile.objects.get()
    initial = ProfileForm.initial_from(profile)
    form = ProfileForm({name: text.replace("\n", "\r\n") for name, text in initial.items()})
    assert form.is_valid()
    assert form.spec.fingerprint == profile.fingerprint


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("id", "Not OK", "'Not OK' is not 1 to 100"),
        ("model", "", "required"),
        ("tools", "fine\n" + "x" * 201, "at most 200"),
        ("settings", "effort = high", "line 1"),
        pytest.param("settings", "a." * 2000 + "a = 1", "more than 50 levels", id="deep"),
        ("limits", "turns = nan", "not finite"),
    ],
)
def test_a_fault_is_attached_to_its_field(field, value, cause):
    errors = ProfileForm({"id": "ok", "model": "Heron", field: value}).errors
    assert list(errors) == [field]
    [message] = errors[field]
    assert cause in message
