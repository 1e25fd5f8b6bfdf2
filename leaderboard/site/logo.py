"""The owner's logo, read once when the site starts."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from defusedxml import ElementTree

from leaderboard.site.environment import must_be

MOST_BYTES = 2**20


@dataclass(frozen=True)
class Logo:
    content: bytes = field(repr=False)
    content_type: str
    digest: str


def read_logo(path: str) -> Logo:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise must_be("HELDOUT_LOGO", f"a readable file. {path}: {error.strerror}") from None
    if len(content) > MOST_BYTES or not (content_type := _type_of(content)):
        raise must_be("HELDOUT_LOGO", "a PNG or SVG file of up to 1 MiB")
    return Logo(content, content_type, hashlib.sha256(content).hexdigest()[:10])


def _type_of(content: bytes) -> str | None:
    if content.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError, LookupError):
        return None
    return "image/svg+xml" if root.tag == "{http://www.w3.org/2000/svg}svg" else None
