"""Giving many failures one cause, and naming a suite's own causes. No rate changes."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from heldout.boards.wording import CAUSES, NOT_GIVEN
from heldout.faults import Refused, counted, quoted
from heldout.formats.records import FIRST_OWN_CAUSE, Cause, Outcome
from heldout.ingest.ledger import Rows
from runs import journal
from runs.causes import cause_names, cause_words, own_causes
from runs.ledger.counterparts import find_counterparts
from runs.ledger.loading import StoredLedger, load_ledger
from runs.ledger.writer import replace_rows, total_again
from runs.models import Entry, JournalLine, OwnCause
from tasks.lookup import private_keys_in
from tasks.models import SuiteVersion

# Their numbers must stay exact in the 16-bit column that holds an attempt's cause in memory.
MOST_OWN_CAUSES = 1000
LOOKED_AT = "The owner looked at the attempts."
_NO_CAUSE = (NOT_GIVEN, CAUSES[NOT_GIVEN][0], "unknown")

# Some rows of an entry's ledger.
Part = tuple[Entry, StoredLedger, Rows]


@transaction.atomic
def give_cause(
    version: SuiteVersion,
    places: Collection[tuple[int, int]],
    cause: Cause | str,
    actor: User | None,
    reason: str = "",
) -> JournalLine:
    """Sets the cause of the failed attempts among `places`, each a run and a position.

    A name that the suite does not have becomes a cause of its own. The cause "cheated" stays.
    """
    reason = journal.optional_reason(reason) or LOOKED_AT
    version = journal.lock_version(version.pk)
    if (number := cause_number(version, cause)) == Cause.CHEATED:
        raise Refused("Attempts are failed for cheating one at a time, each on its own page.")
    places = set(places)
    changes: dict[int, list[Part]] = defaultdict(list)
    failures = 0
    for entry, ledger, rows in _parts_at(version, places):
        failures += len(rows := _failures(ledger, rows))
        parts = [(entry, ledger, rows)]
        for other, _, theirs, own_rows, linked in find_counterparts(entry, ledger):
            parts.append((other, theirs, _failures(theirs, linked[np.isin(own_rows, rows)])))
        for each, its, failed in parts:
            if len(differing := failed[its.attempts.attempts["cause"][failed] != number]):
                changes[each.version_id].append((each, its, differing))
    if not failures:
        raise Refused("None of these attempts is a failure that can be given a cause.")
    if version.pk not in changes:
        raise Refused("These attempts already have that cause.")
    line = _store(version.pk, changes.pop(version.pk), number, actor, reason)
    for other_version in sorted(changes):
        _store(other_version, changes[other_version], number, actor, reason)
    if left := len(places) - failures:
        line.warnings = (
            f"Left out {counted(left, 'attempt')}: one that passed, is ungraded, has failed for "
            "cheating or is off the board takes no cause.",
        )
    return line


def _parts_at(version: SuiteVersion, places: set[tuple[int, int]]) -> list[Part]:
    runs = {run for run, _ in places}
    entry_of = version.entries.values_list("runs", "pk")
    entries = Entry.objects.filter(pk__in={entry for run, entry in entry_of if run in runs})
    parts = []
    for entry in entries.select_related("version").defer("totals").order_by("profile"):
        ledger = load_ledger(entry)
        positions = ledger.attempts.attempts["position"].tolist()
        named = [place in places for place in zip(ledger.run_ids.tolist(), positions, strict=True)]
        parts.append((entry, ledger, np.flatnonzero(named)))
    return parts


def _failures(ledger: StoredLedger, rows: Rows) -> Rows:
    """Those of the rows that can take a cause."""
    attempts = ledger.attempts.attempts[rows]
    failed = (attempts["outcome"] == Outcome.FAILED) & (attempts["cause"] != Cause.CHEATED)
    return np.unique(rows[ledger.counts[rows] & failed])


def _store(
    version_id: int, parts: list[Part], number: int, actor: User | None, reason: str
) -> JournalLine:
    version = journal.lock_version(version_id)
    revision = journal.next_revision(version.suite)
    for entry, ledger, rows in parts:
        batch = ledger.attempts[rows]
        batch.attempts["cause"] = number
        replace_rows(entry, ledger, rows, batch, revision)
    total_again(version, [entry.pk for entry, _, _ in parts], revision)
    # The journal cannot be edited, so it does not get the name, which can.
    return journal.record(
        version,
        journal.Action.LABELLED,
        actor=actor,
        reason=reason,
        count=sum(len(rows) for _, _, rows in parts),
        profiles=[entry.profile_id for entry, _, _ in parts],
    )


def find_cause(suite_id: int, name: str) -> int | None:
    """By its word or its name, in any case."""
    known = [*cause_words(suite_id).items(), *cause_names(suite_id).items()]
    return next((number for number, each in known if _folded(each) == _folded(name)), None)


def cause_number(version: SuiteVersion, cause: Cause | str) -> int:
    """Adds the cause to the suite if it is new. The suite must be locked."""
    if isinstance(cause, Cause):
        return cause
    if number := find_cause(version.suite_id, cause):
        return number
    if (taken := len(own_causes(version.suite_id))) >= MOST_OWN_CAUSES:
        raise Refused(f"A suite can have {MOST_OWN_CAUSES:,} causes of its own. Choose one.")
    name = _checked_name(version, cause)
    return version.suite.own_causes.create(number=FIRST_OWN_CAUSE + taken, name=name).number


@transaction.atomic
def rename_cause(
    version: SuiteVersion, old: str, name: str, actor: User | None, reason: str = ""
) -> JournalLine:
    """In every version and revision, since the old name may have told a secret."""
    reason = journal.optional_reason(reason)
    version = journal.lock_version(version.pk)
    number, name = find_cause(version.suite_id, old), _checked_name(version, name)
    if (cause := version.suite.own_causes.filter(number=number or 0).first()) is None:
        raise Refused(f"{quoted(old)} is none of this suite's own causes.")
    if name == cause.name or find_cause(version.suite_id, name) not in (None, number):
        raise Refused(f"This suite already has the cause {quoted(name)}.")
    cause.name = name
    cause.save(update_fields=["name"])
    return journal.record(version, journal.Action.CAUSE_RENAMED, actor=actor, reason=reason)


def _checked_name(version: SuiteVersion, name: str) -> str:
    name = " ".join(name.split())
    if not (name.isprintable() and 0 < len(name) <= OwnCause.LONGEST_NAME):
        raise Refused(f"A cause's name is plain text of 1 to {OwnCause.LONGEST_NAME} characters.")
    if _folded(name) in map(_folded, _NO_CAUSE):
        raise Refused(f"{quoted(name)} means that there is no cause. Choose another name.")
    if task := private_keys_in(version, name).first():
        raise Refused(f"A cause's name is public, and {quoted(task.key)} is a private task key.")
    return name


def _folded(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())
