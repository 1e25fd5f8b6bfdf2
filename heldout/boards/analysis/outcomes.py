"""How each profile's attempts ended, and why."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from heldout.boards.analysis.view import BoardView, RatedRow, rated, view_of
from heldout.boards.values import Board, Row
from heldout.boards.wording import NOT_GIVEN
from heldout.formats.records import Cause, Reason, Term
from heldout.stats.repeats import group_verdicts


class GroupAgreement(BaseModel):
    """Groups with two graded tasks or more. A task passes if most of its graded attempts did."""

    groups: int
    all_passed: int
    all_failed: int
    mixed: int
    rate: float = Field(description="The share of groups that are not mixed.")


class OutcomeRow(RatedRow):
    """Counts cover every attempt, whichever of them the rate counts."""

    floor: float | None = Field(description="Null when nothing is left out of the rate.")
    passed: int
    failed: int
    ungraded: int
    causes: dict[str, int] = Field(
        description="Failed attempts by cause, or `not_given`. The suite's own causes follow."
    )
    reasons: dict[str, int] = Field(description="Ungraded attempts by reason, or `not_given`.")
    summaries_checked: int
    summaries_untrue: int
    summaries_untrue_rate: float | None = Field(description="Null when none was checked.")
    agreement: GroupAgreement | None = Field(
        description="Null without such a group, and while per-task results are withheld."
    )


class Outcomes(BoardView):
    embargoed: bool
    rows: list[OutcomeRow] = Field(description="In the board's order.")


def outcomes_of(board: Board) -> Outcomes:
    own_names = sorted({name for counts in board.own_causes.values() for name in counts})
    rows = [
        OutcomeRow(
            **rated(row),
            floor=row.floor,
            passed=row.passed,
            failed=row.failed,
            ungraded=row.ungraded,
            causes=_causes(board, row, own_names),
            reasons=_by_word(Reason, row.breakdown.reasons),
            summaries_checked=(checked := row.breakdown.summaries_checked),
            summaries_untrue=(untrue := row.breakdown.summaries_untrue),
            summaries_untrue_rate=untrue / checked if checked else None,
            agreement=agreement,
        )
        for row, agreement in zip(board.rows, _agreements(board), strict=True)
    ]
    return Outcomes(**view_of(board), embargoed=board.embargoed, rows=rows)


def tasks_with_untrue_summaries(board: Board) -> dict[str, list[str]]:
    """Their IDs, by profile. Empty under an embargo."""
    found: dict[str, list[str]] = {}
    if (cells := board.cells) is None:
        return found
    rows, places = cells.indexes()
    untrue = cells.stored.has_untrue_summary[places]
    tasks = cells.stored.task[places[untrue]]
    for row, task in zip(rows[untrue].tolist(), tasks.tolist(), strict=True):
        found.setdefault(board.rows[row].profile.id, []).append(board.tasks[task].id)
    return found


def _causes(board: Board, row: Row, own_names: list[str]) -> dict[str, int]:
    causes, own = _by_word(Cause, row.breakdown.causes), board.own_causes.get(row.profile.id, {})
    causes[Cause.OTHER.word] -= sum(own.values())
    return causes | {name: own.get(name, 0) for name in own_names}


def _by_word(vocabulary: type[Term], counts: Sequence[int]) -> dict[str, int]:
    return {term.word: int(counts[term]) for term in vocabulary} | {NOT_GIVEN: int(counts[0])}


def _agreements(board: Board) -> list[GroupAgreement | None]:
    # On a suite with few groups, these counts would give single tasks' results away.
    if board.cells is None:
        return [None] * len(board.rows)
    found = []
    for block in board.cells.blocks():
        passed, failed = block.outcomes[..., 0], block.outcomes[..., 1]
        verdicts = group_verdicts(passed, passed + failed, board.units[block.tasks])
        found += [_agreement(*counts) for counts in verdicts.tolist()]
    return found


def _agreement(all_passed: int, all_failed: int, mixed: int) -> GroupAgreement | None:
    groups = all_passed + all_failed + mixed
    if not groups:
        return None
    return GroupAgreement(
        groups=groups,
        all_passed=all_passed,
        all_failed=all_failed,
        mixed=mixed,
        rate=(groups - mixed) / groups,
    )
