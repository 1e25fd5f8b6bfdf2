"""Builds boards from the stored totals, and caches them and their summaries.

A build takes the same few queries whatever the board's size.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from threading import Condition
from typing import cast

from cachetools import LRUCache, cached
from django.db import Error

from heldout.boards.analysis.compare import place_of
from heldout.boards.analysis.overview import Summary, summary_of
from heldout.boards.assemble import BoardParts, assemble_board
from heldout.boards.flags import Flag
from heldout.boards.tasks import in_category
from heldout.boards.totals import CellTotals
from heldout.boards.values import OPERATOR, Board, Provenance, PublicProfile
from leaderboard.boards.profiles import public_profiles
from leaderboard.boards.selection import Selection, SuiteState, resolve
from leaderboard.boards.tasks import tasks_set_aside
from runs.causes import count_own_causes
from runs.ledger.comparability import ran_with
from runs.ledger.loading import load_tasks
from runs.ledger.prices import prices_at
from runs.ledger.totals import cells_by_profile, load_answer_key_totals
from runs.ledger.verifying import reported_fills
from runs.models import Profile, Run
from tasks.embargo import embargo_on
from tasks.models import PrivateSpan, SuiteVersion

logger = logging.getLogger(__name__)


# Generous guesses at the memory of one row or a board's own texts, and of one task.
OBJECT_BYTES, TASK_BYTES = 3000, 600


def _size_of(board: Board) -> int:
    objects = (1 + len(board.rows)) * OBJECT_BYTES + len(board.tasks) * TASK_BYTES
    return objects + board.evidence.size_in_bytes


# Room for one board at the limits on attempts and tasks.
BOARDS = LRUCache[Hashable, Board](224 * 2**20, _size_of)
_building = Condition()


def cached_board(selection: Selection, state: SuiteState) -> Board:
    """Lets every page and export of one board share a single build, whatever address names it."""
    if selection.version is not None or selection.revision is not None:
        version, revision, versions = resolve(selection, state)
        is_latest = revision == resolve(Selection(selection.slug, version.label), state)[1]
        label = None if is_latest and version == versions[-1] else version.label
        selection = replace(selection, version=label, revision=None if is_latest else revision)
    if selection.category is not None:
        # So that a made-up one is refused without loading anything.
        whole = shared_board(
            Selection(selection.slug, selection.version, selection.revision), state
        )
        if selection.category not in whole.categories:
            in_category(dict(enumerate(whole.tasks)), selection.category, list(whole.categories))
    return shared_board(selection, state)


@cached(BOARDS, key=lambda selection, state: (selection, state), condition=_building)
def shared_board(selection: Selection, state: SuiteState) -> Board:
    # Drop the boards cached before this revision, to make room for building the new one.
    with _building:
        for key in list(BOARDS):
            other, then = cast(tuple[Selection, SuiteState], key)
            if other.slug == selection.slug and then.revision < state.revision:
                del BOARDS[key]
    return build_board(selection, state)


def board_in_view(selection: Selection, state: SuiteState) -> Board:
    """With only the rows that the visitor has asked for, in their order.

    All of the selection is checked, since links repeat it and it may be a guess at a secret.
    """
    board = cached_board(selection.whole, state)
    for side in "ab":
        if profile_id := getattr(selection, side):
            place_of(board, profile_id, side)
    return selection.listing.narrow(board)


def build_board(
    selection: Selection,
    state: SuiteState,
    stored: Mapping[str, CellTotals] | None = None,
    reported: Collection[str] = (),
) -> Board:
    """`stored` stands in for the published totals, to show what a change would do.

    `reported` are the profiles to which it would add self-reported results.
    """
    return board_and_flags(selection, state, stored, reported)[0]


def board_and_flags(
    selection: Selection,
    state: SuiteState,
    stored: Mapping[str, CellTotals] | None = None,
    reported: Collection[str] = (),
) -> tuple[Board, list[Flag]]:
    """The flags name tasks and profiles together, and are for admins only."""
    version, revision, versions = resolve(selection, state)
    embargo = embargo_on(version, state.today, None if state.closed else versions)
    if embargo and embargo.version not in [each.label for each in versions]:
        embargo = replace(embargo, version=version.label)
    tasks = load_tasks(version, revision)
    shows_keys = stored is None and not embargo and any(it.site_graded for it in tasks.values())
    own_causes = count_own_causes(version, revision) if stored is None else {}
    if stored is None:
        stored = cells_by_profile(version, revision)
    was_private = PrivateSpan.objects.filter(version=version).at(revision).exists()
    provenance = _provenance_by_profile(version, revision)
    for profile in reported:
        provenance[profile] = replace(provenance[profile], reported_values=True)
    parts = BoardParts(
        slug=selection.slug,
        suite=version,
        version=version.label,
        versions=[each.label for each in versions],
        revision=revision,
        tasks=tasks,
        set_aside=tasks_set_aside(version, revision),
        totals=stored,
        profiles=_profiles_by_arrival(version, revision, stored),
        provenance=provenance,
        by_answer_key=load_answer_key_totals(version, revision) if shows_keys else (),
        dismissed=set(version.dismissals.filter(since__lte=revision).values_list("task", "kind")),
        own_causes=own_causes,
        embargo=embargo,
        revised_at=version.journal.filter(revision=revision)
        .values_list("created_at", flat=True)
        .first(),
        prices=prices_at(version, revision),
        visibility="private" if was_private else version.visibility,  # type: ignore[arg-type]
    )
    return assemble_board(parts, selection.category, selection.attempts)


@cached(LRUCache(96 * 2**20, lambda it: (1 + len(it.rows)) * OBJECT_BYTES), condition=Condition())
def cached_summary(selection: Selection, state: SuiteState) -> Summary:
    return summary_of(cached_board(selection, state))


def last_with_results(board: Summary, state: SuiteState) -> Summary | None:
    """For an empty board, the newest earlier version that is not."""
    earlier = () if board.rows else board.versions[: board.versions.index(board.version)]
    found = (summary_if_sound(Selection(board.slug, label), state) for label in reversed(earlier))
    return next((each for each in found if each and each.rows), None)


def summary_if_sound(selection: Selection, state: SuiteState) -> Summary | None:
    """One board that cannot be built must not take a list of them with it."""
    try:
        return cached_summary(selection, state)
    except Error:
        raise
    except Exception:
        logger.exception("The board %s cannot be built", selection.slug)
        return None


def summaries_of(states: Mapping[str, SuiteState]) -> tuple[list[Summary], list[str]]:
    """Those with results first, in the order given; and the slugs of any that cannot be built."""
    found = {slug: summary_if_sound(Selection(slug), state) for slug, state in states.items()}
    shown = (last_with_results(it, states[slug]) or it for slug, it in found.items() if it)
    sound = sorted(shown, key=lambda it: not it.rows)
    return sound, [slug for slug, summary in found.items() if summary is None]


def _profiles_by_arrival(
    version: SuiteVersion, revision: int, present: Collection[str]
) -> dict[str, PublicProfile]:
    runs = Run.objects.filter(entry__version=version, since__lte=revision)
    entered = version.entries.filter(pk__in=runs.values("entry")).order_by("pk")
    order = dict.fromkeys([*entered.values_list("profile", flat=True), *present])
    found = public_profiles(Profile.objects.filter(pk__in=list(order)))
    return {profile: found[profile] for profile in order}


def _provenance_by_profile(version: SuiteVersion, revision: int) -> dict[str, Provenance]:
    """A run that came in several uploads is one run, and is verified once all its parts are."""
    parts = Run.objects.filter(entry__version=version).at(revision)
    submitters: dict[str, set[str]] = defaultdict(set)
    verified: dict[str, dict[int, bool]] = defaultdict(dict)
    reported: dict[str, set[int]] = defaultdict(set)
    unchecked: dict[str, set[int]] = defaultdict(set)
    checked = set()
    for profile, submitter, by_owner, pk, first, since in parts.values_list(
        *("entry__profile", "upload__submitter__username", "upload__by_owner"),
        *("pk", "continues", "verified_since"),
    ):
        submitters[profile].add(submitter or OPERATOR)
        own, run = verified[profile], first or pk
        is_verified = since is not None and since <= revision
        own[run] = own.get(run, True) and is_verified
        if is_verified:
            checked.add(profile)
        if not by_owner:
            reported[profile].add(run)
        if not (by_owner or is_verified):
            unchecked[profile].add(run)
    mixed = {profile for profile, own in ran_with(parts).items() if own.is_mixed}
    filled = reported_fills(version, revision)
    found: dict[str, Provenance] = defaultdict(Provenance)
    for profile, own in verified.items():
        found[profile] = Provenance(
            tuple(sorted(submitters[profile])),
            runs=len(own),
            verified_runs=sum(own.values()),
            owner_runs=len(own) - len(reported[profile]),
            has_verified=profile in checked,
            reported_runs=len(unchecked[profile]),
            mixed_conditions=profile in mixed,
            reported_values=profile in filled,
        )
    return found
