"""Grades the value that a reply gives as its answer against a task's named answers."""

import hashlib
import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property

from heldout.suites.markup import BOLD, plain
from heldout.suites.names import Name
from heldout.suites.numbers import Number, as_number, ids_in, in_digits, numbers_in
from heldout.suites.statement import Mention, Reply, Role, Statement
from heldout.suites.wording import language_of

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
            it.also if it.also in others and it.value not in keys else it.value
            for it in reading.numbers
        ]
        # "$4.50 (450 cents)" gives one amount twice.
        for key in keys.keys() & values if " cents" in reading.text else ():
            same = key / 100 if key in reading.cents else key * 100
            if same not in keys and (key in reading.cents or same in reading.cents):
                values = [key if it == same else it for it in values]
        # "5,409 million" may answer a question that asks for millions.
        scaled = {value * 10**6 for value in keys if abs(value) >= 1000}
        scaled = scaled if " million" in reading.text else set()
        if {*keys, *scaled}.isdisjoint(values) and len(set(values)) <= MOST_CANDIDATES:
            return NO_MATCH
        said = reading.reply.statement(
            [
                Mention(it.start, it.end, value, is_number=True, at_most=reading.at_most(it))
                for it, value in zip(reading.numbers, values, strict=True)
            ]
        )
        if not (said.best or said.is_marked) and len(keys.keys() & values) > 1:
            return AMBIGUOUS
        given = self._given(said)
        is_scaled = given == NO_MATCH and any(each.value in scaled for each in said.best)
        return AMBIGUOUS if is_scaled else given

    def _match_names(self, text: str) -> int:
        if not self._names:
            return NO_MATCH
        if not any(name.may_be_in(text) for name in self._names):
            return AMBIGUOUS if any(it.is_shortened_in(text) for it in self._names) else NO_MATCH
        reply = Reply(text)
        mentions = _apart(each for name in self._names for each in name.mentions(reply))
        return self._given(reply.statement(mentions))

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

    def at_most(self, number: Number) -> Role:
        """A padded number counts only right after a mark, or as the whole reply."""
        return Role.ASIDE if number.is_padded and " " in self.text else Role.RESULT

    def gist(self) -> int | None:
        if self.numbers:
            digits = f"{self.numbers[-1].value:f}"
            essence = digits.rstrip("0") if "." in digits else f"{digits}."
        else:
            named = [it[0] for it in ids_in(self.text) if re.search(r"[^\W\d]", it[0])]
            essence = named[-1] if named else " ".join(self.text.casefold().split())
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
