"""Which board is asked for, and the version and revision that this names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from django.db.models import Max, QuerySet
from django.utils import timezone

from heldout.boards.analysis.listing import Listing
from heldout.boards.refusals import BadParameter, NotFound, listed
from heldout.suites.documents import NAME_PATTERN
from heldout.suites.manifest import ATTEMPT_RULES, AttemptRule
from runs.models import JournalLine
from tasks.models import Suite, SuiteVersion

NO_BOARD = "There is no board with that name."


@dataclass(frozen=True)
class Selection:
    """A board's address, and all that a visitor has chosen. Every link carries it on.

    None is the default: the newest, every category, the suite's rule.
    """

    slug: str
    version: str | None = None
    revision: int | None = None
    category: str | None = None
    attempts: AttemptRule | None = None
    listing: Listing = field(default_factory=Listing)
    # The pair to compare.
    a: str | None = None
    b: str | None = None

    @classmethod
    def parse(cls, slug: str, parameters: Mapping[str, object]) -> "Selection":
        """Unknown parameters are ignored, and an empty one is the same as none."""
        return cls(
            slug,
            version=_text(parameters, "version"),
            revision=whole_number(parameters, "revision"),
            category=_text(parameters, "category"),
            attempts=_attempt_rule(_text(parameters, "attempts")),
            listing=Listing.parse(parameters),
            a=_text(parameters, "a"),
            b=_text(parameters, "b"),
        )

    @property
    def whole(self) -> "Selection":
        """Only what decides the board's figures."""
        return Selection(self.slug, self.version, self.revision, self.category, self.attempts)

    def parameters(self) -> dict[str, str | int]:
        chosen = {
            name: vars(self)[name] for name in ("version", "revision", "category", "attempts")
        }
        chosen |= self.listing.parameters() | {"a": self.a, "b": self.b}
        return {name: value for name, value in chosen.items() if value is not None}


@dataclass(frozen=True)
class SuiteState:
    """All that a suite's boards depend on: while it stays the same, so do they."""

    revision: int
    # An embargo ends with no new revision.
    today: date
    # The spans that this viewer may not see, sorted. Each is a version's primary key, its first
    # closed revision, and the revision at which it opens again.
    closed: tuple[tuple[int, int, int], ...] = ()
    # Changes with an outsider's upload, published or not. Only the line on who has held the tasks
    # depends on it, so only that page's key has it.
    outside_uploads: int | None = field(default=None, compare=False)

    def opens_at(self, version: SuiteVersion, revision: int = 0) -> int:
        """The version's first revision, from this one on, that the viewer may see."""
        revision = max(version.since, revision)
        for pk, since, until in self.closed:
            if pk == version.pk and since <= revision < until:
                revision = until
        return revision

    def shows(self, version: SuiteVersion) -> bool:
        """Whether the viewer may see any revision of it."""
        return self.opens_at(version) <= self.revision

    def lines(self, slug: str) -> QuerySet[JournalLine]:
        """The suite's journal, as far as the viewer may see it."""
        lines = JournalLine.objects.filter(suite__slug=slug, revision__lte=self.revision)
        for version, since, until in self.closed:
            lines = lines.exclude(version=version, revision__gte=since, revision__lt=until)
        return lines

    def latest(self, slug: str) -> int:
        """The last revision that the viewer may see."""
        if not self.closed:
            return self.revision
        return int(self.lines(slug).aggregate(last=Max("revision"))["last"] or 0)


def suite_state(slug: str) -> SuiteState:
    """With nothing closed. Whatever a visitor can reach asks the gate instead."""
    if re.fullmatch(NAME_PATTERN, slug):
        for revision in Suite.objects.filter(slug=slug).values_list("revision", flat=True):
            return SuiteState(revision, timezone.now().date())
    raise NotFound(NO_BOARD)


def resolve(
    selection: Selection, state: SuiteState
) -> tuple[SuiteVersion, int, list[SuiteVersion]]:
    """The chosen version, its last revision up to the chosen one, and the versions on view."""
    latest = state.latest(selection.slug)
    revision = latest if selection.revision is None else selection.revision
    if revision > latest:
        raise NotFound(f"This board has no such revision. Its latest is {latest}.")
    stored = SuiteVersion.objects.filter(suite__slug=selection.slug)
    versions = [version for version in stored if state.opens_at(version) <= latest]
    if not versions:
        raise NotFound("This suite has no version yet.")
    version = _choose_version(selection, versions)
    if revision < (first := state.opens_at(version)):
        raise NotFound(f"That version begins at revision {first}.")
    if state.opens_at(version, revision) != revision:
        raise NotFound("This board has no such revision.")
    # Naming the version's own last change makes the number a permalink by itself.
    changes = version.journal.filter(revision__lte=revision).order_by("-revision")
    last_change = changes.values_list("revision", flat=True).first()
    return version, revision if last_change is None else last_change, versions


def asked_page(parameters: Mapping[str, object], name: str = "page") -> int:
    number = whole_number(parameters, name)
    return 1 if number is None else number


def whole_number(parameters: Mapping[str, object], name: str) -> int | None:
    text = _text(parameters, name)
    if text is not None and not re.fullmatch(r"[0-9]{1,18}", text):
        raise BadParameter(f"The parameter '{name}' should be a whole number, such as 1.")
    return None if text is None else int(text)


def _choose_version(selection: Selection, versions: list[SuiteVersion]) -> SuiteVersion:
    if selection.version is not None:
        by_label = {version.label: version for version in versions}
        if selection.version not in by_label:
            raise NotFound(f"This board has no such version. It has {listed(list(by_label))}.")
        return by_label[selection.version]
    if selection.revision is None:
        return versions[-1]
    line = JournalLine.objects.filter(suite=versions[0].suite_id, revision=selection.revision)
    changed = line.values_list("version", flat=True).first()
    by_number = {version.pk: version for version in versions}
    if changed is not None and changed not in by_number:
        raise NotFound("This board has no such revision.")
    return versions[0] if changed is None else by_number[changed]


def _text(parameters: Mapping[str, object], name: str) -> str | None:
    value = parameters.get(name)
    return None if value in (None, "") else str(value)


def _attempt_rule(text: str | None) -> AttemptRule | None:
    if text is None or text in ATTEMPT_RULES:
        return text
    raise BadParameter(f"The parameter 'attempts' should be one of {listed(ATTEMPT_RULES)}.")
