"""The falls that still stand on a board. The journal says where to look; the attempts decide."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from threading import Condition
from typing import NamedTuple

from cachetools import LRUCache, cached

from heldout.boards.falls import Fall, FallTest
from heldout.boards.tasks import Tasks
from heldout.boards.totals import Attempts, joined, unknown_attempts
from heldout.boards.values import Board, PublicProfile
from leaderboard.boards.runs import attempts_by_part
from runs.ledger.loading import load_tasks
from runs.models import JournalLine, Run
from tasks.models import SuiteVersion

# More would push the ranking off the screen.
MOST_NOTES = 3


class FallNotes(NamedTuple):
    # With no figures under an embargo, which withholds the results of single runs.
    shown: list[tuple[PublicProfile, Fall | None]]
    has_more: bool


def fall_notes(board: Board) -> FallNotes:
    """Of the rows in view, those that rank highest."""
    found = list(islice(_standing(board), MOST_NOTES + 1))
    shown = [(profile, None if board.embargoed else fall) for profile, fall in found[:MOST_NOTES]]
    return FallNotes(shown, len(found) > MOST_NOTES)


def _standing(board: Board) -> Iterator[tuple[PublicProfile, Fall]]:
    # Of every version, since a run that is carried takes its fall along.
    lines = JournalLine.objects.filter(
        suite__slug=board.slug, revision__lte=board.revision, details__has_key="falls"
    )
    uploads = defaultdict(list)
    for upload, details in lines.values_list("upload", "details"):
        for profile_id in details["falls"]:
            uploads[profile_id].append(upload)
    fallen = [row.profile for row in board.in_rank_order.rows if row.profile.id in uploads]
    if not fallen:
        return
    version = SuiteVersion.objects.get(suite__slug=board.slug, label=board.version)
    tasks = load_tasks(version, board.revision)
    test = FallTest(tasks, version.rules, embargoed=board.embargoed)
    terms = (hash(tuple(tasks)), board.embargoed)
    entries = {entry.profile_id: entry for entry in version.entries.defer("totals")}
    for profile in fallen:
        entry = entries[profile.id]
        revision = min(entry.revision, board.revision)
        if fall := standing_fall(entry.pk, revision, terms, uploads[profile.id], tasks, test):
            yield profile, fall


@cached(LRUCache(10_000), key=lambda *given: given[:3], condition=Condition())
def standing_fall(
    entry: int, revision: int, terms: object, uploads: list[int], tasks: Tasks, test: FallTest
) -> Fall | None:
    """The oldest that stands. It is kept until the entry changes, or `terms` do."""
    by_part = attempts_by_part(entry, revision, tasks)
    runs: dict[int, list[Attempts]] = defaultdict(list)
    sent_in = defaultdict(set)
    stored = Run.objects.filter(entry=entry, since__lte=revision).order_by("pk")
    for pk, first, upload in stored.values_list("pk", "continues", "upload"):
        runs[first or pk] += [by_part[pk]] if pk in by_part else []
        sent_in[upload].add(first or pk)

    def attempts_of(firsts: set[int]) -> Attempts:
        return joined([unknown_attempts(0), *(part for pk in firsts for part in runs[pk])])

    for own in filter(None, map(sent_in.get, uploads)):
        earlier = {pk for pk in runs if pk < max(own)} - own
        later = (attempts_of(rest) for each in sent_in.values() if (rest := each - earlier - own))
        if fall := test.standing(attempts_of(earlier), attempts_of(own), later):
            return fall
    return None
