"""Launching and hiding a version, and the secret links to a private one."""

from typing import Any

from django import forms
from django.contrib import admin
from django.template.response import TemplateResponse
from django.urls import reverse

from heldout.faults import Refused
from leaderboard.admin.actions import Action, Done
from leaderboard.admin.base import ReadingAdmin
from leaderboard.admin.display import badge
from leaderboard.admin.site import site
from leaderboard.portal.private_pages import was_sent_before
from runs.access import visibility
from runs.access.grants import digest_of
from runs.models import ShareLink
from tasks.models import SuiteVersion


class LaunchForm(forms.Form):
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
        choices=[
            (
                "private",
                "Stay private: the public history says only that there were some",
            ),
            ("public", "Become public, with every result that was ever withdrawn or corrected"),
        ],
    )


class LaunchBoard(Action[SuiteVersion]):
    name, label, tone = "launch", "Launch", "primary"
    effect = (
        "The board opens to the public, with the profiles and the models on it. Prompts, answers "
        "and traces stay private. What others copy from it cannot be taken back.",
    )

    def applies(self) -> bool:
        return self.subject.visibility != "public"

    def make_form(self, data: Any = None, files: Any = None) -> forms.Form:
        form = LaunchForm(data)
        if not self.subject.private_spans.exists():
            del form.fields["history"]
        return form

    def perform(self, form: LaunchForm) -> Done:
        chosen, with_history = form.cleaned_data["visibility"], form.cleaned_data.get("history")
        return Done(
            visibility.set_visibility(
                self.subject, chosen, self.actor, with_history=with_history == "public"
            )
        )


class Hide(Action[SuiteVersion]):
    name, label, tone = "hide", "Make private", "danger"
    effect = (
        "This version’s pages, pictures, badges and JSON become a 404 to all but staff, the "
        "suite’s submitters and holders of a secret link. The suite’s other versions stay as "
        "they are, and so do copies that others have made. If you launch it again, every link "
        "that was public works again.",
    )

    def applies(self) -> bool:
        return self.subject.visibility != "private"

    def perform(self, form: forms.Form) -> Done:
        return Done(visibility.set_visibility(self.subject, "private", self.actor))


class ShareForm(forms.Form):
    note = forms.CharField(
        label="For whom", required=False, max_length=200, help_text="To tell it from others later."
    )


class MakeSecretLink(Action[SuiteVersion]):
    name, label = "share", "Make a secret link"
    effect = (
        "Whoever has the link sees this suite’s private boards, with no account, as the public "
        "would after a launch. It works until you revoke it, or nothing is private any more.",
    )
    form_class = ShareForm

    def applies(self) -> bool:
        return self.subject.visibility == "private"

    def perform(self, form: ShareForm) -> Done:
        if was_sent_before(self.request):
            raise Refused(
                "That link was made, and cannot be shown again. To make another, confirm."
            )
        secret = visibility.share(self.subject.suite, form.cleaned_data["note"])
        context = {
            **site.each_context(self.request),
            "title": "Secret link",
            "opts": SuiteVersion._meta,
            "stored": ShareLink.objects.get(digest=digest_of(secret)),
            "link": self.request.build_absolute_uri(reverse("secret_link", args=[secret])),
        }
        # A page of its own, since a message would be kept in a cookie or the session.
        return Done("", None, TemplateResponse(self.request, "admin/heldout/link.html", context))


class Revoke(Action[ShareLink]):
    name, label, tone = "revoke", "Revoke the link", "danger"
    effect = ("It stops working at once, also in the browsers that have opened it.",)

    def applies(self) -> bool:
        return self.subject.revoked_at is None

    def perform(self, form: forms.Form) -> Done:
        visibility.revoke_links(ShareLink.objects.filter(pk=self.subject.pk))
        return Done("The link no longer works.")


@admin.register(ShareLink, site=site)
class ShareLinkAdmin(ReadingAdmin):
    row_actions = (Revoke,)
    list_display = ("__str__", "note", "state", "created_at")
    list_select_related = ("suite",)
    ordering = ("-pk",)
    fields = ("state", "its_suite", "note", "created_at", "revoked_at")

    def heading(self, row: ShareLink) -> str:
        return f"Secret {row}"

    @admin.display(description="status")
    def state(self, link: ShareLink) -> str:
        return badge("Revoked" if link.revoked_at else "Open")

    @admin.display(description="suite")
    def its_suite(self, link: ShareLink) -> str:
        return link.suite.slug
