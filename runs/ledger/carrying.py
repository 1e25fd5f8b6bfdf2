"""Copies attempts into the versions that carry them. Each copy is still its upload's."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
from django.contrib.auth.models import User

from heldout.faults import counted, quoted
from heldout.ingest.carrying import Carrying, LaterVersion
from heldout.ingest.matching import content_hash
from runs import journal
from runs.ledger import writer
from runs.ledger.earlier_releases import recover_holdings
from runs.ledger.loading import StoredLedger, load_ledger
from runs.ledger.prices import price_new_entries
from runs.models import Entry
from tasks.lineage import Lineage, with_same_answers
from tasks.lookup import terms_of
from tasks.models import SuiteVersion


@dataclass
class Carried:
    version: SuiteVersion
    # Both by profile.
    added: dict[str, int] = field(default_factory=dict)
    filled: dict[str, int] = field(default_factory=dict)
    left_out: int = 0

    @property
    def warnings(self) -> Iterator[str]:
        if self.left_out:
            yield (
                f"Version {quoted(self.version.label)} does not carry "
                f"{counted(self.left_out, 'attempt')}: past its limit of attempts at a task, or "
                "with an ID that another attempt has there."
            )


def carry_on(
    version: SuiteVersion, actor: User | None, profiles: Collection[str] | None = None
) -> list[Carried]:
    """Bring up to date every version in which this one's attempts count."""
    later_versions = Lineage(version.suite_id).carried_into(version)
    return [carry_into(later, actor, profiles) for later in later_versions]


def carry_into(
    version: SuiteVersion, actor: User | None, profiles: Collection[str] | None = None
) -> Carried:
    """One revision, if the version lacked anything of its `carry_from`. Needs a transaction."""
    version = journal.lock_version(version.pk)
    done, source = Carried(version), version.carry_from
    if source is None:
        return done
    recover_holdings(source.uploads.all())
    later = LaterVersion(
        terms_of(version),
        dict(version.suite.tasks.values_list("pk", "key")),
        Lineage(version.suite_id).same_tasks(source, version),
        with_same_answers(source, version),
    )
    entries = source.entries.defer("totals").order_by("pk")
    for entry in entries if profiles is None else entries.filter(profile__in=profiles):
        _carry_entry(entry, later, done)
    if done.added or done.filled:
        filled = {"filled": done.filled} if done.filled else {}
        price_new_entries(version, journal.next_revision(version.suite))
        action = journal.Action.CARRIED
        journal.record(
            version,
            action,
            actor=actor,
            upload=None,
            reason="",
            source=source.label,
            attempts=done.added,
            **filled,
        )
    return done


def _carry_entry(source: Entry, later: LaterVersion, done: Carried) -> None:
    version, profile = done.version, source.profile_id
    entry = version.entries.filter(profile=profile).defer("totals").first()
    theirs, known = load_ledger(source), load_ledger(entry) if entry else StoredLedger.empty()
    plan = Carrying(theirs, known, later)
    done.left_out += plan.left_out
    if not plan.parts:
        return
    revision = journal.next_revision(version.suite)
    entry = entry or writer.create_entry(version, profile, revision)
    completed, rows = plan.completed()
    named, ids = plan.gained_ids()
    writer.set_ids(known.pks[named], ids)
    known.attempts.ids[named] = ids
    completed.ids[:] = known.attempts.ids[rows]
    writer.replace_rows(entry, known, rows, completed, revision)
    new = writer.create_runs(entry, plan.fresh, _new_runs(plan, theirs, known), revision)
    writer.insert_attempts(new._replace(voided=~theirs.counts[plan.rows]), revision)
    for upload, sent, keys in plan.holdings():
        writer.store_holding(entry, upload, sent, keys)
    if len(plan.rows):
        done.added[profile] = int(theirs.counts[plan.rows].sum())
    if len(rows):
        done.filled[profile] = len(rows)
    if len(plan.rows) or len(rows):
        writer.total_again(version, [entry.pk], revision)


def _new_runs(plan: Carrying, source: StoredLedger, known: StoredLedger) -> list[writer.NewRun]:
    """Parts of one run stay parts of one run, and a verified one stays verified."""
    fresh, parts = plan.fresh, {part.upload: part.sent for part in plan.parts}
    linked = np.flatnonzero(plan.links >= 0)
    linked = linked[np.unique(source.run_ids[linked], return_index=True)[1]]
    # By the first part of each run in the source, its first part here.
    firsts: dict[int, int | writer.NewRun] = {
        source.first_part(row): known.first_part(plan.links[row]) for row in linked.tolist()
    }
    whole_runs = {upload: sent.rows_by_label() for upload, sent in parts.items()}
    members = defaultdict(list)
    for row, run_name in enumerate(
        zip(fresh.attempts["upload"].tolist(), fresh.labels, strict=True)
    ):
        members[run_name].append(row)
    runs = []
    for (upload, label), rows in members.items():
        first_row, sent = plan.rows[rows[0]], parts[upload]
        run = writer.NewRun(
            upload,
            label,
            np.array(rows),
            content_hash(sent[whole_runs[upload].get(label, np.empty(0, np.intp))]),
            continues=firsts.get(source.first_part(first_row)),
            is_verified=bool(source.runs[source.run_ids[first_row]].verified_since),
        )
        firsts.setdefault(source.first_part(first_row), run)
        runs.append(run)
    return runs
