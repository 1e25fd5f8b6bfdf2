"""Inspect's scores as numbers, and the choice of one among several."""

import math
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import Enum, auto
from statistics import fmean
from typing import NamedTuple

from heldout.faults import first_of, quoted
from heldout.formats.harnesses.inspect_ai.log import Results, Sample
from heldout.formats.reading import Reading
from heldout.formats.scales import Scale
from heldout.formats.sources import Unreadable

_WORDS = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}
_SHOWN_NAMES = 20


class Name(NamedTuple):
    scorer: str
    # Of a score that is an object.
    key: str = ""

    def __str__(self) -> str:
        return f"{self.scorer}.{self.key}" if self.key else self.scorer


class Odd(Enum):
    UNSCORED = auto()
    NOT_A_VERDICT = auto()
    OUT_OF_RANGE = auto()


Value = float | Odd


def values_of(sample: Sample, scale: Scale) -> dict[Name, Value]:
    values = {}
    for scorer, score in (sample.scores or {"score": sample.score}).items():
        if score:
            parts = score.value if isinstance(score.value, dict) else {"": score.value}
            for key, value in parts.items():
                values[Name(sys.intern(scorer), sys.intern(key))] = _value(value, scale)
    return values


def _value(value: object, scale: Scale) -> Value:
    if isinstance(value, list):
        parts = [_value(part, scale) for part in value] or [Odd.UNSCORED]
        odd = next((part for part in parts if isinstance(part, Odd)), None)
        return odd or fmean(part for part in parts if isinstance(part, float))
    if isinstance(value, str):
        text = value.strip().lower()
        if text in _WORDS:
            return _WORDS[text]
        with suppress(ValueError):
            value = float(text)
    if isinstance(value, bool):
        return float(value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return Odd.UNSCORED
    if not isinstance(value, int | float):
        return Odd.NOT_A_VERDICT
    fraction = scale.fraction(value)
    return Odd.OUT_OF_RANGE if fraction is None else fraction


def choose(
    samples: Sequence[dict[Name, Value]], results: Results | None, reading: Reading
) -> Name | None:
    """None if nothing was scored."""
    names = _in_order((name for values in samples for name in values), results)
    if not names:
        return None
    if reading.scorer:
        names = _asked_for(names, reading)
    elif results and (headline := results.headline):
        own = [name for name in names if name.scorer == headline.scorer]
        if named := next((name for name in own if name.key in ("", headline.score)), None):
            return named
    differ = any(len({each.get(name, Odd.UNSCORED) for name in names}) > 1 for each in samples)
    if differ and not reading.is_published:
        cause = "has several scores that differ, and does not say which one counts"
        raise Unreadable("", f"{cause}; with --scorer, choose from {listed(names)}")
    return names[0]


def stated_rate(name: Name, results: Results | None) -> float | None:
    for summary in (results and results.scores) or ():
        metrics = summary.metrics or {}
        metric = metrics.get("accuracy") or metrics.get("mean")
        own = summary.name == (name.key or name.scorer) and summary.scorer in (None, name.scorer)
        if own and metric and metric.value is not None:
            # R's vitals writes a percentage.
            return metric.value / 100 if metric.value > 1 else metric.value
    return None


def listed(names: Iterable[Name]) -> str:
    return first_of(map(quoted, names), _SHOWN_NAMES)


def _in_order(found: Iterable[Name], results: Results | None) -> list[Name]:
    """The header's order, since a sample may lack the first scorer."""
    stated = [each.scorer or each.name for each in (results and results.scores) or ()]
    names = dict.fromkeys(found)
    # A scorer of objects gives a plain NaN for a sample that it cannot score.
    keyed = {name.scorer for name in names if name.key}
    return sorted(
        (name for name in names if name.key or name.scorer not in keyed),
        key=lambda name: stated.index(name.scorer) if name.scorer in stated else len(stated),
    )


def _asked_for(names: list[Name], reading: Reading) -> list[Name]:
    for asked in reading.scorers:
        if own := [name for name in names if asked in (str(name), name.scorer)]:
            return own
        if len(keyed := [name for name in names if name.key == asked]) == 1:
            return keyed
    asked = reading.scorer
    keyed = [name for name in names if name.key == asked]
    what = "several scores" if keyed else "no scorer"
    raise Unreadable("", f"has {what} named {quoted(asked)}; choose from {listed(keyed or names)}")
