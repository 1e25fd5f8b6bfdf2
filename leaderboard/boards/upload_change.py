"""An unpublished upload against a row of its board. It shows no more than a preview may."""

from heldout.boards.analysis.change import Change, Side, change_between
from heldout.boards.analysis.compare import place_of
from heldout.boards.refusals import BadParameter, Withheld, listed
from heldout.formats.options import SKIP
from leaderboard.boards.build import build_board, cached_board
from leaderboard.boards.selection import Selection, suite_state
from runs.ledger.proposals import proposed_cells
from runs.models import Upload
from runs.uploads.waiting import refresh


def change_against(upload: Upload, against: str) -> Change:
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


def _only_profile(upload: Upload) -> str:
    named = {each["profile"] for each in upload.configurations} - {None, SKIP}
    if len(named) > 1:
        raise BadParameter(
            f"The upload holds several profiles: {listed(sorted(named))}. "
            "To compare one, map the others to SKIP."
        )
    return next(iter(named), "")
