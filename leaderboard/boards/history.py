"""A suite's journal as the public may know it, and where a board's carried attempts come from."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from heldout.boards.refusals import NotFound
from heldout.boards.values import OPERATOR, Board, Row
from leaderboard.boards.selection import SuiteState
from runs.access.visibility import private_profiles
from runs.models import JournalLine, Profile
from tasks.embargo import embargo_on
from tasks.models import Suite, SuiteVersion, VersionTask

EVENTS_PER_PAGE = 50
SHOWN_CORRECTIONS = 5


@dataclass(frozen=True)
class RateChange:
    profile: str
    # None where the profile had, or has, no rate.
    before: float | None
    after: float | None


@dataclass(frozen=True)
class Event:
    revision: int
    version: str
    action: str
    at: datetime
    # Who submitted the upload that it concerns. Admins are not named.
    submitter: str | None
    reason: str
    details: Mapping[str, Any]
    # For a correction: the rates that it moved.
    effect: tuple[RateChange, ...] | None
    embargoed: bool


@dataclass(frozen=True)
class History:
    slug: str
    revision: int
    page: int
    pages: int
    # Newest first.
    events: tuple[Event, ...]
    # Whether a version on view had revisions while it was private, which are left out.
    has_private_revisions: bool = False


@dataclass(frozen=True)
class CarryNotice:
    source: str
    # Public IDs.
    changed: list[str]
    # Each row that lacks tasks, how many, and their IDs unless there is an embargo.
    to_run: list[tuple[Row, int, list[str]]]


def load_history(slug: str, state: SuiteState, page: int) -> History:
    lines = state.lines(slug).order_by("-revision")
    pages = math.ceil(lines.count() / EVENTS_PER_PAGE)
    if not 1 <= page <= pages:
        raise NotFound(f"This history has no such page. Its last is {pages}.")
    rows = lines.values(
        *("revision", "version__label", "action", "created_at", "reason", "details"),
        *("upload", "upload__submitter__username", "effect__rates"),
    )[(page - 1) * EVENTS_PER_PAGE : page * EVENTS_PER_PAGE]
    versions = list(SuiteVersion.objects.filter(suite__slug=slug))
    embargoed = {each.label for each in versions if embargo_on(each, state.today, versions)}
    hidden = {each.label for each in versions if not state.shows(each)}
    # One that left the board before its launch can still be retired or redacted afterwards.
    secrets = private_profiles(Suite.objects.none()) if state.closed else Profile.objects.none()
    unnamed = set(secrets.values_list("pk", flat=True))
    events = (
        _event(row, hidden, embargoed=row["version__label"] in embargoed)
        for row in rows
        if row["details"].get("profile") not in unnamed
    )
    launched = any(until <= state.revision for *_, until in state.closed)
    return History(slug, state.latest(slug), page, pages, tuple(events), launched)


def later_corrections(board: Board, state: SuiteState) -> list[tuple[int, int]]:
    """The first corrections to the board since its revision, and their pages of the history."""
    if board.revision == state.revision:
        return []
    later = state.lines(board.slug).filter(revision__gt=board.revision)
    version = SuiteVersion.objects.get(suite__slug=board.slug, label=board.version)
    lines = version.journal.filter(
        action__in=JournalLine.CORRECTIONS, revision__range=(board.revision + 1, state.revision)
    )
    # One that was made while the board was hidden became public with the next launch.
    made = {state.opens_at(version, n) for n in lines.values_list("revision", flat=True)}
    revisions = sorted(made)[:SHOWN_CORRECTIONS]
    return [(n, 1 + later.filter(revision__gt=n).count() // EVENTS_PER_PAGE) for n in revisions]


def carried_by(board: Board) -> CarryNotice | None:
    own = {"version__suite__slug": board.slug, "version__label": board.version}
    lines = JournalLine.objects.filter(
        **own, action=JournalLine.Action.CARRIED, revision__lte=board.revision
    )
    if len(board.versions) == 1 or not (details := lines.values_list("details", flat=True).first()):
        return None
    if details["source"] not in board.versions:
        return None
    marked = VersionTask.objects.filter(**own, changed=True).at(board.revision)
    changed = set(marked.values_list("task__public_id", flat=True))
    ids = np.array([task.id for task in board.tasks], object)
    to_run = []
    for place, row in enumerate(board.rows):
        if not row.profile.retired and row.tasks < len(ids):
            lacking = ids[board.evidence.pick([place]).matrices().kept[0] == 0]
            to_run.append((row, len(lacking), [] if board.embargoed else lacking.tolist()))
    return CarryNotice(details["source"], [each for each in ids if each in changed], to_run)


def _event(line: Mapping[str, Any], hidden: set[str], *, embargoed: bool) -> Event:
    # PostgreSQL keeps keys in an order of its own.
    details = json.loads(json.dumps(line["details"], sort_keys=True))
    if details.get("base") in hidden:
        details = {name: details[name] for name in ("tasks", "changed") if name in details}
    details |= {
        name: "(private)" for name in ("source", "withheld_by") if details.get(name) in hidden
    }
    rates = line["effect__rates"]
    action = line["action"]
    # A named task and a change of rate together would be a per-task result. A retired task's
    # name is plain from the list of tasks, so there the change is withheld instead.
    if embargoed and action in (JournalLine.Action.TASK_RETIRED, JournalLine.Action.TASK_RESTORED):
        rates = None
    elif embargoed and action in JournalLine.CORRECTIONS:
        details.pop("tasks", None)
    if embargoed and "falls" in details:
        details["falls"] = {name: dict.fromkeys(fall) for name, fall in details["falls"].items()}
    shows_effect = rates is not None and action in JournalLine.CORRECTIONS
    return Event(
        revision=line["revision"],
        version=line["version__label"],
        action=action,
        at=line["created_at"],
        submitter=line["upload"] and (line["upload__submitter__username"] or OPERATOR),
        reason=line["reason"],
        details=details,
        effect=tuple(RateChange(*each) for each in rates) if shows_effect else None,
        embargoed=embargoed,
    )
