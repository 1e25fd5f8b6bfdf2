"""Making, listing and revoking one's API tokens."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from leaderboard.portal.private_pages import form_page, page_of, posted, signed_in
from leaderboard.portal.sent_twice import was_sent_before
from runs.access.tokens import create_token, revoke_token, suites_for_tokens
from runs.models import Profile


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Where you will use it, such as “nightly CI”.")
    days = forms.TypedChoiceField(
        label="Expires after",
        choices=[(days, f"{days} days") for days in (7, 30, 90, 365)],
        coerce=int,
        initial=90,
    )

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data)
        self.open_suites = suites_for_tokens(user)
        self.fields["suites"] = forms.ModelMultipleChoiceField(
            self.open_suites,
            to_field_name="slug",
            widget=forms.CheckboxSelectMultiple,
            initial=self.open_suites if len(self.open_suites) == 1 else None,
            error_messages={"required": "Choose at least one suite."},
        )
        self.order_fields(["name", "suites", "days"])


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def tokens(request: HttpRequest, user: User) -> HttpResponse:
    form = TokenForm(user, posted(request))
    if not form.is_valid():
        page = page_of(request, user.tokens.prefetch_related("suites").order_by("-pk"))
        return form_page(request, "portal/tokens.html", form, page=page)
    name, suites = form.cleaned_data["name"], list(form.cleaned_data["suites"])
    if was_sent_before(request):
        messages.info(request, f"The token “{name}” has been made, and cannot be shown again.")
        return redirect("tokens")
    own = Profile.objects.filter(standing__owner=user, standing__retired_at=None).order_by("pk")
    # Shown in this response, with no redirect, so that no session or cookie ever holds it.
    context = {
        "text": create_token(user, suites, name, form.cleaned_data["days"]),
        "name": name,
        "suite": suites[0],
        "profile": own.first() or "PROFILE_ID",
        "package": settings.PACKAGE,
        "site_url": request.build_absolute_uri("/").rstrip("/"),
    }
    return render(request, "portal/token_created.html", context)


@signed_in
@require_POST
def revoke(request: HttpRequest, user: User, token_id: int) -> HttpResponse:
    token = get_object_or_404(user.tokens.all(), pk=token_id)
    revoke_token(token)
    messages.success(request, f"The token “{token.name}” no longer works.")
    return redirect("tokens")
