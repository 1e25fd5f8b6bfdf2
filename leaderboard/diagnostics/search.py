"""The attempts whose trace or answer holds a text. Private."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.db.models import Q, QuerySet

from heldout.failures.search import Match, first_match, plain
from heldout.formats.records import Outcome
from heldout.traces.spool import unpacked
from heldout.traces.steps import trace_of
from leaderboard.diagnostics.cheats import attempts_that_count
from runs.models import Attempt, Run, StoredTrace
from runs.traces import digests_of
from tasks.models import SuiteVersion


class Found(NamedTuple):
    attempt: int
    outcome: int
    # None if only its answer has the text.
    trace: int | None


def attempts_with(words: str, version: SuiteVersion, runs: QuerySet[Run]) -> list[Found]:
    """Those that did not pass come first. No trace is read."""
    digests = digests_of(runs).filter(words__contains=plain(words))
    rows = digests.values_list("trace__run", "trace__position", "trace")
    traces = {(run, at): trace for run, at, trace in rows}
    # A redacted attempt shows no trace, so a search must not confirm a guess at it.
    attempts = attempts_that_count(version).filter(run__in=runs).exclude(redacted=True)
    listed = attempts.annotate(is_in_answer=Q(answer__icontains=words)).order_by("run", "position")
    found = [
        Found(pk, outcome, traces.get((run, at)))
        for pk, outcome, run, at, is_in_answer in listed.values_list(
            "pk", "outcome", "run", "position", "is_in_answer"
        )
        if is_in_answer or (run, at) in traces
    ]
    return sorted(found, key=lambda each: each.outcome == Outcome.PASSED)


def matches_in(found: Sequence[Found], words: str) -> Iterator[tuple[Attempt, Match | None]]:
    """For one page of results, since it opens each one's trace."""
    rows = Attempt.objects.select_related("entry", "task").defer("entry__totals")
    attempts = rows.in_bulk([each.attempt for each in found])
    traces = StoredTrace.objects.only("content").in_bulk([it.trace for it in found if it.trace])
    for each in found:
        attempt, stored = attempts[each.attempt], traces.get(each.trace)
        trace = unpacked(bytes(stored.content)) if stored else trace_of([], answer=attempt.answer)
        yield attempt, first_match(trace, words)
