"""Getting the right to upload: by asking, or by invitation."""

from http import HTTPStatus
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from heldout.faults import Refused
from leaderboard.portal.private_pages import form_page, posted, private, signed_in
from leaderboard.portal.sent_twice import once
from leaderboard.portal.upload_forms import versions_open_to
from runs.access.grants import accept_invitation, open_invitation, request_access, suites_open_to
from tasks.models import Suite


class AccessForm(forms.Form):
    note = forms.CharField(
        label="Note for the admins",
        required=False,
        max_length=1000,
        widget=forms.Textarea({"rows": 3}),
        help_text="Who you are, what you will run, and how to reach you. Never public.",
    )

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data)
        suites = Suite.objects.filter(versions__is_open=True, versions__visibility="public")
        suites = suites.exclude(grants__user=user)
        self.suites = suites.exclude(pk__in=suites_open_to(user)).distinct().order_by("slug")
        self.fields["suite"] = forms.ModelChoiceField(
            self.suites,
            to_field_name="slug",
            empty_label=None,
            error_messages={"invalid_choice": "You have asked for that already, or it is closed."},
        )
        self.order_fields(["suite", "note"])


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def access(request: HttpRequest, user: User) -> HttpResponse:
    form = AccessForm(user, posted(request))
    if not form.is_valid():
        return access_page(request, user, form)
    request_access(user, form.cleaned_data["suite"], form.cleaned_data["note"])
    messages.success(request, "Your request is with the admins. Their answer will show here.")
    return redirect("access")


def access_page(request: HttpRequest, user: User, form: AccessForm) -> HttpResponse:
    return form_page(
        request,
        "portal/access.html",
        form,
        grants=user.grants.select_related("suite").order_by("suite__slug"),
        open_slugs={version.suite.slug for version in versions_open_to(user)},
    )


@private
@once
@require_http_methods(["GET", "HEAD", "POST"])
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    """Only a POST spends it, so that a chat program's link preview cannot."""
    try:
        if request.method != "POST":
            context = {"invitation": open_invitation(secret)}
            return render(request, "portal/invitation.html", context)
        if not isinstance(request.user, User):
            return redirect_to_login(request.path)
        suite = accept_invitation(request.user, secret).suite
    except Refused as refusal:
        refused = {"heading": "This invitation does not work", "message": refusal.message}
        return render(request, "portal/refused.html", refused, status=HTTPStatus.NOT_FOUND)
    messages.success(request, f"You can now upload to {suite}.")
    return redirect(reverse("submit", query={"suite": suite.slug}))
