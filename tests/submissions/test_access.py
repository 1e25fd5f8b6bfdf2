import pytest
from django.utils import timezone

from heldout.faults import Refused
from heldout.suites.profiles import ProfileSpec
from runs.access import grants, tokens
from runs.models import Invitation, Token
from runs.profiles import requests as profile_requests
from tests.factories import make_suite, make_user


def test_a_request_gives_no_right_and_a_refusal_stands(version):
    user = make_user()
    grant = grants.request_access(user, version.suite)
    assert not grants.suites_open_to(user)
    grants.decline_access(grant)
    assert grants.request_access(user, version.suite).status == "declined"
    grants.grant_access(user, version.suite)
    assert list(grants.suites_open_to(user)) == [version.suite]


def test_an_invitation_works_once_and_not_after_its_date(version):
    secret, late = grants.invite(version.suite, trusted=True), grants.invite(version.suite)
    assert secret not in str(Invitation.objects.values())
    assert grants.accept_invitation(make_user("first"), secret).trusted
    Invitation.objects.filter(accepted_by=None).update(expires_at=timezone.now())
    second = make_user("second")
    for spent in (secret, late, "made-up"):
        with pytest.raises(Refused, match="Ask for another"):
            grants.accept_invitation(second, spent)


def test_a_token_is_stored_hashed_and_works_only_for_its_suites(version, sam):
    other = make_suite("other").suite
    grants.grant_access(sam, other)
    text = tokens.create_token(sam, [version.suite], "CI", days=1)
    assert text[20:] not in str(Token.objects.values())

    token = tokens.authenticate(text)
    tokens.check_scope(token, version.suite)
    with pytest.raises(grants.Forbidden, match="not for the suite other"):
        tokens.check_scope(token, other)
    grants.decline_access(sam.grants.get(suite=version.suite))
    with pytest.raises(grants.Forbidden, match="no right"):
        tokens.check_scope(token, version.suite)


@pytest.mark.parametrize(
    ("end", "message"),
    [
        (tokens.revoke_token, "revoked"),
        (lambda token: Token.objects.update(expires_at=timezone.now()), "expired"),
        (lambda token: type(token.user).objects.update(is_active=False), "not valid"),
    ],
)
def test_a_token_that_has_ended_says_why(version, sam, end, message):
    text = tokens.create_token(sam, [version.suite], "CI", days=1)
    end(Token.objects.get())
    with pytest.raises(tokens.Unauthenticated, match=message):
        tokens.authenticate(text)


def test_a_granted_profile_belongs_to_whoever_asked_first(sam, trusted):
    spec = ProfileSpec(id="plum", model="Plum", settings={"temperature": 0})
    first, second = (profile_requests.request_profile(user, spec) for user in (sam, trusted))
    profile = profile_requests.grant_profile(first)
    assert (profile.standing.owner, profile.fingerprint) == (sam, spec.fingerprint)
    with pytest.raises(Refused, match="is taken"):
        profile_requests.grant_profile(second)
