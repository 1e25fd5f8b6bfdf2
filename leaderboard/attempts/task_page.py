"""Every profile's attempts at one task, and two of them side by side. For the owner."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from heldout.boards.analysis.task import place_of_task
from heldout.boards.refusals import NotShown
from heldout.formats.records import Outcome
from heldout.suites.answers import gist
from leaderboard.actions.browser import menu, menus
from leaderboard.actions.flag_actions import EVERY_CORRECTION, attempt_menus
from leaderboard.actions.task_actions import TASK_CORRECTIONS
from leaderboard.attempts.details import details_of, expected_answers, words_for
from leaderboard.attempts.numbering import places_in_cells
from leaderboard.attempts.run_access import access_to
from leaderboard.attempts.steps import block, page_with
from leaderboard.boards.build import board_in_view
from leaderboard.boards.gate import admit
from leaderboard.boards.links import board_url
from leaderboard.boards.selection import Selection, SuiteState, resolve
from leaderboard.diagnostics.cheats import cheat_flags
from leaderboard.portal.private_pages import is_owner, private, signed_in
from runs.causes import cause_names
from runs.models import Attempt, Run
from runs.traces import traces_of
from runs.traces.copying import ANSWER_LENGTH
from tasks.models import VersionTask

ATTEMPTS_A_PAGE = 100
# Answers are grouped over at most this many attempts.
MOST_GROUPED = 2000
SHOWN_GROUPS = 20


@dataclass
class AnswerGroup:
    example: str
    first: Attempt
    # The name of the task's answer that they give, if they give one.
    gives: str | None
    outcomes: Counter[str] = field(default_factory=Counter)
    profiles: dict[str, None] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.outcomes.total()

    @property
    def ends(self) -> list[tuple[str, int]]:
        return self.outcomes.most_common()


@private
@require_safe
def task_page(request: HttpRequest, slug: str, task_id: str) -> HttpResponse:
    """A board's cells lead here for everyone, so anyone else is sent on to the public page."""
    try:
        selection, state = admit(request, slug)
        if not is_owner(request.user):
            place_of_task(board_in_view(selection, state), task_id)
            return redirect(board_url(selection, "task", task_id))
        task = _find_task(selection, state, task_id)
    except NotShown:
        raise Http404 from None
    attempts = Attempt.objects.filter(entry__version=task.version, task=task.task).current()
    profiles = sorted(set(attempts.values_list("entry__profile", flat=True)))
    profile = next((each for each in profiles if each == request.GET.get("profile")), None)
    runs = Run.objects.filter(pk__in=attempts.values("run"))
    ordered = attempts.select_related("entry", "run").defer("entry__totals")
    ordered = ordered.order_by("entry__profile", "run", "position")
    listed = ordered.filter(entry__profile=profile) if profile else ordered
    page = Paginator(listed, ATTEMPTS_A_PAGE).get_page(request.GET.get("page"))
    grouped = list(ordered[:MOST_GROUPED])
    answers, flags = _answers([*grouped, *page], runs), cheat_flags(task.version, attempts, runs)
    groups = _groups(grouped, answers, task)
    corrections = attempt_menus(request, page, flags)
    places = places_in_cells(task.version, list(page))
    in_order = sorted(page, key=lambda each: (each.entry.profile_id, places.get(each.pk, ())))
    picked = request.GET.getlist("pick")
    causes = cause_names(task.version.suite_id)
    context: dict[str, Any] = {
        "task": task,
        "task_corrections": menu(request, TASK_CORRECTIONS, task),
        "may_correct": any(corrections.values()),
        "version": task.version,
        "prompt": block("message", "", task.prompt) if task.prompt else None,
        "expected": expected_answers(task),
        "profile": profile,
        "profiles": profiles,
        "page": page,
        "picked_wrongly": "compare" in request.GET,
        "picked": len(picked),
        "rows": [
            {
                "attempt": attempt,
                "place": places.get(attempt.pk),
                "is_picked": f"{attempt.run_id}.{attempt.position}" in picked,
                "verdict": words_for(attempt, causes),
                "answer": answers[attempt.pk],
                "is_redacted": attempt.redacted,
                "flags": flags.get((attempt.run_id, attempt.position), []),
                "corrections": corrections[attempt.pk],
            }
            for attempt in in_order
        ],
        "groups": groups[:SHOWN_GROUPS],
        "other_groups": len(groups[SHOWN_GROUPS:]),
        "is_cut_short": len(grouped) == MOST_GROUPED,
        "board_url": board_url(Selection(slug, task.version.label)),
    }
    return render(request, "attempts/task.html", context)


@signed_in
@require_safe
def pair_page(request: HttpRequest, user: User, slug: str, task_id: str) -> HttpResponse:
    if not is_owner(user):
        raise Http404
    places = [re.fullmatch(r"(\d{1,18})\.(\d{1,9})", each) for each in request.GET.getlist("pick")]
    if len(places) != 2:
        # Back to the list as it was, where the ticks can be changed.
        query = request.GET.copy()
        query["compare"] = "1"
        return redirect(
            reverse("task_attempts", args=[slug, task_id], query=query, fragment="attempts")
        )
    sides = [details_of(access_to(user, int(each[1])), int(each[2])) for each in places if each]
    tasks = [(side.access.version.suite.slug, side.attempt.task.public_id) for side in sides]
    if tasks != [(slug, task_id)] * 2:
        raise Http404
    corrections = menus(request, EVERY_CORRECTION, (side.attempt for side in sides))
    pages = [(side, page_with(side.steps, 1), corrections[side.attempt.pk]) for side in sides]
    return render(request, "attempts/pair.html", {"sides": pages, "first": sides[0]})


def _find_task(selection: Selection, state: SuiteState, task_id: str) -> VersionTask:
    version, _, _ = resolve(selection, state)
    if not task_id.isprintable():
        raise Http404
    posed = VersionTask.objects.filter(version=version).current()
    return get_object_or_404(
        posed.select_related("task", "version__suite"), task__public_id=task_id
    )


def _answers(attempts: list[Attempt], runs: QuerySet[Run]) -> dict[int, str | None]:
    """The end of each attempt's answer: the one that the site holds, or else its trace's."""
    traces = traces_of(runs).filter(position__in={attempt.position for attempt in attempts})
    traced = {
        (run, at): answer for run, at, answer in traces.values_list("run", "position", "answer")
    }
    return {
        each.pk: traced.get((each.run_id, each.position))
        if each.answer is None and not each.redacted
        else each.answer and each.answer[-ANSWER_LENGTH:]
        for each in attempts
    }


def _groups(
    attempts: list[Attempt], answers: dict[int, str | None], task: VersionTask
) -> list[AnswerGroup]:
    """By the answer that they give or the value that they end on; by text if there is no key."""
    groups: dict[object, AnswerGroup] = {}
    for attempt in attempts:
        if (answer := answers[attempt.pk]) is None:
            continue
        gives = next(
            (each.name for each in expected_answers(task, attempt.matched) if each.is_given), None
        )
        value = gist(answer) if task.answers else " ".join(answer.casefold().split())
        group = groups.setdefault((gives,) if gives else value, AnswerGroup(answer, attempt, gives))
        group.outcomes[Outcome(attempt.outcome).word] += 1
        group.profiles[attempt.entry.profile_id] = None
    return sorted(groups.values(), key=lambda group: -group.size)
