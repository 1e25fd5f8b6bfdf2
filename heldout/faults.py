"""Refused input: where it went wrong and why."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from itertools import islice
from pathlib import Path

from heldout.credentials import mask_text

SHOWN_FAULTS = 20
SHOWN_REPEATS = 3
QUOTED_LENGTH = 80


class Code(StrEnum):
    """The kind of a fault. Scripts rely on these: add, but never rename or drop."""

    INVALID = auto()
    UNKNOWN_TASK = auto()
    NO_PROFILE = auto()
    UNUSED_MAPPING = auto()
    ID_CONFLICT = auto()
    TOO_MANY_ATTEMPTS = auto()
    NO_VERDICT = auto()
    NO_ANSWER = auto()
    MISSING_TASKS = auto()
    PAST_LIMIT = auto()
    CLOSED = auto()
    DECLINED = auto()
    PURGED = auto()
    TRY_AGAIN = auto()
    SAME_RUN_OR_NEW = auto()
    OTHER_AGENT = auto()


@dataclass(frozen=True)
class Fault:
    # Such as "row 7", and "outcome". Either may be empty.
    place: str
    field: str
    message: str
    # A newer site may send a code that this release does not know.
    code: Code | str = Code.INVALID
    # How often the input has this fault, and the next few places at which it does.
    count: int = 1
    also_at: tuple[str, ...] = ()
    # A second place that the message names, such as the row that has an ID first.
    refers_to: str = ""

    def __str__(self) -> str:
        where = ", ".join(part for part in (self.place, self.field) if part)
        line = f"{where}: {self.message}" if where else self.message
        if self.count == 1:
            return line
        rest = "; …" if self.count > len(self.also_at) + 1 else ""
        others = f", also at {'; '.join(self.also_at)}{rest}" if any(self.also_at) else ""
        return f"{line} ({self.count:,} times{others})"


class Refused(Exception):
    """Input that cannot be accepted. Sending it again unchanged will not help.

    `faults` are the first of its faults, and `more` counts the rest. A refusal of the input as a
    whole has none, and a `code` of its own.
    """

    def __init__(
        self, message: str, faults: Iterable[Fault] = (), more: int = 0, code: Code = Code.INVALID
    ) -> None:
        super().__init__(message)
        self.message = message
        self.faults = tuple(faults)
        self.more = more
        self.code = code

    def details(self) -> list[str]:
        rest = [f"and {self.more:,} more"] if self.more else []
        return [*map(str, self.faults), *rest]

    def __str__(self) -> str:
        return "\n  ".join([self.message, *self.details()])


class Unavailable(Exception):
    """Something that Heldout needs is down or full. The input is not at fault."""


class Faults:
    """Collects an input's faults: the first few different ones, each with its count."""

    def __init__(self) -> None:
        self.count = 0
        self._first: dict[tuple[str, str, str], Fault] = {}
        self._counts: dict[tuple[str, str, str], int] = {}

    def add(self, place: str, field: str, message: str, code: Code = Code.INVALID) -> None:
        self.append(Fault(place, field, message, code))

    def append(self, fault: Fault) -> None:
        self.count += 1
        kind = (fault.code, fault.field, fault.message)
        if first := self._first.get(kind):
            self._counts[kind] += 1
            if len(first.also_at) < SHOWN_REPEATS:
                self._first[kind] = replace(first, also_at=(*first.also_at, fault.place))
        elif len(self._first) < SHOWN_FAULTS:
            self._first[kind], self._counts[kind] = fault, 1

    @property
    def shown(self) -> list[Fault]:
        return [replace(fault, count=self._counts[kind]) for kind, fault in self._first.items()]

    @property
    def not_shown(self) -> int:
        return self.count - sum(self._counts.values())

    def placed(self, place: str) -> str:
        return place

    def within(self, part: str) -> "Faults":
        return _FaultsWithin(self, part)

    def refuse_if_any(self, subject: str) -> None:
        if self.count:
            message = f"{subject} has {counted(self.count, 'fault')}."
            raise Refused(message, self.shown, self.not_shown)


class _FaultsWithin(Faults):
    """Passes on the faults of one part of an input, with that part's name before their place."""

    def __init__(self, whole: Faults, part: str) -> None:
        super().__init__()
        self._whole, self._part = whole, part

    def append(self, fault: Fault) -> None:
        self.count += 1
        self._whole.append(replace(fault, place=self.placed(fault.place)))

    def placed(self, place: str) -> str:
        return f"{self._part}, {place}" if place else self._part

    def refuse_if_any(self, subject: str) -> None:
        self._whole.refuse_if_any(subject)


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.") from None


def quoted(value: object) -> str:
    """A user's value for a message: short, on one line, with control characters escaped."""
    # Cut with room to spare, so that a credential which begins in the part shown is seen whole.
    text = mask_text(str(value)[: 10 * QUOTED_LENGTH])
    return repr(text if len(text) <= QUOTED_LENGTH else text[:QUOTED_LENGTH] + "…")


def escaped(text: str) -> str:
    """Keeps a file's control characters away from the terminal."""
    return text if text.isprintable() else repr(text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def first_of(names: Iterable[str], most: int) -> str:
    """A list for a message, which says so if it is cut short."""
    first = list(islice(names, most + 1))
    return ", ".join(first[:most]) + (" and more" if len(first) > most else "")
