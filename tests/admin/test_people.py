import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, User

from heldout.faults import Refused
from leaderboard.admin.display import list_url, page_url
from runs.access import grants, tokens
from runs.models import Grant, Invitation, Token
from tests.admin.visiting import act, client_of, staff_with, text, texts
from tests.factories import make_user


def test_a_right_is_granted_trusted_distrusted_and_ended(owner, version):
    grant = grants.request_access(make_user("ada"), version.suite, "We build agents.")
    assert "We build agents." in text(owner.get(page_url(grant)))
    steps = [
        ("decline", "declined", False),
        ("grant", "granted", False),
        ("trust", "granted", True),
        ("distrust", "granted", False),
        ("end", "declined", False),
    ]
    for action, *expected in steps:
        act(owner, grant, action)
        grant.refresh_from_db()
        assert [grant.status, grant.trusted] == expected, action


def test_a_right_is_added_by_hand(owner, version):
    ada = make_user("ada")
    act(owner, Grant, "give", user=ada.pk, suite=version.suite_id, trusted="on")
    assert (ada.grants.get().status, ada.grants.get().trusted) == ("granted", True)


def test_an_invitation_link_is_shown_once_and_can_be_cancelled(owner, version):
    page = act(owner, Invitation, "invite", suite=version.suite_id, days=3, note="Ada")
    secret = texts(page, "#invitation-link")[0].rstrip("/").rpartition("/")[2]
    invitation = grants.open_invitation(secret)
    later = [owner.get(url).text for url in ("/admin/", list_url(Invitation), page_url(invitation))]
    kept = str([*later, *LogEntry.objects.values()])
    assert secret not in kept
    assert invitation.digest not in kept
    act(owner, invitation, "cancel")
    with pytest.raises(Refused):
        grants.open_invitation(secret)


def test_a_token_is_revoked_and_its_digest_never_shown(owner, sam, version):
    secret = tokens.create_token(sam, [version.suite], "CI", 30)
    token = Token.objects.get()
    assert token.digest not in owner.get(page_url(token)).text + owner.get(list_url(Token)).text
    assert owner.get(list_url(Token), {"digest__startswith": "a"}).status_code == 400
    act(owner, token, "revoke")
    with pytest.raises(tokens.Unauthenticated, match="revoked"):
        tokens.authenticate(secret)


def test_a_password_is_set_and_its_hash_never_shown(owner, sam):
    new = "seven-quiet-herons"
    page = act(owner, sam, "password", new_password1=new, new_password2=new)
    sam.refresh_from_db()
    assert sam.check_password(new)
    assert sam.password[-32:][:6] not in page.text
    assert new not in str(list(LogEntry.objects.values()))


def test_an_account_is_deactivated_and_reactivated_but_never_ones_own(owner, sam):
    act(owner, sam, "deactivate")
    assert not User.objects.get(pk=sam.pk).is_active
    act(owner, sam, "reactivate")
    act(owner, User.objects.get(username="admin"), "deactivate")
    assert not User.objects.filter(is_active=False).exists()


def test_a_superuser_makes_a_reviewer_with_a_group(owner, sam):
    form = owner.get(list_url(Group, "add")).context["adminform"].form
    offered = {each.codename: each.pk for each in form.fields["permissions"].queryset}
    assert {"view_prompt", "delete_artifact"} <= set(offered)
    assert "delete_profile" not in offered
    act(owner, Group, "add", name="Reviewers", permissions=[offered["change_upload"]])
    act(owner, sam, "role", role="staff", groups=[Group.objects.get().pk])
    assert texts(client_of(sam).get("/admin/"), ".menu a") == ["Uploads"]


def test_staff_cannot_raise_their_own_rights(owner, sam):
    clerk = staff_with("change_user", "add_group", "change_group")
    assert act(clerk, sam, "role", role="superuser").status_code == 403
    assert act(clerk, Group, "add", name="Mine").status_code == 403
    for action in ("password", "deactivate"):
        assert clerk.get(page_url(sam, action)).status_code == 200
        assert act(clerk, User.objects.get(username="admin"), action).status_code == 403


def test_an_admin_who_sets_their_own_password_stays_signed_in(owner):
    new = dict.fromkeys(["new_password1", "new_password2"], "plum-sloe-pear-weed")
    page = act(owner, User.objects.get(username="admin"), "password", **new)
    assert "The password is set." in text(page)
    assert owner.get("/admin/").status_code == 200
