"""One task: each profile's result on it, and its attempts."""

from dataclasses import replace
from functools import partial

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from ninja import Field, Query

from heldout.boards.analysis.task import (
    ATTEMPTS_ON_A_PAGE,
    TaskResults,
    place_of_task,
    task_results,
)
from heldout.boards.analysis.view import paging_of
from heldout.boards.notation import money_places
from heldout.boards.values import Board
from heldout.boards.wording import CAUSES
from leaderboard.boards.build import board_in_view
from leaderboard.boards.links import board_url
from leaderboard.boards.selection import Selection, asked_page
from leaderboard.boards.tasks import attempts_at_task
from leaderboard.rendering.endpoints import ListedQuery, PageNumber, board_json, endpoint
from leaderboard.rendering.errors import public_page
from leaderboard.rendering.layout import View, board_page, navigation, page_links, rows_in_copy

PROFILES_ON_A_PAGE = 25
MOST_SIBLINGS = 20
# Those that no attempt on the page has get no column.
COLUMNS = (
    *("score", "summary_true", "input_tokens", "output_tokens", "cached_tokens", "total_tokens"),
    *("wall_seconds", "cost_usd", "turns", "tool_calls", "finished_at", "cache_write_tokens"),
)


class TaskQuery(ListedQuery):
    page: PageNumber = Field(default_factory=str, description="The page of the attempts.")


@public_page
def task(request: HttpRequest, slug: str, task_id: str) -> HttpResponse:
    pages = {name: asked_page(request.GET, name) for name in ("page", "profile_page")}
    context = partial(_context, task_id, pages)
    return board_page(request, slug, "task", "task.html", context, task_id, **pages)


@endpoint(
    "/boards/{slug}/tasks/{task_id}",
    "task",
    "One task's cells and attempts",
    TaskResults,
    may_withhold=True,
)
def task_json(
    request: HttpRequest, slug: str, task_id: str, query: Query[TaskQuery]
) -> HttpResponseBase:
    page = asked_page(vars(query))
    key = ("task", task_id, page)
    return board_json(
        request,
        slug,
        lambda board: task_results(board, task_id, attempts_at_task, page),
        key,
    )


def _context(task_id: str, pages: dict[str, int], view: View) -> dict[str, object]:
    board, selection, _ = view
    if task_id in board.set_aside.retired:
        return {"task": {"id": task_id}, "history_url": board_url(selection, "history")}

    def url(anchor: str, **changed: int) -> str:
        return f"{board_url(selection, 'task', task_id, **(pages | changed))}#{anchor}"

    # A copy has one page for a task.
    in_copy = rows_in_copy(view)
    attempts_size, profiles_size = in_copy or ATTEMPTS_ON_A_PAGE, in_copy or PROFILES_ON_A_PAGE
    results = task_results(board, task_id, attempts_at_task, pages["page"], attempts_size)
    down = paging_of(len(board.rows), profiles_size, pages["profile_page"], "profile_page")
    lines = list(zip(board.rows, results.rows, strict=True))[down.shown]
    profiles = {row.profile.id: row.profile for row in board.rows}
    attempts = [dict(attempt) for attempt in results.attempts]
    return {
        **_neighbours(results, board, selection),
        "place": _place(task_id, view),
        "in_category": in_copy and _in_category(results, view),
        "results": results,
        "cost_places": money_places(attempt["cost_usd"] for attempt in attempts),
        "task": results.task,
        "passed": sum(cell.passed for cell in results.rows),
        "graded": sum(cell.graded for cell in results.rows),
        "ungraded": sum(cell.ungraded for cell in results.rows),
        "not_run": sum(cell.status == "not_run" for cell in results.rows),
        "attempts_url": board_url(selection, "task_attempts", task_id),
        "lines": lines,
        "attempts": [
            (profiles[each["profile"]], each, _in_words(each["reason"] or each["cause"] or ""))
            for each in attempts
        ],
        "has": {name: any(each[name] is not None for each in attempts) for name in COLUMNS},
        "profile_links": page_links(
            "Configurations", down, lambda page: url("cells", profile_page=page)
        ),
        "attempt_links": page_links(
            "Attempts", results.paging, lambda page: url("attempts", page=page)
        ),
        "all_attempts_url": board_url(selection, "api:attempts_csv"),
        "json_url": board_url(selection, "api:task", task_id),
    }


def _place(task_id: str, view: View) -> dict[str, object]:
    """Where the task stands among those in view, and the ways to the others."""
    tasks, at = view.board.tasks, place_of_task(view.board, task_id)

    def url(place: int) -> str | None:
        is_there = 0 <= place < len(tasks)
        return board_url(view.selection, "task", tasks[place].id) if is_there else None

    return {
        "position": at + 1,
        "total": len(tasks),
        "previous_url": url(at - 1),
        "next_url": url(at + 1),
        "tasks_url": board_url(view.selection, "tasks"),
    }


def _in_category(results: TaskResults, view: View) -> dict[str, object] | None:
    """A copy has one file for a task, which also holds the links for its category's view."""
    if not (task := results.task).category:
        return None
    selection = replace(view.selection, category=task.category)
    view = View(board_in_view(selection, view.state), selection, view.state)
    return {**navigation(view, "task", (task.id,), {}), "place": _place(task.id, view)}


def _neighbours(results: TaskResults, board: Board, selection: Selection) -> dict[str, object]:
    task = results.task
    group = [each.id for each in board.tasks if each.group == task.group] if task.group else []
    siblings = [each for each in group if each != task.id]
    return {
        "category_url": board_url(replace(selection, category=task.category)),
        "siblings": {it: board_url(selection, "task", it) for it in siblings[:MOST_SIBLINGS]},
        "more_siblings": max(0, len(siblings) - MOST_SIBLINGS),
    }


def _in_words(why: str) -> str:
    """A cause of the suite's own stays as its owner wrote it."""
    return why.replace("_", " ") if why in CAUSES else why
