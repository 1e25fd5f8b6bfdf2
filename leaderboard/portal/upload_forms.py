"""The forms that send a file, and that check a stored one again with other options."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import QuerySet

from heldout.formats.options import SKIP, Options, column_pairs
from leaderboard.actions.labels_form import LABELS, LabelsForm
from leaderboard.actions.profile_actions import register_for_upload
from leaderboard.rendering.browser_words import in_browser_words
from runs.access.grants import is_reviewer, suites_open_to
from runs.access.visibility import profiles_hidden_from, profiles_unlisted_for
from runs.models import Profile, Upload
from runs.profiles.from_uploads import profiles_to_register
from tasks.models import SuiteVersion

# How messages name those fields.
_LABEL_NAMED = re.compile(r"[Rr]un label|Task key|Scorer|Highest score|Columns")
# The fields whose columns decide which configurations a table holds.
_NAMING = ("profile", "model", "provider", "harness", "harness_version", "outcome", "score")
_TABLES = {"csv", "tsv", "xlsx", "markdown", "json", "jsonl"}


def versions_open_to(user: User) -> QuerySet[SuiteVersion]:
    versions = SuiteVersion.objects.filter(suite__in=suites_open_to(user), is_open=True)
    return versions.select_related("suite").order_by("suite__slug", "-pk")


def profile_choices(user: User, blank: str, named: Collection[str] = ()) -> list[tuple[str, Any]]:
    """The profiles that take attempts, grouped by whose they are. The user's file has `named`."""
    yours, shared, others = "Yours", "Nobody's", "Other people's (always reviewed)"
    if not is_reviewer(user):
        shared += " (always reviewed)"
    groups: dict[str, list[tuple[str, str]]] = {yours: [], shared: [], others: []}
    profiles = Profile.objects.filter(standing__retired_at=None)
    profiles = profiles.exclude(pk__in=profiles_hidden_from(user))
    profiles = profiles.exclude(pk__in=profiles_unlisted_for(user).exclude(pk__in=named))
    for profile_id, owner in profiles.values_list("id", "standing__owner"):
        groups[{user.pk: yours, None: shared}.get(owner, others)].append((profile_id, profile_id))
    return [("", blank), *((title, choices) for title, choices in groups.items() if choices)]


class VersionField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, version: SuiteVersion) -> str:
        # First, since a narrow list cuts off the end.
        return f"{'Private: ' * (version.visibility == 'private')}{version.title} ({version})"


def _meant(versions: Iterable[SuiteVersion], slug: str, label: str) -> SuiteVersion | None:
    """None where a slip could send results to the wrong suite, or hide or show them unawares."""
    named = [
        each for each in versions if slug in ("", each.suite.slug) and label in ("", each.label)
    ]
    kinds = {(version.suite_id, version.visibility == "private") for version in named}
    return named[0] if len(kinds) == 1 else None


class SubmitForm(LabelsForm):
    file = forms.FileField(
        label="Results file", error_messages={"required": "Choose a file to upload."}
    )

    def __init__(self, user: User, *arguments: Any, slug: str = "", label: str = "") -> None:
        super().__init__(*arguments)
        versions = versions_open_to(user)
        meant = _meant(versions, slug, label)
        self.fields["version"] = VersionField(
            versions,
            label="Suite",
            initial=meant,
            empty_label=None if meant else "Choose a suite and version",
            error_messages={"invalid_choice": "That suite takes no uploads from you."},
        )
        self.fields["profile"] = forms.ChoiceField(
            choices=profile_choices(user, "As the file says"),
            required=False,
            help_text="The configuration that ran. For a file with several, you match them next.",
        )

    def options(self) -> Options:
        return Options(profile=self.cleaned_data["profile"], **self.labels())


class RetryForm(LabelsForm):
    """Has a choice of profile for each configuration that the upload's file was found to hold."""

    # Other options may make those choices needless, which the browser cannot tell.
    use_required_attribute = False

    def __init__(self, upload: Upload, user: User, data: Any = None) -> None:
        self._upload, self._earlier = upload, Options(**upload.options)
        initial = {name: getattr(self._earlier, name) for name in LABELS}
        initial["columns"] = "\n".join(column_pairs(self._earlier.columns))
        super().__init__(data, initial=initial)
        may_register = register_for_upload.permits(user, upload)
        self.new_profiles = profiles_to_register(upload) if may_register else {}
        choices = profile_choices(user, "Choose a profile", upload.profile_ids)
        by_name = {found["name"]: found for found in upload.configurations}
        # The file's name for each field's configuration.
        self._names = {f"profile_{index}": name for index, name in enumerate(by_name)}
        for field, name in self._names.items():
            found, new = by_name[name], self.new_profiles.get(name)
            stated = [f"{part} {found[part]}" for part in ("model", "harness") if found[part]]
            own = [(new.id, f"New profile: {new.id}")] if new else []
            if name and len(by_name) > 1:
                own.append((SKIP, "Leave it out"))
            self.fields[field] = forms.ChoiceField(
                choices=[choices[0], *own, *choices[1:]],
                label=name or "Attempts that name no configuration",
                initial=new.id if new else found["profile"],
                help_text=f"The file says: {', '.join(stated)}." if stated else "",
                error_messages={"required": "Choose a profile."},
            )

    def clean(self) -> dict[str, Any]:
        if not set(LABELS).isdisjoint(self.changed_data):
            for field in self._names:
                self.errors.pop(field, None)
        return self.cleaned_data

    def _renames(self) -> bool:
        """Whether the file will now be read as other configurations than those on the page."""
        was = self._earlier.columns
        now = self.cleaned_data.get("columns", was)
        return any(was.get(field) != now.get(field) for field in _NAMING)

    def profile_fields(self) -> list[forms.BoundField]:
        return [self[field] for field in self._names]

    def may_misread_columns(self) -> bool:
        return self._upload.format in _TABLES and any(self._names.values())

    def labels_may_help(self) -> bool:
        """Whether what the page says of the upload points at a run label or another option."""
        upload = self._upload
        if upload.status == Upload.Status.REJECTED:
            said = upload.errors
            if super().has_labels() and not upload.needs_answer:
                return True
        elif upload.changes_board:
            said = [*upload.obstacle, *upload.warnings]
        else:
            return not upload.needs_answer
        return any(_LABEL_NAMED.search(in_browser_words(line)) for line in said)

    def has_labels(self) -> bool:
        return super().has_labels() or self.labels_may_help()

    def options(self) -> Options:
        labels = self.labels()
        if self._renames():
            unnamed = (field for field, name in self._names.items() if not name)
            profile = self.cleaned_data.get(next(unnamed, ""), self._earlier.profile)
            return Options(profile, **labels)
        if not self._names:
            return Options(self._earlier.profile, self._earlier.mapping, **labels)
        given = self.cleaned_data
        chosen = {name: given[field] for field, name in self._names.items() if field in given}
        return Options(chosen.pop("", ""), chosen, **labels)

    def registers(self) -> bool:
        mapping = self.options().mapping
        return any(mapping.get(name) == spec.id for name, spec in self.new_profiles.items())


class WithdrawalForm(forms.Form):
    reason = forms.CharField(
        max_length=2000,
        widget=forms.Textarea({"rows": 3}),
        help_text="An admin decides, and may give your words as the public reason.",
    )
