"""Shows what a correction does to a board, and keeps it only if it is confirmed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from django.db import transaction

from heldout.boards.values import Board, PublicProfile, Row
from heldout.faults import quoted
from heldout.stats.arrays import TOLERANCE
from leaderboard.boards.build import build_board
from leaderboard.boards.selection import Selection, suite_state
from runs import journal
from runs.models import Effect, JournalLine
from tasks.lookup import private_keys_in
from tasks.models import SuiteVersion


@dataclass(frozen=True)
class Shift:
    profile: PublicProfile
    # None where the profile is not on the board.
    before: Row | None
    after: Row | None

    @property
    def rows(self) -> tuple[Row | None, Row | None]:
        return self.before, self.after

    @property
    def rates(self) -> tuple[float | None, float | None]:
        was, now = (row.rate if row else None for row in self.rows)
        return was, now

    @property
    def moves_rate(self) -> bool:
        was, now = self.rates
        return was is not now if was is None or now is None else abs(was - now) > TOLERANCE


@dataclass(frozen=True)
class Consequence:
    """For admins only, since an embargo does not apply to it."""

    before: Board
    after: Board
    # The profiles whose rate, rank or counts change.
    shifts: list[Shift]
    warnings: tuple[str, ...] = ()
    # What it does in the other versions where the same attempts count.
    elsewhere: tuple["Consequence", ...] = ()


def try_out(version: SuiteVersion, correct: Callable[[], JournalLine]) -> Consequence:
    """Makes the correction and takes it back, so that what is shown is exactly what it does."""
    with journal.rehearsal():
        return carry_out(version, correct)


@transaction.atomic
def carry_out(version: SuiteVersion, correct: Callable[[], JournalLine]) -> Consequence:
    before = board_at(version)
    first = correct()
    # Only now is the suite locked, and another change may have come first.
    if version.journal.filter(revision__gt=before.revision, revision__lt=first.revision).exists():
        before = board_at(version, first.revision - 1)
    lines = version.suite.journal.filter(revision__gt=first.revision).select_related(
        "version__suite"
    )
    own = _noted(first, before)
    elsewhere = tuple(_noted(line, board_at(line.version, line.revision - 1)) for line in lines)
    return replace(own, warnings=(*first.warnings, *_keys_told(first)), elsewhere=elsewhere)


def _keys_told(line: JournalLine) -> Iterator[str]:
    """Whoever writes a reason has the task's key before their eyes, and not its public ID."""
    for task in private_keys_in(line.version, line.reason):
        yield (
            f"The reason is public, and holds the private task key {quoted(task.key)}. "
            f"Visitors know that task as {task.public_id}."
        )


def board_at(version: SuiteVersion, revision: int | None = None) -> Board:
    """Never cached, since the revision may yet be taken back."""
    slug = version.suite.slug
    return build_board(Selection(slug, version.label, revision), suite_state(slug))


def _noted(line: JournalLine, before: Board) -> Consequence:
    after = board_at(line.version, line.revision)
    shifts = shifts_between(before, after)
    rates = [[shift.profile.id, *shift.rates] for shift in shifts if shift.moves_rate]
    Effect.objects.create(line=line, rates=rates)
    return Consequence(before, after, shifts)


def shifts_between(before: Board, after: Board) -> list[Shift]:
    old, new = ({row.profile.id: row for row in board.rows} for board in (before, after))
    rows = new | {profile: row for profile, row in old.items() if profile not in new}
    shifts = (Shift(row.profile, old.get(name), new.get(name)) for name, row in rows.items())
    return [
        shift
        for shift in shifts
        if shift.moves_rate or _standing(shift.before) != _standing(shift.after)
    ]


def _standing(row: Row | None) -> tuple[int | None, ...] | None:
    return (row.rank, row.passed, row.failed, row.ungraded) if row else None
