"""What the page “Suspects” shows above its form."""

from typing import Any

from django.http import HttpRequest

from leaderboard.actions import grading_actions
from leaderboard.actions.attempt_actions import ATTEMPT_CORRECTIONS
from leaderboard.actions.browser import menu, menus
from leaderboard.actions.task_actions import TASK_CORRECTIONS
from leaderboard.diagnostics.cheats import flagged_attempts
from leaderboard.diagnostics.suspect_graders import MOST_SHOWN, Suspects
from runs.corrections.replies import outdated_verdicts
from runs.models import Attempt
from tasks.models import SuiteVersion


def suspects_context(
    request: HttpRequest, version: SuiteVersion, suspects: Suspects
) -> dict[str, Any]:
    """Each suspect task and attempt, with the corrections that could settle it."""
    cheats, outdated = flagged_attempts(version), outdated_verdicts(version)
    numbers = [each.pk for each, _ in cheats[:MOST_SHOWN]]
    numbers += [each.attempt for each in outdated[:MOST_SHOWN]]
    attempts = menus(
        request, ATTEMPT_CORRECTIONS, Attempt.objects.filter(pk__in=numbers).only("pk")
    )
    tasks = menus(request, TASK_CORRECTIONS, (each.use for each in suspects.flagged))
    return {
        "panel": "admin/heldout/suspects.html",
        "hides_form": not suspects.flagged,
        "suspects": suspects,
        "flagged": [(each, tasks[each.use.pk]) for each in suspects.flagged],
        "cheats": [(each, flags[0], attempts[each.pk]) for each, flags in cheats[:MOST_SHOWN]],
        "cheat_count": len(cheats),
        "outdated": [(each, attempts[each.attempt]) for each in outdated[:MOST_SHOWN]],
        "outdated_count": len(outdated),
        "version_menu": menu(request, grading_actions.VERSION_CORRECTIONS, version),
    }
