"""Suite versions: importing a manifest, editing its descriptions, opening and closing it."""

import hashlib
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse

from heldout.faults import Refused, counted
from heldout.suites.documents import decode_document
from heldout.suites.manifest import load_manifest
from leaderboard.actions.manifest_import import ImportReport, import_and_report
from leaderboard.admin.actions import Action, Done, PublicNote
from leaderboard.admin.base import ReadingAdmin
from leaderboard.admin.display import NOTHING, badge, link, list_url, page_url, pairs
from leaderboard.admin.sharing import Hide, LaunchBoard, MakeSecretLink
from leaderboard.admin.site import site
from leaderboard.admin.version_actions import (
    Calibrate,
    ChangeEmbargo,
    RegradeReplies,
    ReviewSuspects,
    SwitchKey,
)
from leaderboard.portal.private_pages import is_owner
from leaderboard.templatetags.heldout import with_code
from runs.journal import rehearsal
from runs.suites.importing import set_open, update_description
from tasks.models import Suite, SuiteVersion, VersionTask
from tasks.versions import DESCRIPTION

# Well within what a form's text fields may hold.
LARGEST_SHOWN_FILE = 2**20


class ManifestForm(forms.Form):
    file = forms.FileField(label="Manifest file", required=False, help_text="A suite.toml.")
    text = forms.CharField(
        label="Or its text",
        required=False,
        # Stripping would shift the line numbers in errors.
        strip=False,
        widget=forms.Textarea({"rows": 14, "class": "code", "spellcheck": "false"}),
        help_text="Send a manifest of more than 2 MB as a file.",
    )

    def clean(self) -> None:
        if self.errors:
            return
        file, text = self.cleaned_data["file"], self.cleaned_data["text"]
        if bool(file) == bool(text.strip()):
            raise forms.ValidationError("Choose a file or paste the text, one of the two.")
        content = file.read() if file else text.encode()
        try:
            self.manifest = load_manifest(content)
        except Refused as refusal:
            raise forms.ValidationError([refusal.message, *refusal.details()]) from None
        if file and len(content) <= LARGEST_SHOWN_FILE:
            # A browser forgets the file, so the preview's form gets its text.
            self.data = {"text": decode_document(content, "The manifest")}


class Import(Action[None]):
    name, label, tone = "import", "Import a manifest", "primary"
    effect = (
        'A new suite gets a public board, unless it has visibility = "private". A new version '
        "starts as private as the last, and keeps its corrections. Prompts and answers stay "
        "private, and so do task keys unless the manifest publishes them.",
        "An existing version is brought in line with the manifest. Once it has results, its tasks "
        "and rules are frozen, and only descriptions, prompts, calibration and what it carries "
        "from an earlier version can change.",
    )
    form_class = ManifestForm
    panel = "admin/heldout/import.html"
    verb = "add"
    # An import can overwrite a version, and its outcome tells whether a guessed prompt is right.
    also_needs = ("tasks.change_suiteversion", "tasks.view_prompt")
    shows_effect = True
    # Once the preview is on the page: what it is, and what the next request must still match.
    report: ImportReport | None = None
    shown = ""

    def perform(self, form: ManifestForm) -> Done | None:
        manifest = form.manifest
        revision = Suite.objects.filter(slug=manifest.slug).values_list("revision").first()
        stated = f"{revision} {manifest.model_dump_json(exclude_unset=True)}"
        shown = hashlib.sha256(stated.encode()).hexdigest()
        if self.request.POST.get("shown") != shown:
            with rehearsal():
                self.report, self.shown = import_and_report(manifest, self.actor), shown
            return None
        report = import_and_report(manifest, self.actor)
        for warning in report.warnings:
            messages.warning(self.request, with_code(warning))
        said = " ".join([f"Imported {report.summary}", *report.done.notes])
        return Done(with_code(said), report.done.version)


def _paragraphs(help_text: str = "") -> forms.CharField:
    return forms.CharField(required=False, help_text=help_text, widget=forms.Textarea({"rows": 4}))


class DescriptionForm(PublicNote):
    title = forms.CharField(max_length=200)
    summary = _paragraphs()
    about = _paragraphs("Markdown, without HTML or images.")
    grading = _paragraphs()
    contract = _paragraphs()
    source = _paragraphs()
    field_order = DESCRIPTION


class EditDescriptions(Action[SuiteVersion]):
    name, label = "mend", "Edit descriptions"
    effect = (
        "All of this is public. The new text replaces the old in every revision of this version, "
        "so this also removes a secret. The history names the fields that changed, not their text.",
        "Importing a manifest that still has the old text, or none, keeps the new one.",
    )
    form_class = DescriptionForm

    def initial(self) -> dict[str, Any]:
        return {name: getattr(self.subject, name) for name in DESCRIPTION}

    def perform(self, form: DescriptionForm) -> Done:
        texts = {name: form.cleaned_data[name] for name in DESCRIPTION}
        reason = form.cleaned_data["reason"]
        changed = update_description(self.subject, texts, self.actor, reason)
        return Done(f"Updated the {', '.join(changed)}.")


class Close(Action[SuiteVersion]):
    name, label = "close", "Close for uploads"
    effect = (
        "The board stays, and takes no more results until you open it again. Its uploads "
        "in review wait, and cannot be approved while it is closed.",
    )

    def applies(self) -> bool:
        return self.subject.is_open

    def perform(self, form: forms.Form) -> Done:
        set_open(self.subject, is_open=False)
        return Done("Closed for uploads.")


class Open(Action[SuiteVersion]):
    name, label = "open", "Open for uploads"
    effect = ("Uploads that name no version go to the suite's newest open one.",)

    def applies(self) -> bool:
        return not self.subject.is_open

    def perform(self, form: forms.Form) -> Done:
        set_open(self.subject, is_open=True)
        return Done("Open for uploads.")


@admin.register(SuiteVersion, site=site)
class VersionAdmin(ReadingAdmin):
    list_actions = (Import,)
    row_actions = (
        LaunchBoard,
        MakeSecretLink,
        ReviewSuspects,
        Calibrate,
        SwitchKey,
        RegradeReplies,
        ChangeEmbargo,
        EditDescriptions,
        Close,
        Open,
        Hide,
    )
    list_display = ("name", "title", "seen_by", "state", "its_tasks", "board", "graders")
    ordering = ("suite__slug", "-pk")
    fields = (
        "board",
        "results",
        "seen_by",
        "state",
        "its_tasks",
        "task_quality",
        *DESCRIPTION,
        "counting_rules",
        "created_at",
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[SuiteVersion]:
        versions = super().get_queryset(request).select_related("suite")
        posed = Q(tasks__until=None) & ~Q(tasks__status=VersionTask.Status.RETIRED)
        return versions.annotate(size=Count("tasks", filter=posed))  # type: ignore[no-any-return]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [name for name in self.fields if name != "task_quality" or is_owner(request.user)]

    def heading(self, row: SuiteVersion) -> str:
        return str(row)

    @admin.display(description="version", ordering="suite__slug")
    def name(self, version: SuiteVersion) -> str:
        return str(version)

    @admin.display(description="visibility", ordering="visibility")
    def seen_by(self, version: SuiteVersion) -> str:
        return badge(version.visibility.capitalize())

    @admin.display(description="uploads", ordering="is_open")
    def state(self, version: SuiteVersion) -> str:
        return badge("Open" if version.is_open else "Closed")

    @admin.display(description="tasks")
    def its_tasks(self, version: Any) -> str:
        return link(f"{list_url(VersionTask)}?version={version.pk}", counted(version.size, "task"))

    def board(self, version: SuiteVersion) -> str:
        url = reverse("board", args=[version.suite.slug], query={"version": version.label})
        return link(url, "View the board")

    def results(self, version: SuiteVersion) -> str:
        url = reverse("submit", query={"suite": version.suite.slug, "version": version.label})
        return link(url, "Upload results") if version.is_open else NOTHING

    def task_quality(self, version: SuiteVersion) -> str:
        url = reverse("task_quality", args=[version.suite.slug], query={"version": version.label})
        return link(url, "Which tasks earn their place?")

    def graders(self, version: SuiteVersion) -> str:
        return link(page_url(version, ReviewSuspects.name), "Suspects")

    @admin.display(description="rules")
    def counting_rules(self, version: SuiteVersion) -> str:
        return pairs(version.rules.model_dump(mode="json", exclude_none=True).items())
