"""Imports a manifest, and says what that does to the board. A preview takes it back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction

from heldout.boards.values import Board
from heldout.faults import counted, quoted
from heldout.suites.manifest import Manifest
from leaderboard.actions.consequences import Consequence, board_at, shifts_between
from runs.access.visibility import MEANINGS
from runs.suites.importing import Imported, import_manifest
from tasks.models import SuiteVersion

_SECTIONS = {
    "summary": "summary",
    "about": "About text",
    "grading": "text on grading",
    "contract": "contract",
    "source": "source",
}


@dataclass(frozen=True)
class ImportReport:
    done: Imported
    summary: str
    # Who may see what, afterwards.
    exposure: str
    # Against the version as it was or, for a new one, the newest before it. None for a new suite.
    consequence: Consequence | None
    warnings: list[str]


@transaction.atomic
def import_and_report(
    manifest: Manifest, actor: User | None = None, digests: Mapping[str, str] | None = None
) -> ImportReport:
    versions = SuiteVersion.objects.filter(suite__slug=manifest.slug)
    earlier = versions.filter(label=manifest.version).first() or versions.last()
    before = board_at(earlier) if earlier else None
    done = import_manifest(manifest, actor, digests)
    after, consequence, warnings = board_at(done.version), None, list(done.warnings)
    if earlier and before:
        consequence = Consequence(before, after, shifts_between(before, after))
        warnings[:0] = (*_emptied(before, after), *_lost_texts(earlier, done.version))
    summary = f"{done.version}: {done.change}, with {counted(len(manifest.tasks), 'task')}."
    return ImportReport(done, summary, _exposure(done.version, after), consequence, warnings)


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
