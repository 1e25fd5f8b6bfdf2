"""A colour stands for an organisation, or for a model that has none.

Colours are given out in order of arrival on the board, so no upload or withdrawal changes one.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from heldout.boards.memo import once_per_board
from heldout.boards.tasks import natural_order
from heldout.boards.values import Board, Row
from heldout.faults import counted

# As --c0 to --c12 in the stylesheet.
PALETTE = (
    *("#0f7c80", "#dd6f0c", "#8452cc", "#3f8f27", "#dc4a94", "#2468e0", "#a08a00"),
    *("#b81f24", "#2399d6", "#75492b", "#232f7a", "#7d1a63", "#868f91"),
)
# Grey, for all who arrive once the others are taken. To use one again would mislead.
OTHERS = len(PALETTE) - 1


class ColourKey(NamedTuple):
    # Such as "Colour shows the organisation:".
    meaning: str
    # Each colour's number, and whom it stands for.
    entries: list[tuple[int, str]]


@once_per_board
def colours(board: Board) -> Mapping[str, int]:
    """By profile ID."""
    places = {maker: place for place, maker in enumerate(board.makers)}
    return {row.profile.id: min(places[row.profile.maker], OTHERS) for row in board.rows}


def colour_key(board: Board, rows: Iterable[Row]) -> ColourKey | None:
    """For these rows only. None if they all have one colour."""
    profiles, of = [row.profile for row in rows], colours(board)
    makers = {profile.maker: of[profile.id] for profile in profiles}
    if len(set(makers.values())) < 2:
        return None
    named = sorted(makers, key=natural_order)
    others = [maker for maker in named if makers[maker] == OTHERS]
    if not any(profile.organisation for profile in profiles):
        # Every row and label already begins with its model.
        shared = [(OTHERS, f"{len(others):,} models share grey")] if others[1:] else []
        return ColourKey("Colour shows the model.", shared)
    entries = [(makers[maker], maker) for maker in named if makers[maker] != OTHERS]
    if others:
        entries.append((OTHERS, counted(len(others), "other") if others[1:] else others[0]))
    or_model = " or model" * (not all(profile.organisation for profile in profiles))
    return ColourKey(f"Colour shows the organisation{or_model}:", entries)
