"""Finds the failing tests, the error and the complaint in what a grader wrote."""

import re
from collections import Counter

LONGEST_LINE = 400
LONGEST_TITLE = 140
# Graders sum up at the end.
_LAST_LINES = 200
_HOLE = "…"

_ESCAPES = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_FAILING_TEST = re.compile(
    r"""
      (?:FAILED|ERROR)\ (?P<pytest>[^\s(\[]+)(?:\[.*?\])?(?:\ -\ .*)?$
    | (?P<verbose>\S+::[^\s\[]+)(?:\[.*\])?\ (?:FAILED|ERROR)\b
    | (?:FAIL|ERROR):\ (?P<unittest>\w+)\ \(
    | ---\ FAIL:\ (?P<go>[^\s/]+)
    | test\ (?P<cargo>\S+)\ \.\.\.\ FAILED
    | not\ ok\ \d+\ (?:-\ )?(?P<tap>[^\#]+)$
    | [✕✖×]\ (?!failing\ tests)(?P<node>.+?)(?:\ \(?[\d.]+\ ?m?s\)?)?$
    | ●\ (?P<jest>.+\ ›\ .+)
    | FAIL\ +\S+\ >\ (?P<vitest>.+)
    | rspec\ \S+\ \#\ (?P<rspec>.+)
    """,
    re.VERBOSE,
)
# How `heldout run` ends the output of a grader that left a report.
_LACKING = re.compile(r"[\d,]+ tests? did not pass: (.*)")
_LACKING_TEST = re.compile(r"(?:^|, | and )(.+?)(?:\[.*?\])? \((?:failed|skipped|missing)\)")
_RAISED = re.compile(
    r"(?P<by_test>E +|(?:FAILED|ERROR) \S+ - )?(?:\w+\.)*"
    r"(?P<error>(?P<kind>\w*(?:Error|Exception|Expired|NotFound|DoesNotExist))(?:[:(].*)?)"
)
_COMPLAINS = re.compile(
    r"error|fail|expect|\bnot?\b|n't|missing|wrong|mismatch|invalid|denied|refus|fatal|panic|differ"
    r"|timed out|incorrect|cannot",
    re.IGNORECASE,
)
# Totals, rules, and verdicts that give no reason.
_SAYS_NOTHING = re.compile(
    r"[\W\d]*|.*\b\d+ (?:tests? )?(?:failed|passed|failing|errors?)\b.*|FAILED \(.*|Ran \d+ .*"
    r"|(?:All a|A)ssertions? passed|PASSED .*|[\w/-]+: (?:[CIPN]|[\d.]+|[Ff]alse|[Tt]rue|\{)"
    r"|Traceback .*|FAIL(?:ED)?\W*|trap: .*|\".*\": .*"
)
_PARTICULARS = re.compile(
    r"""
      \b[a-z]+://[^\s'"<>]+                             # an address
    | (?<![\w.~\\/-])(?:[A-Z]:|[\w.~-]*)(?:[\\/]+[\w.~@+-]+)+/?  # a path
    | \b[\w-]+\.[a-z]{1,4}\b(?![.(]\w)                  # a file's name
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b   # a UUID
    | \b[a-z]{2,5}_(?=[a-z]*[A-Z])[A-Za-z]{8,}\b        # an ID with no digit
    | (?<!\w)-?(?!\w*(?:Error|Exception)\b)(?=\w*\d)\w+(?:[.,:-]\w*\d\w*)*
    """,
    re.VERBOSE,
)
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`)|\{.*\}""")


class GraderOutput:
    def __init__(self, text: str) -> None:
        lines = _ESCAPES.sub("", text).splitlines()
        self._lines = [own for line in lines if (own := line.strip()[:LONGEST_LINE])]
        self.failing_tests = self._failing_tests()

    def _failing_tests(self) -> list[str]:
        """Sorted, and without their files and parameters."""
        if self._lines and (lacking := _LACKING.match(self._lines[-1])):
            names = _LACKING_TEST.findall(lacking[1])
        else:
            found = filter(None, map(_FAILING_TEST.match, self._lines))
            names = [each[each.lastgroup or 0] for each in found]
        return sorted({name.rpartition("::")[2].strip() for name in names})

    @property
    def error(self) -> str | None:
        """The exception that stopped it. A failed assertion is a verdict, and no such error."""
        raised = [each for line in self._lines if (each := _RAISED.fullmatch(line))]
        # Tests that pass may print errors too.
        by_tests = Counter(each["error"] for each in raised if each["by_test"])
        if by_tests:
            error = by_tests.most_common(1)[0][0]
        elif raised and (not self.failing_tests or self._lines[-1].endswith("(missing).")):
            error = raised[-1]["error"]
        else:
            return None
        return None if error.startswith("Assertion") else error

    @property
    def complaint(self) -> str | None:
        """The last line that finds fault, or else the only thing said."""
        lines = [line for line in self._lines[-_LAST_LINES:] if not _SAYS_NOTHING.fullmatch(line)]
        faults = [line for line in lines if _COMPLAINS.search(line)]
        return faults[-1] if faults else lines[0] if len(lines) == 1 else None


def masked(line: str) -> str:
    """Without its numbers, paths and IDs, which differ between attempts that fail alike."""
    words = " ".join(_ESCAPES.sub("", line[:LONGEST_LINE]).split())
    return shortened(_PARTICULARS.sub(_HOLE, words))


def unquoted(line: str) -> str:
    """Also without whatever it quotes."""
    return masked(_QUOTED.sub(_HOLE, line[:LONGEST_LINE]))


def shortened(title: str) -> str:
    return title if len(title) <= LONGEST_TITLE else title[: LONGEST_TITLE - 1].rstrip() + _HOLE
