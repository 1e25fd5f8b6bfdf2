"""What a version needs from its owner, each with the page on which to deal with it."""

from collections.abc import Iterator
from typing import NamedTuple

from django.contrib.auth.models import User
from django.urls import reverse

from heldout.faults import counted, first_of
from heldout.formats.records import Outcome
from heldout.suites.answers import AMBIGUOUS
from leaderboard.actions import evaluation_actions, grading_actions, version_actions
from leaderboard.actions.action import Action
from leaderboard.actions.browser import offered
from leaderboard.actions.upload_actions import ASKED_TO_WITHDRAW
from leaderboard.admin.display import list_url, page_url
from leaderboard.boards.build import cached_board
from leaderboard.boards.selection import Selection, suite_state
from leaderboard.diagnostics.cheats import attempts_that_count, flagged_attempts
from leaderboard.diagnostics.suspect_graders import unruled_attempts
from leaderboard.portal.private_pages import is_owner
from runs.access.grants import suites_open_to
from runs.models import Attempt, Evaluation, Upload
from runs.suites.still_to_run import still_to_run
from runs.traces.background import StillCopying
from tasks.models import SuiteVersion
from tasks.version_tasks import count_pending


class Need(NamedTuple):
    title: str
    # What it means, or what to do.
    detail: str
    # Empty if this user can do nothing about it.
    url: str
    # Whether somebody, or a verdict, waits for the owner.
    is_urgent: bool = True


def needs_of(version: SuiteVersion, user: User) -> list[Need]:
    return [
        *_reviews(version, user),
        *(_doubts(version, user) if is_owner(user) else ()),
        *_gaps(version, user),
        *_launch(version, user),
    ]


def upload_url(version: SuiteVersion, user: User) -> str:
    """Empty if the user's upload would be refused."""
    if not (version.is_open and suites_open_to(user).filter(pk=version.suite_id).exists()):
        return ""
    return reverse("submit", query={"suite": version.suite.slug, "version": version.label})


def view_url(name: str, version: SuiteVersion) -> str:
    return reverse(name, args=[version.suite.slug], query={"version": version.label})


def _action_url(action: Action, version: SuiteVersion, user: User) -> str:
    return page_url(version, action.name) if offered(user, [action], version) else ""


def _reviews(version: SuiteVersion, user: User) -> Iterator[Need]:
    uploads, evaluations = version.uploads, version.evaluations
    queues = [
        ("upload", " in review", uploads.filter(status=Upload.Status.IN_REVIEW)),
        ("withdrawal request", "", uploads.filter(ASKED_TO_WITHDRAW)),
        ("evaluation request", "", evaluations.filter(status=Evaluation.Status.REQUESTED)),
    ]
    for noun, state, rows in queues:
        kind = rows.model._meta.model_name
        may_see = user.has_perm(f"runs.view_{kind}") or user.has_perm(f"runs.change_{kind}")
        if may_see and (oldest := rows.order_by("pk").first()):
            size = rows.count()
            detail = (
                "Its sender waits for your decision." if size == 1 else "Start with the oldest."
            )
            yield Need(counted(size, noun) + state, detail, page_url(oldest))


def _doubts(version: SuiteVersion, user: User) -> Iterator[Need]:
    slug, page = version.suite.slug, _action_url(grading_actions.dismiss, version, user)
    if unruled := unruled_attempts(version).count():
        yield Need(
            f"{counted(unruled, 'answer')} to rule on",
            "An unclear answer is ungraded until you rule on it.",
            f"{list_url(Attempt)}?entry__version={version.pk}&matched={AMBIGUOUS}",
        )
    if flags := cached_board(Selection(slug, version.label), suite_state(slug)).open_flags:
        detail = "A task’s grader or answer may be wrong. The board says how many flags are open."
        yield Need(f"{counted(flags, 'open flag')} on graders", detail, page)
    yield from _cheats(version, page)
    sizes = {
        outcome.word: attempts_that_count(version).filter(outcome=outcome).count()
        for outcome in (Outcome.FAILED, Outcome.UNGRADED)
    }
    if said := [counted(size, f"{word} attempt") for word, size in sizes.items() if size]:
        detail = "See them grouped by what went wrong."
        yield Need(" and ".join(said), detail, view_url("failures", version), is_urgent=False)


def _cheats(version: SuiteVersion, page: str) -> Iterator[Need]:
    try:
        cheats = len(flagged_attempts(version))
    except StillCopying as copying:
        detail = "Signs of cheating show here once that is done."
        yield Need(f"Reading the traces: {copying.percent}%", detail, page, is_urgent=False)
        return
    if cheats:
        detail = "A flag changes no score until you act on it."
        yield Need(f"{counted(cheats, 'attempt')} may have cheated", detail, page)


def _gaps(version: SuiteVersion, user: User) -> Iterator[Need]:
    if pending := count_pending(version):
        yield Need(
            f"{counted(pending, 'task')} to calibrate",
            "A task is off the board until its calibration is shown.",
            _action_url(grading_actions.show_calibration, version, user),
        )
    upload = upload_url(version, user)
    if not attempts_that_count(version).exists():
        yield Need("No results yet", "Upload a result file.", upload)
    elif lacking := {name: keys for name, keys in still_to_run(version).profiles.items() if keys}:
        run = _action_url(evaluation_actions.evaluate_missing, version, user)
        whose = (f"{name} ({counted(len(keys), 'task')})" for name, keys in lacking.items())
        yield Need(
            f"{counted(len(lacking), 'profile')} with tasks still to run",
            f"{first_of(whose, 3)}.",
            # With no runner, an evaluation would wait for ever.
            run if run and version.suite.runners.exists() else upload,
            is_urgent=False,
        )


def _launch(version: SuiteVersion, user: User) -> Iterator[Need]:
    if version.visibility == "private":
        detail = "Only staff, its submitters and holders of a secret link can see this board."
        url = _action_url(version_actions.launch_board, version, user)
        yield Need("Not launched", detail, url)
