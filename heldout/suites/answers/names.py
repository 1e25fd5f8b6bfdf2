"""Where a reply mentions an answer that is not a number, and what else it offers in its place."""

import calendar
import re
import time
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from heldout.suites.answers import wording
from heldout.suites.answers.markup import BOLD
from heldout.suites.answers.numbers import LETTER, ids_in
from heldout.suites.answers.statement import Mention, Reply, Role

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
_WORD = re.compile(r"[^\W_]+")
_LINKING = frozenset(("the", "a", "an", "of", "and", "in", "on", "at", "to", "for"))
_MOST_WORDS = 8
# A formula, an address or a list is right only as a whole.
_NOTATION = re.compile(r"[@/\\^√π=+(;]|,.*,|\d, ?\d{1,3}\b")
_NUMBER_BESIDE = re.compile(r"\d, ?\x00|\x00, ?\d")
_FOOTNOTE = re.compile(r"\d{1,3}(?![\w-]|[.,]\d)")
_NAMES_BEFORE = re.compile(r"(?:\b(?:[A-Z][\w'-]*|[A-Z]\.) ){1,3}\Z")
_NAMES_AFTER = re.compile(r"(?: (?:[A-Z]\.|[A-Z][\w-]*)){1,3}")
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
    def _dates(self) -> str | None:
        return _spellings_of_date(self.value)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        if self._dates:
            return re.compile(self._dates, re.IGNORECASE)
        small = _SMALL_WORD.match(self.value)
        words = without_accents(self.value[small.end() if small else 0 :]).split()
        spelt = rf"[\s{BOLD}]+".join(map(re.escape, words))
        if not self._is_id:
            # "red,green" is "red, green", and "well-known" is "well known".
            spelt = re.sub(r"(?<=[^\W\d]{2}),(?:\[\\s.\]\+)?", ", ?", spelt)
            spelt = re.sub(r"(?<=[a-z]{2})\\-(?=[A-Za-z]{2})", "[- ]", spelt)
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
                _doubt_guesses(reply.text, own, is_list="," in self.value and not self._dates)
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

    @cached_property
    def _words(self) -> list[str]:
        words = _WORD.findall(without_accents(self.value))
        return [word for word in words if word.lower() not in _LINKING]

    @cached_property
    def _distinctive(self) -> list[str]:
        """Its numbers, or else its proper names, or else its longest word."""
        if numbers := [word for word in self._words if word.isdecimal()]:
            return numbers[:1]
        # In "Nice, France", what follows the comma only says where to look.
        head = _WORD.findall(without_accents(self.value).partition(",")[0])
        proper = [word for word in head if word[0].isupper() and len(word) > 3]
        longest = max(head, key=len, default="")
        return list(dict.fromkeys([*proper, longest] if len(longest) > 5 else proper))[:_MOST_WORDS]

    def near_misses(self, reply: Reply) -> Iterator[Mention]:
        """Where the reply has a part or a variant of it, which may be right and may be wrong."""
        if self._is_id or _NOTATION.search(self.value):
            return
        text = without_accents(reply.text)
        is_date = bool(self._dates)
        if is_date or (self.value[-1].isalpha() and len(self.value) > 3):
            for found in self._pattern.finditer(text):
                if _FOOTNOTE.match(text, found.end()):
                    yield Mention(*found.span(), self.value)
        for word in () if is_date else self._distinctive:
            stem = re.sub(r"(?<=[a-z]{4})s$|(?<=[a-z]{3}a)n$", "", word.lower())
            if stem not in text.lower():
                continue
            ending = r"(?![.,]\d)" if word.isdecimal() else "(?:s|es|n)?"
            for found in re.finditer(rf"{re.escape(stem)}{ending}", text, re.IGNORECASE):
                start, end = found.span()
                is_whole = _STARTS_NUMERAL.match(text, start) and _ENDS.match(text, end)
                if is_whole and self._fits(text, start, end):
                    yield Mention(start, end, self.value)

    def _fits(self, text: str, start: int, end: int) -> bool:
        """False for another name with the same word, as Cobalt Freight is to Cobalt Bakery."""
        before, after = text[max(0, start - _REACH) : start], text[end : end + _REACH]
        if text[start].isdecimal():
            around = set(_WORD.findall(f"{before}{text[start:end]}{after}".lower()))
            return all(word.lower() in around for word in self._words if not word.islower())
        if not self.value.istitle():
            return True
        left, right = _NAMES_BEFORE.search(before), _NAMES_AFTER.match(after)
        beside = _WORD.findall(f"{left[0] if left else ''} {right[0] if right else ''}")
        given = {text[start:end], *(word for word in beside if not _NOT_NAMES.match(word))}
        return _covers(given, self._words) or _covers(self._words, given)


def _covers(words: Collection[str], others: Iterable[str]) -> bool:
    """Whether each of the others is among the words, in full or cut short."""
    return all(any(a.startswith(b) or b.startswith(a) for a in words) for b in others)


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


def _doubt_guesses(text: str, own: list[Mention], is_list: bool) -> None:
    """Words in a list of guesses are no answer. One of two, or of a short list, may be."""
    only_names = (
        _ONLY_NAMES.fullmatch(text) and len(text.split()) > str(own[0].value).count(" ") + 3
    )
    is_hedged = only_names or len(_HEDGE.findall(text)) > 1
    for each in own:
        after = _ITEMS_AFTER.match(text[each.end : each.end + _REACH])
        window = text[max(0, each.start - _REACH) : each.start]
        before, following = None, text[each.end : each.end + 3]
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
        elif is_list and (len(items) > 1 or _NUMBER_BESIDE.search(f"{window[-3:]}\0{following}")):
            # A longer list is another answer.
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
