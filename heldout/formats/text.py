"""Bytes to text, a piece at a time."""

import codecs
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice

from heldout.decoding import OPENING_BYTES, encoding_of
from heldout.formats.sources import HalfWritten, Source, Unreadable

# A row is held in memory whole.
MAX_ROW_LENGTH = 2**24
TOO_LONG = f"is longer than {MAX_ROW_LENGTH:,} characters"

# A little more than a spreadsheet has, all of which it may save.
MAX_SKIPPED_ROWS = 1_100_000

_CHUNKS_TO_GUESS_FROM = 16
# Not up to a byte-order mark, which would then pass for the file's own.
_ASCII_LINES = re.compile(rb"\A[\x01-\x7f]*\n(?!\0|\xff\xfe|\xfe\xff)")
# The place of a fault whose line only the caller knows.
_IN_THE_TEXT = "its text"

Warn = Callable[[str], None]


def check_skipped(skipped: int, read: int, place: str) -> None:
    """Some files have an empty line after every row, but none needs endless ones."""
    if skipped > MAX_SKIPPED_ROWS + 2 * read:
        raise Unreadable(place, "too many rows are empty or hold no attempt")


def opening_text(source: Source) -> str:
    """The start of the text, decoded leniently, to tell formats apart."""
    return source.head.decode(_unicode_encoding(source), "replace").lstrip("\ufeff")


def text_chunks(source: Source, warn: Warn | None = None) -> Iterator[str]:
    """Only with `warn` may the text be in a code page, since which one is a guess."""
    line = 1
    try:
        for index, text in enumerate(_decoded(source, warn)):
            text, nul, _ = (text if index else text.lstrip("\ufeff")).partition("\x00")
            line += text.count("\n")
            if text:
                yield text
            if nul:
                cause = "holds a NUL byte, so the file is damaged or is not text"
                raise HalfWritten(f"line {line}", cause)
    except Unreadable as stop:
        if stop.fault.place == _IN_THE_TEXT:
            raise stop.at(f"line {line}") from None
        raise


def _unicode_encoding(source: Source) -> str:
    return source.remember("encoding", lambda _: encoding_of(source.head[:OPENING_BYTES]))


def _decoded(source: Source, warn: Warn | None) -> Iterator[str]:
    chunks = source.chunks()
    # ASCII is the same in every code page, so the guess waits for something to go by.
    while (first := next(chunks, b"")) and first.isascii() and b"\0" not in first:
        yield first.decode()
    if not first:
        return
    first += b"".join(islice(chunks, _CHUNKS_TO_GUESS_FROM if warn else 0))
    telling = _ASCII_LINES.sub(b"", first)
    encoding = encoding_of(telling, code_pages=True) if warn else _unicode_encoding(source)
    name = encoding.upper().replace("CP", "Windows-")
    if warn and not encoding.startswith("utf"):
        advice = "If letters look wrong, save it as UTF-8."
        warn(f"The file is not UTF-8, and was read as {name}. {advice}")
    decoder = codecs.getincrementaldecoder(encoding)()
    for chunk in chain([first], chunks, [b""]):
        try:
            yield decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            yield error.object[: error.start].decode(encoding, "replace")
            if not chunk:
                raise HalfWritten(_IN_THE_TEXT, "is cut off in the middle of a character") from None
            raise Unreadable(_IN_THE_TEXT, f"is not {name} text; save the file as UTF-8") from None


def line_blocks(source: Source, warn: Warn | None = None) -> Iterator[str]:
    """The text in pieces that each end where a line or the file ends."""
    line, blank = 1, 0
    unfinished: list[str] = []
    for text in text_chunks(source, warn):
        blank = blank + len(text) if text.isspace() else 0
        if blank > MAX_ROW_LENGTH:
            raise Unreadable(f"line {line}", f"has a stretch of white space that {TOO_LONG}")
        # A final carriage return may be the first half of a CRLF.
        end = text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1
        if end:
            block = "".join([*unfinished, text[:end]])
            line += block.count("\n") or block.count("\r")
            unfinished.clear()
            yield block
        unfinished.append(text[end:])
        if sum(map(len, unfinished)) > MAX_ROW_LENGTH:
            raise Unreadable(f"line {line}", TOO_LONG)
    if rest := "".join(unfinished):
        yield rest
