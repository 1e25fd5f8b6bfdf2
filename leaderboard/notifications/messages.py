"""The words of a notification. It names only what a visitor could find on the site just now.

A profile goes by its ID, which has no room for markup or a mention, as its model's name has.
"""

from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Model
from django.utils import timezone

from heldout.boards.notation import percent
from heldout.faults import counted
from leaderboard.admin.display import page_url
from leaderboard.boards.gate import listed_states
from leaderboard.boards.links import absolute, board_url
from leaderboard.boards.selection import Selection
from leaderboard.notifications.addresses import Message
from runs.access.visibility import private_profiles, unannounced_profiles
from runs.models import Evaluation, Grant, Notification, ProfileRequest, Upload
from tasks.embargo import embargo_on
from tasks.models import Suite, SuiteVersion


class Kind(NamedTuple):
    title: str
    sentence: str
    # The table of its `row`, whose page in the admin it links to.
    model: type[Model]


_EVALUATION = "An evaluation of {profile} on {board}"
KINDS = {
    "upload": Kind("an upload waits for review", "An upload to {board} waits for review.", Upload),
    "withdrawal": Kind(
        "a withdrawal request", "A submitter asks to withdraw an upload from {board}.", Upload
    ),
    "access": Kind("an access request", "Someone asks for the right to upload to {board}.", Grant),
    "profile": Kind("a profile request", "A submitter asks for a new profile.", ProfileRequest),
    "evaluation": Kind("an evaluation request", f"{_EVALUATION} waits for approval.", Evaluation),
    "finished": Kind("an evaluation finished", f"{_EVALUATION} is published.", Evaluation),
    "failed": Kind(
        "an evaluation failed", f"{_EVALUATION} ran, but its results were refused.", Evaluation
    ),
    "stuck": Kind("an evaluation is stuck", f"{_EVALUATION} is stuck: {{why}}.", Evaluation),
    "leader": Kind("a new leader", "The lead on {board} has passed to {profile}.", SuiteVersion),
    "fall": Kind(
        "a profile fell behind",
        "A new run of {profile} on {board} is clearly behind its earlier ones.",
        Upload,
    ),
}
_WHY_STUCK = {
    "obstacle": "it cannot run as things stand",
    "no_runner": "no runner is in touch",
    "silent_runner": "its runner has gone quiet",
}


def message_of(notification: Notification) -> Message:
    kind, facts = KINDS[notification.kind], notification.facts
    version = _listed_version(facts)
    board, profile = "a board that is not public", "a profile"
    if version:
        board = version.title + (f" (version {version.label})" if "version" in facts else "")
        profile = _public_id(facts.get("profile")) or profile
    why = _WHY_STUCK.get(facts.get("why"))
    lines = [kind.sentence.format(board=board, profile=profile, why=why)]
    if version and notification.kind in ("leader", "fall"):
        if notification.kind == "leader":
            lines.append(_lead(facts))
        # As in the board's history: a rate on a few tasks is close to a per-task result.
        elif not embargo_on(version, timezone.now().date()):
            lines.append(_fall(facts))
        path = board_url(Selection(version.suite.slug, version.label))
    else:
        path = page_url(kind.model(pk=facts.get("upload") or facts["row"]))
    return _message(kind.title, *lines, absolute(path))


def trial_message() -> Message:
    return _message("a test", "Notifications reach this address.", absolute("/"))


def _message(title: str, *lines: str) -> Message:
    return Message(f"{settings.SITE_NAME}: {title}", "\n".join(lines))


def _listed_version(facts: dict[str, Any]) -> SuiteVersion | None:
    """Its version, or its suite's newest. An unlisted board's name is the key to it."""
    states = listed_states()
    own = {"pk": facts["version"]} if "version" in facts else {"suite": facts.get("suite")}
    for version in SuiteVersion.objects.filter(**own).select_related("suite").reverse():
        if state := states.get(version.suite.slug):
            revision = facts.get("revision", state.revision)
            if all(state.opens_at(version, each) == each for each in (revision, state.revision)):
                return version
    return None


def _public_id(profile: str | None) -> str | None:
    nobody = Suite.objects.none()
    secrets = (private_profiles(nobody), unannounced_profiles(nobody))
    return None if any(each.filter(pk=profile).exists() for each in secrets) else profile


def _lead(facts: dict[str, Any]) -> str:
    reported = "" if facts["checked"] else " (self-reported)"
    peers = f", but cannot be told apart from {counted(facts['peers'], 'other')}"
    return f"It is at {percent(facts['rate'])}{reported}{peers if facts['peers'] else ''}."


def _fall(facts: dict[str, Any]) -> str:
    tasks = counted(facts["tasks"], "task")
    return f"It went from {percent(facts['was'])} to {percent(facts['now'])}, on {tasks}."
