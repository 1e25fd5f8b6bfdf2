"""A version's life: importing it, describing it, who may see it, and whether it takes uploads."""

import io
from contextlib import nullcontext
from typing import cast

from django import forms
from django.db.models import Exists, OuterRef, Q
from django.http import FileResponse
from django.urls import reverse

from heldout.faults import Refused
from heldout.suites.documents import decode_document
from heldout.suites.manifest import Manifest, Visibility, load_manifest
from leaderboard.actions.action import Action, Call, Done, Preview, revision_of
from leaderboard.actions.fields import ActionForm, PublicNote, PublicReason
from leaderboard.actions.manifest_import import Results, import_and_report, publish_and_report
from runs.access.grants import digest_of
from runs.access.visibility import revoke_links, set_visibility, share
from runs.corrections.redaction import redact_reason
from runs.journal import lock_version, rehearsal
from runs.model_cards import reprice
from runs.models import Entry, JournalLine, ShareLink
from runs.suites.importing import set_open, update_description
from tasks.models import PrivateSpan, SuiteVersion
from tasks.stored_manifest import manifest_of, manifest_text
from tasks.versions import DESCRIPTION

_CHANGE = ["tasks.change_suiteversion"]
# An import can overwrite a version, and its outcome tells whether a guessed prompt is right.
IMPORT_RIGHTS = ["tasks.add_suiteversion", *_CHANGE, "tasks.view_prompt"]
# Well within what a form's text fields may hold.
LARGEST_SHOWN_FILE = 2**20


class ManifestForm(ActionForm):
    file = forms.FileField(label="Manifest file", required=False, help_text="A suite.toml.")
    text = forms.CharField(
        label="Or its text",
        required=False,
        # Stripping would shift the line numbers in errors.
        strip=False,
        widget=forms.Textarea({"rows": 14, "class": "code", "spellcheck": "false"}),
        help_text="Send a manifest of more than 2 MB as a file.",
    )

    def clean(self) -> dict[str, Manifest] | None:
        if self.errors:
            return None
        file, text = self.cleaned_data["file"], self.cleaned_data["text"]
        if bool(file) == bool(text.strip()):
            raise forms.ValidationError("Choose a file or paste the text, one of the two.")
        content = file.read() if file else text.encode()
        try:
            manifest = load_manifest(content)
        except Refused as refusal:
            raise forms.ValidationError([refusal.message, *refusal.details()]) from None
        if file and len(content) <= LARGEST_SHOWN_FILE:
            # A browser forgets the file, so the preview's form gets its text.
            self.data = {"text": decode_document(content, "The manifest")}
        return {"manifest": manifest}


@Action(
    "import",
    "Import a manifest",
    effect=[
        'A new suite gets a public board, unless it has visibility = "private". A new version '
        "starts as private as the last, and keeps its corrections. Prompts and answers stay "
        "private, and so do task keys unless the manifest publishes them.",
        "An existing version is brought in line with the manifest. Once it has results, its tasks "
        "and rules are frozen, and only descriptions, prompts, calibration and what it carries "
        "from an earlier version can change.",
    ],
    rights=IMPORT_RIGHTS,
    form=ManifestForm,
    is_previewed=True,
    creates=True,
)
def import_version(call: Call, manifest: Manifest) -> Done | Preview:
    return preview_or_import(call, manifest)


def preview_or_import(
    call: Call, manifest: Manifest, results: Results | None = None, *, only_new: bool = False
) -> Done | Preview:
    revision = revision_of(manifest.slug)
    is_confirmed = call.confirms(token := call.token_at(revision))
    if results:
        report = publish_and_report(manifest, results, call.user, dry_run=not is_confirmed)
    else:
        with nullcontext() if is_confirmed else rehearsal():
            report = import_and_report(manifest, call.actor, only_new=only_new)
    if not is_confirmed:
        return Preview(report, token, call.refusal_at(revision), "actions/import_preview.html")
    said = " ".join([f"Imported {report.summary}", *report.done.notes])
    return Done(said, report.done.version, report.warnings)


@Action(
    "manifest",
    "Download the manifest",
    effect=[
        "You get this version as it stands, with its corrected answers, key, embargo and "
        "descriptions. It holds prompts and answers, so keep it private. The download is logged."
    ],
    rights=[*_CHANGE, "tasks.view_prompt"],
)
def download_manifest(call: Call, version: SuiteVersion) -> Done:
    content = io.BytesIO(manifest_text(manifest_of(version)).encode())
    return Done(download=FileResponse(content, as_attachment=True, filename="suite.toml"))


def _paragraphs(help_text: str = "") -> forms.CharField:
    return forms.CharField(required=False, help_text=help_text, widget=forms.Textarea({"rows": 4}))


class DescriptionForm(PublicNote):
    title = forms.CharField(max_length=200)
    summary = _paragraphs()
    about = _paragraphs("Markdown, without HTML or images.")
    grading = _paragraphs()
    contract = _paragraphs()
    source = _paragraphs()

    def fit(self, version: SuiteVersion) -> None:
        self.initial = {name: getattr(version, name) for name in DESCRIPTION}


@Action(
    "mend",
    "Edit descriptions",
    effect=[
        "All of this is public. The new text replaces the old in every revision of this version, "
        "so this also removes a secret. The history names the fields that changed, not their text.",
        "Importing a manifest that still has the old text, or none, keeps the new one.",
    ],
    rights=_CHANGE,
    form=DescriptionForm,
)
def edit_descriptions(call: Call, version: SuiteVersion, reason: str, **texts: str) -> Done:
    changed = update_description(version, texts, call.actor, reason)
    return Done(f"Updated the {', '.join(changed)}.")


@Action(
    "redact",
    "Redact reason",
    effect=[
        f"For a reason that holds a secret. Replaces it with “{JournalLine.REDACTED}” for good, "
        "and adds a line that says so. Visitors may have read it, so replace the secret too."
    ],
    rights=["runs.change_journalline"],
    applies=~Q(reason__in=["", JournalLine.REDACTED]),
    form=PublicReason,
    tone="danger",
)
def redact_journal_line(call: Call, line: JournalLine, reason: str) -> Done:
    redact_reason(line, call.actor, reason)
    return Done("The reason is redacted.")


@Action(
    "close",
    "Close for uploads",
    effect=[
        "The board stays, and takes no more results until you open it again. Its uploads "
        "in review wait, and cannot be approved while it is closed."
    ],
    rights=_CHANGE,
    applies=Q(is_open=True),
)
def close_for_uploads(call: Call, version: SuiteVersion) -> Done:
    set_open(version, is_open=False)
    return Done("Closed for uploads.")


@Action(
    "open",
    "Open for uploads",
    effect=["Uploads that name no version go to the suite's newest open one."],
    rights=_CHANGE,
    applies=Q(is_open=False),
)
def open_for_uploads(call: Call, version: SuiteVersion) -> Done:
    set_open(version, is_open=True)
    return Done("Open for uploads.")


@Action(
    "reprice",
    "Take today’s prices",
    effect=[
        "Estimates this board’s costs again, at your own prices under Models or else at those that "
        "the site now lists. Costs that a file stated stay, and so do earlier revisions."
    ],
    rights=["runs.change_modelcard"],
    applies=Q(Exists(Entry.objects.filter(version=OuterRef("pk")))),
)
def take_prices(call: Call, version: SuiteVersion) -> Done:
    if not reprice(version, call.actor):
        return Done("This board has today’s prices already.")
    return Done(f"Its costs are estimated again, as revision {revision_of(version.suite.slug)}.")


class LaunchForm(ActionForm):
    visibility = forms.ChoiceField(
        label="Who can find it",
        widget=forms.RadioSelect,
        initial="public",
        choices=[
            ("public", "Everyone: it is on the home page and in the API’s list"),
            ("unlisted", "Anyone with its address: it is in no list"),
        ],
    )
    history = forms.ChoiceField(
        label="The revisions made while it was private",
        widget=forms.RadioSelect,
        initial="private",
        choices=[
            ("private", "Stay private: the public history says only that there were some"),
            ("public", "Become public, with every result that was ever withdrawn or corrected"),
        ],
    )

    def fit(self, version: SuiteVersion) -> None:
        if not version.private_spans.exists():
            del self.fields["history"]


@Action(
    "launch",
    "Launch",
    effect=[
        "The board opens to the public, with the profiles and the models on it. Prompts, answers "
        "and traces stay private. What others copy from it cannot be taken back."
    ],
    rights=_CHANGE,
    applies=~Q(visibility="public"),
    form=LaunchForm,
    tone="primary",
)
def launch_board(
    call: Call, version: SuiteVersion, visibility: Visibility, history: str = "private"
) -> Done:
    return Done(set_visibility(version, visibility, call.actor, with_history=history == "public"))


@Action(
    "reveal",
    "Open the history",
    effect=[
        "The revisions that were made while this version was private become public, with every "
        "result that was ever withdrawn or corrected in them. This cannot be undone."
    ],
    rights=_CHANGE,
    applies=~Q(visibility="private")
    & Q(Exists(PrivateSpan.objects.filter(version=OuterRef("pk")))),
    tone="danger",
)
def open_history(call: Call, version: SuiteVersion) -> Done:
    # Read under the lock, so that this cannot launch a board that was hidden a moment ago.
    visibility = cast(Visibility, lock_version(version.pk).visibility)
    set_visibility(version, visibility, call.actor, with_history=True)
    return Done(f"The whole history of {version} is now open.")


@Action(
    "hide",
    "Make private",
    effect=[
        "This version’s pages, pictures, badges and JSON become a 404 to all but staff, the "
        "suite’s submitters and holders of a secret link. The suite’s other versions stay as "
        "they are, and so do copies that others have made. If you launch it again, every link "
        "that was public works again."
    ],
    rights=_CHANGE,
    applies=~Q(visibility="private"),
    tone="danger",
)
def make_private(call: Call, version: SuiteVersion) -> Done:
    return Done(set_visibility(version, "private", call.actor))


class ShareForm(ActionForm):
    note = forms.CharField(
        label="For whom", required=False, max_length=200, help_text="To tell it from others later."
    )


@Action(
    "share",
    "Make a secret link",
    effect=[
        "Whoever has the link sees this suite’s private boards, with no account, as the public "
        "would after a launch. It works until you revoke it, or nothing is private any more."
    ],
    rights=_CHANGE,
    applies=Q(visibility="private"),
    form=ShareForm,
    makes_link=True,
)
def make_secret_link(call: Call, version: SuiteVersion, note: str) -> Done:
    secret = share(version.suite, note)
    stored = ShareLink.objects.get(digest=digest_of(secret))
    return Done(row=stored, link=reverse("secret_link", args=[secret]))


@Action(
    "revoke",
    "Revoke the link",
    effect=["It stops working at once, also in the browsers that have opened it."],
    rights=["runs.change_sharelink"],
    applies=Q(revoked_at=None),
    tone="danger",
)
def revoke_secret_link(call: Call, link: ShareLink) -> Done:
    revoke_links(ShareLink.objects.filter(pk=link.pk))
    return Done("The link no longer works.")
