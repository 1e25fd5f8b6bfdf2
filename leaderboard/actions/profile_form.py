"""The form that describes a profile, for a submitter's request and for an admin alike."""

import tomllib
from typing import Any

from django import forms

from heldout import credentials
from heldout.faults import Refused
from heldout.suites.documents import check_document, toml_pairs
from heldout.suites.profiles import HOLDS_CREDENTIAL, STORED_FIELDS, ProfileSpec
from runs.models import Profile


class TextLines(forms.CharField):
    """Browsers send line breaks as CRLF, which would change a profile's fingerprint."""

    def __init__(self, **options: Any) -> None:
        widget = forms.Textarea({"rows": 3, "spellcheck": "false"})
        super().__init__(required=False, max_length=200_000, widget=widget, **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class ProfileForm(forms.Form):
    """Once the form is valid, `spec` is the profile that it describes."""

    spec: ProfileSpec

    id = forms.CharField(
        label="ID", help_text="Lower-case letters, digits and . _ - such as heron-2-solo."
    )
    model = forms.CharField(help_text="The name that boards show.")
    provider = forms.CharField(required=False)
    harness = forms.CharField(
        required=False, help_text="The program that ran the model, or “direct” for none."
    )
    harness_version = forms.CharField(required=False)
    reviewer = forms.CharField(
        required=False, help_text="A model that reviewed the agent's work, or “none”."
    )
    instructions = TextLines(
        strip=False, help_text="The system prompt. Only its hash is made public."
    )
    tools = TextLines(help_text="One on each line.")
    settings = TextLines(help_text='TOML, one on each line, such as effort = "high".')
    limits = TextLines(help_text="TOML, one on each line, such as max_turns = 50.")
    label = forms.CharField(
        required=False, help_text="A few words that tell its row apart, such as “with our docs”."
    )
    context_digest = forms.CharField(
        required=False,
        help_text="If it ran with a context: copy this from .heldout/run.json in the results.",
    )
    mcp = forms.ChoiceField(
        label="The task’s MCP tools", required=False, choices=[("", "Given"), ("false", "Withheld")]
    )

    @staticmethod
    def initial_from(profile: Profile) -> dict[str, str]:
        """The form's values for a registered profile, ID included."""
        return {name: _as_typed(getattr(profile, name)) for name in STORED_FIELDS}

    def clean_instructions(self) -> str:
        text: str = self.cleaned_data["instructions"]
        return text if text.strip() else ""

    def clean_tools(self) -> list[str]:
        return [line.strip() for line in self.cleaned_data["tools"].split("\n") if line.strip()]

    def clean_settings(self) -> dict[str, Any]:
        return _parse_table(self.cleaned_data["settings"])

    def clean_limits(self) -> dict[str, Any]:
        return _parse_table(self.cleaned_data["limits"])

    def clean(self) -> dict[str, Any]:
        given = {
            name: value
            for name, value in self.cleaned_data.items()
            if value and name in ProfileSpec.model_fields
        }
        if "mcp" in given:
            given["mcp"] = False
        try:
            self.spec = check_document(given, ProfileSpec, "The profile")
        except Refused as refusal:
            for fault in refusal.faults:
                # A fault in a list's item has the list's name in its place.
                name = (fault.place or fault.field).split()[0].partition(".")[0]
                if name not in self.errors:
                    cause = fault.message
                    self.add_error(name, f"{cause}." if cause[0] == "'" else f"This {cause}.")
        self._refuse_credentials({it: given[it] for it in given if it not in self.errors})
        return self.cleaned_data

    def _refuse_credentials(self, given: dict[str, Any]) -> None:
        for name, value in given.items():
            for place in credentials.places_of({name: value}):
                subject = "This" if place == name else place.removeprefix(f"{name}.")
                self.add_error(name, f"{subject} {HOLDS_CREDENTIAL}.")
                # The page that comes back does not hold it either.
                self.data = {key: self.data[key] for key in self.data} | {name: _as_typed(value)}


def _as_typed(value: object) -> str:
    """A field's value as the form has it, with credentials masked."""
    if value is None or value is False:
        return "" if value is None else "false"
    masked = credentials.mask(value)
    if isinstance(masked, str):
        return masked
    return "\n".join(toml_pairs(masked) if isinstance(masked, dict) else masked)


def _parse_table(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        message = f"{error}. Write key = value, with text in quotes."
    except (RecursionError, ValueError):
        message = "A value is too long or nested too deeply."
    raise forms.ValidationError(message)
