"""Registering profiles, the little that may change about one later, and their models' details."""

from dataclasses import replace
from typing import Any, get_args

from django import forms
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Q

from heldout.credentials import mask_text
from heldout.faults import Refused, counted, first_of, quoted
from heldout.formats.options import Options
from heldout.suites.documents import check_document
from heldout.suites.model_cards import Clearable, ModelSpec, Price, load_models
from heldout.suites.profiles import ProfileSpec
from leaderboard.actions.action import Action, Call, Done
from leaderboard.actions.fields import ActionForm, PrivateReason, PublicReason
from leaderboard.actions.profile_form import ProfileForm
from runs.access.grants import is_reviewer
from runs.corrections.redaction import PUBLIC_PROFILE_FIELDS, redact_profile
from runs.model_cards import set_models
from runs.models import ModelCard, Profile, ProfileRequest, ProfileStanding, RequestStatus, Upload
from runs.profiles.from_uploads import profiles_to_register
from runs.profiles.registry import register_profiles, retire_profile, set_owner
from runs.profiles.requests import decline_profile, grant_profile
from runs.uploads.submissions import try_again

_CHANGE = ["runs.change_profile"]
_REQUESTED = Q(status=RequestStatus.REQUESTED)
_REGISTERING = (
    "A profile can never be changed or deleted, and its ID is never reused. Its names, its tools "
    "and its plain settings, such as numbers, are public at once. Instructions, commands, paths "
    "and addresses stay private."
)
_DESCRIBING = (
    "Every board shows these beside the profiles of this model, in its earlier revisions too. "
    "The profiles and their IDs stay as they are."
)
_PRICING = (
    "Where an attempt has no cost, a price estimates it from its tokens. It holds from now on: "
    "permalinks keep the price that they had."
)


def standing_of(profile: Profile) -> ProfileStanding:
    return getattr(profile, "standing", None) or ProfileStanding()


class OwnerForm(ActionForm):
    owner = forms.ModelChoiceField(
        User.objects.order_by("username"),
        required=False,
        empty_label="Nobody",
        help_text="Anyone else's uploads to it go to review. With no owner, every trusted "
        "submitter can add to it unreviewed.",
    )

    def fit(self, profile: Profile) -> None:
        self.initial = {"owner": standing_of(profile).owner_id}


class NewProfileForm(OwnerForm, ProfileForm):
    def fit(self, original: Profile | None) -> None:
        if original:
            super().fit(original)
            left_out = {"id", *standing_of(original).redacted}
            copied = self.initial_from(original).items()
            self.initial.update((name, value) for name, value in copied if name not in left_out)

    def clean(self) -> dict[str, Any]:
        values = super().clean()
        return values if self.errors else {"spec": self.spec, "owner": values["owner"]}


@Action(
    "register",
    "Register a profile",
    effect=[_REGISTERING],
    rights=["runs.add_profile"],
    form=NewProfileForm,
    tone="primary",
    creates=True,
)
def register(
    call: Call, original: Profile | None = None, *, spec: ProfileSpec, owner: User | None
) -> Done:
    """`original` only fills in the form of a copy."""
    if not (new := register_profiles([spec], owner)):
        raise Refused(f"{quoted(spec.id)} is already registered, with these settings.")
    return Done(f"Registered {new[0]}.", new[0])


copy_as_new = replace(
    register,
    name="copy",
    label="Copy as new",
    tone="plain",
    # Its form is filled in with the instructions and the private settings.
    rights=[*register.rights, "tasks.view_prompt"],
)


class ConfigurationsForm(ActionForm):
    names = forms.MultipleChoiceField(label="New profiles", widget=forms.CheckboxSelectMultiple)

    def fit(self, upload: Upload) -> None:
        self._earlier, self._specs = Options(**upload.options), profiles_to_register(upload)
        choices = [(name, f"{spec.id}, for “{name}”") for name, spec in self._specs.items()]
        self.set_choices("names", choices)
        self.initial = {"names": list(self._specs)}

    def clean(self) -> dict[str, Any]:
        chosen = {name: self._specs[name].id for name in self.cleaned_data.get("names", ())}
        return {"options": replace(self._earlier, mapping=self._earlier.mapping | chosen)}


@Action(
    "register",
    "Register its profiles",
    effect=[
        "Registers these as the file describes them, and checks the file again. Its submitter then "
        "sees the preview, and becomes their owner unless they are staff.",
        _REGISTERING,
    ],
    rights=["runs.add_profile"],
    allows=lambda user, upload: upload.submitter == user or is_reviewer(user),
    applies=lambda upload: bool(upload.submitter and profiles_to_register(upload)),
    form=ConfigurationsForm,
    tone="primary",
)
def register_for_upload(call: Call, upload: Upload, options: Options) -> Done:
    """Registers each new profile to which `options` map its configuration."""
    sender = upload.submitter
    assert sender is not None
    offered = profiles_to_register(upload).items()
    specs = [spec for name, spec in offered if options.mapping.get(name) == spec.id]
    register_profiles(specs, None if sender.is_staff else sender, is_exact=True)
    checked = try_again(upload, sender, options).upload
    return Done(f"Registered {first_of((spec.id for spec in specs), 5) or 'nothing new'}.", checked)


@Action(
    "owner",
    "Set owner",
    effect=["Decides whose uploads to this profile may skip review. Its results do not change."],
    rights=_CHANGE,
    form=OwnerForm,
)
def change_owner(call: Call, profile: Profile, owner: User | None) -> Done:
    set_owner(profile, owner)
    return Done(f"It now belongs to {owner or 'nobody'}.")


@Action(
    "retire",
    "Retire",
    effect=["It keeps its results and its ID, and takes no new attempts. This cannot be undone."],
    rights=_CHANGE,
    applies=Q(standing__retired_at=None),
    form=PublicReason,
    tone="danger",
)
def retire(call: Call, profile: Profile, reason: str) -> Done:
    if not retire_profile(profile.id, reason, call.actor):
        raise Refused("This profile is already retired.")
    return Done("The profile is retired.")


class RedactionForm(PublicReason):
    names = forms.MultipleChoiceField(
        label="Fields to hide",
        choices=[(name, name.replace("_", " ").capitalize()) for name in PUBLIC_PROFILE_FIELDS],
        widget=forms.CheckboxSelectMultiple,
    )


@Action(
    "redact",
    "Redact fields",
    effect=[
        "For a field that holds a secret. The site stops showing it for good, in earlier revisions "
        "too. The value stays in the database and may have been read, so replace the secret too."
    ],
    rights=_CHANGE,
    form=RedactionForm,
    tone="danger",
)
def redact_fields(call: Call, profile: Profile, names: list[str], reason: str) -> Done:
    redact_profile(profile, names, call.actor, reason)
    return Done("The fields are redacted.")


@Action(
    "register",
    "Register this profile",
    effect=["The submitter who asked becomes its owner.", _REGISTERING],
    rights=["runs.change_profilerequest", "runs.add_profile"],
    applies=_REQUESTED,
    tone="primary",
)
def grant_request(call: Call, request: ProfileRequest) -> Done:
    return Done(f"Registered {grant_profile(request)}, owned by {request.user}.")


@Action(
    "decline",
    "Decline",
    effect=["Nothing is registered. The submitter may ask again."],
    rights=["runs.change_profilerequest"],
    applies=_REQUESTED,
    form=PrivateReason,
    tone="danger",
)
def decline_request(call: Call, request: ProfileRequest, reason: str) -> Done:
    decline_profile(request, reason)
    return Done("Declined. The submitter sees your reason.")


def _dollars(label: str, help_text: str = "") -> forms.FloatField:
    return forms.FloatField(label=label, required=False, min_value=0, help_text=help_text)


class CardForm(ActionForm):
    model = forms.ChoiceField(help_text="As in its profiles.")
    name = forms.CharField(required=False, max_length=200, help_text="As readers know it.")
    organisation = forms.CharField(required=False, max_length=200)
    released = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    url = forms.CharField(label="Link", required=False, max_length=500)
    open_weights = forms.NullBooleanField()
    input = _dollars("Price of input", "Dollars for a million tokens.")
    output = _dollars("Price of output")
    cached = _dollars("Price of cached input", "If empty, as other input.")
    cache_write = _dollars("Price of writing to the cache", "If empty, as other input.")

    def fit(self, card: ModelCard | None) -> None:
        if card:
            del self.fields["model"]
            self.initial = card.spec.model_dump() | (card.price or {})
            return
        new = Profile.objects.exclude(model__in=ModelCard.objects.values("model"))
        names = new.order_by("model").values_list("model", flat=True).distinct()
        self.set_choices("model", [(name, name) for name in names if mask_text(name) == name])


def _model_spec(model: str, values: dict[str, Any]) -> ModelSpec:
    given = {name: value for name, value in values.items() if value not in ("", None)}
    price = {name: given.pop(name) for name in Price.model_fields if name in given}
    spec = check_document(given | {"model": model, "price": price or None}, ModelSpec, "The model")
    # The form shows what is stored, so a field that comes back empty was emptied.
    emptied = [name for name in get_args(Clearable) if name not in spec.stated()]
    return spec.model_copy(update={"clear": emptied})


@Action(
    "describe",
    "Describe a model",
    effect=[_DESCRIBING, _PRICING],
    rights=["runs.add_modelcard"],
    form=CardForm,
    tone="primary",
    creates=True,
)
def describe_model(call: Call, model: str, **values: Any) -> Done:
    spec = _model_spec(model, values)
    set_models([spec], call.actor)
    return Done("Saved.", ModelCard.objects.get(model=spec.model))


@Action(
    "correct",
    "Correct",
    effect=[_DESCRIBING, _PRICING],
    rights=["runs.change_modelcard"],
    form=CardForm,
    tone="primary",
)
def edit_model(call: Call, card: ModelCard, **values: Any) -> Done:
    if not set_models([_model_spec(card.model, values)], call.actor).changed:
        raise Refused("Nothing differs from what is stored.")
    return Done("Saved.")


class ModelsFileForm(ActionForm):
    file = forms.FileField(label="Models file", help_text="TOML, with a [[models]] table for each.")


@Action(
    "import",
    "Import a file",
    effect=["What the file leaves out stays as it is, unless its clear list names it.", _PRICING],
    rights=["runs.add_modelcard", "runs.change_modelcard"],
    form=ModelsFileForm,
    creates=True,
)
def import_model_file(call: Call, file: UploadedFile) -> Done:
    specs = list(load_models(file.read()).values())
    changed, warnings = set_models(specs, call.actor)
    first = ModelCard.objects.get(model=specs[0].model)
    return Done(f"Updated {counted(len(changed), 'model')}.", first, warnings)
