"""What an unpublished upload would do to its board. For its submitter and the admins only."""

import hashlib
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass

from django.contrib.auth.models import User

from heldout.boards.analysis.change import Change, Side, change_between
from heldout.boards.analysis.compare import place_of
from heldout.boards.refusals import BadParameter, Withheld, listed
from heldout.boards.values import Board, Row
from heldout.formats.options import SKIP
from leaderboard.boards.build import build_board, cached_board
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
    """With every figure. None unless the upload is checked or in review, and has something new."""
    refresh(upload)
    return _preview(upload, proposed_cells(upload))


def preview_for_staff(upload: Upload, user: User) -> Preview | None:
    """Staff who may not read answers see the site's grades only when reviewing another's upload."""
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


def change_against(upload: Upload, against: str) -> Change:
    """The upload against one row of its board. It shows no more than a preview may."""
    if not upload.is_waiting:
        raise BadParameter(f"The upload is {upload.status}, and not checked or in review.")
    refresh(upload)
    if upload.obstacle:
        raise BadParameter(" ".join(["It could not be published now.", *upload.obstacle]))
    proposed = proposed_cells(upload)
    if proposed.site_graded:
        raise Withheld(
            "The site grades these answers, and compares them only once they are published: "
            "a comparison before that would be a free test of a guess."
        )
    slug = upload.version.suite.slug
    selection, state = Selection(slug, upload.version.label), suite_state(slug)
    board = cached_board(selection, state)
    old = Side(f"{against} on {slug}", board, place_of(board, against, "against"))
    profile = _only_profile(upload)
    if profile in proposed.alone:
        new = Side(f"{profile} in this upload", build_board(selection, state, proposed.alone), 0)
    elif profile in (on_board := [row.profile.id for row in board.rows]):
        # The board has all of these attempts already, so their row speaks for them.
        new = Side(f"{profile} on {slug}", board, on_board.index(profile))
    else:
        raise BadParameter("The upload has no attempt that would count.")
    return change_between(new, old)


def _preview(upload: Upload, proposed: ProposedCells) -> Preview | None:
    alone, merged, _ = proposed
    if not merged:
        return None
    version = upload.version
    selection, state = Selection(version.suite.slug, version.label), suite_state(version.suite.slug)
    current = cells_by_profile(version, state.revision)
    own, before = (build_board(selection, state, cells) for cells in (alone, current))
    both = ChainMap(merged, current)  # type: ignore[arg-type]
    after = build_board(selection, state, both, () if upload.by_owner else merged)
    own_rows, rows_before = _by_profile(own), _by_profile(before)
    changes = [
        RowPreview(own_rows.get(profile), rows_before.get(profile), row)
        for profile, row in _by_profile(after).items()
        if profile in merged
    ]
    return Preview(after, changes)


def _by_profile(board: Board) -> Mapping[str, Row]:
    return {row.profile.id: row for row in board.rows}


def _only_profile(upload: Upload) -> str:
    named = {each["profile"] for each in upload.configurations} - {None, SKIP}
    if len(named) > 1:
        raise BadParameter(
            f"The upload holds several profiles: {listed(sorted(named))}. "
            "To compare one, map the others to SKIP."
        )
    return next(iter(named), "")
