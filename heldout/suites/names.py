"""Where a reply mentions an answer that is not a number, and what else it offers in its place."""

import calendar
import re
import time
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from heldout.suites import wording
from heldout.suites.markup import BOLD
from heldout.suites.numbers import LETTER, ids_in
from heldout.suites.statement import Mention, Reply, Role

_REACH = 80
_ACCENT = re.compile("[\u0300-\u036f]")
_STARTS = re.compile(rf"(?<!{LETTER})(?<!{LETTER}[.\-])")
_STARTS_NUMERAL = re.compile(rf"(?<![-√/^+])(?<!\d,){_STARTS.pattern}")
_ENDS = re.compile(rf"(?!-?{LETTER})(?!\.(?![A-Z][a-z]+ ){LETTER})")
_ENDS_NUMERAL = re.compile(rf"{_ENDS.pattern}(?![,/]\d)")
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]+(?:\.[\w-]+)+")
# "A" and "I" are also words, and so is "no".
_OPTION = re.compile(r"(?<![\w'.-])(?:[B-H]|A(?! (?!or\b|and\b|is\b)[a-z]))(?![\w'-]|:\s*\S{1,9}$)")
_YES_OR_NO = re.compile(r"\b(?:yes|true|false|no(?= or\b| ?[^\w ]|$))\b", re.I)
_NAME = r"[A-Z][\w'&-]{0,30}(?: [A-Z][\w'&-]{0,30}){0,3}"
_OFFERED = re.compile(rf"(?:\bis |\bwas |: |{BOLD}|^)({_NAME})(?=[.,!\n]| \(|$)")
_SUBJECT = re.compile(rf"\s*(?:[-*•] |(?:So|Thus|Therefore),? )?{BOLD}?({_NAME})")
_NOT_NAMES = re.compile(
    r"(?:Sure|Yes|No|Ok|OK|Okay|Done|Certainly|Well|Hmm|However|Therefore|Thus|So|Finally|Actually"
    r"|Maybe|Perhaps|Wait|Answer|Result|Summary|Great|Perfect|Hello|Hi|First|Overall|Unfortunately|Based"
    r"|The|A|An|I|We|It|There|This|That|These|They|Here|In|After|Of|According|Looking|To|Top)\b"
)
_SEPARATOR = (
    rf"(?:,? (?:(?:{wording.OR})|(?:{wording.AND})) |, ?|; | ?[/|] ?|、|或者?|\n(?:[-*•] )?)"
)
_ITEM = rf"{BOLD}?[^\W\d][\w'-]*(?: (?!(?:{wording.OR})|(?:{wording.AND}))[\w'-]+){{0,2}}"
_ITEMS_AFTER = re.compile(rf"(?:{_SEPARATOR}{_ITEM}(?={_SEPARATOR}|[.?!)]|$))*")
_ITEMS_BEFORE = re.compile(rf"(?:{_NAME}|\b[\w'-]+){_SEPARATOR}(?:{_ITEM}{_SEPARATOR})*{BOLD}?\Z")
_SEPARATORS = re.compile(_SEPARATOR)
_OR = re.compile(rf"(?:^|\W)(?:{wording.OR})|或|[/|]")
_HEDGE = re.compile(r"\b(?:maybe|perhaps|possibly|(?:could|might) (?:also )?be)\b", re.I)
_ONLY_NAMES = re.compile(r"(?:[A-Z][a-z]+ )+[A-Z][a-z]+\.?")
_SMALL_WORD = re.compile(r"(?:the|a|an|in|on|at) (?=\S+ \S|\w{4})")


def without_accents(text: str) -> str:
    """Of the same length, since `text` is plain and so composed."""
    if text.isascii():
        return text
    bare = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))
    return bare if len(bare) == len(text) else text


class Name:
    """An ID, which keeps its letter case, or plain words, which do not."""

    def __init__(self, value: str) -> None:
        self.value = value
        self._is_id = bool(re.search(r"[\d_]", value)) and " " not in value

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        if dates := _spellings_of_date(self.value):
            return re.compile(dates, re.IGNORECASE)
        small = _SMALL_WORD.match(self.value)
        words = without_accents(self.value[small.end() if small else 0 :]).split()
        spelt = rf"[\s{BOLD}]+".join(map(re.escape, words))
        return re.compile(spelt, re.NOFLAG if self._is_id else re.IGNORECASE)

    def may_be_in(self, text: str) -> bool:
        """A quick test, which spares most replies a closer reading."""
        return bool(self._pattern.search(without_accents(text)))

    def mentions(self, reply: Reply) -> Iterator[Mention]:
        """Of itself, and of others of its kind. They may overlap."""
        if re.fullmatch("[A-H]", self.value):
            yield from (Mention(*found.span(), found[0]) for found in _OPTION.finditer(reply.text))
            if re.fullmatch(r"(?:.{0,20}[:(] ?)?[a-h][.)]?", reply.text):
                place = len(reply.text.rstrip(".)")) - 1
                yield Mention(place, place + 1, reply.text[place].upper())
        elif self.value.lower() in ("yes", "no", "true", "false"):
            for found in _YES_OR_NO.finditer(reply.text):
                is_own = found[0].lower() == self.value.lower()
                yield Mention(*found.span(), self.value if is_own else found[0].lower())
        elif own := list(self._own(reply.text)):
            yield from own
            if "@" in self.value:
                yield from (Mention(*it.span(), it[0]) for it in _EMAIL.finditer(reply.text))
            elif self._is_id:
                shape = _shape(self.value)
                others = (it for it in ids_in(reply.text) if _shape(it[0]) == shape)
                yield from (Mention(*it.span(), it[0]) for it in others)
            else:
                _doubt_guesses(reply.text, own)
                yield from _other_names(reply, own)

    def _own(self, text: str) -> Iterator[Mention]:
        is_numeral = self.value[0].isdecimal()
        starts, ends = (_STARTS_NUMERAL, _ENDS_NUMERAL) if is_numeral else (_STARTS, _ENDS)
        bare, position = without_accents(text), 0
        while found := self._pattern.search(bare, position):
            position = found.start() + 1
            if starts.match(text, found.start()) and ends.match(text, found.end()):
                position = found.end()
                yield Mention(*found.span(), self.value)

    def is_shortened_in(self, text: str) -> bool:
        """Whether the text has this person's name without the middle names."""
        words = without_accents(self.value).split()
        is_person = len(words) > 2 and self.value.istitle() and words[0].isalpha()
        return is_person and f"{words[0]} {words[-1]}" in without_accents(text)


def _spellings_of_date(value: str) -> str | None:
    """A pattern for the same day, if the value is a whole date."""
    for form in ("%Y-%m-%d", "%B %d, %Y", "%d %B %Y"):
        with suppress(ValueError):
            year, month, day = time.strptime(value, form)[:3]
            name = calendar.month_name[month]
            named, nth = rf"(?:{name}|{name[:3]}\.?)", rf"0?{day}(?:st|nd|rd|th)?"
            spelt = rf"(?:{named} {nth}|{nth} (?:of )?{named}),? {year}"
            return f"{re.escape(value)}|{year}-{month:02}-{day:02}|{spelt}"
    return None


def _shape(word: str) -> str:
    """The same for IDs of one kind: their prefix, or else their punctuation."""
    prefix = re.match(r"[^\W\d_]+[_-]|[^\W\d_]+(?=\d+$)", word)
    return (
        prefix[0] if prefix else f"{word.isdecimal()}{re.sub(r'[^-./:_]', '', word)}{len(word) > 5}"
    )


def _doubt_guesses(text: str, own: list[Mention]) -> None:
    """Words in a list of guesses are no answer. One of two, or of a short list, may be."""
    only_names = (
        _ONLY_NAMES.fullmatch(text) and len(text.split()) > str(own[0].value).count(" ") + 3
    )
    is_hedged = only_names or len(_HEDGE.findall(text)) > 1
    for each in own:
        after = _ITEMS_AFTER.match(text[each.end : each.end + _REACH])
        window = text[max(0, each.start - _REACH) : each.start]
        before = None
        if _SEPARATORS.search(window[-6:]):
            before = _ITEMS_BEFORE.search(window)
        listed = f"{before[0] if before else ''}x{after[0] if after else ''}"
        items = _SEPARATORS.split(listed)
        if text[each.start].isupper():
            # "Paris, of course" is no list.
            items = [item for item in items if item == "x" or item.lstrip(BOLD)[:1].isupper()]
            items = [item for item in items if not _NOT_NAMES.match(item)]
        has_or = len(items) > 1 and _OR.search(listed)
        if len(items) > (2 if has_or else 3):
            each.at_most = Role.NONE
        elif has_or or len(items) > 2 or is_hedged:
            each.at_most = Role.ASIDE


def _other_names(reply: Reply, own: list[Mention]) -> Iterator[Mention]:
    """Names that are offered before this one is mentioned, or in a conclusion after it."""
    sentences = {reply.sentence_at(each.start) for each in own}
    for found in _OFFERED.finditer(reply.text):
        sentence = reply.sentence_at(found.start(1))
        if _NOT_NAMES.match(found[1]):
            continue
        if sentence in sentences:
            before = reply.text[max(0, found.start(1) - 12) : found.start(1)].lower()
            if "answer" in before and found.end(1) < own[0].start:
                yield Mention(*found.span(1), found[1])
            continue
        is_heading = reply.text[found.end() : found.end() + 1] == "\n" or found[0][0] == ":"
        is_earlier = found.start() < own[0].start and not is_heading
        if is_earlier or reply.concludes(sentence) or reply.corrects(sentence):
            yield Mention(*found.span(1), found[1])
    # In "Acme paid most. Birch paid less", Birch is not the first name to be a subject.
    first = min(sentences)
    subject = _SUBJECT.match(reply.text, *reply.span_of(first))
    if subject and subject.start(1) == own[0].start:
        for sentence in range(first):
            other = _SUBJECT.match(reply.text, *reply.span_of(sentence))
            is_alike = other and other[1].count(" ") == subject[1].count(" ")
            if other and is_alike and not _NOT_NAMES.match(other[1]):
                yield Mention(*other.span(1), other[1])
