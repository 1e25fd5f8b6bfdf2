"""Registering profiles, and the little that may change about one afterwards."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from heldout.faults import Refused, quoted
from leaderboard.actions.profile_form import ProfileForm
from leaderboard.admin.actions import Action, Done, PrivateReason, PublicReason
from runs.corrections.redaction import PUBLIC_PROFILE_FIELDS, redact_profile
from runs.models import Profile, ProfileRequest, ProfileStanding, RequestStatus
from runs.profiles import registry, requests

REGISTERING = (
    "A profile can never be changed or deleted, and its ID is never reused. Its names, its tools "
    "and its plain settings, such as numbers, are public at once. Instructions, commands, paths "
    "and addresses stay private.",
)


def standing_of(profile: Profile) -> ProfileStanding:
    return getattr(profile, "standing", None) or ProfileStanding()


class OwnerForm(forms.Form):
    owner = forms.ModelChoiceField(
        User.objects.order_by("username"),
        required=False,
        empty_label="Nobody",
        help_text="Anyone else's uploads to it go to review. With no owner, every trusted "
        "submitter can add to it unreviewed.",
    )


class OwnedProfileForm(OwnerForm, ProfileForm):
    pass


class Register(Action[Any]):
    name, label, tone, effect = "register", "Register a profile", "primary", REGISTERING
    form_class = OwnedProfileForm
    verb = "add"

    def perform(self, form: OwnedProfileForm) -> Done:
        new = registry.register_profiles([form.spec], form.cleaned_data["owner"])
        if not new:
            raise Refused(f"{quoted(form.spec.id)} is already registered, with these settings.")
        return Done(f"Registered {new[0]}.", new[0])


class Copy(Register):
    name, label, tone = "copy", "Copy as new", "plain"

    def initial(self) -> dict[str, Any]:
        standing = standing_of(self.subject)
        left_out = {"id", *standing.redacted}
        copied = ProfileForm.initial_from(self.subject).items()
        return {name: value for name, value in copied if name not in left_out} | {
            "owner": standing.owner_id
        }


class SetOwner(Action[Profile]):
    name, label = "owner", "Set owner"
    effect = ("Decides whose uploads to this profile may skip review. Its results do not change.",)
    form_class = OwnerForm

    def initial(self) -> dict[str, Any]:
        return {"owner": standing_of(self.subject).owner_id}

    def perform(self, form: OwnerForm) -> Done:
        owner = form.cleaned_data["owner"]
        registry.set_owner(self.subject, owner)
        return Done(f"It now belongs to {owner or 'nobody'}.")


class Retire(Action[Profile]):
    name, label, tone = "retire", "Retire", "danger"
    effect = ("It keeps its results and its ID, and takes no new attempts. This cannot be undone.",)
    form_class = PublicReason

    def applies(self) -> bool:
        return standing_of(self.subject).retired_at is None

    def perform(self, form: PublicReason) -> Done:
        if not registry.retire_profile(self.subject.id, form.cleaned_data["reason"], self.actor):
            raise Refused("This profile is already retired.")
        return Done("The profile is retired.")


class RedactionForm(PublicReason):
    names = forms.MultipleChoiceField(
        label="Fields to hide",
        choices=[(name, name.replace("_", " ").capitalize()) for name in PUBLIC_PROFILE_FIELDS],
        widget=forms.CheckboxSelectMultiple,
    )
    field_order = ("names", "reason")


class Redact(Action[Profile]):
    name, label, tone = "redact", "Redact fields", "danger"
    effect = (
        "For a field that holds a secret. The site stops showing it for good, in earlier revisions "
        "too. The value stays in the database and may have been read, so replace the secret too.",
    )
    form_class = RedactionForm

    def perform(self, form: RedactionForm) -> Done:
        chosen = form.cleaned_data
        redact_profile(self.subject, chosen["names"], self.actor, chosen["reason"])
        return Done("The fields are redacted.")


class GrantRequest(Action[ProfileRequest]):
    name, label, tone = "register", "Register this profile", "primary"
    effect = ("The submitter who asked becomes its owner.", *REGISTERING)
    also_needs = ("runs.add_profile",)

    def applies(self) -> bool:
        return self.subject.status == RequestStatus.REQUESTED

    def perform(self, form: forms.Form) -> Done:
        profile = requests.grant_profile(self.subject)
        return Done(f"Registered {profile}, owned by {self.subject.user}.")


class DeclineRequest(Action[ProfileRequest]):
    name, label, tone = "decline", "Decline", "danger"
    effect = ("Nothing is registered. The submitter may ask again.",)
    form_class = PrivateReason

    def applies(self) -> bool:
        return self.subject.status == RequestStatus.REQUESTED

    def perform(self, form: PrivateReason) -> Done:
        requests.decline_profile(self.subject, form.cleaned_data["reason"])
        return Done("Declined. The submitter sees your reason.")
