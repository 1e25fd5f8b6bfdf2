"""Corrections to an attempt's signs of cheating."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from django.db.models import Q
from django.http import HttpRequest

from leaderboard.actions.action import Action, Call, Done, correct_at_once
from leaderboard.actions.attempt_actions import ATTEMPT_CORRECTIONS, TO_JUDGE
from leaderboard.actions.browser import Link, menus
from leaderboard.actions.fields import PublicNote
from leaderboard.diagnostics.cheats import IS_DISMISSED, flags_on
from runs.corrections.cheat_flags import dismiss_cheat_flags, reopen_cheat_flags
from runs.models import Attempt
from runs.traces import AttemptPlace


@Action(
    "dismiss",
    "Dismiss the cheat flag",
    effect=[
        "For a false alarm. The verdict stays, and the attempt no longer needs attention. The "
        "board’s history names neither the profile nor the task."
    ],
    rights=TO_JUDGE,
    applies=lambda attempt: bool(flags_on(attempt)),
    form=PublicNote,
)
def dismiss(call: Call, attempt: Attempt, reason: str) -> Done:
    kinds = {flag.kind for flag in flags_on(attempt)}
    change = partial(dismiss_cheat_flags, attempt, kinds, call.actor, reason)
    return correct_at_once(attempt.entry.version, change)


@Action(
    "reopen",
    "Reopen the cheat flag",
    effect=["The attempt needs attention again. Its verdict stays."],
    rights=TO_JUDGE,
    applies=Q(IS_DISMISSED, until=None),
    form=PublicNote,
)
def reopen(call: Call, attempt: Attempt, reason: str) -> Done:
    change = partial(reopen_cheat_flags, attempt, call.actor, reason)
    return correct_at_once(attempt.entry.version, change)


# What a page about one attempt offers.
EVERY_CORRECTION = (ATTEMPT_CORRECTIONS[0], dismiss, reopen, *ATTEMPT_CORRECTIONS[1:])


def attempt_menus(
    request: HttpRequest, attempts: Iterable[Attempt], flagged: Collection[AttemptPlace]
) -> dict[Any, list[Link]]:
    """For a list, which already knows the flags that `dismiss` would look up one by one."""
    known = replace(dismiss, applies=lambda each: (each.run_id, each.position) in flagged)
    return menus(request, [known if it is dismiss else it for it in EVERY_CORRECTION], attempts)
