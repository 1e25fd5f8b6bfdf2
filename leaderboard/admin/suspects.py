"""What the page “Suspects” shows above its form."""

from typing import Any

from django.http import HttpRequest

from leaderboard.actions import grading_actions
from leaderboard.actions.browser import menu, menus
from leaderboard.actions.flag_actions import attempt_menus
from leaderboard.actions.task_actions import TASK_CORRECTIONS
from leaderboard.diagnostics.cheats import dismissed_attempts, flagged_attempts
from leaderboard.diagnostics.suspect_graders import MOST_SHOWN, Suspects
from runs.corrections.replies import outdated_verdicts
from runs.models import Attempt
from runs.traces import stored_trace
from tasks.models import SuiteVersion


def suspects_context(
    request: HttpRequest, version: SuiteVersion, suspects: Suspects
) -> dict[str, Any]:
    """Each suspect task and attempt, with the corrections that could settle it."""
    cheats, outdated = flagged_attempts(version), outdated_verdicts(version)
    numbers = [each.pk for each, _ in cheats[:MOST_SHOWN]]
    numbers += [each.attempt for each in outdated[:MOST_SHOWN]]
    dismissed = dismissed_attempts(version).order_by("task__public_id", "pk")
    numbers += [each.pk for each in dismissed[:MOST_SHOWN]]
    listed = Attempt.objects.filter(pk__in=numbers).only("run", "position")
    attempts = attempt_menus(request, listed, {(each.run_id, each.position) for each, _ in cheats})
    version_menu = menu(request, grading_actions.VERSION_CORRECTIONS, version)
    tasks = menus(request, TASK_CORRECTIONS, (each.use for each in suspects.flagged))
    return {
        "panel": "admin/heldout/suspects.html",
        "hides_form": not suspects.flagged,
        "suspects": suspects,
        "flagged": [(each, _reply(each.failure), tasks[each.use.pk]) for each in suspects.flagged],
        "cheats": [(each, flags[0], attempts[each.pk]) for each, flags in cheats[:MOST_SHOWN]],
        "cheat_count": len(cheats),
        "outdated": [(each, attempts[each.attempt]) for each in outdated[:MOST_SHOWN]],
        "outdated_count": len(outdated),
        "dismissed": [(each, attempts[each.pk]) for each in dismissed[:MOST_SHOWN]],
        "dismissed_count": dismissed.count(),
        "version_menu": version_menu,
        "key_url": next((url for url, it in version_menu if it is grading_actions.switch_key), ""),
    }


def _reply(attempt: Attempt | None) -> str | None:
    """The answer that the site holds, or else the end of its trace's."""
    if attempt is None or attempt.redacted or attempt.answer is not None:
        return attempt.answer if attempt else None
    trace = stored_trace(attempt.run, attempt.position)
    return trace.answer if trace else None
