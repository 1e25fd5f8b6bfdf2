"""A link with which a new staff member chooses a password."""

import pytest
from django.contrib.auth.models import User

from leaderboard.admin.display import list_url
from tests.admin.visiting import act, staff_with, text, texts
from tests.factories import PASSWORD

CHOSEN = {"password1": PASSWORD, "password2": PASSWORD}


def invite(owner, **given):
    return act(
        owner,
        User,
        "invite",
        **{"username": "rae", "role": "staff", "groups": ["Reviewer"]} | given,
    )


def link_from(owner, **given):
    return texts(invite(owner, **given), "#staff-link")[0]


def test_the_link_signs_one_person_in_with_their_role(owner, client):
    link = link_from(owner)
    assert "rae" in text(client.get(link))
    assert client.post(link, {"password1": "short", "password2": "short"}).status_code == 400
    assert "Uploads in review" in text(client.post(link, CHOSEN, follow=True))
    rae = User.objects.get(username="rae")
    assert rae.check_password(PASSWORD)
    assert (rae.is_superuser, rae.has_perm("tasks.view_prompt")) == (False, False)
    assert client.get(link).status_code == 404
    assert "This name is taken" in text(invite(owner))


def test_a_link_ends_when_it_is_replaced_cancelled_or_old(owner, client, settings):
    first, second = link_from(owner), link_from(owner, role="superuser", groups=[])
    assert (client.get(first).status_code, client.get(second).status_code) == (404, 200)
    assert settings.PASSWORD_RESET_TIMEOUT == 3 * 24 * 3600
    settings.PASSWORD_RESET_TIMEOUT = -1
    assert client.get(second).status_code == 404
    settings.PASSWORD_RESET_TIMEOUT = 3600
    act(owner, User.objects.get(username="rae"), "deactivate")
    assert client.post(second, CHOSEN).status_code == 404
    assert not User.objects.get(username="rae").has_usable_password()


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ({"username": "SAM"}, "use Set role"),
        ({"username": "operator"}, "reserved"),
        ({"username": "rå e"}, "Use up to 39"),
        ({"groups": []}, "Tick a group"),
    ],
)
def test_a_bad_invitation_makes_no_account(owner, sam, given, fault):
    assert fault in text(invite(owner, **given))
    assert User.objects.count() == 2


def test_only_a_superuser_invites_staff():
    assert staff_with("change_user").post(list_url(User, "invite")).status_code == 403
