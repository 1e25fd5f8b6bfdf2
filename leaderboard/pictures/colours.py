"""A configuration keeps its colour in every view of its board."""

from collections.abc import Mapping

from heldout.boards.memo import once_per_board
from heldout.boards.tasks import natural_order
from heldout.boards.values import Board

# As --c0 to --c9 in the stylesheet.
PALETTE = "#0f6e7c #c2610c #7a4fc0 #3f8527 #c23a7b #2f64c8 #8a6d0b #a8321f #5b6b70 #7b5236".split()


@once_per_board
def colours(board: Board) -> Mapping[str, int]:
    """By ID. A colour stands for an organisation if the board has several, and else for a model."""
    profiles = [row.profile for row in board.rows]
    by_maker = len({profile.organisation for profile in profiles} - {None}) > 1
    kinds = {p.id: (by_maker and p.organisation) or p.model_name for p in profiles}
    order = {kind: n for n, kind in enumerate(sorted(set(kinds.values()), key=natural_order))}
    return {profile: order[kind] % len(PALETTE) for profile, kind in kinds.items()}
