"""The numbers and IDs that stand as whole values in a plain text.

A pattern that runs over the whole text starts with a character and only then looks behind it.
`re` can skip to such a start, which is several times faster than trying every position.
It skips to `[0-9]` faster than to any digit, and a plain text has no other digits.
"""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from math import prod
from typing import NamedTuple

from text_to_num import alpha2digit

from heldout.suites.answers import wording

# Chinese, Japanese, Korean and Thai put no space round a number, so they do not join one.
LETTER = r"[^\W\u0e00-\u0e7f\u2e80-\ud7ff]"
_JOINT = rf"(?:-|\.(?![A-Z][a-z]+ ))(?={LETTER})|(?<=\d[eE])\+(?=\d)|(?<=\d)(?:[,':/–]|\^-?)(?=\d)"
# The group is not possessive, since early releases of Python 3.11 match such groups wrongly.
_TOKEN = re.compile(rf"{LETTER}++(?:(?:{_JOINT}){LETTER}++)*")
_FROM_DIGIT_TO_SPACE = re.compile(r"[0-9_][^ ]*")
# A longer run of digits is an ID.
_MOST_DIGITS = 200

_SPACED_THOUSANDS = re.compile(r"[1-9](?<![\w.,].)\d{0,2}(?: \d{3})+(?![\d/])")
_PLAIN = re.compile(r"(\d+|[1-9]\d{0,2}(?:[,']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?")
_DECIMAL_COMMA = re.compile(r"(\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,(?!000$)(\d+))?")
_SEPARATOR = re.compile(r"\D")
_PARTS = re.compile(
    r"(?:USD|EUR|GBP|CHF|Rs\.?)?(?P<digits>\d(?:[\d.,']*\d)?)"
    r"(?:[eE](?P<tens>[-+]?\d{1,3})|\^(?P<power>-?\d\d?)|/(?P<below>[1-9]\d*))?"
    r"(?P<unit>[^\W\d]*)"
)
_ABBREVIATED = {"k": 3, "K": 3, "M": 6, "MM": 6, "mn": 6, "B": 9, "bn": 9, "T": 12, "tn": 12}
_AFTER_CURRENCY = _ABBREVIATED | {"m": 6, "b": 9}
_TAIL = re.compile(
    r" ?[×x*·] ?10\^(?P<tens>-?\d{1,3})\b"
    r"| / (?P<by>[1-9]\d{0,20})(?= ?(?:[.\x02]?$|\x02))"
    r"| (?P<above>\d{1,3})/(?P<below>[1-9]\d{0,2})\b"
    r"| and (?:a|1) (?P<part>half|quarter|3rd)\b"
    r"| (?P<parts>half|halves|[1-9]\d?(?:rd|th)s)\b"
    r"| (?P<scale>[kM]|bn|mn)\b"
)
_PARTS_IN_A_WHOLE = {"half": 2, "halves": 2, "quarter": 4}
_TOLERANCE = re.compile(r" ?(?:±|\+/-) ?[\d.,]*\d")
_PERCENT = re.compile(r" ?(?:%|per ?cent|Prozent|pour ?cent|por ciento)")
_MINUS = re.compile(
    r"(?:(?<![\w)%-])[-–]|(?<!\d )\b(?:minus|negative|moins|menos) )[$€£¥]?\Z", re.I
)
_SIGN_ENDS = ("-", "–", "s ", "S ", "ve ", "VE ")
# Most numbers are whole and stand between plain words, which spares them a closer reading.
_BARE = re.compile(
    r"(?<=[a-z,] )(?<!nus )(?<!ive )(?<!ins )(?<!nos )[1-9]\d{0,20}"
    r" (?!and|hal|bn|mn|po[ur]|per)[a-z]{2}"
)
_BARE_POINT = re.compile(r"(?<![\w.])\.\Z")

_SCALE = "|".join(wording.SCALES)
# Such as "1,200 million", "2 hundred thousand" and "2 million 500 thousand".
_WHOLE = r"[0-9](?<![A-Za-z\d_.,].)(?:\d{0,2}(?:,\d{3})+|\d{0,14})"
_AMOUNT = rf"({_WHOLE})([.,]\d{{1,9}})?((?: (?:{_SCALE})\b){{1,3}})"
_SCALED = re.compile(rf"{_AMOUNT}(?: {_AMOUNT}){{0,3}}", re.I)
_SCALE_COMMA = re.compile(r",(?:(?<=\bthousand,)|(?<=\b[mb]illion,))", re.I)
_LONGEST_PIECE = 2000
_PIECE = re.compile(
    "|".join(f".{{1,{_LONGEST_PIECE}}}{end}" for end in (r"(?:\. |\n|\Z)", " ", "")), re.S
)
_ONE = re.compile(r"[oO](?<!\w.)ne\b")
_ARTICLE = re.compile(
    r"\b(?<!\bet )(?<!\by )(?<!-)(?:eine?[mnrs]?|un[aeo]?|uma?|een)(?= (?!und\b|mil|cent|hond)\w)",
    re.I,
)
_HAN = re.compile(r"(?:\d[\d.]{0,15}(?<![\d.]{17})|[零〇一二两三四五六七八九十百千万萬亿億만억])+")
_HAN_PART = re.compile(r"\d+(?:\.\d+)?|[^.]")
_HAS_HAN = re.compile("[一二两三四五六七八九十百千万萬亿億만억零]")
_HAN_VALUES = {"两": 2, "만": 10**4, "억": 10**8}


class Number(NamedTuple):
    start: int
    end: int
    value: Decimal
    # What it also stands for, as 50% does for 0.5.
    also: Decimal | None = None
    # With a leading zero, so more likely an ID.
    is_padded: bool = False


def numbers_in(text: str, language: str = "en") -> Iterator[Number]:
    """In order. `text` is from `in_digits`."""
    end = 0
    for token in _tokens_near_digits(text):
        if token.start() >= end and (number := _number_at(token, language)):
            end = number.end
            yield number


def ids_in(text: str) -> Iterator[re.Match[str]]:
    """Words with a digit or an underscore in them."""
    return (token for token in _tokens_near_digits(text) if _FROM_DIGIT_TO_SPACE.search(token[0]))


def as_number(key: str) -> Decimal | None:
    """The number that a plain key is, if it is one. With a leading zero, it is an ID."""
    key = _without_spaced_thousands(key)
    found = re.fullmatch(r"(-?)[$€£¥]?([\d.,']{1,200})(?:/([1-9]\d{0,20})|([eE][-+]\d\d))?%?", key)
    # "1,2" may be a list, and is matched as it is written.
    if not found or re.match(r"0\d|\d+,\d\d?$", found[2]) or (value := _value_of(found[2])) is None:
        return None
    if found[3] or found[4]:
        value = value / int(found[3]) if found[3] else value.scaleb(int(found[4][1:]))
    return value.copy_negate() if found[1] else value


def rounds_to(exact: Decimal, rounded: Decimal, fewest_digits: int) -> bool:
    """Whether one is the other rounded, with enough digits left to be more than a coincidence.

    A whole number needs three. 120 is not taken for 124, but 1,350,000 is for 1,347,732.
    """
    place = int(rounded.normalize().as_tuple().exponent)
    place = 0 if 0 < place < 3 else place
    if rounded.adjusted() - place + 1 < (fewest_digits if place < 0 else 3):
        return False
    half = Decimal(5).scaleb(place - 1)
    return exact != rounded and exact * rounded > 0 and -half <= abs(exact) - abs(rounded) < half


def in_digits(text: str, language: str) -> str:
    """With its number words and its scales, such as "million", written out in digits."""
    if not text.isascii() and _HAS_HAN.search(text):
        text = _HAN.sub(_from_han, text)
    text = text.replace("half a million", "500000").replace("half a dozen", "6")
    text = re.sub(r"\b[aA] dozen", "12", text) if " dozen" in text else text
    text = _without_spaced_thousands(text)
    text = _ONE.sub(_unless_pronoun, text)
    # A comma after "thousand" would end the number.
    text = _SCALE_COMMA.sub("", _SCALED.sub(_multiplied_out, text))
    if language in wording.SPELT:
        text = _unspelt(_ARTICLE.sub("a", text), language)
    else:
        text = _unspelt(text, "en")
    if len(text) < 40 and text.count(" ") < 3 and not _FROM_DIGIT_TO_SPACE.search(text):
        # Too short to show its language.
        tried = (_unspelt(text, each) for each in wording.SPELT)
        text = next((each for each in tried if re.search(r"(?:^|: )\W?\d+\W*$", each)), text)
    return _SCALED.sub(_multiplied_out, text)


def _unspelt(text: str, language: str) -> str:
    """In pieces, since text2num takes quadratic time on a long run of number words."""
    pieces = _PIECE.findall(text) if len(text) > _LONGEST_PIECE else [text]
    return "".join(alpha2digit(piece, language, threshold=0) for piece in pieces)


def _tokens_near_digits(text: str) -> Iterator[re.Match[str]]:
    """Skips plain words. No token holds a space, so each lies whole between two."""
    for found in _FROM_DIGIT_TO_SPACE.finditer(text):
        start, end = found.span()
        if text[start - 1] == " " and found[0].isdecimal():
            yield found
        else:
            yield from _TOKEN.finditer(text, text.rfind(" ", 0, start) + 1, end + 1)


def _number_at(token: re.Match[str], language: str) -> Number | None:
    text, (start, end) = token.string, token.span()
    if _BARE.match(text, start):
        return Number(start, end, Decimal(f"{token[0]}.0"))
    parts = _PARTS.fullmatch(token[0]) if end - start <= _MOST_DIGITS else None
    if not parts:
        return None
    digits, unit, before = parts["digits"], parts["unit"], text[max(0, start - 14) : start]
    if before.endswith(".") and _BARE_POINT.search(before):
        digits, before, start = f"0.{digits}", before[:-1], start - 1
    scales = _AFTER_CURRENCY if before.endswith(("$", "€", "£", "¥")) else _ABBREVIATED
    value, also = _value_of(digits), None
    if value is None or (unit and unit not in scales and unit.lower() not in wording.UNITS):
        return None
    if parts["tens"] or parts["power"] or parts["below"]:
        if parts["power"] and not value:
            return None
        value = value ** int(parts["power"] or 1) / int(parts["below"] or 1)
        value = value.scaleb(int(parts["tens"] or 0))
    elif unit in scales:
        value = value.scaleb(scales[unit])
    elif language != "en" and re.fullmatch(r"\d{1,3}[.,]\d{3}", digits):
        # Models mix the two conventions in languages that have a decimal comma.
        also = _value_of(digits.translate({ord("."): ",", ord(","): "."}))
    if tail := _TAIL.match(text, end):
        value, also, end = _with_tail(value, tail), None, tail.end()
    if tolerance := _TOLERANCE.match(text, end):
        end = tolerance.end()
    if _PERCENT.match(text, end):
        also = value.scaleb(-2)
    if before.rstrip("$€£¥").endswith(_SIGN_ENDS) and (sign := _MINUS.search(before)):
        value, also, start = value.copy_negate(), also and also.copy_negate(), start - len(sign[0])
    return Number(start, end, value, also, digits[0] == "0" and digits[1:2].isdecimal())


def _with_tail(value: Decimal, tail: re.Match[str]) -> Decimal:
    if tail["tens"] or tail["scale"]:
        return value.scaleb(int(tail["tens"] or _ABBREVIATED[tail["scale"]]))
    if tail["by"]:
        return value / int(tail["by"])
    word = tail["part"] or tail["parts"] or tail["below"]
    below = _PARTS_IN_A_WHOLE.get(word) or int(_SEPARATOR.sub("", word))
    return (value if tail["parts"] else value * below + int(tail["above"] or 1)) / below


def _unless_pronoun(found: re.Match[str]) -> str:
    text, (start, end) = found.string, found.span()
    before, after = f" {text[max(0, start - 12) : start].lower()}", text[end : end + 40].lower()
    if after.startswith(" of"):
        counts = found[0] == "One" or before.endswith(wording.ONE_COUNTS_AFTER)
        is_pronoun = not counts or bool(wording.OWN_TOOLS.match(after))
    else:
        is_pronoun = before.endswith(wording.ONE_IS_PRONOUN_AFTER) or after.startswith(
            wording.ONE_IS_PRONOUN_BEFORE
        )
    return "it" if is_pronoun and not re.match(f" (?:{_SCALE})", after) else found[0]


def _from_han(found: re.Match[str]) -> str:
    """Such as 十二, 1.2万 and 3万5000."""
    run, after = found[0], found.string[found.end() : found.end() + 1]
    # One character alone is more often part of a word, unless it is counting something.
    in_word = len(run) == 1 and after.isalpha() and after not in "个個张張件人名次つ元"
    if in_word or len(run) > 30 or run[0] in "万萬亿億만억" or not _HAS_HAN.search(run):
        return run
    total = group = digit = Decimal(0)
    for part in _HAN_PART.findall(run):
        if part.isascii():
            digit = Decimal(part)
        elif (size := _HAN_VALUES.get(part) or int(unicodedata.numeric(part))) < 10:
            digit = digit * 10 + size
        elif size < 10**4:
            group, digit = group + (digit or 1) * size, Decimal(0)
        else:
            total, group, digit = total + (group + digit) * size, Decimal(0), Decimal(0)
    return f"{total + group + digit:f}"


def _multiplied_out(found: re.Match[str]) -> str:
    total = Decimal(0)
    for whole, fraction, words in re.findall(_AMOUNT, found[0], re.I):
        scales = [wording.SCALES.get(word) for word in words.lower().split()]
        if None in scales:
            return found[0]
        amount = Decimal(whole.replace(",", "") + fraction.replace(",", "."))
        total += amount * prod(filter(None, scales))
    return f"{total.normalize():f}"


def _without_spaced_thousands(text: str) -> str:
    return _SPACED_THOUSANDS.sub(lambda found: found[0].replace(" ", ""), text)


def _value_of(token: str) -> Decimal | None:
    if token.isdecimal():
        return Decimal(f"{token}.0")
    found = _PLAIN.fullmatch(token) or _DECIMAL_COMMA.fullmatch(token)
    return found and Decimal(f"{_SEPARATOR.sub('', found[1])}.{found[2] or 0}")
