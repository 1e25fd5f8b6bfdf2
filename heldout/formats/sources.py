"""Named streams that a reader may open as often as it needs, as bytes or as text."""

import codecs
import hashlib
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import PurePosixPath
from posixpath import normpath
from typing import IO, TypeVar, cast

from heldout.decoding import OPENING_BYTES, encoding_of
from heldout.faults import Code, Fault, Refused
from heldout.formats.reading import Progress, no_progress
from heldout.limits import Limits

CHUNK_BYTES = 2**16
Seen = TypeVar("Seen")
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


class Unreadable(Exception):
    """A fault past which a stream cannot be read."""

    def __init__(
        self, place: str, message: str, field: str = "", code: Code | str = Code.INVALID
    ) -> None:
        super().__init__(place, message)
        self.fault = Fault(place, field, message, code)

    def at(self, place: str) -> "Unreadable":
        """The same fault, at the place by which the user knows it."""
        return type(self)(place, self.fault.message, self.fault.field, self.fault.code)


class HalfWritten(Unreadable):
    """The stream stops short, as when its writer was killed."""


@dataclass
class Allowance:
    """Counts the files and bytes that one artifact unpacks to, and refuses it past the limits."""

    name: str
    limits: Limits
    members: int = 0
    unpacked_bytes: int = 0

    def take(self, *, members: int = 0, size: int = 0) -> None:
        self.check(members=members, size=size)
        self.members += members
        self.unpacked_bytes += size

    def check(self, *, members: int = 0, size: int = 0) -> None:
        if self.members + members > self.limits.archive_members:
            limit = self.limits.describe("archive_members")
            raise Refused(f"{self.name} holds more files than {limit}.", code=Code.PAST_LIMIT)
        if self.unpacked_bytes + size > self.limits.unpacked_bytes:
            limit = self.limits.describe("unpacked_bytes")
            raise Refused(f"{self.name} unpacks to more than {limit}.", code=Code.PAST_LIMIT)


@dataclass(frozen=True)
class Source:
    # The file's name, or a member's path in its archive. A format is never told from it.
    name: str
    size: int
    open: Callable[[], IO[bytes]]
    allowance: Allowance
    progress: Progress = no_progress
    # Every member of the archive or folder that this is in, by name.
    neighbours: Mapping[str, "Source"] = field(default_factory=dict, repr=False)
    # The user's choice of a table's columns, by field.
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)
    _seen: dict[str, object] = field(default_factory=dict, init=False, repr=False)

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    @property
    def limits(self) -> Limits:
        return self.allowance.limits

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(CHUNK_BYTES)

    def chunks(self) -> Iterator[bytes]:
        done = 0
        with self.open() as stream:
            while chunk := stream.read(CHUNK_BYTES):
                done += len(chunk)
                self.progress(min(done, self.size), self.size)
                yield chunk

    def digest(self) -> bytes:
        digest = hashlib.sha256()
        for chunk in self.preview().chunks():
            digest.update(chunk)
        return digest.digest()

    def lines(self) -> Iterator[str]:
        """The text, a line at a time and without line ends."""
        for block in line_blocks(self):
            yield from (line.rstrip("\r\n") for line in io.StringIO(block, newline=""))

    def beside(self, relative: str) -> "Source | None":
        """Another member of the same archive or folder, such as "../metadata.yaml"."""
        found = self.neighbours.get(normpath(self.path.parent / relative))
        return found and replace(found, neighbours=self.neighbours)

    def remember(self, name: str, look: Callable[["Source"], Seen]) -> Seen:
        """Caches `look(self)` under the name, so that several formats can share the work."""
        if name not in self._seen:
            self._seen[name] = look(self)
        return cast("Seen", self._seen[name])

    def fresh(self) -> "Source":
        """A copy without the cached head and looks, so that their memory can be freed."""
        return replace(self)

    def preview(self) -> "Source":
        """The same bytes for a look ahead, which does not move the progress bar."""
        return replace(self, progress=lambda done, total: self.progress(0, total))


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
