"""JUnit XML, streamed without building a tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.parsers import expat

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from heldout.formats.harnesses.reports.counts import Counts, report_format
from heldout.formats.json_text import too_deep
from heldout.formats.reading import Reading
from heldout.formats.records import Status
from heldout.formats.sources import (
    MAX_ROW_LENGTH,
    TOO_LONG,
    HalfWritten,
    Source,
    Unreadable,
    opening_text,
)

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ROOT = re.compile(r"<(?:!DOCTYPE\s+)?(\w[\w:.-]*)")
_SUITES = ("testsuites", "testsuite")
_FAULTS = ("failure", "error")
# GoogleTest and CTest may give a test's result only as an attribute.
_STATUSES = {
    **dict.fromkeys(("notrun", "disabled", "skipped"), Status.SKIPPED),
    **dict.fromkeys(("fail", "failed", "failure", "error"), Status.FAILED),
}

# How pytest, unittest, Jest and JUnit report a file that did not load, or a crash of their own.
_NOT_TESTS = re.compile(
    r"collection failure$|internal error$|unittest\.loader\._FailedTest|"
    r"Test suite failed to run|initializationError$"
)


@dataclass
class _Element:
    name: str
    status: Status = Status.PASSED
    stands_in: bool = False
    # Its `name`, after that of its class.
    title: str = ""


class _Counter:
    """The parser's target."""

    def __init__(self, reading: Reading) -> None:
        self.counts = Counts()
        # The parser holds a tag or a comment whole until it ends.
        self.pending_bytes = 0
        self._limits, self._tests = reading.limits, reading.tests
        self._open: list[_Element] = []
        self._claims_faults = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.pending_bytes = 0
        if len(self._open) >= self._limits.nesting:
            raise too_deep(self._limits)
        element = _Element(tag.rpartition("}")[2])
        if element.name in (*_SUITES, "testcase"):
            self.counts.mark(*map(attributes.get, ("name", "time", "timestamp")))
            element.status = _STATUSES.get(attributes.get("status", "").lower(), Status.PASSED)
        if element.name == "testcase":
            # pytest has only the time of the test that it was stopped in.
            element.stands_in = attributes.keys() == {"time"}
            names = (attributes.get(name, "") for name in ("name", "classname"))
            element.stands_in |= any(map(_NOT_TESTS.match, names))
        elif element.name == "error" and self._open:
            self._open[-1].stands_in |= bool(_NOT_TESTS.match(attributes.get("message", "")))
        elif element.name in _SUITES:
            stated = (attributes.get(name, "").strip("0 ") for name in ("failures", "errors"))
            self._claims_faults |= any(number.isdigit() for number in stated)
        if self._tests is not None:
            element.title = self._title(attributes)
        if self._open:
            self._tell_parent(self._open[-1], element.name)
        self._open.append(element)

    def data(self, text: str) -> None:
        self.pending_bytes = 0

    def end(self, tag: str) -> None:
        element = self._open.pop()
        if element.name == "testcase":
            self.counts.tests[element.status] += 1
            self.counts.mark(element.status.name)
            if self._tests is not None:
                self._tests.append((element.title, element.status))
            if element.stands_in:
                self.counts.stand_ins[element.status] += 1

    def close(self) -> None:
        self.counts.interrupted |= self._claims_faults and not self.counts.tests[Status.FAILED]

    def _title(self, attributes: dict[str, str]) -> str:
        outer = attributes.get("classname", "")
        # Node's runner gives every test the class "test", and nests its suites.
        if outer in ("", "test") and self._open and self._open[-1].name == "testsuite":
            outer = self._open[-1].title
        return "::".join(filter(None, ["" if outer == "test" else outer, attributes.get("name")]))

    def _tell_parent(self, parent: _Element, child: str) -> None:
        if child in _FAULTS:
            parent.status = Status.FAILED
            self.counts.interrupted |= parent.name in _SUITES
        elif child == "skipped" and parent.status is Status.PASSED:
            parent.status = Status.SKIPPED


def recognise(source: Source) -> bool:
    opening = opening_text(source).lstrip()
    root = _ROOT.search(_COMMENT.sub("", opening)) if opening.startswith("<") else None
    return root is not None and root[1].rpartition(":")[2] in _SUITES


def count(source: Source, reading: Reading) -> Counts:
    counter = _Counter(reading)
    parser = DefusedXMLParser(target=counter, forbid_dtd=True)
    ended = False
    try:
        for piece in _pieces(source, counter):
            parser.feed(piece)
        ended = True
        parser.close()
    except DefusedXmlException:
        raise Unreadable("", "has a DOCTYPE or entities, which are not read; remove them") from None
    except ParseError as error:
        place = f"line {error.position[0]}"
        if ended:
            raise HalfWritten(place, "the XML is not closed; the file is cut off") from None
        raise Unreadable(place, f"is not valid XML: {expat.ErrorString(error.code)}") from None
    except (LookupError, ValueError):
        raise Unreadable("line 1", "names an encoding that is not read; save it as UTF-8") from None
    return counter.counts


def _pieces(source: Source, counter: _Counter) -> Iterator[bytes]:
    """The parser starts an unfinished tag afresh with each piece, so pieces grow with the tag."""
    piece = bytearray()
    for chunk in source.chunks():
        piece += chunk
        if counter.pending_bytes + len(piece) > MAX_ROW_LENGTH:
            raise Unreadable("", f"has a tag or a comment that {TOO_LONG}")
        if len(piece) >= counter.pending_bytes:
            counter.pending_bytes += len(piece)
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)


FORMAT = report_format("junit", "JUnit XML", recognise, count)
