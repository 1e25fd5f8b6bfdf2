"""One result file by itself: the attempts that an empty board would take, and their totals."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from heldout.faults import Faults, counted
from heldout.formats.options import Options
from heldout.formats.reading import Progress, Reading, no_progress
from heldout.formats.records import Outcome, Record
from heldout.suites.attribution import Attribution
from heldout.suites.checker import AttemptResult, FileChecker, ProfileChecker
from heldout.suites.manifest import manifest_at
from heldout.suites.terms import SuiteTerms

SUMMED = ("input_tokens", "output_tokens", "total_tokens", "cost_usd")


@dataclass
class FileTotals:
    reading: Reading
    # In the order of first appearance.
    tasks: list[str] = field(default_factory=list)
    # Of the tasks to which the file gives one.
    categories: dict[str, str] = field(default_factory=dict)
    # By the name that `--map` takes, or gives.
    outcomes: defaultdict[str, Counter[Outcome | None]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    # Each measure's sum, and how many attempts it covers. An unknown measure is in neither.
    sums: dict[str, float] = field(default_factory=dict)
    captured: Counter[str] = field(default_factory=Counter)

    def add(self, name: str, record: Record) -> None:
        self.outcomes[name][record.outcome] += 1
        if record.category:
            self.categories.setdefault(record.task, record.category)
        for measure in SUMMED:
            if (value := getattr(record, measure)) is not None:
                self.sums[measure] = self.sums.get(measure, 0) + value
                self.captured[measure] += 1

    def count(self, outcomes: Iterable[Outcome] = Outcome) -> int:
        return sum(counts[outcome] for outcome in outcomes for counts in self.outcomes.values())


def terms_at(manifest: str | os.PathLike[str] | None) -> SuiteTerms:
    if manifest is None:
        return SuiteTerms(is_known=False)
    return SuiteTerms.of_manifest(manifest_at(manifest))


def check_file(
    path: Path, name: str, terms: SuiteTerms, options: Options, progress: Progress = no_progress
) -> FileTotals:
    checker = lone_checker(name, terms, options, progress)
    totals = FileTotals(checker.reading)
    names: dict[str, str] = {}
    for profile, record in counted_attempts(checker, path):
        if profile not in names:
            is_mapped = profile in options.mapping.values()
            names[profile] = profile if is_mapped else record.configuration.name
        totals.add(names[profile], record)
    totals.tasks = list(checker.keys)
    return totals


def lone_checker(
    name: str, terms: SuiteTerms, options: Options, progress: Progress = no_progress
) -> FileChecker:
    """Refuses what `ingest --create` would refuse on a site that has only this suite."""
    attribution = Attribution(
        options,
        create=True,
        warns=False,
        checks_fingerprints=False,
        takes_calibration_runs=not terms.is_known,
    )
    return FileChecker(name, terms, options, attribution, progress)


def counted_attempts(checker: FileChecker, path: Path) -> Iterator[tuple[str, Record]]:
    """Each attempt once, graded, and with its profile. Raises Refused at the end for any fault."""
    # As in an ingest, these are reported only if every single attempt is in order.
    later_faults = Faults()
    profiles: dict[str, ProfileChecker] = {}
    repeated = 0
    for profile, record in checker.read(path):
        if profile not in profiles:
            profiles[profile] = ProfileChecker(profile, checker.terms, later_faults)
        if record.id is not None:
            answer = checker.answer_to_grade(record)
            result = AttemptResult(record.task, record.outcome, record.score, answer)
            if profiles[profile].is_repeat(record.place, record.id, result):
                repeated += 1
                continue
        if checker.terms.counts_attempts:
            profiles[profile].count(record.place, record.task)
        if not later_faults.count:
            checker.grade(record)
            yield profile, record
    for each in profiles.values():
        each.finish()
    later_faults.refuse_if_any(checker.reading.name)
    if repeated:
        checker.reading.warn(f"Left out {counted(repeated, 'row')} with the ID of an earlier row.")
