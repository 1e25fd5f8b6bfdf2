"""Makes a correction from an attempt's page."""

import hashlib
from functools import partial

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from heldout.faults import Refused
from leaderboard.actions.consequences import carry_out, try_out
from leaderboard.admin import site
from leaderboard.attempts.attempt_page import may_correct, render_attempt
from leaderboard.attempts.details import details_of
from leaderboard.attempts.forms import FORMS
from leaderboard.attempts.run_access import access_to
from leaderboard.attempts.run_filters import RunFilters
from leaderboard.portal.private_pages import explain, signed_in
from runs.models import Attempt


@signed_in
@require_POST
def correct(request: HttpRequest, user: User, run_id: int, position: int) -> HttpResponse:
    details = details_of(access := access_to(user, run_id), position)
    if access.is_owner and details.departure:
        raise Refused("This attempt is no longer on the board.")
    if not may_correct(user, details):
        raise PermissionDenied
    if request.POST.get("action") not in FORMS:
        raise Refused("Choose a correction on the attempt's page.")
    form = FORMS[request.POST["action"]](details, request.POST)
    if not form.is_valid():
        return render_attempt(request, user, details, form)
    change = partial(form.service(), actor=user, reason=form.cleaned_data["reason"])
    # With other input, or after another change to the board, the effect is shown afresh.
    stated = [access.version.suite.revision, form.action, form.cleaned_data]
    shown = hashlib.sha256(repr(stated).encode()).hexdigest()
    try:
        if form.is_previewed and request.POST.get("shown") != shown:
            consequence = try_out(access.version, change)
            return render_attempt(
                request, user, details, form, consequence=consequence, shown=shown
            )
        done = carry_out(access.version, change)
    except Refused as refusal:
        form.add_error(None, explain(refusal))
        return render_attempt(request, user, details, form)
    site.get_model_admin(Attempt).log_change(request, details.attempt, form.title)
    others = "".join(f" Also in version {each.after.version}." for each in done.elsewhere)
    messages.info(request, f"Done, as revision {done.after.revision}.{others}")
    for warning in done.warnings:
        messages.warning(request, warning)
    query = RunFilters(access, request.GET).query
    return redirect(reverse("attempt", args=[run_id, position]) + query)
