"""The solver and the scorer by which Inspect runs an attempt and logs its result."""

from collections.abc import Awaitable, Callable

from inspect_ai.scorer import Score, Scorer, Target, mean, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from heldout.formats.harnesses.inspect_ai.log import SCORER
from heldout.formats.records import Reason
from heldout.running.bookkeeping.attempt_record import AttemptRecord

Attempting = Callable[[TaskState, Generate], Awaitable[AttemptRecord]]
Finishing = Callable[[TaskState, Target, AttemptRecord], Awaitable[None]]


def attempt_steps(attempt: Attempting, finish: Finishing | None = None) -> tuple[Solver, Scorer]:
    """A suite's grader runs within `attempt`, while the attempt's services are still up."""
    results: dict[str, AttemptRecord] = {}

    @solver(name="heldout_attempt")
    def make_solver() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            results[state.uuid] = await attempt(state, generate)
            return state

        return solve

    @scorer(name=SCORER, metrics=[mean()])
    def make_scorer() -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            result = results.pop(state.uuid, None)
            if result is None:
                result = AttemptRecord()
                result.leave_ungraded(Reason.OTHER, "Inspect ended the attempt early.")
            if finish and not result.reason:
                await finish(state, target, result)
            return result.as_score()

        return score

    return make_solver(), make_scorer()
