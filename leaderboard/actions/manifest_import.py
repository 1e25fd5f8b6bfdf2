"""Imports a manifest, and says what that does to the board. A preview takes it back."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import transaction

from heldout.boards.values import Board
from heldout.faults import counted, first_of, quoted
from heldout.formats.options import Options
from heldout.suites.manifest import Manifest
from leaderboard.actions.consequences import Consequence, board_at, shifts_between
from runs.access.visibility import MEANINGS
from runs.suites.importing import Imported, import_manifest
from runs.uploads.direct import Ingested, ingest_file
from tasks.models import SuiteVersion

_SECTIONS = {
    "summary": "summary",
    "about": "About text",
    "grading": "text on grading",
    "contract": "contract",
    "source": "source",
}


class Results(NamedTuple):
    path: Path
    options: Options
    # Whether somebody else ran them.
    reported: bool


@dataclass(frozen=True)
class ImportReport:
    done: Imported
    summary: str
    # Who may see what, afterwards.
    exposure: str
    board: Board
    # So that the owner sees which column was taken for the tasks.
    first_keys: list[str]
    # Against the version as it was or, for a new one, the newest before it. None for a new suite.
    consequence: Consequence | None
    warnings: list[str]


@transaction.atomic
def import_and_report(
    manifest: Manifest,
    actor: User | None = None,
    digests: Mapping[str, str] | None = None,
    *,
    only_new: bool = False,
) -> ImportReport:
    report_on = _reporter(manifest)
    return report_on(import_manifest(manifest, actor, digests, only_new=only_new))


def publish_and_report(
    manifest: Manifest, results: Results, actor: User, *, dry_run: bool
) -> ImportReport:
    """Makes a new version, registers the file's configurations and publishes it: all or nothing."""
    report_on, reports = _reporter(manifest), []

    def look(done: Ingested) -> None:
        assert done.imported is not None
        added = done.tally.added
        what = f"{counted(sum(added.values()), 'attempt')} of {counted(len(added), 'profile')}"
        done.imported.notes.append(f"The file adds {what}.")
        if done.new_profiles:
            done.imported.notes.append(f"New profiles: {first_of(done.new_profiles, 25)}.")
        done.imported.warnings += done.upload.warnings
        reports.append(report_on(done.imported))

    ingest_file(
        results.path,
        manifest.slug,
        results.options,
        create=True,
        dry_run=dry_run,
        reported=results.reported,
        manifest=manifest,
        actor=actor,
        look=look,
    )
    return reports[0]


def _reporter(manifest: Manifest) -> Callable[[Imported], ImportReport]:
    """Notes the board as it is now, to compare it with the one after the import."""
    versions = SuiteVersion.objects.filter(suite__slug=manifest.slug)
    earlier = versions.filter(label=manifest.version).first() or versions.last()
    before = board_at(earlier) if earlier else None

    def report_on(done: Imported) -> ImportReport:
        after, consequence, warnings = board_at(done.version), None, list(done.warnings)
        if earlier and before:
            consequence = Consequence(before, after, shifts_between(before, after))
            warnings[:0] = (*_emptied(before, after), *_lost_texts(earlier, done.version))
        summary = f"{done.version}: {done.change}, with {counted(len(manifest.tasks), 'task')}."
        exposure = _exposure(done.version, after)
        keys = [task.key for task in manifest.tasks[:3]]
        return ImportReport(done, summary, exposure, after, keys, consequence, warnings)

    return report_on


def _exposure(version: SuiteVersion, board: Board) -> str:
    per_task = "withheld" if board.embargoed else "shown"
    keys = "shown" if version.rules.task_names == "public" else "private"
    return (
        f"The board would be {MEANINGS[version.visibility]}. "
        f"Per-task results would be {per_task}, and task keys {keys}."
    )


def _emptied(before: Board, after: Board) -> Iterator[str]:
    had, has = (sum(bool(row.rank) for row in board.rows) for board in (before, after))
    if had and not has:
        why = "covers enough of its tasks" if after.rows else "has results in it"
        yield (
            f"This leaves the ranking of version {quoted(after.version)} empty, since no profile "
            f"{why}. Version {quoted(before.version)} ranked {counted(had, 'profile')}."
        )


def _lost_texts(earlier: SuiteVersion, version: SuiteVersion) -> Iterator[str]:
    for name, section in _SECTIONS.items():
        was, now = getattr(earlier, name), getattr(version, name)
        # Another text is a loss only if the old one is in no manifest.
        if was and (not now or (was != now and name in earlier.edited)):
            yield (
                f"This drops the {section} of version {quoted(earlier.label)}: {quoted(was)}. "
                f"To keep it, put it in the manifest as `{name}`."
            )
