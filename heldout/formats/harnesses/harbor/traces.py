"""What a Harbor trial's other files add: its trace, and what it wrote to the cache."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice, takewhile
from typing import Any

from heldout.formats.harnesses.companions import companion, text_beside
from heldout.formats.harnesses.documents import load
from heldout.formats.harnesses.shapes import Count, Label, Shape
from heldout.formats.sources import Source, Unreadable
from heldout.traces.model import Trace
from heldout.traces.steps import last_reply, noted, steps_of, trace_of, with_subagents

_MOST_PARTS = 1000


class Trajectory(Shape):
    steps: Any = None
    subagent_trajectories: Any = None
    continued_trajectory_ref: Label = None


class OtherTotals(Shape):
    total_cache_creation_input_tokens: Count = None
    total_cache_write_input_tokens: Count = None
    total_cache_write_tokens: Count = None


class Totals(Shape):
    extra: OtherTotals


class TrajectoryTotals(Shape):
    final_metrics: Totals


def cache_writes(trial: Source, stages: list[str]) -> Iterator[int | None]:
    for folder in _folders(stages):
        with suppress(Unreadable):
            if file := companion(trial, f"{folder}/agent/trajectory.json"):
                counts = dict(load(file, TrajectoryTotals).final_metrics.extra).values()
                yield next((count for count in counts if count is not None), None)


def _folders(stages: list[str]) -> list[str]:
    return [".", *(f"steps/{name}" for name in stages)]


def trial_trace(trial: Source, agent: str | None, stages: list[str], error: str) -> Trace | None:
    """Its ATIF trajectory, or else the agent's text log."""
    messages: list[dict[str, Any]] = []
    verdicts: list[str] = []
    answer = None
    for folder in _folders(stages):
        parts = list(_trajectory(trial, f"{folder}/agent"))
        own = [s for part in parts for s in with_subagents(part.steps, part.subagent_trajectories)]
        if own:
            # A subagent may have the last word, but does not give the answer.
            answer = last_reply(steps_of(s for p in parts for s in with_subagents(p.steps, None)))
        messages += own or [{"content": log} for log in _logs(trial, f"{folder}/agent", agent)]
        verdicts += filter(None, [text_beside(trial, f"{folder}/verifier/test-stdout.txt")])
    if not (messages or verdicts or error):
        return None
    said = "\n".join(filter(None, [*verdicts, error]))
    return trace_of(
        steps_of(messages), answer=answer, grader_output=said, ending=noted(error=error)
    )


def _trajectory(trial: Source, folder: str) -> Iterator[Trajectory]:
    name, seen = "trajectory.json", set()
    # A broken trajectory costs the trace, and not the trial's result.
    with suppress(Unreadable):
        while name not in seen and (file := companion(trial, f"{folder}/{name}")):
            seen.add(name)
            yield (part := load(file, Trajectory))
            name = part.continued_trajectory_ref or name


def _logs(trial: Source, folder: str, agent: str | None) -> list[str]:
    for name in (f"{agent}.txt", f"{(agent or '').replace('-', '_')}.pane"):
        if log := text_beside(trial, f"{folder}/{name}"):
            return [log]
    outputs = (text_beside(trial, f"{folder}/command-{number}/stdout.txt") for number in count())
    found = takewhile(lambda text: text is not None, islice(outputs, _MOST_PARTS))
    return list(filter(None, found))
