"""Fills in what the board does not know of an attempt, from another file that holds it."""

from collections.abc import Iterable

import numpy as np

from heldout.boards.totals import Attempts
from heldout.formats.records import Cause
from heldout.ingest.ledger import Rows, keys_of, rows_with_keys
from heldout.ingest.matching import MEASURED, agree
from heldout.stats.arrays import Mask

# These describe a verdict, so they are taken only from a file that gives the same one.
_OF_THE_VERDICT = ("score", "reason", "cause")
_FILLED = ("number", "summary_true", *MEASURED, *_OF_THE_VERDICT)
# These add up, so they are not taken from two files that disagree.
_TOKENS = tuple(name for name in MEASURED if name.endswith("_tokens"))


def filled(known: Attempts, sent: Attempts) -> Attempts:
    """`known` with its unknown values taken from the same rows of `sent`."""
    result = known.copy()
    same_tokens = measures_agree(known, sent, _TOKENS)
    same_verdict = _has_its_own_verdict(known, sent)
    for name in _FILLED:
        fits = same_tokens if name in _TOKENS else same_verdict if name in _OF_THE_VERDICT else True
        wanted = np.isnan(known[name]) & fits
        result[name][wanted] = sent[name][wanted]
    return result


def refilled(known: Attempts, gone: Attempts, others: Iterable[tuple[Rows, Attempts]]) -> Attempts:
    """Without the values that came from the file `gone`, but with those of the other files.

    Each of those comes with the rows of `known` that it holds.
    """
    result = known.copy()
    same_verdict = _has_its_own_verdict(known, gone)
    for name in _FILLED:
        fits = same_verdict if name in _OF_THE_VERDICT else True
        result[name][(known[name] == gone[name]) & fits] = np.nan
    for rows, sent in others:
        result[rows] = filled(result[rows], sent)
    return result


def measures_agree(one: Attempts, other: Attempts, names: Iterable[str] = MEASURED) -> Mask:
    return agree(*({name: side[name] for name in names} for side in (one, other)))


def differ(one: Attempts, other: Attempts) -> Mask:
    found = np.zeros(len(one), bool)
    for name in _FILLED:
        found |= (one[name] != other[name]) & ~(np.isnan(one[name]) & np.isnan(other[name]))
    return found


def with_replaced(attempts: Attempts, changed: Attempts) -> Attempts:
    if not len(changed):
        return attempts
    result, rows = attempts.copy(), rows_with_keys(attempts, keys_of(changed))
    result[rows[rows >= 0]] = changed[rows >= 0]
    return result


def _has_its_own_verdict(known: Attempts, sent: Attempts) -> Mask:
    is_own = np.isnan(known["matched"]) & np.isnan(sent["matched"])
    same = (known["outcome"] == sent["outcome"]) & (known["cause"] != Cause.CHEATED)
    return np.asarray(is_own & same)
