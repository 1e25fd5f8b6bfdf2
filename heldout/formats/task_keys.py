"""Finds the task that an artifact's key means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection

from heldout.faults import quoted

_WHOLE = re.compile(r"(0|[1-9]\d*)(?:[.,]0{1,2})?")
_EXPONENT = re.compile(r"\d([.,]\d+)?E[+-]\d+", re.IGNORECASE)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d\d?[-. ]+{_MONTH}([- ]\d{{2,4}})?|{_MONTH}[- ]\d\d"
    r"|(\d\d?[/.]\d\d?[/.](\d\d){1,2}|\d{4}-\d\d-\d\d)([ T][\d:]+)?",
    re.IGNORECASE,
)
AS_TEXT = "format the column as text and enter the values again"


def plain_text(text: str) -> str:
    """One spelling for texts that look the same: composed accents and ordinary spaces."""
    if text.isascii():
        return text.strip()
    spaced = re.sub("[\xa0\u2007\u202f]", " ", text)
    return unicodedata.normalize("NFC", spaced).strip().strip("\ufeff\u200b").strip()


class KeyMatcher:
    """Matches exactly, or else the one key that a spreadsheet could have saved that way."""

    def __init__(self, keys: Collection[str]) -> None:
        self._keys = frozenset(keys)
        self._saved_as: dict[str, list[str]] = defaultdict(list)
        for key in self._keys:
            saved = (key.lstrip("0") or "0") if key.isdecimal() else plain_text(key)
            self._saved_as[saved].append(key)

    def match(self, sent: str) -> str | None:
        if sent in self._keys:
            return sent
        candidates = self._candidates(sent)
        return candidates[0] if len(candidates) == 1 else None

    def why_unmatched(self, sent: str) -> str:
        """Never suggests a key: the suite's keys are private."""
        if self._candidates(sent):
            cause = "fits more than one task of this suite, as when leading zeros are dropped"
            return f"{quoted(sent)} {cause}; {AS_TEXT}"
        unknown = f"{quoted(sent)} is not a task of this suite"
        for pattern, made in ((_EXPONENT, "number"), (_DATE, "date")):
            if pattern.fullmatch(sent):
                return f"{unknown}; if a spreadsheet turned the key into a {made}, {AS_TEXT}"
        return unknown

    def _candidates(self, sent: str) -> list[str]:
        whole = _WHOLE.fullmatch(sent)
        return self._saved_as.get(whole[1] if whole else plain_text(sent), [])
