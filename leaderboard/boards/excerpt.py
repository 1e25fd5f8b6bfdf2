"""What a board's figures must say for themselves when they are shown away from its pages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from heldout.boards import wording
from heldout.boards.analysis.listing import with_only_rows
from heldout.boards.values import Board, Row
from heldout.faults import counted
from leaderboard.boards.history import later_corrections
from leaderboard.boards.selection import SuiteState


@dataclass(frozen=True)
class Excerpt:
    """The rows of an embed, a picture, a table to copy or a link preview."""

    board: Board
    state: SuiteState

    def of(self, rows: Sequence[Row]) -> "Excerpt":
        return replace(self, board=with_only_rows(self.board, rows))

    @property
    def counting(self) -> str:
        """Such as "counting best of 3, with tasks not run as failed"."""
        rules = self.board.rules
        gaps = {"ungraded attempts": rules.ungraded, "tasks not run": rules.missing}
        failed = " and ".join(name for name, rule in gaps.items() if rule == "fail")
        attempts = f"counting {wording.attempts_name(rules.attempts, rules.best_of)}"
        return f"{attempts}, with {failed} as failed" if failed else attempts

    @property
    def choice(self) -> str:
        """Such as "Showing 6 of 25 configurations." Empty if no row is or could be left out."""
        board, chosen = self.board, wording.filter_of(self.board)
        share = f"{len(board.rows):,} of {counted(len(board.whole.rows), 'configuration')}"
        if chosen:
            return f"Filtered to {chosen}. Showing {share}."
        return f"Showing {share}." if board.hides_rows else ""

    @cached_property
    def correction(self) -> str:
        later = [revision for revision, _ in later_corrections(self.board, self.state)]
        if not later:
            return ""
        when = f"{'first ' * (len(later) > 1)}in revision {later[0]}"
        return f"This is an earlier revision. The board has since been corrected, {when}."

    @cached_property
    def all_reported(self) -> str:
        """What is said once, in place of a mark on every row."""
        labels = {wording.reported(row.provenance) for row in self.board.rows}
        return f"All results shown are {min(labels)}." if len(labels) == 1 and all(labels) else ""

    def reported(self, row: Row) -> str:
        return "" if self.all_reported else wording.reported(row.provenance)

    def fewer_tasks(self, row: Row) -> str:
        """Such as "10 of 12". Empty for a row that has every task."""
        tasks = len(self.board.tasks)
        return f"{row.tasks:,} of {tasks:,}" if row.tasks < tasks else ""
