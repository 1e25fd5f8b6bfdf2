"""One attempt: its verdict and why, each step that led there, and the forms that correct it."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.forms import BoundField, Form
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from heldout.faults import Refused
from leaderboard.actions.action import Action, Done, Preview
from leaderboard.actions.browser import offered, submit
from leaderboard.actions.flag_actions import EVERY_CORRECTION
from leaderboard.attempts.details import AttemptDetails, details_of
from leaderboard.attempts.run_access import access_to
from leaderboard.attempts.run_filters import RunFilters
from leaderboard.attempts.searches import search_of, to_results
from leaderboard.attempts.steps import page_with, shown
from leaderboard.portal.private_pages import signed_in
from leaderboard.web.paths import RESOURCES


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def attempt_page(request: HttpRequest, user: User, run_id: int, position: int) -> HttpResponse:
    access = access_to(user, run_id)
    if request.method == "POST":
        return to_results(request)
    return _render(request, user, details_of(access, position))


@signed_in
@require_POST
def correct(request: HttpRequest, user: User, run_id: int, position: int) -> HttpResponse:
    """Takes any of the page's forms. Their fields are prefixed with the action's name."""
    details = details_of(access := access_to(user, run_id), position)
    if not access.is_owner:
        raise PermissionDenied
    action = next((it for it in EVERY_CORRECTION if it.name == request.POST.get("action")), None)
    if action is None:
        raise Refused("Choose a correction on the attempt's page.")
    if not action.permits(user, details.attempt):
        raise PermissionDenied
    form = action.form(details.attempt, request.POST, prefix=action.name)
    result = submit(request, action, details.attempt, form)
    if not isinstance(result, Done):
        return _render(request, user, details, (action, form), result)
    query = RunFilters(access, request.GET).query
    # With no fragment, a browser would keep the form's, and scroll the verdict out of view.
    return redirect(f"{reverse('attempt', args=[run_id, position])}{query}#top")


def _render(
    request: HttpRequest,
    user: User,
    details: AttemptDetails,
    sent: tuple[Action, Form] | None = None,
    preview: Preview | None = None,
) -> HttpResponse:
    attempt, filters = details.attempt, RunFilters(details.access, request.GET)
    before, after = filters.neighbours(attempt)

    def address(position: int | None) -> str | None:
        if position is None:
            return None
        return reverse("attempt", args=[attempt.run_id, position]) + filters.query

    step, search = request.GET.get("step", ""), search_of(request).words
    actions = offered(user, EVERY_CORRECTION, attempt) if details.access.is_owner else []
    forms = {it.name: (it, it.form(attempt, prefix=it.name)) for it in actions}
    if sent:
        forms[sent[0].name] = sent
    context = {
        "details": details,
        "page": page_with(details.steps, int(step[:9]) if step.isdecimal() else 1, search),
        "search": search,
        "forms": list(forms.values()),
        "cause_field": _cause_field(forms["label"][1]) if "label" in forms else None,
        "preview": preview,
        "query": filters.query,
        "here": address(attempt.position),
        "step_url": f"{address(attempt.position)}{'&' if filters.query else '?'}step=",
        "previous_url": address(before),
        "next_url": address(after),
    }
    status = 400 if sent and sent[1].errors else 200
    return render(request, "attempts/attempt.html", context, status=status)


def _cause_field(form: Form) -> BoundField | None:
    """With the key that leads to it."""
    if "cause" not in form.fields:
        return None
    form.fields["cause"].widget.attrs["aria-keyshortcuts"] = "c"
    return form["cause"]


@signed_in
@require_safe
def export(request: HttpRequest, user: User, run_id: int, position: int) -> HttpResponse:
    """One file that needs no site, and loads nothing."""
    if not (access := access_to(user, run_id)).is_owner:
        raise Http404
    details = details_of(access, position)
    sheets = (RESOURCES / "static/heldout" / name for name in ("site.css", "attempts.css"))
    context = {
        "details": details,
        "steps": list(map(shown, details.steps)),
        "styles": "\n".join(sheet.read_text("utf-8") for sheet in sheets),
        "is_export": True,
    }
    name = f"{access.version.suite.slug}-run-{run_id}-attempt-{position}.html"
    return HttpResponse(
        render_to_string("attempts/export.html", context),
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )
