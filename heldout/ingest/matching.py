"""Pairs attempts that could be the same one saved twice, whatever their order and precision."""

import zlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from heldout.boards.totals import MEASURES
from heldout.formats.records import Outcome
from heldout.ingest.ledger import AttemptBatch, Rows
from heldout.stats.arrays import Floats, Mask

# All that tells attempts apart, by name. NaN is unknown, which agrees with any value.
Traits = dict[str, Floats]

MEASURED = (*MEASURES, "finished_at")
_DAY = 86400
# What a value may have been rounded to, coarsest first. The other traits are whole numbers.
_STEPS = {
    "score": (1e-2, 1e-3, 1e-4, 1e-5),
    "cost_usd": (1e-2, 1e-3, 1e-4, 1e-5),
    "wall_seconds": (1, 1e-1, 1e-2, 1e-3),
    "finished_at": (_DAY, 60, 1, 1e-3),
}
_FINEST = 1e-6
# Measures match by more than chance once their different values have this many digits in all.
_TELLING_DIGITS = 6
# A single call to a model has the same of these in every run.
_SET_BY_THE_PROMPT = {"input_tokens", "cached_tokens", "cache_write_tokens"}
# In place of an outcome. Comparing the site's own verdicts would tell a submitter what they are.
_SITE_GRADED = len(Outcome)
# Among more equals than this, an attempt's partner is looked for only near its own place: in the
# file's order, and in the order of their values.
_WINDOW = 64


def traits_of(batch: AttemptBatch) -> Traits:
    traits = {name: batch.attempts[name].astype(float) for name in ("number", "score", *MEASURED)}
    return traits | _results_of(batch)


def taken(traits: Traits, rows: Rows | Mask) -> Traits:
    return {name: column[rows] for name, column in traits.items()}


def without(traits: Traits, *names: str) -> Traits:
    """As if these were unknown."""
    return traits | {name: np.full(len(traits[name]), np.nan) for name in names}


def content_hash(batch: AttemptBatch) -> str:
    """Hashes only tasks and results, in any order. Runs with one hash are worth comparing."""
    task, verdict, answer = _results_of(batch).values()
    mixed = np.zeros(len(batch), np.uint64)
    for column in (task, verdict, np.where(verdict == _SITE_GRADED, np.nan_to_num(answer), 0)):
        mixed = (mixed + column.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return f"{int(mixed.sum()):016x}"


def agree(ours: Traits, theirs: Traits) -> Mask:
    """Whether each pair of rows agrees, to the coarser precision of the two values."""
    agreed = np.ones(len(next(iter(ours.values()))), bool)
    for name, own in ours.items():
        other = theirs[name]
        rows = np.flatnonzero(agreed & (own != other) & ~np.isnan(own + other))
        agreed[rows] = name in _STEPS and _is_rounding(own[rows], other[rows], _STEPS[name])
    return agreed


def are_telling(ours: Traits, theirs: Traits) -> bool:
    """Whether paired attempts share measures that another run would hardly hit by chance."""
    if (np.minimum(ours["finished_at"] % _DAY, theirs["finished_at"] % _DAY) > 0).any():
        return True
    digits = 0
    for name in set(MEASURES) - _SET_BY_THE_PROMPT:
        known = np.flatnonzero(~np.isnan(ours[name] + theirs[name]))
        firsts = known[np.unique(ours[name][known], return_index=True)[1]][-_TELLING_DIGITS:]
        digits += sum(min(_digits(ours[name][at]), _digits(theirs[name][at])) for at in firsts)
    return digits >= _TELLING_DIGITS


def end_in_the_same_second(ours: Traits, theirs: Traits) -> Mask:
    """Of pairs that agree, those whose times of day are both given to the second."""
    return np.asarray(np.minimum(ours["finished_at"] % 60, theirs["finished_at"] % 60) > 0)


def share_time_and_usage(ours: Traits, theirs: Traits) -> Mask:
    """Of pairs that agree, those that both have a duration, and a cost or a token count."""
    known = {name: ~np.isnan(ours[name] + theirs[name]) for name in MEASURES}
    usage = [known[name] for name in ("cost_usd", "total_tokens", "output_tokens")]
    return np.asarray(known["wall_seconds"] & np.any(usage, 0))


def pair_up(ours: Traits, theirs: Traits) -> tuple[Rows, Rows]:
    """Rows of ours and of theirs that agree, each used once. Equals are paired in file order."""
    if not len(ours["task"]) or not len(theirs["task"]):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    shared = [n for n in ours if not (np.isnan(ours[n]).all() or np.isnan(theirs[n]).all())]
    ours, theirs = ({name: side[name] for name in shared} for side in (ours, theirs))
    partner = _Groups(ours, theirs, shared).in_order()
    left = np.flatnonzero(partner < 0)
    free = np.setdiff1d(np.arange(len(theirs["task"])), partner)
    if len(left) and len(free):
        found = _pair_loosely(taken(ours, left), taken(theirs, free))
        partner[left[found >= 0]] = free[found[found >= 0]]
    paired = np.flatnonzero(partner >= 0)
    return paired, partner[paired]


def places_among_equals(values: NDArray[np.generic]) -> Rows:
    """0 for the first row with each value, 1 for the second, and so on."""
    order = np.argsort(values, kind="stable")
    places = np.empty(len(values), np.intp)
    places[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return places


def _results_of(batch: AttemptBatch) -> Traits:
    attempts = batch.attempts
    answers = np.full(len(batch), np.nan)
    for row in np.flatnonzero(batch.answers != None).tolist():  # noqa: E711 (element by element)
        answer = batch.answers[row]
        # An upload in review keeps only the checksum.
        if isinstance(answer, float):
            answers[row] = answer
        elif text := answer.strip():
            answers[row] = zlib.crc32(text.encode())
    verdicts = np.where(np.isnan(attempts["matched"]), attempts["outcome"], _SITE_GRADED)
    return {
        "task": attempts["task"].astype(float),
        "verdict": verdicts.astype(float),
        "answer": answers,
    }


def _digits(value: float) -> int:
    """The significant ones: 2 for both 1,200 and 0.25."""
    return len(f"{value:.8e}".partition("e")[0].replace(".", "").strip("0"))


def _is_rounding(one: Floats, other: Floats, steps: tuple[float, ...]) -> Mask:
    """Whether either value is the other one, rounded or cut short."""
    found = np.abs(one - other) <= _FINEST
    for coarse, fine in ((one, other), (other, one)):
        for step in steps:
            is_round = np.abs(coarse - np.round(coarse / step) * step) < _FINEST / 10
            # A date is never rounded up, or last night's run would pass for today's.
            lowest = 0 if step == _DAY else -step / 2 - _FINEST / 10
            found |= is_round & (fine - coarse >= lowest) & (fine - coarse < step - _FINEST)
    return found


class _Groups:
    """Sorts both sides' rows into groups that are equal in some traits."""

    def __init__(self, ours: Traits, theirs: Traits, names: list[str]) -> None:
        size = len(ours["task"])
        both = np.nan_to_num([np.concatenate([ours[n], theirs[n]]) for n in names], nan=-1)
        order = np.lexsort(both)
        group = np.empty(len(order), np.intp)
        group[order] = np.cumsum(np.r_[False, np.diff(both[:, order]).any(axis=0)])
        self.group, self.place = group[:size], places_among_equals(group[:size])
        self._both, self._their_order = group, np.argsort(group[size:], kind="stable")
        sizes = np.bincount(group[size:], minlength=len(group))
        # For each row of ours, where its group starts among theirs, and how many that has.
        self._start, self.choices = (np.cumsum(sizes) - sizes)[self.group], sizes[self.group]

    def in_order(self) -> Rows:
        return self.theirs_at(self.place)

    def sort_by(self, ours: Floats, theirs: Floats) -> None:
        """From now on, places are in the order of these values."""
        size, order = len(ours), np.lexsort((np.concatenate([ours, theirs]), self._both))
        is_theirs = order >= size
        self._their_order = order[is_theirs] - size
        before = np.empty(len(order), np.intp)
        before[order] = np.cumsum(is_theirs)
        self.place = before[:size] - self._start

    def theirs_at(self, places: Rows) -> Rows:
        """For each row of ours, their row at this place in its group, or -1."""
        found = np.full(len(places), -1)
        exists = places < self.choices
        found[exists] = self._their_order[(self._start + places)[exists]]
        return found


def _pair_loosely(ours: Traits, theirs: Traits) -> Rows:
    """Each row's partner or -1, where values are rounded or missing."""
    firm = [
        name
        for name in ours
        if name not in _STEPS and not (np.isnan(ours[name]).any() or np.isnan(theirs[name]).any())
    ]
    groups = _Groups(ours, theirs, firm)

    def agreeing(partner: Rows, among: Mask) -> Rows:
        rows = np.flatnonzero(among & (partner >= 0))
        return rows[agree(taken(ours, rows), taken(theirs, partner[rows]))]

    partner = groups.in_order()
    wrong = partner >= 0
    wrong[agreeing(partner, wrong)] = False
    shuffled = np.isin(groups.group, groups.group[wrong])
    if not shuffled.any():
        return partner

    # Imported late, since few files get this far.
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import maximum_bipartite_matching

    def nearby() -> Iterator[NDArray[np.int32]]:
        first = np.clip(groups.place - _WINDOW // 2, 0, np.maximum(groups.choices - _WINDOW, 0))
        for offset in range(min(_WINDOW, groups.choices[shuffled].max())):
            candidate = groups.theirs_at(first + offset)
            rows = agreeing(candidate, shuffled)
            yield np.array([rows, candidate[rows]], np.int32)

    edges = list(nearby())
    if groups.choices[shuffled].max() > _WINDOW:
        finest = max(
            (name for name in ours if name not in firm),
            key=lambda name: min(len(np.unique(side[name])) for side in (ours, theirs)),
        )
        groups.sort_by(ours[finest], theirs[finest])
        edges += nearby()
    own, other = np.hstack(edges)
    shape = len(partner), len(theirs["task"])
    graph = csr_matrix((np.ones(len(own), bool), (own, other)), shape)
    partner[shuffled] = maximum_bipartite_matching(graph, "column")[shuffled]
    return partner
