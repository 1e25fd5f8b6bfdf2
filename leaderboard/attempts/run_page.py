"""One run's attempts."""

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from leaderboard.actions.flag_actions import attempt_menus
from leaderboard.attempts.details import WITHHELD, words_for
from leaderboard.attempts.run_access import access_to
from leaderboard.attempts.run_filters import RunFilters
from leaderboard.portal.private_pages import signed_in
from runs.causes import cause_names
from runs.ledger.withdrawing import why_ended
from tasks.models import VersionTask

ATTEMPTS_A_PAGE = 100


@signed_in
@require_safe
def run_page(request: HttpRequest, user: User, run_id: int) -> HttpResponse:
    access = access_to(user, run_id)
    filters = RunFilters(access, request.GET)
    attempts = filters.attempts().defer("answer")
    page = Paginator(attempts, ATTEMPTS_A_PAGE).get_page(request.GET.get("page"))
    posed = VersionTask.objects.filter(version=access.version, task__in={a.task_id for a in page})
    tasks = {task.task_id: task for task in posed.current().defer("prompt")}
    flags = filters.flags(attempts.filter(position__in=[attempt.position for attempt in page]))
    corrections = attempt_menus(request, page, flags) if access.is_owner else {}
    causes = cause_names(access.version.suite_id)
    rows = [
        {
            "attempt": attempt,
            "task": (task := tasks.get(attempt.task_id)),
            "verdict": words_for(attempt, causes) if access.shows_verdict(task) else WITHHELD,
            "flags": flags.get((run_id, attempt.position), []),
            "corrections": corrections.get(attempt.pk),
        }
        for attempt in page
    ]
    choices = [(name, own, filters.chosen.get(name)) for name, own in filters.choices.items()]
    context = {
        "access": access,
        "filters": filters,
        "choices": choices,
        "page": page,
        "rows": rows,
        "may_correct": any(corrections.values()),
        "why_ended": access.run.until and why_ended(access.run.entry, access.run.until),
    }
    return render(request, "attempts/run.html", context)
