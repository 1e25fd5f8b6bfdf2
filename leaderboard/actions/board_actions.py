"""Making a board with no manifest: a suite from a result file, and a version's successor."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils.text import slugify

from heldout.faults import Refused, first_of, quoted
from heldout.formats.options import Options
from heldout.suites.documents import is_name
from heldout.suites.file_totals import check_file
from heldout.suites.manifest import Manifest
from heldout.suites.terms import SuiteTerms
from leaderboard.actions.action import Action, Call, Done, Preview
from leaderboard.actions.fields import ActionForm, saved
from leaderboard.actions.labels_form import LABELS, LabelsForm
from leaderboard.actions.manifest_import import Results
from leaderboard.actions.version_actions import IMPORT_RIGHTS, ManifestForm, preview_or_import
from runs.suites.drafting import first_manifest, next_label, next_manifest
from tasks.lookup import terms_of
from tasks.models import Suite, SuiteVersion
from tasks.stored_manifest import manifest_text

_NO_NAME = "Enter up to 100 of a-z 0-9 . _ -"
_PUBLISH_RIGHTS = ["runs.change_upload", "runs.add_profile"]


class ResultsForm(ActionForm, LabelsForm):
    file = forms.FileField(
        label="Results file",
        help_text="A table, or what a harness wrote. Send a folder as a zip.",
        error_messages={"required": "Choose a file."},
    )
    reported = forms.BooleanField(
        label="Somebody else ran it", required=False, help_text="The board says “self-reported”."
    )
    profile = forms.CharField(
        label="Profile ID",
        required=False,
        help_text="For a file with one configuration: the name of its row, such as my-agent.",
    )
    # The page folds these away until the file is refused.
    folded, folded_title = ("profile", *LABELS), "If the file is not read as you expect"

    def has_labels(self) -> bool:
        return super().has_labels() or bool(self["profile"].value())

    def clean_profile(self) -> str:
        profile: str = self.cleaned_data["profile"]
        if profile and not is_name(profile):
            raise forms.ValidationError(_NO_NAME)
        return profile

    def clean(self) -> dict[str, Any] | None:
        if self.errors:
            return None
        own = {name: value for name, value in self.cleaned_data.items() if name not in self.folded}
        return own | {"options": Options(self.cleaned_data["profile"], **self.labels())}


class FirstForm(ResultsForm):
    title = forms.CharField(max_length=200, help_text="The board’s heading. You can edit it later.")
    slug = forms.CharField(
        label="Address",
        required=False,
        help_text="Its name in /boards/NAME/, for good. If empty, it is made from the title.",
    )
    field_order = ("file", "title", "slug")

    def clean_slug(self) -> str:
        title = self.cleaned_data.get("title")
        slug: str = self.cleaned_data["slug"] or slugify(title or "")[:100]
        if (slug or title) and not is_name(slug):
            raise forms.ValidationError(_NO_NAME)
        if Suite.objects.filter(slug=slug).exists():
            raise forms.ValidationError(
                f"A suite has the address {quoted(slug)} already. Enter another, or add to that "
                "suite with “Upload results” on its version’s page."
            )
        return slug


@Action(
    "start",
    "Make the board",
    title="Make a board from a result file",
    effect=[
        "The file’s tasks become a suite, its configurations become profiles, and its results fill "
        "the board. The board is private until you launch it. Task names, prompts and answers stay "
        "private after that too."
    ],
    rights=[*IMPORT_RIGHTS, *_PUBLISH_RIGHTS],
    form=FirstForm,
    tone="primary",
    is_previewed=True,
    creates=True,
)
def start_board(
    call: Call,
    title: str,
    slug: str,
    file: UploadedFile,
    options: Options,
    reported: bool,
) -> Done | Preview:
    with saved(file) as path:
        results = Results(path, options, reported)
        tasks = _tasks_in(results, SuiteTerms())
        manifest = first_manifest(slug, None, tasks, title=title, visibility="private")
        return preview_or_import(call, manifest, results)


def _tasks_in(results: Results, terms: SuiteTerms) -> list[str]:
    return check_file(results.path, results.path.name, terms, results.options).tasks


def _ticks(label: str, help_text: str) -> forms.MultipleChoiceField:
    widget = forms.CheckboxSelectMultiple({"class": "long-list"})
    return forms.MultipleChoiceField(
        label=label, help_text=help_text, required=False, widget=widget
    )


class NextForm(ResultsForm):
    label = forms.CharField(label="Version", max_length=200)
    carries = forms.BooleanField(
        label="Keep the results",
        required=False,
        initial=True,
        help_text="Attempts at the tasks that did not change count in the new version too.",
    )
    changed = _ticks("Tasks that changed", "Their earlier attempts do not count.")
    dropped = _ticks("Tasks to leave out", "")
    added = forms.CharField(
        label="Tasks to add",
        required=False,
        widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
        help_text="One on each line, named as in your result files.",
    )
    field_order = ("label", "carries", "changed", "dropped", "added")

    def __init__(self, version: SuiteVersion, *sent: Any) -> None:
        super().__init__(version, *sent)
        self.fields["file"].required = False
        self.fields[
            "file"
        ].help_text = "Optional: results for the new version. Any new task in them is added."

    def fit(self, version: SuiteVersion) -> None:
        self.initial = {"label": next_label(version)}
        self._keys = set(version.tasks.filter(until=None).values_list("task__key", flat=True))
        posed = version.posed_tasks().order_by("task__key")
        tasks = posed.values_list("task__key", "task__public_id")
        for name in ("changed", "dropped"):
            self.set_choices(name, [(key, f"{key} (task {public_id})") for key, public_id in tasks])

    def clean_added(self) -> list[str]:
        keys = [key for line in self.cleaned_data["added"].splitlines() if (key := line.strip())]
        if known := [quoted(key) for key in keys if key in self._keys]:
            raise forms.ValidationError(f"This version has {first_of(known, 5)} already.")
        return keys


@Action(
    "next",
    "Make the version",
    title="Make a new version",
    effect=[
        "It starts as a copy of this version, with its corrections, and is private until you "
        "launch it. This version stays as it is. Uploads that name no version go to the new one."
    ],
    rights=IMPORT_RIGHTS,
    form=NextForm,
    is_previewed=True,
    creates=True,
)
def make_next_version(
    call: Call,
    version: SuiteVersion,
    label: str,
    added: list[str],
    file: UploadedFile | None,
    options: Options,
    reported: bool,
    **choices: Any,
) -> Done | Preview:
    if file and not call.user.has_perms(_PUBLISH_RIGHTS):
        raise Refused("You may not publish results. Leave “Results file” empty.")
    with saved(file) if file else nullcontext() as path:
        if results := Results(path, options, reported) if path else None:
            terms = terms_of(version)
            any_task = replace(terms, keys=None, required=())
            found = _tasks_in(results, any_task)
            added = [*added, *(key for key in found if key not in (terms.keys or ()))]
        manifest = next_manifest(version, label, added=added, **choices)
        return preview_or_import(call, manifest, results, only_new=True)


class NextManifestForm(ManifestForm):
    def fit(self, version: SuiteVersion) -> None:
        if not self.is_bound:
            self.initial = {"text": manifest_text(next_manifest(version, next_label(version)))}


@Action(
    "next-manifest",
    "Make the version",
    title="Write the next version’s manifest",
    effect=[
        "Change its rules, categories, prompts or answers here. Give a task changed = true if its "
        "earlier attempts should not count."
    ],
    rights=IMPORT_RIGHTS,
    form=NextManifestForm,
    is_previewed=True,
    creates=True,
)
def write_next_version(call: Call, version: SuiteVersion, manifest: Manifest) -> Done | Preview:
    return preview_or_import(call, manifest, only_new=True)
