"""What the public sees of a profile's settings and limits. What is not listed is private."""

import re
from typing import Any

from heldout import credentials

PRIVATE = "[private]"

# Text is public under a key whose last word is one of these, as in `reasoning_effort`.
_CHOICES = re.compile(
    r"(?:^|_)(?:effort|reasoning|thinking|verbosity|summary|history|mode|style|strategy|policy"
    r"|method|level|tier|format|type|choice|language|modalities|variant|version|revision|models?"
    r"|tokenizer|dtype|precision|quantization|device|cache|cache_prompt)$"
)
# Not even a number is public under these.
_CLOSED = re.compile(r"(?:^|_)(?:command|env|headers|id|port|account|user|pin)$")
_QUANTITY = re.compile(r"\d{1,9}(?:\.\d{1,9})? ?(?:[A-Za-z%]{0,3}|seconds|minutes|hours|tokens)")
# A word or a few, or a model's name. No absolute path, URL, host with a port, or IP address.
_PLAIN = re.compile(r"(?!.*(?:\d+\.\d+\.\d+\.\d|:\d+(?:/|$)))\w[\w.+-]*(?:[ /:]\w[\w.+-]*){0,4}")
_LONGEST = 100


def public_table(table: dict[str, Any]) -> dict[str, Any]:
    """Every key, with PRIVATE for each value that is not public."""
    return {key: _public(key, value) for key, value in credentials.mask(table).items()}


def private_part(table: dict[str, Any]) -> dict[str, Any]:
    """For admins: the keys that the public does not see whole, with credentials masked."""
    masked = credentials.mask(table)
    return {key: value for key, value in masked.items() if _public(key, value) != value}


def _public(key: str, value: object) -> object:
    words = credentials.words_of(key)
    if _CLOSED.search(words):
        return PRIVATE
    if isinstance(value, dict):
        if not all(map(_is_plain, value)):
            return PRIVATE
        return {inner: _public(inner, item) for inner, item in value.items()}
    if isinstance(value, list):
        items = [_public(key, item) for item in value]
        return PRIVATE if PRIVATE in items else items
    if not isinstance(value, str) or value == credentials.MASK or _QUANTITY.fullmatch(value):
        return value
    return value if _CHOICES.search(words) and _is_plain(value) else PRIVATE


def _is_plain(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_PLAIN.fullmatch(text))
