"""The native artifact's rules that span several fields, such as how token counts add up."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

from heldout.faults import quoted
from heldout.formats.native.column_names import THINKING
from heldout.formats.native.fields import DESCRIPTION, RESULTS
from heldout.formats.native.values import FREE_TEXT
from heldout.formats.reading import Reading
from heldout.formats.records import (
    MAX_LABEL_LENGTH,
    MAX_MEASURE,
    Cause,
    Configuration,
    Outcome,
    Reason,
    Record,
    Term,
    by_total,
)

_RECORD_FIELDS = [field.name for field in dataclasses.fields(Record)][1:]
_TOKENS = ("input_tokens", "output_tokens", "cached_tokens", "total_tokens")
_CACHE = ("cached_tokens", "cache_write_tokens")
TOKEN_FIELDS = ("input_tokens", "output_tokens", "total_tokens", *_CACHE, THINKING)
# These are ours, and so are defined as a part of the input.
_PART_OF_INPUT = re.compile(r"cached(input)?tokens")
# Anthropic's and Google's, which their APIs count apart.
_APART = re.compile(r".*(cache(read|creation)inputtokens|thoughtstokencount)")


@dataclasses.dataclass
class Parsed:
    """A batch's values by field, and its faults by row and field."""

    places: list[str]
    columns: dict[str, Sequence[Any]]
    faults: defaultdict[int, dict[str, str]]

    def __getitem__(self, field: str) -> Sequence[Any]:
        return self.columns.get(field) or [None] * len(self.places)

    def rows(self, *fields: str) -> Iterator[tuple[Any, ...]]:
        return zip(*(self[field] for field in fields), strict=True)

    def is_constant(self, field: str) -> bool:
        column = self.columns.get(field)
        return not column or column.count(column[0]) == len(column)

    def fault(self, row: int, field: str, cause: str) -> None:
        self.faults[row].setdefault(field, cause)

    def merge(self, field: str, others: Sequence[Any], disagreement: str) -> None:
        merged = self.columns[field] = list(self[field])
        for row, (value, other) in enumerate(zip(merged, others, strict=True)):
            if value is None:
                merged[row] = other
            elif other is not None and other != value:
                self.fault(row, field, disagreement)

    def combine(self, field: str, others: Sequence[Any], join: Callable[[Any, Any], Any]) -> None:
        self.columns[field] = [
            other if value is None else value if other is None else join(value, other)
            for value, other in zip(self[field], others, strict=True)
        ]

    def fill(self, defaults: Mapping[str, Any]) -> None:
        for field, default in defaults.items():
            if column := self.columns.get(field):
                self.columns[field] = [default if value is None else value for value in column]
            else:
                self.columns[field] = [default] * len(self.places)

    def blank_faulty(self) -> None:
        for field in {field for faults in self.faults.values() for field in faults}:
            self.columns[field] = [
                None if field in self.faults.get(row, ()) else value
                for row, value in enumerate(self[field])
            ]

    def records(self) -> Iterator[Record]:
        absent = repeat(None)
        return map(Record, self.places, *(self.columns.get(to, absent) for to in _RECORD_FIELDS))


class Configurations:
    """The configurations of one artifact, in which a name must keep one meaning."""

    def __init__(self) -> None:
        self.known: dict[tuple[Any, ...], Configuration] = {}
        self.meanings: dict[tuple[str, str], str] = {}

    def of(self, parsed: Parsed) -> list[Any]:
        fields = ("profile", *DESCRIPTION)
        first = tuple(parsed[field][0] for field in fields) if parsed.places else ()
        if first in self.known and all(map(parsed.is_constant, fields)):
            return [self.known[first]] * len(parsed.places)
        found = list(map(self.known.get, parsed.rows(*fields)))
        if None in found:
            for row, given in enumerate(parsed.rows(*fields)):
                found[row] = self.known.get(given) or self._add(given, parsed, row)
        return found

    def _add(self, given: tuple[Any, ...], parsed: Parsed, row: int) -> Configuration:
        profile, *description = (part or "" for part in given)
        name = profile or Configuration("", *description).described_name
        if len(name) > MAX_LABEL_LENGTH:
            cause = f"with its harness and provider, is longer than {MAX_LABEL_LENGTH} characters"
            parsed.fault(row, "model", cause)
            return Configuration()
        for field, value in zip(DESCRIPTION, description, strict=True):
            if field == "former_name":
                continue
            if value and (earlier := self.meanings.setdefault((name, field), value)) != value:
                cause = f"is {quoted(value)}, but {quoted(name)} has {quoted(earlier)} further up"
                parsed.fault(row, field, cause)
                return Configuration(name)
        self.known[given] = Configuration(name, *description)
        return self.known[given]


def apply_rules(parsed: Parsed, configurations: Configurations, reading: Reading) -> None:
    parsed.blank_faulty()
    _require_task_and_result(parsed)
    _settle_tokens(parsed)
    _settle_terms(parsed, reading)
    parsed.columns["configuration"] = configurations.of(parsed)
    parsed.fill({"run": ""})
    parsed.blank_faulty()


def _require_task_and_result(parsed: Parsed) -> None:
    if not all(parsed["task"]):
        for row, task in enumerate(parsed["task"]):
            if task is None:
                parsed.fault(row, "task", "is required")
    if all(None in parsed[field] for field in RESULTS):
        for row, results in enumerate(parsed.rows(*RESULTS)):
            if results == (None, None, None) and parsed.faults[row].keys().isdisjoint(RESULTS):
                parsed.fault(row, "outcome", "is required where there is no score and no answer")


def _settle_tokens(parsed: Parsed) -> None:
    if parsed.columns.keys().isdisjoint(_TOKENS[:3]):
        return
    totals = list(parsed["total_tokens"])
    for row, (sent, written, cached, total) in enumerate(parsed.rows(*_TOKENS)):
        if sent is not None and written is not None:
            totals[row] = both = sent + written
            if total is not None and total != both:
                parsed.fault(
                    row, "total_tokens", f"is {total:,}, but input plus output is {both:,}"
                )
            elif both > MAX_MEASURE:
                parsed.fault(row, "total_tokens", f"input plus output is above {MAX_MEASURE:,}")
        elif total is not None:
            least = (sent if sent is not None else cached or 0) + (written or 0)
            if total < least:
                parsed.fault(row, "total_tokens", f"is {total:,}, but its parts reach {least:,}")
        if cached is not None and sent is not None and cached > sent:
            cause = f"is {cached:,}, more than the {sent:,} input tokens that should include it"
            cause += "; if they leave it out, call this column 'cache_read_tokens'"
            parsed.fault(row, "cached_tokens", cause)
    parsed.columns["total_tokens"] = totals
    if "cache_write_tokens" in parsed.columns:
        parts = parsed.rows("input_tokens", "cached_tokens", "cache_write_tokens")
        for row, (sent, cached, kept) in enumerate(parts):
            if sent is not None and (cached or 0) <= sent < (cached or 0) + (kept or 0):
                cause = f"with the cache reads, is more than the {sent:,} input tokens"
                parsed.fault(row, "cache_write_tokens", cause)


def _settle_terms(parsed: Parsed, reading: Reading) -> None:
    if "reason" in parsed.columns:
        reasons = [
            reason if outcome is Outcome.UNGRADED else None
            for reason, outcome in parsed.rows("reason", "outcome")
        ]
        parsed.columns["reason"] = _without_free_text("reason", reasons, Reason.OTHER, reading)
    if "cause" in parsed.columns:
        # With no stated outcome, the suite's threshold or grader may yet fail the attempt.
        causes = [
            cause if outcome is Outcome.FAILED or (outcome is None and score != 1) else None
            for cause, outcome, score in parsed.rows("cause", "outcome", "score")
        ]
        parsed.columns["cause"] = _without_free_text("cause", causes, Cause.OTHER, reading)


def _without_free_text(field: str, terms: list[Any], other: Term, reading: Reading) -> list[Any]:
    if FREE_TEXT not in terms:
        return terms
    words = ", ".join(term.word for term in type(other))
    reading.warn(f"Free text in {field!r} was read as 'other'. The known words are: {words}.")
    return [other if term is FREE_TEXT else term for term in terms]


class TokenColumns:
    """Makes the input include the cache, and the output the thinking, as the whole file shows."""

    def __init__(self, look_ahead: Callable[[], Iterator[Parsed]], reading: Reading) -> None:
        self._look_ahead, self._reading = look_ahead, reading

    def settle(self, parsed: Parsed, names: Mapping[str, str]) -> None:
        """`names` are the file's own, by field."""
        cache = [names[field] for field in _CACHE if field in names]
        if all(_PART_OF_INPUT.fullmatch(_letters(name)) for name in cache):
            cache = []
        thinking = [names[THINKING]] if THINKING in names else []
        adds_cache = bool(cache) and self._is_apart("input_tokens", cache, names)
        adds_thinking = bool(thinking) and self._is_apart("output_tokens", thinking, names)
        if not (adds_cache or adds_thinking):
            return
        rows = []
        for sent, written, total, cached, thought in _counts(parsed):
            agrees = None not in (sent, written, total) and by_total(
                sent, written, total, cache=cached, thinking=thought
            )
            rows.append(
                (
                    sent + cached if adds_cache and sent is not None else sent,
                    written + thought if adds_thinking and written is not None else written,
                    None if agrees else total,
                )
            )
        parsed.columns.update(zip(TOKEN_FIELDS, zip(*rows, strict=True), strict=False))

    def _is_apart(self, whole: str, parts: Sequence[str], names: Mapping[str, str]) -> bool:
        if whole not in names:
            return False
        is_apart = self._shown.get(whole)
        if is_apart is None:
            # LiteLLM passes Anthropic's names on, beside a `prompt_tokens` that includes them.
            is_theirs = "prompt" not in _letters(names[whole])
            is_apart = is_theirs and any(_APART.fullmatch(_letters(name)) for name in parts)
        listed, own = " and ".join(map(quoted, parts)), quoted(names[whole])
        if is_apart:
            self._reading.warn(f"Added {listed} to {own}, which leaves those tokens out.")
        elif whole not in self._shown and list(parts) != [f for f in _CACHE if f in names]:
            self._reading.warn(
                f"Took {own} to include {listed}. If it does not, give each of these columns "
                f"with --column {whole}=NAME, and they are added up."
            )
        return is_apart

    @cached_property
    def _shown(self) -> dict[str, bool]:
        """Whether the input and the output leave their parts out, where the numbers prove it."""
        shown: dict[str, bool] = {}
        for parsed in self._look_ahead():
            for sent, written, total, cached, thought in _counts(parsed):
                summed = None
                if None not in (sent, written, total):
                    summed = by_total(sent, written, total, cache=cached, thinking=thought)
                sides = (("input_tokens", sent, cached), ("output_tokens", written, thought))
                for side, (field, whole, part) in enumerate(sides):
                    if part and whole is not None and (part > whole or summed):
                        left_out = part > whole or bool(summed and summed[side] > whole)
                        shown[field] = shown.get(field, False) or left_out
        return shown


def _counts(parsed: Parsed) -> Iterator[tuple[Any, Any, Any, int, int]]:
    for sent, written, total, read, kept, thought in parsed.rows(*TOKEN_FIELDS):
        yield sent, written, total, (read or 0) + (kept or 0), thought or 0


def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())
