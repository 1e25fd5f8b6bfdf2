"""What an unpublished upload would do to its board. For its submitter and the admins only."""

import hashlib
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass

from django.contrib.auth.models import User

from heldout.boards.values import Board, Row
from leaderboard.boards.build import build_board
from leaderboard.boards.selection import Selection, suite_state
from runs.access.grants import is_reviewer
from runs.ledger.proposals import ProposedCells, proposed_cells
from runs.ledger.totals import cells_by_profile
from runs.models import Upload
from runs.uploads.waiting import refresh


@dataclass(frozen=True)
class RowPreview:
    # The upload's new attempts by themselves. Its rank means nothing. None if it only fills in.
    alone: Row | None
    # The profile's row on the board as it stands, if it has one, and as it would be.
    before: Row | None
    after: Row


@dataclass(frozen=True)
class Preview:
    # The board as it would be.
    board: Board
    changes: list[RowPreview]


def preview_of(upload: Upload) -> Preview | None:
    """Holds nothing back. None unless the upload is checked or in review, and has something new."""
    refresh(upload)
    return _preview(upload, proposed_cells(upload))


def preview_for_staff(upload: Upload, user: User) -> Preview | None:
    """Who may not read the answers sees the site's grades only to review someone else's upload."""
    reviews = upload.status == Upload.Status.IN_REVIEW and upload.submitter != user
    if user.has_perm("tasks.view_prompt") or (reviews and is_reviewer(user)):
        return preview_of(upload)
    return preview_for_submitter(upload)


def preview_for_submitter(upload: Upload) -> Preview | None:
    """Where the site has graded an answer, a preview would be a free test of a guess."""
    refresh(upload)
    proposed = proposed_cells(upload)
    preview = None if proposed.site_graded else _preview(upload, proposed)
    if preview is None or not preview.board.embargoed:
        return preview
    # How a chosen result would move a row tells what that row has on the task.
    own = (each.alone for each in preview.changes if each.alone)
    return Preview(preview.board, [RowPreview(row, None, row) for row in own])


def digest_of(upload: Upload, preview: Preview | None) -> str:
    """Of what a page shows of the upload, so that what is confirmed is what was seen."""
    rows = [
        row and (row.profile.id, row.rate, row.passed, row.failed, row.ungraded)
        for change in (preview.changes if preview else ())
        for row in (change.alone, change.after)
    ]
    shown = [upload.added, upload.filled, upload.why_review, upload.warnings, upload.obstacle, rows]
    return hashlib.sha256(repr(shown).encode()).hexdigest()


def _preview(upload: Upload, proposed: ProposedCells) -> Preview | None:
    alone, merged, _ = proposed
    if not merged:
        return None
    version = upload.version
    selection, state = Selection(version.suite.slug, version.label), suite_state(version.suite.slug)
    current = cells_by_profile(version, state.revision)
    own, before, after = (
        build_board(selection, state, cells)
        for cells in (alone, current, ChainMap(merged, current))  # type: ignore[arg-type]
    )
    own_rows, rows_before = _by_profile(own), _by_profile(before)
    changes = [
        RowPreview(own_rows.get(profile), rows_before.get(profile), row)
        for profile, row in _by_profile(after).items()
        if profile in merged
    ]
    return Preview(after, changes)


def _by_profile(board: Board) -> Mapping[str, Row]:
    return {row.profile.id: row for row in board.rows}
