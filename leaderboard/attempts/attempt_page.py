"""One attempt: its verdict and why, and each step that led there."""

from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from leaderboard.attempts.details import AttemptDetails, details_of
from leaderboard.attempts.forms import FORMS, AttemptForm
from leaderboard.attempts.run_access import access_to
from leaderboard.attempts.run_filters import RunFilters
from leaderboard.attempts.steps import page_with, shown
from leaderboard.portal.private_pages import signed_in
from leaderboard.web.paths import RESOURCES

LONGEST_SEARCH = 200


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def attempt_page(request: HttpRequest, user: User, run_id: int, position: int) -> HttpResponse:
    """A search is posted, since a trace's words must not get into addresses and their logs."""
    return render_attempt(request, user, details_of(access_to(user, run_id), position))


def render_attempt(
    request: HttpRequest,
    user: User,
    details: AttemptDetails,
    sent: AttemptForm | None = None,
    **context: object,
) -> HttpResponse:
    attempt, filters = details.attempt, RunFilters(details.access, request.GET)
    before, after = filters.neighbours(attempt)

    def address(position: int | None) -> str | None:
        if position is None:
            return None
        return reverse("attempt", args=[attempt.run_id, position]) + filters.query

    step = request.POST.get("step") or request.GET.get("step") or ""
    search = request.POST.get("search", "").strip()[:LONGEST_SEARCH]
    forms = [
        sent if sent and sent.action == name else form(details)
        for name, form in (FORMS.items() if may_correct(user, details) else ())
    ]
    context |= {
        "details": details,
        "page": page_with(details.steps, int(step[:9]) if step.isdecimal() else 1, search),
        "search": search,
        "forms": [form for form in forms if form.applies() or form.is_bound],
        "query": filters.query,
        "here": address(attempt.position),
        "step_url": f"{address(attempt.position)}{'&' if filters.query else '?'}step=",
        "previous_url": address(before),
        "next_url": address(after),
    }
    return render(
        request, "attempts/attempt.html", context, status=400 if sent and sent.errors else 200
    )


def may_correct(user: User, details: AttemptDetails) -> bool:
    may_change = details.access.is_owner and user.has_perm("runs.change_attempt")
    return may_change and not details.departure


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
