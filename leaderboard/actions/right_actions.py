"""Giving and ending upload rights, invitations and tokens."""

from dataclasses import replace
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from leaderboard.actions.action import Action, Call, Done
from leaderboard.actions.fields import ActionForm
from runs.access.grants import decline_access, grant_access, invite, open_invitation
from runs.access.tokens import revoke_token
from runs.models import Grant, Invitation, RequestStatus, Token
from tasks.models import Suite

_CHANGE = ["runs.change_grant"]
_GRANTED = Q(status=RequestStatus.GRANTED)
_REVEALS_KEYS = "Whoever can upload to a suite can find out whether a task key exists in it."
_TRUST = "Their uploads are published without review, except to someone else's profile."


class TrustForm(ActionForm):
    trusted = forms.BooleanField(required=False, help_text=_TRUST)


class RightForm(TrustForm):
    user = forms.ModelChoiceField(User.objects.filter(is_active=True).order_by("username"))
    suite = forms.ModelChoiceField(Suite.objects.order_by("slug"))
    field_order = ("user", "suite")


@Action(
    "give",
    "Add a right",
    effect=[_REVEALS_KEYS],
    # It also overturns a refusal.
    rights=["runs.add_grant", *_CHANGE],
    form=RightForm,
    tone="primary",
    creates=True,
)
def add_right(call: Call, user: User, suite: Suite, trusted: bool) -> Done:
    return _granted(grant_access(user, suite, trusted=trusted))


@Action(
    "grant",
    "Grant access",
    effect=[_REVEALS_KEYS],
    rights=_CHANGE,
    applies=~_GRANTED,
    form=TrustForm,
    tone="primary",
)
def grant_right(call: Call, grant: Grant, trusted: bool) -> Done:
    return _granted(grant_access(grant.user, grant.suite, trusted=trusted))


@Action(
    "decline",
    "Decline",
    effect=["They cannot ask for this suite again, but you can still grant it later."],
    rights=_CHANGE,
    applies=Q(status=RequestStatus.REQUESTED),
    tone="danger",
)
def decline_right(call: Call, grant: Grant) -> Done:
    decline_access(grant)
    return Done(f"The user {grant.user} may not upload to {grant.suite}.")


end_right = replace(
    decline_right,
    name="end",
    label="End the right",
    effect=["They can no longer upload to this suite, by form or by token. Their results stay."],
    applies=_GRANTED,
)


@Action("trust", "Trust", effect=[_TRUST], rights=_CHANGE, applies=_GRANTED & Q(trusted=False))
def trust(call: Call, grant: Grant) -> Done:
    return _granted(grant_access(grant.user, grant.suite, trusted=True))


@Action(
    "distrust",
    "Stop trusting",
    effect=["They can still upload to this suite, and each upload waits for review."],
    rights=_CHANGE,
    applies=_GRANTED & Q(trusted=True),
)
def stop_trusting(call: Call, grant: Grant) -> Done:
    # Trust ends only with the right, which is given back in the same transaction.
    decline_access(grant)
    return _granted(grant_access(grant.user, grant.suite))


def _granted(grant: Grant) -> Done:
    review = "without review" if grant.trusted else "subject to review"
    return Done(f"The user {grant.user} may upload to {grant.suite}, {review}.", grant)


class InvitationForm(TrustForm):
    suite = forms.ModelChoiceField(Suite.objects.order_by("slug"))
    note = forms.CharField(
        label="For whom", max_length=200, required=False, help_text="A reminder for the admins."
    )
    days = forms.IntegerField(label="Days until it expires", min_value=1, max_value=365, initial=14)
    field_order = ("suite", "note", "days")


@Action(
    "invite",
    "Make an invitation link",
    effect=["The first person to accept the link gets the right to upload.", _REVEALS_KEYS],
    rights=["runs.add_invitation"],
    form=InvitationForm,
    tone="primary",
    creates=True,
    makes_link=True,
)
def make_invitation(call: Call, **terms: Any) -> Done:
    secret = invite(**terms)
    return Done(row=open_invitation(secret), link=reverse("invitation", args=[secret]))


@Action(
    "cancel",
    "Cancel the link",
    effect=["The link expires now."],
    rights=["runs.change_invitation"],
    applies=lambda it: it.accepted_by is None and it.expires_at > timezone.now(),
    tone="danger",
)
def cancel_invitation(call: Call, invitation: Invitation) -> Done:
    invitation.expires_at = timezone.now()
    invitation.save(update_fields=["expires_at"])
    return Done("The link no longer works.")


@Action(
    "revoke",
    "Revoke",
    effect=["The token stops working at once, for good. Its owner can make another."],
    rights=["runs.change_token"],
    applies=lambda token: token.is_active,
    tone="danger",
)
def revoke_api_token(call: Call, token: Token) -> Done:
    revoke_token(token)
    return Done("The token is revoked.")
