"""Writes a comparison of new results with old ones, for a terminal or a pull request."""

import re
from collections.abc import Callable, Iterator

from heldout.boards import notation
from heldout.boards.analysis.change import Change
from heldout.boards.analysis.compare import DifferingTask, DifferingTasks
from heldout.boards.wording import clipped
from heldout.faults import counted, escaped

# These keep the Markdown under the 65,536 characters of a comment on GitHub.
MOST_IN_MARKDOWN, LONGEST_NAME = 80, 120
HEADLINES = {
    "behind": "Regression",
    "ahead": "Improvement",
    "borderline": "No clear change",
    "undecided": "No clear change",
}


def report(change: Change, form: str) -> str:
    if form == "json":
        return change.model_dump_json(indent=2)
    return "\n".join(_markdown(change) if form == "markdown" else _text(change))


def _text(change: Change) -> Iterator[str]:
    yield f"{_headline(change)}."
    yield from _findings(change, escaped)
    table = [("", "Old", "New"), *_figures(change)]
    first, second, third = (max(map(len, column)) for column in zip(*table, strict=True))
    yield ""
    for label, old, new in table:
        yield f"{label:<{first}}   {old:>{second}}   {new:>{third}}"
    for heading, found in _flipped(change):
        yield from ("", f"{heading}:")
        # The name comes last, since CI systems take some beginnings of a line for commands.
        yield from (f"  {_flip(task, change)}  {escaped(task.task)}" for task in found.tasks)
        if rest := found.total - len(found.tasks):
            yield f"  and {rest:,} more"


def _markdown(change: Change) -> Iterator[str]:
    yield from (f"### {_headline(change)}", "", " ".join(_findings(change, _code)), "")
    yield from ("| | Old | New |", "|---|--:|--:|")
    for row in _figures(change):
        yield "| " + re.sub(r"[$<]", r"\\\g<0>", " | ".join(row)) + " |"
    for heading, found in _flipped(change):
        shown = found.tasks[:MOST_IN_MARKDOWN]
        yield from ("", f"**{heading}**", "")
        yield from (f"- {_code(task.task)}: {_flip(task, change)}" for task in shown)
        if rest := found.total - len(shown):
            yield f"- and {rest:,} more"
    if any(re.fullmatch(r"#\d+", it.task) for _, found in _flipped(change) for it in found.tasks):
        yield from ("", "Tasks are numbered to keep their keys private. `--show-keys` names them.")


def _headline(change: Change) -> str:
    old, new = notation.percent(change.rate_b), notation.percent(change.rate_a)
    moved = "fell" if change.difference < 0 else "rose"
    what = f"stayed at {new}" if old == new else f"{moved} from {old} to {new}"
    return f"{HEADLINES[change.verdict]}: the {_metric(change).lower()} {what}"


def _findings(change: Change, name: Callable[[str], str]) -> Iterator[str]:
    yield f"New is {name(change.a)}, and old is {name(change.b)}."
    size = f"{notation.signed_gap(change.difference)} points"
    spread = f"95% interval {notation.gap_interval(change.interval)}"
    if change.shared is None or change.p_value is None:
        yield f"The difference is {size} ({spread})."
        yield (
            "The board withholds per-task results, so only the two rates were compared. "
            "That takes a larger fall to show."
        )
        return
    shared = counted(change.shared, "shared task") + ", a group counting once" * change.has_groups
    yield f"On {shared}, the difference is {size} ({spread}, {notation.p_equals(change.p_value)})."
    if change.verdict == "borderline":
        direction = "worse" if change.difference < 0 else "better"
        yield f"It is borderline: new may be {direction}, but the evidence falls short."
    if change.verdict in ("borderline", "undecided"):
        smallest = change.smallest_difference
        yield (
            f"A fall of less than about {notation.rough_gap(smallest)} could go unnoticed."
            if smallest
            else "These are too few tasks to show any fall."
        )
    fate = "counted as failed" if change.missing_count_as_failed else "left out"
    for side, count in (("new", change.only_b), ("old", change.only_a)):
        if count:
            yield f"Not run or not graded in {side}, and so {fate}: {counted(count, 'task')}."


def _figures(change: Change) -> Iterator[tuple[str, str, str]]:
    yield _metric(change), notation.percent(change.rate_b), notation.percent(change.rate_a)
    for label, usage, write in (
        ("Cost", change.cost_usd, notation.dollars),
        ("Tokens", change.tokens, notation.count),
        ("Time", change.wall_seconds, notation.seconds),
    ):
        if usage and (usage.a, usage.b) != (None, None):
            partly = " (partly captured)" * bool(usage.partial and usage.tasks)
            yield f"{label} per attempt{partly}", write(usage.b), write(usage.a)


def _flipped(change: Change) -> Iterator[tuple[str, DifferingTasks]]:
    for word, found in (("Worse", change.tasks_lost), ("Better", change.tasks_won)):
        if found and found.total:
            yield f"{word} on {counted(found.total, 'task')}", found


def _flip(task: DifferingTask, change: Change) -> str:
    if change.metric == "pass_rate" and {task.a, task.b} == {0, 1}:
        return "failed → passed" if task.a else "passed → failed"
    return f"{notation.percent(task.b)} → {notation.percent(task.a)}"


def _metric(change: Change) -> str:
    return "Mean score" if change.metric == "score" else "Pass rate"


def _code(text: str) -> str:
    """In a code span nothing is markup, a link or a mention. Its fence outruns any inside it."""
    text = clipped(escaped(text), LONGEST_NAME)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
