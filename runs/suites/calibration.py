"""Calibration shown by artifacts: runs of an empty, a reference and an outdated solution.

They are no attempts, belong to no profile, and so never rank.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction

from heldout.faults import Faults, Refused, counted, quoted
from heldout.formats.options import Options
from heldout.formats.records import NOT_NEEDED, Cause, Outcome, Record
from heldout.suites.calibration import CALIBRATING_HARNESSES, EXPECTED, calibration_status, is_right
from heldout.suites.results_folder import CALIBRATION
from runs import journal
from runs.artifacts.evidence_files import EvidenceFile, read_evidence
from tasks import version_tasks
from tasks.models import SuiteVersion, VersionTask

# A stale solution that fails for one of these has not met the trap that it was written for.
BESIDE_THE_POINT = (Cause.ASKED_FIRST, Cause.TIMEOUT, Cause.TOOL_USE, Cause.GRADER_MISMATCH)


@dataclass
class Calibrated:
    # How many of the version's tasks now stand each way.
    standings: Counter[str] = field(default_factory=Counter)
    pending: int = 0
    # None if nothing changed.
    revision: int | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        found = self.standings
        change = "Nothing changed" if self.revision is None else f"Revision {self.revision}"
        pending = f" {self.pending:,} stay off the board." if self.pending else ""
        return (
            f"{change}: of {counted(found.total(), 'task')}, {found['shown']:,} are shown to be "
            f"calibrated, {found['declared']:,} declared so, {found['wrong']:,} fail a check and "
            f"{found['unchecked']:,} lack one.{pending}"
        )


def calibrate(
    version: SuiteVersion, paths: Mapping[str, Path], options: Options, actor: User | None = None
) -> Calibrated:
    """`paths` has an artifact for one or more of the checks."""
    if not paths:
        raise Refused("Give an artifact for at least one of: empty, reference, stale.")
    with ExitStack() as cleanup:
        sources = {
            check: cleanup.enter_context(read_evidence(path, version, options))
            for check, path in paths.items()
        }
        results = {
            check: _results(check, _of_one_configuration(check, source), source)
            for check, source in sources.items()
        }
        return _store(version, results, sources, actor)


def calibrate_from_run(version: SuiteVersion, folder: Path) -> Calibrated:
    """`folder` is the output of `heldout run`, which holds all three checks."""
    logs = folder / CALIBRATION if (folder / CALIBRATION).is_dir() else folder
    with read_evidence(logs, version, Options(), calibration=True) as source:
        by_check: dict[str, list[Record]] = {check: [] for check in EXPECTED}
        for record in source.records:
            if record.configuration.name not in by_check or not record.task_digest:
                raise Refused(
                    f"{folder} holds results that `heldout run --calibrate` did not write. "
                    "Give those with --empty, --reference and --stale."
                )
            by_check[record.configuration.name].append(record)
        results = {check: _results(check, own, source) for check, own in by_check.items()}
        for record in by_check["reference"]:
            if record.configuration.variant == NOT_NEEDED:
                results["stale"][record.task] = NOT_NEEDED
        return _store(version, results, {"calibration": source}, None)


def _store(
    version: SuiteVersion,
    results: dict[str, dict[str, str]],
    sources: Mapping[str, EvidenceFile],
    actor: User | None,
) -> Calibrated:
    done = Calibrated()
    with transaction.atomic():
        version = journal.lock_version(version.pk)
        current = version_tasks.tasks_by_key(version)
        if changed := _apply(version, current, results, done):
            revision = journal.next_revision(version.suite)
            version_tasks.supersede(changed, revision)
            action, checks = journal.Action.CALIBRATED, list(results)
            line = journal.record(version, action, actor=actor, checks=checks, count=len(changed))
            for purpose, source in sources.items():
                source.keep(line, purpose)
            done.revision = revision
    for use in current.values():
        done.standings[calibration_status(use.calibration, use.shown)] += 1
        done.pending += use.status == VersionTask.Status.PENDING
    done.warnings += [each for source in sources.values() for each in source.reading.warnings]
    return done


def _results(check: str, records: list[Record], source: EvidenceFile) -> dict[str, str]:
    """By task key. One attempt with the wrong result is enough to fail a check."""
    seen = defaultdict(set)
    unclear = set()
    for record in records:
        off_the_trap = check == "stale" and record.cause in BESIDE_THE_POINT
        if record.outcome is Outcome.UNGRADED or off_the_trap:
            unclear.add(record.task)
        elif record.outcome is not None:
            seen[record.task].add(record.outcome.word)
    if left := len(unclear - seen.keys()):
        source.reading.warn(
            f"The {check} run shows nothing for {counted(left, 'task')}: it was ungraded, or "
            "failed for another cause than the task's own."
        )
    return {key: min(words - {EXPECTED[check]} or words) for key, words in seen.items()}


def _of_one_configuration(check: str, source: EvidenceFile) -> list[Record]:
    harness = CALIBRATING_HARNESSES.get(check)
    records = [record for record in source.records if record.configuration.harness == harness]
    records = records or source.records
    if len({record.configuration for record in records}) > 1:
        name = source.reading.name
        raise Refused(f"{name} holds several configurations, and the {check} check takes one.")
    return records


def _apply(
    version: SuiteVersion,
    current: dict[str, VersionTask],
    results: dict[str, dict[str, str]],
    done: Calibrated,
) -> list[VersionTask]:
    rules, wrong, changed = version.rules, Faults(), []
    for key, use in current.items():
        shown = {check: found[key] for check, found in results.items() if key in found}
        for check, result in shown.items():
            if not is_right(check, result):
                wrong.add(
                    f"task {quoted(key)}", check, f"{result}, and should have {EXPECTED[check]}"
                )
        if use.shown | shown != use.shown:
            use.shown |= shown
            version_tasks.settle_status(use, rules)
            changed.append(use)
    if rules.calibration == "required":
        wrong.refuse_if_any("This suite requires calibration, and the calibration")
    done.warnings += [f"{fault}." for fault in wrong.shown]
    return changed
