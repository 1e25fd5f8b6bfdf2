"""Giving and ending upload rights, invitations and tokens."""

from django import forms
from django.contrib.auth.models import User
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone

from heldout.faults import Refused
from leaderboard.admin.actions import Action, Done
from leaderboard.admin.site import site
from leaderboard.portal.private_pages import was_sent_before
from runs.access import grants
from runs.access.tokens import revoke_token
from runs.models import Grant, Invitation, RequestStatus, Token
from tasks.models import Suite

A_RIGHT = "Whoever can upload to a suite can find out whether a task key exists in it."
TRUST = "Their uploads are published without review, except to someone else's profile."


class TrustForm(forms.Form):
    trusted = forms.BooleanField(required=False, help_text=TRUST)


class RightForm(TrustForm):
    user = forms.ModelChoiceField(User.objects.filter(is_active=True).order_by("username"))
    suite = forms.ModelChoiceField(Suite.objects.order_by("slug"))
    field_order = ("user", "suite")


class InvitationForm(TrustForm):
    suite = forms.ModelChoiceField(Suite.objects.order_by("slug"))
    note = forms.CharField(
        label="For whom", max_length=200, required=False, help_text="A reminder for the admins."
    )
    days = forms.IntegerField(label="Days until it expires", min_value=1, max_value=365, initial=14)
    field_order = ("suite", "note", "days")


class AddRight(Action[None]):
    name, label, tone, effect = "give", "Add a right", "primary", (A_RIGHT,)
    form_class = RightForm
    verb = "add"
    # It also overturns a refusal.
    also_needs = ("runs.change_grant",)

    def perform(self, form: RightForm) -> Done:
        return _granted(grants.grant_access(**form.cleaned_data))


class GrantAccess(Action[Grant]):
    name, label, tone, effect = "grant", "Grant access", "primary", (A_RIGHT,)
    form_class = TrustForm

    def applies(self) -> bool:
        return self.subject.status != RequestStatus.GRANTED

    def perform(self, form: TrustForm) -> Done:
        grant = self.subject
        return _granted(grants.grant_access(grant.user, grant.suite, **form.cleaned_data))


class DeclineAccess(Action[Grant]):
    name, label, tone = "decline", "Decline", "danger"
    effect = ("They cannot ask for this suite again, but you can still grant it later.",)
    applies_when = RequestStatus.REQUESTED

    def applies(self) -> bool:
        return self.subject.status == self.applies_when

    def perform(self, form: forms.Form) -> Done:
        grants.decline_access(self.subject)
        return Done(f"The user {self.subject.user} may not upload to {self.subject.suite}.")


class EndRight(DeclineAccess):
    name, label = "end", "End the right"
    effect = ("They can no longer upload to this suite, by form or by token. Their results stay.",)
    applies_when = RequestStatus.GRANTED


class Trust(Action[Grant]):
    name, label, effect = "trust", "Trust", (TRUST,)

    def applies(self) -> bool:
        return self.subject.status == RequestStatus.GRANTED and not self.subject.trusted

    def perform(self, form: forms.Form) -> Done:
        return _granted(grants.grant_access(self.subject.user, self.subject.suite, trusted=True))


class Distrust(Action[Grant]):
    name, label = "distrust", "Stop trusting"
    effect = ("They can still upload to this suite, and each upload waits for review.",)

    def applies(self) -> bool:
        return self.subject.status == RequestStatus.GRANTED and self.subject.trusted

    def perform(self, form: forms.Form) -> Done:
        # Trust ends only with the right, which is given back in the same transaction.
        grants.decline_access(self.subject)
        return _granted(grants.grant_access(self.subject.user, self.subject.suite))


class Invite(Action[None]):
    name, label, tone = "invite", "Make an invitation link", "primary"
    effect = ("The first person to accept the link gets the right to upload.", A_RIGHT)
    form_class = InvitationForm
    verb = "add"

    def perform(self, form: InvitationForm) -> Done:
        if was_sent_before(self.request):
            raise Refused(
                "That link was made, and cannot be shown again. To make another, confirm."
            )
        secret = grants.invite(**form.cleaned_data)
        invitation = grants.open_invitation(secret)
        context = {
            **site.each_context(self.request),
            "title": "Invitation link",
            "opts": invitation._meta,
            "invitation": invitation,
            "link": self.request.build_absolute_uri(reverse("invitation", args=[secret])),
        }
        # A page of its own, since a message would be kept in a cookie or the session.
        page = TemplateResponse(self.request, "admin/heldout/invitation.html", context)
        return Done("", invitation, page)


class CancelInvitation(Action[Invitation]):
    name, label, tone = "cancel", "Cancel the link", "danger"
    effect = ("The link expires now.",)

    def applies(self) -> bool:
        return self.subject.accepted_by is None and self.subject.expires_at > timezone.now()

    def perform(self, form: forms.Form) -> Done:
        self.subject.expires_at = timezone.now()
        self.subject.save(update_fields=["expires_at"])
        return Done("The link no longer works.")


class RevokeToken(Action[Token]):
    name, label, tone = "revoke", "Revoke", "danger"
    effect = ("The token stops working at once, for good. Its owner can make another.",)

    def applies(self) -> bool:
        return self.subject.is_active

    def perform(self, form: forms.Form) -> Done:
        revoke_token(self.subject)
        return Done("The token is revoked.")


def _granted(grant: Grant) -> Done:
    review = "without review" if grant.trusted else "subject to review"
    return Done(f"The user {grant.user} may upload to {grant.suite}, {review}.", grant)
