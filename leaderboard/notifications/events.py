"""Finds what is worth telling in what the database holds."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import Model
from django.utils import timezone

from heldout.boards.analysis.overview import Summary
from leaderboard.actions.upload_actions import ASKED_TO_WITHDRAW
from leaderboard.boards.build import summary_if_sound
from leaderboard.boards.gate import listed_states
from leaderboard.boards.selection import Selection, SuiteState
from runs.evaluations.standing import is_stuck, why_waiting
from runs.leases import EVALUATIONS
from runs.models import (
    Evaluation,
    Grant,
    JournalLine,
    ProfileRequest,
    Recipient,
    RequestStatus,
    Upload,
)
from tasks.models import Suite, SuiteVersion

# These kinds last until the owner decides, and can then come about again.
REQUESTS = ("upload", "withdrawal", "access", "profile", "evaluation")
# How long after its run an evaluation's results may still be waiting for a worker.
LONGEST_PUBLISHING = timedelta(days=7)


class Event(NamedTuple):
    kind: str
    key: str
    # `row` is the key of what it is about. `version`, `suite` and `profile` are keys too.
    facts: dict[str, Any]


class News(NamedTuple):
    """What the journal has that a recipient was not told, and the recipient's fields after it."""

    events: list[Event]
    revisions: dict[str, int]
    leaders: dict[str, list[str]]


def standing_events() -> list[Event]:
    """Those that can be seen from how things stand. Each is found again at every sweep."""
    return [*_requests(), *_evaluations()]


def _event(kind: str, row: Model, *occasion: object, **facts: Any) -> Event:
    return Event(kind, ":".join(map(str, (row.pk, *occasion))), {"row": row.pk, **facts})


def _requests() -> Iterator[Event]:
    uploads = Upload.objects.only("version", "due_at")
    for upload in uploads.filter(status=Upload.Status.IN_REVIEW):
        # An approved upload can be back in review before the next sweep.
        yield _event("upload", upload, upload.due_at.timestamp(), version=upload.version_id)
    for upload in uploads.filter(ASKED_TO_WITHDRAW):
        yield _event("withdrawal", upload, version=upload.version_id)
    for grant in Grant.objects.filter(status=RequestStatus.REQUESTED):
        yield _event("access", grant, suite=grant.suite_id)
    for request in ProfileRequest.objects.filter(status=RequestStatus.REQUESTED):
        yield _event("profile", request)
    for each in Evaluation.objects.filter(status=Evaluation.Status.REQUESTED):
        yield _event("evaluation", each, version=each.version_id, profile=each.profile_id)


def _evaluations() -> Iterator[Event]:
    ended = Evaluation.objects.filter(
        status=Evaluation.Status.ENDED, ended_at__gt=timezone.now() - LONGEST_PUBLISHING
    )
    for each in ended.select_related("upload"):
        if each.state in ("finished", "failed"):
            yield _event(each.state, each, version=each.version_id, profile=each.profile_id)
    for each in EVALUATIONS.unfinished().select_related("version", "runner"):
        if is_stuck(each) and (why := why_waiting(each)):
            # Runners take it up and give it back again and again, which is news only after work.
            about = {"version": each.version_id, "profile": each.profile_id, "why": why}
            yield _event("stuck", each, why, each.done, **about)


def current_revisions() -> dict[str, int]:
    return {str(pk): revision for pk, revision in Suite.objects.values_list("pk", "revision")}


def news_for(recipient: Recipient) -> News:
    """By each suite's revision, since only those are committed in their order."""
    news = News([], current_revisions(), dict(recipient.leaders))
    for suite, revision in news.revisions.items():
        if (told := recipient.revisions.get(suite, -1)) == revision:
            continue
        lines = JournalLine.objects.filter(suite=int(suite), revision__range=(told + 1, revision))
        for line in lines.filter(details__has_key="falls"):
            news.events.extend(_falls(line))
        states = listed_states()
        for version in SuiteVersion.objects.filter(pk__in=lines.values("version")):
            state = states.get(version.suite.slug)
            if state and state.opens_at(version, revision) == revision:
                _follow_leader(news, version, state, told)
    return news


def _falls(line: JournalLine) -> Iterator[Event]:
    for profile, fall in line.details["falls"].items():
        about = {"version": line.version_id, "revision": line.revision, "profile": profile}
        yield _event("fall", line, profile, upload=line.upload_id, **about, **fall)


def _follow_leader(news: News, version: SuiteVersion, state: SuiteState, told: int) -> None:
    def board_at(revision: int | None) -> Summary | None:
        return summary_if_sound(Selection(version.suite.slug, version.label, revision), state)

    if (board := board_at(None)) is None:
        return
    former, leaders = news.leaders.get(str(version.pk)), list(board.standing.leaders)
    if former is None:
        earlier = board_at(told) if state.opens_at(version, told) == told else None
        former = list(earlier.standing.leaders) if earlier else []
    # A leader that is caught up with, and then gets away again, is not a new one.
    is_tie = len(leaders) > 1 and len(former) == 1 and former[0] in leaders
    news.leaders[str(version.pk)] = former if is_tie else leaders
    if former and len(leaders) == 1 and leaders != former:
        row = next(row for row in board.rows if row.profile.id == leaders[0])
        about = {"version": version.pk, "revision": board.revision, "profile": leaders[0]}
        lead = {"rate": row.rate, "peers": len(board.standing.peers)}
        news.events.append(
            _event(
                "leader",
                version,
                board.revision,
                checked=row.provenance.is_checked,
                **about,
                **lead,
            )
        )
