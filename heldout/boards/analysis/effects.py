"""What changing one setting did, from the pairs of profiles that differ in nothing else.

That setting must be recorded on both sides. Any other must be equal, or recorded on neither.
A profile that does not mention one of AIDS is taken to have its usual value.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
from pydantic import BaseModel, Field

from heldout.boards import wording
from heldout.boards.analysis.compare import Difference, difference_of, fewest_shared_units
from heldout.boards.analysis.helped import aid_pairs, what_helped
from heldout.boards.analysis.settings import (
    AIDS,
    GIVEN,
    LoadDetails,
    Settings,
    settings_of,
    without_digest,
)
from heldout.boards.analysis.view import BoardView, Paging, paging_of, view_of
from heldout.boards.ranking import unit_values_of
from heldout.boards.refusals import BadParameter, NotFound, listed
from heldout.boards.tasks import natural_order
from heldout.boards.values import Board
from heldout.stats import ALPHA
from heldout.stats.arrays import TOLERANCE, Counts, Mask
from heldout.stats.pairs import compare_in_blocks

PAIRS_IN_OVERVIEW = 6
PAIRS_ON_A_PAGE = 50
MAIN_SETTINGS = ("reviewer", "harness", "model", "instructions", "tools")
# Fields that change together with a setting, and count as part of it.
DETAILS = {"harness": "harness_version", "model": "provider"}
# What a setting's other values are measured against.
BASELINES = {"reviewer": "none", "harness": "direct", **AIDS, "mcp": "off"}


class EffectPair(Difference):
    value_a: str = Field(description="The setting's value in a.")
    value_b: str = Field(description="Its value in b, the baseline.")
    unrecorded: list[str] = Field(description="Recorded by neither, so these may differ too.")


class Effect(BaseModel):
    """The counts and bounds cover all of a setting's pairs, listed or not."""

    setting: str
    value_a: str | None = Field(description="Null unless it is the same in every pair.")
    value_b: str | None
    higher: int = Field(description="Pairs in which a has the higher rate.")
    lower: int
    ahead: int = Field(description="Pairs with the verdict 'ahead'.")
    behind: int
    lowest_difference: float
    highest_difference: float
    paging: Paging
    pairs: list[EffectPair] = Field(description="In the order of the board.")


class HelpedPair(Difference):
    text: str = Field(description="The answer in one sentence. Its wording may change.")


class Effects(BoardView):
    effects: list[Effect]
    helped: list[HelpedPair] = Field(
        [],
        description=f"The first {PAIRS_ON_A_PAGE} pairs that differ only in context, instructions "
        "or MCP tools. Empty if `setting` is given.",
    )


def paired_effects(
    board: Board, load_details: LoadDetails, setting: str | None = None, page: int = 1
) -> Effects:
    """The first few pairs of every setting, or one page of one setting's."""
    if setting is None and page != 1:
        raise BadParameter("The parameter 'page' needs the parameter 'setting'.")
    # To pair a redacted profile would tell what its hidden field equals.
    profiles = {at: row.profile for at, row in enumerate(board.rows) if not row.profile.redacted}
    settings = dict(zip(profiles, settings_of(list(profiles.values()), load_details), strict=True))
    comparisons = _AllPairs(board)
    found = {
        name: kept
        for name, pairs in matched_pairs(settings).items()
        if len(kept := pairs[comparisons.comparable[*pairs.T] & _told_apart(name, pairs, settings)])
    }
    if setting is not None and setting not in found:
        hint = f"It has pairs for {listed(list(found))}." if found else "It has no such pairs."
        raise NotFound(f"No two profiles of this board differ in that setting alone. {hint}")
    size = PAIRS_IN_OVERVIEW if setting is None else PAIRS_ON_A_PAGE
    effects = [
        _effect(board, name, pairs, paging_of(len(pairs), size, page), settings, comparisons)
        for name, pairs in found.items()
        if setting in (None, name)
    ]
    aided = aid_pairs(board, load_details) if setting is None else []
    answers = islice(what_helped(board, aided, wording.short_names(board)), PAIRS_ON_A_PAGE)
    helped = [HelpedPair(**dict(each.difference), text=each.text) for each in answers]
    return Effects(**view_of(board), effects=effects, helped=helped)


def matched_pairs(profiles: Mapping[int, Settings]) -> dict[str, Counts]:
    """For each setting, rows of two keys of `profiles`: the later value's, then the baseline's."""
    keys = {name for settings in profiles.values() for name in settings if "." in name}
    found = {
        name: _pairs_differing_in(name, profiles)
        for name in (*MAIN_SETTINGS, "agent", "context", "mcp", *sorted(keys))
    }
    return {name: pairs for name, pairs in found.items() if len(pairs)}


def value_of(name: str, settings: Settings) -> str:
    detail = settings.get(DETAILS.get(name, ""))
    value = settings[name] if name in settings else AIDS[name]
    return value if detail is None else f"{value} ({detail})"


def _shown(name: str, settings: Settings) -> str:
    return without_digest(value_of(name, settings))


def _value_against(name: str, value: str, baseline: str) -> str:
    """Against no instructions at all, "given" says more than a hash."""
    return GIVEN if name == "instructions" and baseline == AIDS[name] else value


def _told_apart(name: str, pairs: Counts, settings: Mapping[int, Settings]) -> Mask:
    """The pairs whose two values look different in public. The rest would tell a reader nothing."""
    shown = np.empty(max(settings) + 1, object)
    for at in np.unique(pairs).tolist():
        shown[at] = _shown(name, settings[at])
    return np.asarray(shown[pairs[:, 0]] != shown[pairs[:, 1]])


def _effect(
    board: Board,
    name: str,
    pairs: Counts,
    paging: Paging,
    settings: Mapping[int, Settings],
    comparisons: "_AllPairs",
) -> Effect:
    differences = comparisons.difference[*pairs.T]
    decisive = comparisons.decisive[*pairs.T]
    higher, lower = differences > TOLERANCE, differences < -TOLERANCE
    values_a, values_b = (
        {_shown(name, settings[at]) for at in np.unique(side).tolist()} for side in pairs.T
    )
    if len(values_b) == 1:
        values_a = {_value_against(name, value, *values_b) for value in values_a}
    return Effect(
        setting=name,
        value_a=values_a.pop() if len(values_a) == 1 else None,
        value_b=values_b.pop() if len(values_b) == 1 else None,
        higher=higher.sum(),
        lower=lower.sum(),
        ahead=(decisive & higher).sum(),
        behind=(decisive & lower).sum(),
        lowest_difference=differences.min(),
        highest_difference=differences.max(),
        paging=paging,
        pairs=[
            EffectPair(
                **dict(difference_of(board, a, b)),
                value_a=_value_against(name, _shown(name, settings[a]), _shown(name, settings[b])),
                value_b=_shown(name, settings[b]),
                unrecorded=[field for field in MAIN_SETTINGS if field not in settings[a]],
            )
            for a, b in pairs[paging.shown].tolist()
        ],
    )


def _pairs_differing_in(name: str, profiles: Mapping[int, Settings]) -> Counts:
    own = (name, DETAILS.get(name))
    if name in AIDS and any(name in settings for settings in profiles.values()):
        profiles = {at: {name: AIDS[name]} | settings for at, settings in profiles.items()}
    alike = defaultdict(list)
    for place, settings in profiles.items():
        if name in settings and not _is_digest(name, settings[name]):
            alike[frozenset(item for item in settings.items() if item[0] not in own)].append(place)
    found = [_pairs_among(name, places, profiles) for places in alike.values() if len(places) > 1]
    pairs = np.concatenate([np.empty((0, 2), np.int64), *found])
    return pairs[np.lexsort([pairs.max(axis=1), pairs.min(axis=1)])]


def _pairs_among(name: str, places: Sequence[int], profiles: Mapping[int, Settings]) -> Counts:
    """The pairs among profiles that agree on everything else."""
    values = {place: profiles[place][name] for place in places}
    details = {place: profiles[place].get(DETAILS.get(name, ""), "") for place in places}
    order = sorted(
        places, key=lambda at: (_value_order(name, values[at]), natural_order(details[at]))
    )
    value, detail = (np.array([texts[at] for at in order], object) for texts in (values, details))
    low, high = np.triu_indices(len(order), 1)
    # An unrecorded detail sorts first, and is not known to differ from a recorded one.
    differ = (value[low] != value[high]) | ((detail[low] != detail[high]) & (detail[low] != ""))
    return np.asarray(np.take(order, np.column_stack([high, low])[differ]))


def _value_order(name: str, value: str) -> tuple[bool, float, tuple[list[str | int], str]]:
    number = float(value) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?", value) else np.inf
    return value != BASELINES.get(name), number, natural_order(value[:200])


def _is_digest(name: str, value: str) -> bool:
    """A profile made from an artifact has one hash for any number of other settings."""
    return name == "settings.variant" and bool(re.fullmatch(r"[0-9a-f]{6,}", value))


class _AllPairs:
    """Every pair of rows, with only the fields that are needed."""

    def __init__(self, board: Board) -> None:
        shape, fewest = (len(board.rows),) * 2, fewest_shared_units(board)
        self.comparable, self.decisive = np.zeros(shape, bool), np.zeros(shape, bool)
        self.difference = np.zeros(shape)
        for rows, pairs in compare_in_blocks(unit_values_of(board)):
            self.comparable[rows] = pairs.shared >= fewest
            self.decisive[rows] = (pairs.p_value < ALPHA) & pairs.excludes_zero
            self.difference[rows] = pairs.difference
