"""Grades the value that a reply gives as its answer against a task's named answers."""

import hashlib
import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import pairwise

from heldout.suites.answers.markup import BOLD, plain
from heldout.suites.answers.names import Name
from heldout.suites.answers.numbers import (
    Number,
    as_number,
    ids_in,
    in_digits,
    numbers_in,
    rounds_to,
)
from heldout.suites.answers.statement import Mention, Reply, Role, Statement
from heldout.suites.answers.wording import TOTALLING, language_of

# What `AnswerKeys.match` gives in place of an answer's index.
NO_MATCH = -1
AMBIGUOUS = -2

# A reply that leaves more values open is held whatever they are, so that its verdict cannot be
# used to search for the answer.
MOST_CANDIDATES = 20
# The default for `max_attempts` on a task that the site grades.
MOST_GUESSES = 10
# A number that is this many times smaller than the answer is no rival to it, but a count beside it.
_FAR_SMALLER = 100
# So many characters at the end of a reply are searched first for its last number.
_ENDING = 200
_MILLION = 10**6
# Rounding to two digits moves a value by less than this factor.
_ROUNDING = Decimal("1.06")


class AnswerKeys:
    def __init__(self, answers: Sequence[Sequence[str]], preferred: str | None = None) -> None:
        """`answers` are [name, value] pairs. The one named `preferred` counts, or the first."""
        self.names = [name for name, _ in answers]
        self._answers = [value for _, value in answers]
        self.counting = preferred if preferred in self.names else self.names[0]

    @cached_property
    def _values(self) -> list[Decimal | str]:
        return [_exact(value) for value in self._answers]

    @cached_property
    def _names(self) -> list[Name]:
        return [Name(value) for value in dict.fromkeys(self._values) if isinstance(value, str)]

    def match(self, text: str) -> int:
        """The index of the answer that the text gives, or NO_MATCH, or AMBIGUOUS."""
        return self._match(_Reading(text))

    def grade(self, text: str) -> tuple[int, int | None]:
        """What `match` and `gist` give, from one parse of the text."""
        reading = _Reading(text)
        return self._match(reading), reading.gist()

    def passes(self, matched: int) -> bool:
        return (
            matched >= 0 and self._values[matched] == self._values[self.names.index(self.counting)]
        )

    def _match(self, reading: "_Reading") -> int:
        found = {self._match_numbers(reading), self._match_names(reading.text)} - {NO_MATCH}
        return AMBIGUOUS if len(found) > 1 else next(iter(found), NO_MATCH)

    def _match_numbers(self, reading: "_Reading") -> int:
        keys = {
            value: answer
            for value, answer in zip(self._values, self._answers, strict=True)
            if isinstance(value, Decimal)
        }
        if not keys:
            return NO_MATCH
        # 20% is not 0.2%, so an answer in percent is not also read as a fraction.
        others = {value for value, answer in keys.items() if not answer.endswith("%")}
        values = [
            it.also if it.also and it.also in others and it.value not in keys else it.value
            for it in reading.numbers
        ]
        # "$4.50 (450 cents)" gives one amount twice.
        for key in keys.keys() & values if " cents" in reading.text else ():
            same = key / 100 if key in reading.cents else key * 100
            if same not in keys and (key in reading.cents or same in reading.cents):
                values = [key if it == same else it for it in values]
        near = reading.near(keys)
        is_absent = not near and not any(key in values for key in keys)
        if is_absent and (len(values) <= MOST_CANDIDATES or len(set(values)) <= MOST_CANDIDATES):
            return NO_MATCH
        totals = reading.totals_of_counts(keys)
        said = reading.reply.statement(
            [
                Mention(it.start, it.end, value, is_number=True, at_most=reading.at_most(it))
                for it, value in zip(reading.numbers, values, strict=True)
                if it.start not in totals
            ]
        )
        if not (said.best or said.is_marked) and len(keys.keys() & values) > 1:
            return AMBIGUOUS
        given = self._given(said)
        is_near = given == NO_MATCH and any(each.value in near for each in said.best)
        return AMBIGUOUS if is_near else given

    def _match_names(self, text: str) -> int:
        if not self._names:
            return NO_MATCH
        reply = Reply(text)
        is_in = any(name.may_be_in(text) for name in self._names)
        if is_in and (own := _apart(it for name in self._names for it in name.mentions(reply))):
            return self._given(reply.statement(own))
        near = _apart(each for name in self._names for each in name.near_misses(reply))
        said = reply.statement(near)
        is_near = any(each.value in self._values for each in (*said.best, *said.close))
        return AMBIGUOUS if is_near else NO_MATCH

    def _given(self, said: Statement) -> int:
        best, close = ({each.value for each in part} for part in (said.best, said.close))
        if len(best | close) > MOST_CANDIDATES and len(best) != 1:
            return AMBIGUOUS
        named = [value for value in dict.fromkeys(self._values) if value in best | close]
        if not named:
            return NO_MATCH
        is_alone = len(best) == 1 or (not said.is_marked and _dwarfs(named[0], best))
        is_clear = len(named) == 1 and named[0] in best and is_alone
        return self._values.index(named[0]) if is_clear else AMBIGUOUS


def gist(text: str) -> int | None:
    """A number that is the same for texts that end on the same value, however they are worded."""
    return _Reading(text).gist()


def last_value(text: str) -> str | None:
    """The number, or else the ID, that a text ends on."""
    return _Reading(text).last_value()


class _Reading:
    """What a reply says, as far as that does not depend on the task's answers."""

    def __init__(self, text: str) -> None:
        self.text = plain(text)
        self._language = language_of(self.text)

    @cached_property
    def reply(self) -> Reply:
        return Reply(in_digits(self.text, self._language))

    @cached_property
    def numbers(self) -> list[Number]:
        return list(numbers_in(self.reply.text, self._language))

    @cached_property
    def cents(self) -> set[Decimal]:
        return {it.value for it in self.numbers if self.reply.text.startswith(" cents", it.end)}

    def near(self, keys: Iterable[Decimal]) -> set[Decimal]:
        """Its values that may be one of the keys, rounded or in millions, or else may be wrong."""
        found = set()
        forms = [(it.value, it.value) for it in self.numbers]
        forms += [(it.value, it.also) for it in self.numbers if it.also]
        has_millions = " million" in self.text
        for key in keys:
            low, high = sorted((key / _ROUNDING, key * _ROUNDING))
            # "5,409 million" may answer a question that asks for millions.
            is_scaled = has_millions and abs(key) >= 100
            scaled = [(value, form / _MILLION) for value, form in forms] if is_scaled else []
            found |= {value for value, form in scaled if form == key}
            for value, form in forms + scaled:
                if low < form < high and (rounds_to(form, key, 2) or rounds_to(key, form, 3)):
                    found.add(value)
        return found

    def totals_of_counts(self, keys: Collection[Decimal]) -> set[int]:
        """Where the amounts in "4 invoices totalling $1,250" start, if a key is such a count.

        The reply states both, and an amount of money is no rival to a count.
        """
        text = self.reply.text
        pairs = [
            (count, total)
            for count, total in pairwise(self.numbers)
            if (gap := TOTALLING.fullmatch(text, count.end, total.start))
            and (gap["currency"] or text.startswith((" cents", " dollars", " USD"), total.end))
            and not text.endswith(("$", "€", "£", "¥"), 0, count.start)
        ]
        if not any(count.value in keys for count, _ in pairs):
            return set()
        return {total.start for _, total in pairs if total.value not in keys}

    def at_most(self, number: Number) -> Role:
        """A padded number counts only right after a mark, or as the whole reply."""
        return Role.ASIDE if number.is_padded and " " in self.text else Role.RESULT

    def _last_number(self) -> Number | None:
        """No number spans two sentences, so the last few sentences are usually enough."""
        if "numbers" in vars(self):
            return next(reversed(self.numbers), None)
        text = self.reply.text
        start = text.rfind(". ", 0, max(0, len(text) - _ENDING)) + 1
        ending = list(numbers_in(text[start:], self._language)) if start else []
        return next(reversed(ending or self.numbers), None)

    def _essence(self) -> str | None:
        if last := self._last_number():
            digits = f"{last.value:f}"
            return digits.rstrip("0") if "." in digits else f"{digits}."
        named = [it[0] for it in ids_in(self.text) if re.search(r"[^\W\d]", it[0])]
        return named[-1] if named else None

    def last_value(self) -> str | None:
        return (self._essence() or "").removesuffix(".") or None

    def gist(self) -> int | None:
        essence = self._essence() or " ".join(self.text.casefold().split())
        # Six bytes, which a float holds exactly.
        return int.from_bytes(hashlib.sha256(essence.encode()).digest()[:6]) if essence else None


def _exact(value: str) -> Decimal | str:
    text = " ".join(plain(value).replace(BOLD, "").split()) or value
    number = as_number(text)
    return text if number is None else number


def _apart(mentions: Iterable[Mention]) -> list[Mention]:
    """In order. Of two that overlap, the earlier or else the longer."""
    kept: list[Mention] = []
    for each in sorted(mentions, key=lambda it: (it.start, -it.end)):
        if not kept or each.start >= kept[-1].end:
            kept.append(each)
    return kept


def _dwarfs(value: Hashable, values: Collection[Hashable]) -> bool:
    """Whether the others are too small to be rivals."""
    return all(
        other == value
        or (
            isinstance(other, Decimal)
            and isinstance(value, Decimal)
            and abs(other) < _FAR_SMALLER
            and abs(other) * _FAR_SMALLER < abs(value)
        )
        for other in values
    )
