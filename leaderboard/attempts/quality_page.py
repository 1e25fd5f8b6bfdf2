"""How hard, telling and flaky each task is. For the owner."""

from collections import Counter

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from heldout.boards.analysis.quality import FINDINGS, FLAKY, TaskQuality
from heldout.stats.items import FEWEST_PROFILES
from leaderboard.actions.browser import Link, menu, menus
from leaderboard.actions.grading_actions import VERSION_CORRECTIONS
from leaderboard.actions.task_actions import TASK_CORRECTIONS
from leaderboard.attempts.scope import owners_version
from leaderboard.boards.links import board_url
from leaderboard.boards.selection import Selection
from leaderboard.diagnostics.task_quality import (
    context_reading,
    exposure_of,
    origins_of,
    quality_of,
)
from leaderboard.portal.private_pages import signed_in
from tasks.models import SuiteVersion, VersionTask

TASKS_A_PAGE = 100
# Each is a field and whether its highest values come first.
ORDERS = {
    "doubtful": None,
    "hardest": ("difficulty", True),
    "easiest": ("difficulty", False),
    "telling": ("discrimination", True),
    "flakiest": ("flakiness", True),
}
ORDER_NAMES = {"doubtful": "Most doubtful", "telling": "Most telling"}


@signed_in
@require_safe
def quality_page(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    version = owners_version(request, user, slug)
    tasks = quality_of(version)
    counts = Counter[str](task.finding for task in tasks)
    counts["flaky"] = sum(task.is_flaky for task in tasks)
    kinds = [
        (kind, words, counts[kind])
        for kind, words in [*FINDINGS.items(), ("flaky", "Flaky")]
        if counts[kind]
    ]
    show = next((kind for kind, *_ in kinds if kind == request.GET.get("show")), None)
    order = next((each for each in ORDERS if each == request.GET.get("order")), "doubtful")
    shown = [it for it in tasks if show in (None, it.finding) or (show == "flaky" and it.is_flaky)]
    origins = origins_of(version)
    models = exposure_of(version, origins)
    model = next((it for it in models if it.model == request.GET.get("older_than")), None)
    shown = [it for it in shown if model is None or it.task in model.older]
    prompts = [it for it in origins.values() if it.review or it.prompt_by]
    page = Paginator(_ordered(shown, order), TASKS_A_PAGE).get_page(request.GET.get("page"))
    first_prompts = sorted(prompts, key=lambda it: not it.review)[:TASKS_A_PAGE]
    listed = {it.task for it in page} | {it.task for it in first_prompts}
    corrections = _corrections(request, version, listed)
    context = {
        "version_corrections": menu(request, VERSION_CORRECTIONS, version),
        "may_correct": any(corrections.values()),
        "version": version,
        "board_url": board_url(Selection(slug, version.label)),
        "total": len(tasks),
        "counts": dict(counts),
        "idle": counts["unsolved"] + counts["trivial"],
        "has_results": any(task.profiles for task in tasks),
        "has_enough": any(task.profiles >= FEWEST_PROFILES for task in tasks),
        "has_repeats": any(task.repeated_by for task in tasks),
        "kinds": kinds,
        "show": show,
        "orders": {each: ORDER_NAMES.get(each, each.capitalize()) for each in ORDERS},
        "order": order,
        "page": page,
        "rows": [
            (
                task,
                FINDINGS[task.finding],
                origins[task.task],
                sum(task.task in it.older for it in models),
                corrections[task.task],
            )
            for task in page
        ],
        "models": models,
        "model": model,
        "exposed": len({task for it in models for task in it.older}),
        "undated_models": sum(it.released is None for it in models),
        "prompts": [(each, corrections[each.task]) for each in first_prompts],
        "more_prompts": max(len(prompts) - TASKS_A_PAGE, 0),
        "to_review": sum(bool(it.review) for it in prompts),
        "model_written": sum(bool(it.prompt_by) for it in prompts),
        "reading": context_reading(version),
        "fewest_profiles": FEWEST_PROFILES,
        "flaky": FLAKY,
    }
    return render(request, "attempts/quality.html", context)


def _corrections(
    request: HttpRequest, version: SuiteVersion, ids: set[str]
) -> dict[str, list[Link]]:
    """Each task's menu, by its public ID."""
    tasks = VersionTask.objects.filter(version=version, task__public_id__in=ids).current()
    rows = list(tasks.select_related("task").only("task__public_id"))
    links = menus(request, TASK_CORRECTIONS, rows)
    return {row.task.public_id: links[row.pk] for row in rows}


def _ordered(tasks: list[TaskQuality], order: str) -> list[TaskQuality]:
    """Unknown comes last."""
    if (chosen := ORDERS[order]) is None:
        return tasks
    field, descending = chosen
    known = [task for task in tasks if getattr(task, field) is not None]
    known.sort(key=lambda task: getattr(task, field), reverse=descending)
    return known + [task for task in tasks if getattr(task, field) is None]
