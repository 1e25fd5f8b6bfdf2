"""One's own profiles, and asking for another."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from heldout.faults import Refused
from leaderboard.actions.profile_form import ProfileForm
from leaderboard.portal.private_pages import form_page, posted, signed_in
from runs.access.grants import suites_open_to
from runs.models import RequestStatus
from runs.profiles.requests import request_profile


@signed_in
@require_safe
def own_profiles(request: HttpRequest, user: User) -> HttpResponse:
    context = {
        "standings": user.profiles.order_by("profile"),
        "requests": user.profile_requests.exclude(status=RequestStatus.GRANTED).order_by("-pk"),
        "may_ask": suites_open_to(user).exists(),
    }
    return render(request, "portal/profiles.html", context)


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def ask_for_profile(request: HttpRequest, user: User) -> HttpResponse:
    form, refusal = ProfileForm(posted(request)), None
    if form.is_valid():
        try:
            request_profile(user, form.spec)
        except Refused as refused:
            refusal = refused
        else:
            messages.success(request, f"You have asked for the profile {form.spec.id}.")
            return redirect("own_profiles")
    may_ask = suites_open_to(user).exists()
    return form_page(request, "portal/profile_request.html", form, refusal, may_ask=may_ask)
