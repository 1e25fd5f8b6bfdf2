"""Finds which of the values in a reply it gives as its answer.

A marked answer decides. Otherwise each sentence is weighed, and each value within its sentence.
Only a fixed stretch of text round a value is read, so that the time stays linear.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from heldout.suites.answers import wording
from heldout.suites.answers.markup import BOLD, BOX, END_BOX

_REACH = 60
# Values that trail the best by no more than this may be the answer too.
_CLOSE = 2
# So many values in a row are a list of guesses.
_GUESSES = 3
_DECORATION = f" $€£¥~\"'“«[{BOLD}{BOX}"
_BREAK = re.compile(
    r"[.!?\n。;,](?:(?<=[\n。;])|(?<!,)(?=\n)"
    r"|(?<!,)(?<!\b[A-Z]\.)(?<!\b(?:St|Dr|Mr|No|vs)\.)(?= |[A-Z][a-z]{1,20} )"
    r"|(?<=,)(?= (?:so|therefore|thus|hence|donc|but actually|wait|no wait|sorry|I mean)\b))"
)
_BULLET = re.compile(r"[-*•|] |\d{1,2}[.)] ")
_STEP = re.compile(rf"^[ #*{BOLD}]*(?:Step \d{{1,2}}\b|\d{{1,2}}[.)](?= +\S))", re.M)
_MARK = re.compile(f"{BOX}|####|\na:|{'|'.join(wording.ANSWER)}")
_LEAD = re.compile(rf"[\s:$\"'{BOLD}]*")
_JOINED = re.compile(
    rf"[%$\"'{END_BOX}]*(?:(?: [^\W\d]+)?,? ?\(?(?P<or>(?:{wording.OR})|(?:{wording.HEDGE}))"
    rf"(?: (?:{wording.HEDGE}|it (?:is|could be|might be)))?| ?[,;/、\n]? ?(?:{wording.AND})?| to)"
    rf"[-{re.escape(_DECORATION)}]*"
)


class Role(IntEnum):
    """What a value does in its sentence, from the least like an answer to the most."""

    NONE = 0
    ASIDE = 1
    CIRCUMSTANCE = 2
    PLAIN = 3
    AMOUNT = 4
    INTRODUCED = 5
    BOLD = 6
    MARKED = 7
    RESULT = 8


class Weight(IntEnum):
    """How likely a sentence is to hold the answer."""

    ASIDE = -3
    CIRCUMSTANCE = -1
    WORKING = 0
    FIRST_OR_LAST = 1
    INTRODUCES = 2
    TOTAL = 3
    CONCLUDES = 4


@dataclass(slots=True)
class Mention:
    start: int
    end: int
    value: Hashable
    is_number: bool = False
    # For a number that looks like a year or an ID, and for a word that stands in a list.
    at_most: Role = Role.RESULT
    role: Role = Role.PLAIN
    sentence: int = 0


class Statement(NamedTuple):
    # One value if the reply is clear.
    best: Sequence[Mention] = ()
    # Those that it may mean instead.
    close: Sequence[Mention] = ()
    is_marked: bool = False


class _Mark(NamedTuple):
    start: int
    end: int
    is_final: bool
    # A box or a colon, as opposed to "the answer is".
    is_label: bool


class Reply:
    def __init__(self, text: str) -> None:
        """`text` is plain. Mentions are placed in `self.text`, which has no numbered steps."""
        # A lone "2. That is all." is an answer, and not a list.
        self.text = _STEP.sub("-", text) if "\n" in text and len(_STEP.findall(text)) > 1 else text
        self._lower = self.text.lower()

    @cached_property
    def _starts(self) -> list[int]:
        """Of its sentences, and then its end."""
        return [0, *(found.end() for found in _BREAK.finditer(self.text)), len(self.text)]

    def sentence_at(self, position: int) -> int:
        return min(bisect_right(self._starts, position), len(self._starts) - 1) - 1

    def span_of(self, sentence: int) -> tuple[int, int]:
        return self._starts[sentence], self._starts[sentence + 1]

    def concludes(self, sentence: int) -> bool:
        return bool(wording.CONCLUDING.match(self._opening(sentence)))

    def corrects(self, sentence: int) -> bool:
        return bool(wording.CORRECTING.match(self._opening(sentence)))

    def statement(self, mentions: Sequence[Mention]) -> Statement:
        """`mentions` are in order, and do not overlap."""
        if not mentions:
            return Statement()
        for each in mentions:
            each.sentence = self.sentence_at(each.start)
            each.role = min(self._role(each), each.at_most)
        self._join_lists(mentions)
        starts = [each.start for each in mentions]
        for mark in self._deciding_marks():
            inside = mentions[bisect_left(starts, mark.start) : bisect_left(starts, mark.end)]
            later = mentions[bisect_left(starts, mark.end) :]
            if found := self._marked(mark, inside, later):
                return found
        return self._weighed(self._before_giving_up(mentions))

    def _opening(self, sentence: int) -> str:
        start, end = self.span_of(sentence)
        return self._lower[start : min(end, start + _REACH)].lstrip(f" \n#|,{BOLD}")

    def _role(self, mention: Mention) -> Role:
        start, end = self.span_of(mention.sentence)
        raw = self._lower[max(start, mention.start - _REACH) : mention.start]
        after = self._lower[mention.end : mention.end + _REACH]
        near = f" {raw.replace(BOLD, '').replace('(', '( ')}".rstrip(_DECORATION)
        before = near
        while before.endswith(wording.FILLERS):
            before = before.rpartition(" ")[0].removesuffix(" equal").rstrip(_DECORATION)
        denial = before if mention.is_number else before.removesuffix(" in").removesuffix(" at")
        if denial.endswith(wording.NEGATING) or wording.NEGATED_BY.match(after):
            return Role.NONE
        if mention.is_number and self._is_operand(near, after):
            return Role.NONE
        if not mention.is_number and (
            before.endswith(wording.COMPARED) or wording.RUNNER_UP.match(after)
        ):
            return Role.NONE
        if self._lower[end - 1] == "?" and before.strip():
            return Role.ASIDE
        if wording.ASIDE.search(before):
            return Role.ASIDE
        if wording.REMARK.match(raw.lstrip(f" ({BOLD}")) or after.startswith(
            (" error.", " error,")
        ):
            return Role.ASIDE
        if wording.CONFIRMED_BY.match(after):
            return Role.BOLD
        if raw.rfind("(") > raw.rfind(")") or before.endswith(" out of"):
            return Role.CIRCUMSTANCE
        if before.endswith(wording.EQUALS):
            return Role.RESULT
        if raw.rstrip("$€£¥").endswith(BOLD):
            return Role.BOLD
        if before.endswith(wording.INTRODUCING) and not before.endswith(wording.NOT_INTRODUCING):
            is_detail = before.endswith((" which is", " which was", " which are", " which were"))
            return Role.PLAIN if is_detail else Role.INTRODUCED
        if before.endswith(wording.AMOUNT_OF):
            return Role.AMOUNT
        if mention.is_number and (
            before.endswith(wording.CIRCUMSTANCE)
            or re.fullmatch(r"(?:19|20)\d\d", self.text[mention.start : mention.end])
        ):
            return Role.CIRCUMSTANCE
        return Role.PLAIN

    @staticmethod
    def _is_operand(before: str, after: str) -> bool:
        # "->" and a bullet are no operators.
        if before.endswith(("->", "=>")) or before.strip() in ("*", "+", ">"):
            before = ""
        return bool(
            before.endswith(wording.OPERATORS)
            or before.endswith(wording.BOUNDING)
            or (before.endswith(" and") and wording.RANGE_BEFORE.search(before))
            or wording.OPERATOR_AFTER.match(after)
            or wording.OPERATOR_BEFORE.search(before.rstrip("(").replace("$", "")[-24:])
        )

    def _join_lists(self, mentions: Sequence[Mention]) -> None:
        """Values in a list share one role, and a long list is no answer."""
        runs = [[mentions[0]]]
        for one, other in pairwise(mentions):
            gap = self._lower[one.end : other.start] if other.start - one.end < _REACH else "."
            joined = _JOINED.fullmatch(gap) if one.role and other.role else None
            # "In 2024, 7 were unpaid" is no list.
            if joined and (joined["or"] or one.role > Role.CIRCUMSTANCE or gap.strip() != ","):
                runs[-1].append(other)
            else:
                runs.append([other])
        for run in runs:
            values = len({each.value for each in run})
            for each in run[1:] if values > 1 else ():
                each.role, each.sentence = run[0].role, run[0].sentence
            for each in run if values >= _GUESSES else ():
                each.role = Role.NONE

    def _deciding_marks(self) -> Iterator[_Mark]:
        """The last mark, or before it the last that is final, unless the reply corrects that."""
        marks = list(self._marks())
        final = next((mark for mark in reversed(marks) if mark.is_final), None)
        if marks and marks[-1] is not final:
            is_newer = final is None or marks[-1].is_label or self._correction(final.end)
            if is_newer:
                yield marks[-1]
        if final:
            # Boxes side by side are one answer, with several values.
            start = final.start
            for mark in reversed(marks[: marks.index(final)]):
                if mark.end <= start < mark.end + _REACH and _JOINED.fullmatch(
                    self._lower[mark.end : start]
                ):
                    start = mark.start
            yield final._replace(start=start)

    def _marks(self) -> Iterator[_Mark]:
        text, covered = self._lower, 0
        for found in _MARK.finditer(text):
            start, end = found.span()
            if start < covered:
                continue
            before = f" {text[max(0, start - 20) : start]}".replace("_", " ").replace(BOLD, "")
            before = before.replace("\n", " ").replace('"', " ").rstrip()
            if found[0] == BOX:
                covered = text.find(END_BOX, end) + 1
                yield _Mark(end, covered, is_final=True, is_label=True)
            elif found[0] in ("####", "\na:"):
                # Only as the last line, with nothing but a number. Elsewhere it is a heading.
                if len(text) - end < 30 and re.fullmatch(r" ?[-$\d.,/ ]+", text[end:]):
                    yield _Mark(end, len(text), is_final=True, is_label=True)
            elif before.endswith(wording.NOT_ITS_OWN):
                continue
            elif link := wording.AFTER_ANSWER.match(text, end):
                lead = _LEAD.match(text, link.end(), link.end() + _REACH)
                begin = lead.end() if lead else link.end()
                is_final = bool(link["final"]) or before.endswith(wording.FINAL)
                is_label = bool(link["colon"] or link["also_colon"])
                yield _Mark(begin, self.span_of(self.sentence_at(begin))[1], is_final, is_label)

    def _correction(self, position: int) -> int | None:
        """Where the last sentence that takes something back starts, if it is past `position`."""
        later = range(len(self._starts) - 2, bisect_left(self._starts, position) - 1, -1)
        return next((self._starts[each] for each in later if self.corrects(each)), None)

    def _marked(
        self, mark: _Mark, inside: Sequence[Mention], later: Sequence[Mention]
    ) -> Statement | None:
        is_box = self._lower[mark.start - 1] == BOX
        if inside and not self._lower[mark.start : inside[0].start].strip(_DECORATION):
            self._promote(inside)
        # What is joined to the marked value by "or" may lie past the box or the sentence.
        given = [
            *inside,
            *(each for each in later if inside and each.sentence <= inside[-1].sentence),
        ]
        if is_box:
            given = [each for each in given if each.start < mark.end or self._follows_or(each)]
        found = self._in_sentence(given)
        if found.best and found.best[0].role > Role.ASIDE:
            return self._unless_corrected(mark, found, later)
        is_short = len(self._lower[mark.start : mark.end].split(maxsplit=4)) <= 4
        is_said = inside or (is_short and (mark.is_final or mark.is_label))
        gives_another = is_short and not inside and not self._correction(mark.end)
        if is_box or (is_said and (not later or gives_another)):
            return Statement(close=found.best, is_marked=True)
        # "Answer:" heads a longer text, or "the answer is" leads to no value.
        return self._weighed(later) if mark.is_label or mark.is_final or inside else None

    def _follows_or(self, mention: Mention) -> bool:
        before = self._lower[max(0, mention.start - 12) : mention.start].rstrip(_DECORATION)
        return bool(re.search(rf"\b(?:{wording.OR})$", before))

    def _promote(self, inside: Sequence[Mention]) -> None:
        """The value that follows the mark at once, with those that are listed beside it."""
        first = inside[0]
        if first.role is Role.NONE or not (first.is_number or first.at_most > Role.ASIDE):
            return
        first.role = Role.MARKED
        for one, other in pairwise(inside):
            if not other.role or not _JOINED.fullmatch(self._lower[one.end : other.start]):
                break
            is_remark = self._lower[one.end : other.start].strip() == "," and re.match(
                r" \w", self._lower[other.end : other.end + 2]
            )
            other.role = Role.PLAIN if is_remark else Role.MARKED
        # In "7, since 3 + 4 = 7 and 7 + 7 = 14" the sums only explain.
        for each in inside[1:]:
            gap = self._lower[inside[0].end : min(each.start, inside[0].end + _REACH)]
            if each.role is Role.RESULT and (each is not inside[1] or "," in gap):
                each.role = Role.PLAIN

    def _unless_corrected(
        self, mark: _Mark, found: Statement, later: Sequence[Mention]
    ) -> Statement:
        found = Statement(found.best, () if found.best[0].role >= Role.BOLD else found.close, True)
        if (start := self._correction(mark.end)) is None:
            return found
        instead = self._weighed([each for each in later if each.start >= start])
        if instead.best and instead.best[0].role >= Role.INTRODUCED:
            return instead
        return Statement([*found.best, *instead.best], instead.close)

    def _before_giving_up(self, mentions: Sequence[Mention]) -> list[Mention]:
        """Drops what is said in a sentence that gives up, but for what follows its "but"."""
        kept: list[Mention] = []
        for sentence, group in groupby(mentions, attrgetter("sentence")):
            start, end = self.span_of(sentence)
            text = self._lower[start:end]
            found = any(hint in text for hint in wording.GIVING_UP_HINTS) and _gives_up(text)
            if not found:
                kept += group
                continue
            but = wording.BUT.search(text, found.end())
            for each in group:
                is_before = each.start < start + found.start()
                if is_before and each.role >= Role.INTRODUCED:
                    each.role = Role.ASIDE
                    kept.append(each)
                elif but and each.start > start + but.start():
                    kept.append(each)
        return kept

    @staticmethod
    def _in_sentence(mentions: Sequence[Mention]) -> Statement:
        top = max((each.role for each in mentions), default=Role.NONE)
        if top is Role.NONE:
            return Statement()
        best = [each for each in mentions if each.role is top]
        if top is Role.RESULT:
            # The last result, with any that are listed beside it.
            best = best[-2:] if len(best) > 1 and best[-1].start - best[-2].end < 6 else best[-1:]
        return Statement(best, [each for each in mentions if Role.PLAIN <= each.role < top])

    def _weighed(self, mentions: Sequence[Mention]) -> Statement:
        if mentions and (start := self._correction(mentions[0].end)) is not None:
            instead = [each for each in mentions if each.start >= start]
            if any(each.role >= Role.INTRODUCED for each in instead):
                mentions = instead
        groups = (list(group) for _, group in groupby(mentions, attrgetter("sentence")))
        said = [found for group in groups if (found := self._in_sentence(group)).best]
        if not said:
            return Statement()
        weights = self._weights([found.best[0] for found in said])
        top = max(weights)
        best: list[Mention] = []
        close: list[Mention] = []
        # A reply that works a value out and then concludes with it leaves no doubt.
        end = said[-1].best[0]
        is_settled = (
            weights[-1] is Weight.CONCLUDES
            and self.concludes(end.sentence)
            and any(each.value == end.value and each.sentence < end.sentence for each in mentions)
        )
        for found, weight in zip(said, weights, strict=True):
            if weight == top > Weight.ASIDE:
                best += found.best
                close += found.close
            elif weight >= top - _CLOSE and not is_settled:
                close += found.best
        # It went on to give up.
        last = len(self._starts) - 2
        is_tentative = last > said[-1].best[0].sentence and top < Weight.INTRODUCES
        if is_tentative and _gives_up(self._lower[self._starts[last] :]):
            return Statement(close=best)
        return Statement(best, close)

    def _weights(self, leaders: Sequence[Mention]) -> list[Weight]:
        """Of each sentence, from the value that leads it."""
        is_item = [bool(_BULLET.match(self._opening(each.sentence))) for each in leaders]
        prose = [
            place
            for place, each in enumerate(leaders)
            if each.role >= Role.PLAIN and not is_item[place]
        ]
        ends = {*prose[:1], *prose[-1:]}
        sums = [place for place, each in enumerate(leaders) if each.role is Role.RESULT]
        weights: list[Weight] = []
        concluded = False
        for place, each in reversed(list(enumerate(leaders))):
            opening = self._opening(each.sentence)
            is_working = bool(sums) and place < sums[-1]
            is_last = not prose or place >= prose[-1]
            if each.role is Role.ASIDE:
                weight = Weight.ASIDE
            elif not (concluded or is_working) and (
                wording.CONCLUDING.match(opening)
                or (is_last and bool(sums) and each.value == leaders[sums[-1]].value)
            ):
                weight, concluded = Weight.CONCLUDES, True
            elif not is_item[place] and (
                each.role is Role.BOLD or (place in ends and self._stands_alone(each))
            ):
                weight = Weight.CONCLUDES
            elif each.role is Role.CIRCUMSTANCE:
                weight = Weight.CIRCUMSTANCE
            elif each.role >= Role.AMOUNT and not is_working and wording.TOTAL.search(opening):
                weight = Weight.TOTAL
            elif place in ends:
                is_introduced = each.role >= Role.AMOUNT and not (is_working and place in sums)
                weight = Weight.INTRODUCES if is_introduced else Weight.FIRST_OR_LAST
            else:
                weight = Weight.WORKING
            weights.append(weight)
        return weights[::-1]

    def _stands_alone(self, mention: Mention) -> bool:
        start, end = self.span_of(mention.sentence)
        before, after = self.text[start : mention.start], self.text[mention.end : end]
        return not before.strip(f"\n{_DECORATION}") and len(after.split()) <= 1


def _gives_up(sentence: str) -> re.Match[str] | None:
    """The agent must mean itself, since "3 customers could not finish" is an answer."""
    for found in wording.GIVING_UP.finditer(sentence):
        before = f" {sentence[max(0, found.start() - 24) : found.start()]}"
        if not found[0].isascii() or wording.ITSELF.search(before) or found[0][:2] in ("no", "n'"):
            return found
    return None
