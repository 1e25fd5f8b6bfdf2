"""Regrading an upload from a replacement artifact: the same attempts, with new verdicts."""

from collections import defaultdict
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction

from heldout.faults import Code, Refused, counted
from heldout.formats.options import Options
from heldout.formats.records import FIRST_OWN_CAUSE, Cause, Outcome, Record
from heldout.formats.run_labels import is_made_up
from heldout.suites.attribution import Unattributed
from runs import journal
from runs.artifacts.evidence_files import EvidenceFile, read_evidence
from runs.corrections.cheating import without_cheat
from runs.ledger.counterparts import counterparts_of
from runs.ledger.earlier_releases import recover_holdings
from runs.ledger.loading import entries_held_by, load_ledger
from runs.ledger.writer import replace_attempts, set_aside, total_again
from runs.models import Attempt, JournalLine, Upload
from runs.profiles.registry import published_attribution
from tasks.models import SuiteVersion

# A profile's ID and a task's key.
Cell = tuple[str, str]


def read_replacement(
    upload: Upload, path: Path, scorer: str = "", scale: str = ""
) -> AbstractContextManager[EvidenceFile]:
    """The file is read with the upload's own options."""
    options = Options(**upload.options | Options(scorer=scorer, scale=scale).given())
    return read_evidence(path, upload.version, options)


def regrade_upload(
    upload: Upload,
    path: Path | EvidenceFile,
    actor: User | None,
    reason: str,
    *,
    scorer: str = "",
) -> JournalLine:
    """Attempts that the file leaves out stay as they are.

    A caller that holds a transaction passes what `read_replacement` gave it beforehand.
    """
    reason, options = journal.required_reason(reason), Options(**upload.options)
    reading = (
        read_replacement(upload, path, scorer) if isinstance(path, Path) else nullcontext(path)
    )
    with reading as source, transaction.atomic():
        journal.lock_version(upload.version_id)
        aside: list[Attempt] = []
        changed = _changed(upload, source, options, aside)
        by_version = {
            upload.version_id: [own for own, _ in changed],
        }
        by_version |= _changed_elsewhere(changed, aside)
        set_aside(aside)
        line, *_ = (
            _store(journal.lock_version(version), own, upload, actor, reason)
            for version, own in by_version.items()
            if own
        )
        source.keep(line, "regrade")
    line.warnings = tuple(source.reading.warnings)
    if cheats := sum(own.cause == Cause.CHEATED for own, _ in changed):
        line.warnings += (
            f"Still failed for cheating: {counted(cheats, 'attempt')}. "
            "The file's verdict counts if that is ever lifted.",
        )
    return line


def _store(
    version: SuiteVersion, changed: list[Attempt], upload: Upload, actor: User | None, reason: str
) -> JournalLine:
    revision = journal.next_revision(version.suite)
    replace_attempts(changed, revision)
    total_again(version, {attempt.entry_id for attempt in changed}, revision)
    action = journal.Action.REGRADED
    return journal.record(
        version, action, actor=actor, upload=upload, reason=reason, count=len(changed)
    )


def _changed_elsewhere(
    regraded: list[tuple[Attempt, Record]], aside: list[Attempt]
) -> dict[int, list[Attempt]]:
    """By version, the same attempts with their new verdicts."""
    records = {attempt.pk: record for attempt, record in regraded}
    return {
        version: [
            counterpart
            for pk, counterpart in counterparts.items()
            if counterpart.matched is None and _copy_verdict(counterpart, records[pk], aside)
        ]
        for version, counterparts in counterparts_of([attempt for attempt, _ in regraded]).items()
    }


def _changed(
    upload: Upload, source: EvidenceFile, options: Options, aside: list[Attempt]
) -> list[tuple[Attempt, Record]]:
    published = _held_by(upload)
    if not any(attempt.until is None for own in published.values() for attempt in own):
        raise Refused("This upload has no attempts on the board.")
    changed = [
        (attempt, record)
        for cell, records in _by_cell(source, options).items()
        for record, attempt in _paired(records, published.get(cell, []), source)
        if attempt.until is None and _take_verdict(attempt, record, source, aside)
    ]
    source.reading.faults.refuse_if_any(source.reading.name)
    if not changed:
        raise Refused(f"{source.reading.name} gives every attempt the verdict that it has.")
    return changed


def _held_by(upload: Upload) -> dict[Cell, list[Attempt]]:
    """In the file's order, with those that another upload brought first, and the voided ones."""
    recover_holdings(Upload.objects.filter(pk=upload.pk))
    held = defaultdict(list)
    for entry in entries_held_by(upload).filter(version=upload.version_id):
        ledger = load_ledger(entry)
        if (holding := ledger.holding_of(upload.pk)) and not holding.is_withdrawn:
            pks = ledger.pks[holding.rows[holding.rows >= 0]].tolist()
            stored = entry.attempts.select_related("task").in_bulk(pks)
            for attempt in map(stored.__getitem__, pks):
                held[entry.profile_id, attempt.task.key].append(attempt)
    return held


def _by_cell(source: EvidenceFile, options: Options) -> dict[Cell, list[Record]]:
    profile_for = cache(published_attribution(options).profile_for)
    cells = defaultdict(list)
    for record in source.records:
        try:
            cells[profile_for(record.configuration), record.task].append(record)
        except Unattributed as why_not:
            source.reading.faults.add(record.place, "profile", str(why_not), Code.NO_PROFILE)
    return cells


def _paired(
    records: list[Record], attempts: list[Attempt], source: EvidenceFile
) -> list[tuple[Record, Attempt]]:
    """By ID, or in order where one side has none."""
    by_id = {attempt.source_id: attempt for attempt in attempts if attempt.source_id}
    for record in records:
        if record.former_id in by_id:
            record.id = record.former_id
    if all(record.id in by_id for record in records):
        return [(record, by_id[record.id or ""]) for record in records]
    if by_id and any(record.id and not is_made_up(record.run) for record in records):
        stranger = next(record for record in records if record.id not in by_id)
        source.reading.faults.add(stranger.place, "id", "is not that of an attempt of this upload")
        return []
    for paired in (attempts, [attempt for attempt in attempts if attempt.until is None]):
        if len(records) == len(paired):
            return list(zip(records, paired, strict=True))
    cause = (
        f"has {counted(len(records), 'attempt')} here and {len(attempts):,} in the upload, "
        "and no IDs to pair them by"
    )
    source.reading.faults.add(records[0].place, "task", cause)
    return []


def _take_verdict(
    attempt: Attempt, record: Record, source: EvidenceFile, aside: list[Attempt]
) -> bool:
    """False if nothing changes. The site's own grades change with its keys, and not by a file."""
    if attempt.matched is not None:
        if record.answer != attempt.answer and not attempt.redacted:
            cause = "differs from the published one; a regrade changes verdicts, not answers"
            source.reading.faults.add(record.place, "answer", cause)
        return False
    if record.outcome is not Outcome.FAILED:
        record.cause = None
    return _copy_verdict(attempt, record, aside)


def _copy_verdict(attempt: Attempt, record: Record, aside: list[Attempt]) -> bool:
    """A label that the file is silent on stays. So does a cheat, whose verdict goes to `aside`."""
    if attempt.cause == record.cause == Cause.CHEATED:
        return False
    own = without_cheat(attempt) if attempt.cause == Cause.CHEATED else attempt
    wanted = {name: getattr(record, name) for name in Attempt.VERDICT}
    # No file can name one of the suite's own causes, so each is silent on those.
    is_silent = record.cause is None or (own.cause or 0) >= FIRST_OWN_CAUSE
    if is_silent and record.cause is not Cause.CHEATED and record.outcome is Outcome.FAILED:
        wanted["cause"] = own.cause
    if record.summary_true is not None:
        wanted["summary_true"] = record.summary_true
    if all(getattr(own, name) == value for name, value in wanted.items()):
        return False
    for name, value in wanted.items():
        setattr(own, name, value)
    if own is not attempt:
        attempt.summary_true = own.summary_true
        aside.append(own)
    return True
