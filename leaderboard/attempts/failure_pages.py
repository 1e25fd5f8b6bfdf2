"""Why a version's attempts fail: the groups, and one group with the form that names it."""

from collections import Counter
from dataclasses import dataclass
from typing import cast

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from heldout.failures.groups import Group, Tried
from heldout.formats.records import Outcome
from leaderboard.actions.browser import submit
from leaderboard.actions.group_actions import GroupCauseForm, name_group
from leaderboard.attempts.details import details_of
from leaderboard.attempts.run_access import access_to
from leaderboard.attempts.scope import scope_of
from leaderboard.diagnostics.failures import VersionFailures, failures_of
from leaderboard.portal.private_pages import form_page, posted, signed_in
from runs.causes import cause_names
from runs.traces import AttemptPlace

GROUPS_A_PAGE = 30
ATTEMPTS_A_PAGE = 50


@dataclass(frozen=True)
class ShownGroup:
    group: Group
    patterns: list[str]
    share: float
    # Each name with its number of attempts.
    causes: list[tuple[str, int]]
    # Each key with its number of attempts and its public ID.
    tasks: list[tuple[str, int, str]]

    @property
    def failed(self) -> list[AttemptPlace]:
        return [_place(it) for it in self.group.attempts if it.outcome == Outcome.FAILED]

    @property
    def typical(self) -> AttemptPlace:
        return _place(self.group.typical)


@signed_in
@require_safe
def failures_page(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    scope = scope_of(request, user, slug)
    failures, names = failures_of(scope.version), cause_names(scope.version.suite_id)
    groups = failures.found.groups(scope.holds)
    outcomes = Counter(each.outcome for group in groups for each in group.attempts)
    page = Paginator(groups, GROUPS_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "scope": scope,
        "failed": outcomes[Outcome.FAILED],
        "ungraded": outcomes[Outcome.UNGRADED],
        "page": page,
        "groups": [_shown(group, failures, outcomes.total(), names) for group in page],
        "may_name": name_group.permits(user, scope.version),
    }
    return render(request, "attempts/failures.html", context)


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def group_page(
    request: HttpRequest, user: User, slug: str, run_id: int, position: int
) -> HttpResponse:
    """A group goes by any of its attempts, since its title must not get into addresses."""
    scope = scope_of(request, user, slug)
    failures, names = failures_of(scope.version), cause_names(scope.version.suite_id)
    groups = failures.found.groups(scope.holds)
    group = next((it for it in groups if (run_id, position) in map(_place, it.attempts)), None)
    if group is None:
        raise Http404
    shown = _shown(group, failures, sum(len(it.attempts) for it in groups), names)
    may_name = name_group.permits(user, scope.version)
    form = GroupCauseForm(scope.version, posted(request), places=shown.failed)
    if form.is_bound and submit(request, name_group, scope.version, form):
        return redirect(f"{reverse('failures', args=[slug])}?{scope.query}")
    listed = sorted(group.attempts, key=lambda each: (each.task, each.profile))
    page = Paginator(listed, ATTEMPTS_A_PAGE).get_page(request.GET.get("page"))
    return form_page(
        request,
        "attempts/failure_group.html",
        form,
        scope=scope,
        shown=shown,
        may_name=may_name and shown.failed,
        details=details_of(access_to(user, shown.typical[0]), shown.typical[1]),
        page=page,
        rows=[(each, names.get(failures.causes.get(_place(each), 0))) for each in page],
        has_own_titles=any(each.title != group.title for each in page),
    )


def _shown(
    group: Group, failures: VersionFailures, total: int, names: dict[int, str]
) -> ShownGroup:
    causes = Counter(failures.causes.get(_place(each), 0) for each in group.attempts)
    return ShownGroup(
        group,
        failures.found.patterns(group),
        len(group.attempts) / total,
        [(names[cause], count) for cause, count in causes.most_common() if cause],
        [(key, count, failures.task_ids[key]) for key, count in group.tasks],
    )


def _place(attempt: Tried) -> AttemptPlace:
    return cast(AttemptPlace, attempt.place)
