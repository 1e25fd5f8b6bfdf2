"""Searches what a grader wrote, and what an agent replied and called."""

from collections.abc import Iterator
from typing import NamedTuple

from heldout.traces.model import Trace, as_text

# Shown on each side of a match.
MARGIN = 90


class Match(NamedTuple):
    # None in the grader's output and in the final answer.
    step: int | None
    label: str
    before: str
    text: str
    after: str


def searched_text(trace: Trace) -> str:
    """If this holds `plain(words)`, the trace has a match."""
    return "\n".join(dict.fromkeys(plain(text) for *_, text in _texts(trace)))


def plain(text: str) -> str:
    return " ".join(text.lower().split())


def first_match(trace: Trace, words: str) -> Match | None:
    wanted = plain(words)
    for step, label, text in _texts(trace):
        lowered, text = plain(text), " ".join(text.split())
        if (start := lowered.find(wanted)) >= 0:
            # A few letters are longer in lower case.
            text, end = text if len(text) == len(lowered) else lowered, start + len(wanted)
            before = "…" * (start > MARGIN) + text[max(0, start - MARGIN) : start]
            after = text[end : end + MARGIN] + "…" * (len(text) > end + MARGIN)
            return Match(step, label, before, text[start:end], after)
    return None


def _texts(trace: Trace) -> Iterator[tuple[int | None, str, str]]:
    yield None, "Grader", trace["grader_output"] or ""
    for step in trace["steps"]:
        if step["source"] == "agent":
            yield step["step_id"], "Reply", step["message"]
            for call in step["tool_calls"]:
                parts = [call["function_name"], *map(as_text, call["arguments"].values())]
                yield step["step_id"], "Tool call", " ".join(parts)
    yield None, "Answer", trace["answer"] or ""
