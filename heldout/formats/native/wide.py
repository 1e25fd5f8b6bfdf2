"""Decides which columns hold a file's results, and reads a wide table as a row for each attempt.

A wide table has a row for each task, and a column of results for each model or repeat.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import Any, NamedTuple

from heldout.faults import Fault, first_of, quoted
from heldout.formats.native.batches import RowBatch
from heldout.formats.native.column_names import (
    SHOWN_NAMES,
    VAGUE_OUTCOMES,
    Assigned,
    field_of,
    fields_of,
    listed,
    no_such_column,
    not_found,
)
from heldout.formats.native.fields import RESULTS
from heldout.formats.native.numbers_and_dates import read_numeral
from heldout.formats.native.values import NO, YES, is_blank, verdict_in
from heldout.formats.reading import Reading
from heldout.formats.records import MAX_LABEL_LENGTH
from heldout.formats.scales import Scale
from heldout.formats.sources import Unreadable

_MOST_COLUMNS = 2000
# What a row says for all of its results. Its cost, say, is no one model's.
_SHARED = ("task", "profile", "model", "provider", "harness", "harness_version", "run", "attempt")
_MEASURES = ("input_tokens", "output_tokens", "total_tokens", "wall_seconds", "cost_usd", "turns")
_NOT_RUN = {"not run", "not_run", "not-run", "skipped", "skip", "todo", "running", "queued"}
# They mark a column as results, though only the user can say if they are failed or ungraded.
_MISHAPS = {"error", "timeout", "timed out", "crash", "crashed", "partial"}
_REPEAT = re.compile(
    r"(?:run|trial|attempt|try|repeat|epoch|round|seed|sample)[ _#-]*\d{1,4}", re.I
)
_GAP = re.compile(r"[ _:/.(-]+")
# Words in the name of a column that is about the task, or sums up the others.
_NO_MODEL = frozenset(
    """is has needs requires uses can should difficulty level tier hard easy priority weight points
    category type index idx id number unnamed row rank note notes comment comments verified reviewed
    checked included enabled active public private flaky valid expected gold label truth total sum
    average avg mean median any all both best count rate ratio diff delta agree agreement changed
    cost usd price tokens time seconds duration latency turns steps build built compiled compiles
    lint tests error errors timeout pass passes passed solved resolved correct success f1
    accuracy precision recall score retries attempts tries multi turn""".split()
)
_MODEL_WORDS = frozenset(
    """gpt claude opus sonnet haiku gemini gemma llama mistral qwen deepseek grok kimi glm codex
    aider cursor copilot openhands model agent baseline""".split()
)
Pass = Callable[[], Iterator[RowBatch]]


class Cells(IntEnum):
    """What a column holds, from the least to the most sure to be results."""

    OTHER = 0
    SCORES = 1
    FLAGS = 2
    VERDICTS = 3


class Results(NamedTuple):
    """One model's columns, or one repeat's."""

    name: str
    column: str
    holds: Cells
    # The names of its other columns, by what follows the model's name.
    measures: dict[str, str]

    @property
    def is_repeat(self) -> bool:
        return bool(_REPEAT.fullmatch(self.name))


def survey(batches: Iterable[RowBatch], scale: Scale) -> dict[str, Cells]:
    """What most cells of each column hold, so that one typing error is still a fault."""
    counts: defaultdict[str, Counter[Cells]] = defaultdict(Counter)
    for batch in batches:
        for index, name in enumerate(batch.names[:_MOST_COLUMNS]):
            if name in counts or len(counts) < _MOST_COLUMNS:
                own = counts[name]
                for text, count in Counter(map(_text, batch.column(index))).items():
                    if text:
                        own[_kind(text, scale)] += count
    return {name: _mostly(own) for name, own in counts.items()}


def chosen_results(columns: dict[str, Cells]) -> list[Results]:
    """Those of `--column outcome=A --column outcome=B`."""
    named = ((name, field_of(name)) for name in columns if isinstance(name, Assigned))
    return [
        Results(name.strip(), name, Cells.SCORES if field == "score" else Cells.VERDICTS, {})
        for name, field in named
        if field in ("outcome", "score")
    ]


def guessed_results(columns: dict[str, Cells]) -> list[Results]:
    """None, unless several columns are clearly results."""
    found = [
        Results(name.strip(), name, holds, {})
        for name, holds in columns.items()
        if holds and not field_of(name) and _may_be_model(name)
    ]
    # A yes or a 1 may be about the task, unless a model's column is written in the same way.
    kinds = {Cells.VERDICTS, *(each.holds for each in found if looks_like_model(each.name))}
    found = _in_groups(columns) or [each for each in found if each.holds in kinds]
    if repeats := [each for each in found if each.is_repeat]:
        return repeats if repeats[1:] else []
    return found if found[1:] and {"model", "profile"}.isdisjoint(fields_of([*columns])) else []


def looks_like_model(name: str) -> bool:
    return any(map(str.isdigit, name)) or not _MODEL_WORDS.isdisjoint(_words(name))


def unpivoted(batch: RowBatch, results: Sequence[Results]) -> RowBatch:
    """A row for each cell that holds a result."""
    at = {name: index for index, name in enumerate(batch.names)}

    def cells(name: str | None) -> Sequence[Any]:
        return batch.column(at[name]) if name in at else [None] * len(batch.places)

    given = [cells(each.column) for each in results]
    pairs = [
        (row, own)
        for row in range(len(batch.places))
        for own, values in enumerate(given)
        if _text(values[row])
    ]
    columns: dict[str, list[Any]] = {"outcome": [], "score": []}
    for row, own in pairs:
        value = given[own][row]
        is_score = results[own].holds is Cells.SCORES and bool(read_numeral(str(value)))
        columns["outcome"].append(None if is_score else value)
        columns["score"].append(value if is_score else None)
    for name in shared_columns(batch.names):
        values = cells(name)
        columns[name] = [values[row] for row, _ in pairs]
    for measure in dict.fromkeys(name for each in results for name in each.measures):
        measured = [cells(each.measures.get(measure)) for each in results]
        columns[measure] = [measured[own][row] for row, own in pairs]
    if results[0].is_repeat:
        columns["attempt"] = [str(own + 1) for _, own in pairs]
    else:
        columns["model"] = [results[own].name for _, own in pairs]
    places = [f"{batch.places[row]}, column {results[own].name!r}" for row, own in pairs]
    return RowBatch(places, list(columns), list(columns.values()).__getitem__)


def shared_columns(names: Sequence[str]) -> list[str]:
    return [name for name, field in zip(names, fields_of(names), strict=True) if field in _SHARED]


def _in_groups(columns: dict[str, Cells]) -> list[Results]:
    """Of names such as "heron-2 passed" and "heron-2 cost"."""
    groups: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name in columns:
        if not field_of(name) and len(name) <= MAX_LABEL_LENGTH:
            splits = ((name[: gap.start()], name[gap.end() :]) for gap in _GAP.finditer(name))
            if split := next((each for each in splits if field_of(each[1])), None):
                groups[split[0].strip()][split[1]] = name
    found = []
    for model, own in groups.items():
        results = [own[end] for end in own if field_of(end) in ("outcome", "score")]
        best = max(results, key=columns.__getitem__, default=None)
        if best and columns[best] and _may_be_model(model):
            measures = {end: name for end, name in own.items() if field_of(end) in _MEASURES}
            found.append(Results(model, best, columns[best], measures))
    return found if found[1:] and any(looks_like_model(each.name) for each in found) else []


def _may_be_model(name: str) -> bool:
    words = _words(name)
    is_named = any(map(str.isalpha, name)) and len(name) <= MAX_LABEL_LENGTH
    return is_named and _NO_MODEL.isdisjoint(words)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def _text(value: object) -> str:
    """Empty for a task that was not run."""
    text = "" if value is None else str(value)[:100].strip().lower()
    return "" if is_blank(text) or text in _NOT_RUN or text == "nan" else text


def _kind(text: str, scale: Scale) -> Cells:
    if numeral := read_numeral(text):
        least = float(min(numeral.readings.values()))
        fits = least <= 100 if numeral.unit == "%" else scale.fraction(least) is not None
        return Cells.SCORES if fits and numeral.unit in ("", "%") else Cells.OTHER
    if text in YES or text in NO:
        return Cells.FLAGS
    return Cells.VERDICTS if text in _MISHAPS or verdict_in(text) is not None else Cells.OTHER


def _mostly(counts: Counter[Cells]) -> Cells:
    others = counts.pop(Cells.OTHER, 0)
    if counts[Cells.SCORES] > counts.total() / 2:
        # Small counts, such as of retries, are mostly 0 and 1 as well.
        return Cells.SCORES if others * 10 <= counts.total() else Cells.OTHER
    if not counts or counts.total() < others:
        return Cells.OTHER
    return Cells.SCORES if counts[Cells.SCORES] else max(counts)


def whole_file(batches: Iterator[RowBatch | Fault], most_rows: int) -> Iterator[RowBatch]:
    """For a look ahead. The pass that reads the rows reports whatever is wrong with them."""
    with suppress(Unreadable):
        for batch in batches:
            most_rows -= len(batch.places) if isinstance(batch, RowBatch) else 1
            if isinstance(batch, RowBatch):
                yield batch
            if most_rows < 0:
                return


def result_columns(
    names: Sequence[str], given: Sequence[str], look_ahead: Pass, reading: Reading, place: str
) -> list[Results]:
    """Those of a table with several, and none for one with a row for each attempt.

    `names` are those of the first rows, and `given` are the fields that have a default. A file with
    no task or no result is refused here, once, and not for each of its rows.
    """
    choices = reading.columns
    fields = {*fields_of(names), *given}
    is_chosen = any(len(choices.get(field, ())) > 1 for field in ("outcome", "score"))
    doubtful = _doubtful(names) if any(map(looks_like_model, names)) else []
    sure = {*fields_of([name for name in names if name not in doubtful]), *given}
    if "task" in fields and not (is_chosen or sure.isdisjoint(RESULTS)):
        return []
    columns = survey(look_ahead(), reading.scale)
    columns = dict.fromkeys(names, Cells.OTHER) | columns
    names = list(columns)
    fields = {*fields_of(names), *given}
    for field, name in not_found(choices, names):
        raise Unreadable(place, no_such_column(field, name, names))
    if "task" not in fields:
        raise Unreadable(place, no_task(names))
    if is_chosen:
        results = chosen_results(columns)
        if not results[0].is_repeat and not fields.isdisjoint({"model", "profile"}):
            cause = "names its models in a column, so it can have only one column of results"
            raise Unreadable(place, cause)
    else:
        others = [
            name for name in _doubtful(names) if field_of(name) == "answer" or not columns[name]
        ]
        sure = {*fields_of([name for name in names if name not in others]), *given}
        results = guessed_results(columns) if sure.isdisjoint(RESULTS) else []
        if others and not any(looks_like_model(each.name) for each in results):
            results = []
        if results:
            _warn_of_guess(results, reading)
    if not results and fields.isdisjoint(RESULTS):
        raise Unreadable(place, _no_result(columns))
    return results


def _doubtful(names: Sequence[str]) -> list[str]:
    """Beside models' columns, these are the right answer and the task's own status."""
    unchosen = (name for name in names if not isinstance(name, Assigned))
    return [name for name in unchosen if name.strip().lower() in ("answer", *VAGUE_OUTCOMES)]


def no_task(names: Sequence[str]) -> str:
    if "model" in fields_of(names):
        advice = "If it sums up each model, send the results of single tasks. If not, choose"
    else:
        advice = "Choose"
    return (
        f"should name the columns, but none is called 'task' or 'task_id'{listed(names)}. "
        f"{advice} the task's column with --column task=NAME"
    )


def _no_result(columns: dict[str, Cells]) -> str:
    likely = max(columns, key=columns.__getitem__)
    field = "score" if columns[likely] is Cells.SCORES else "outcome"
    example = (
        quoted(f"{field}={likely.strip()}") if columns[likely] else "outcome=NAME or score=NAME"
    )
    return (
        f"names no column 'outcome', 'passed', 'score' or 'answer'{listed([*columns])}. "
        f"Choose the results with --column {example}, once for each model's column"
    )


def _warn_of_guess(results: list[Results], reading: Reading) -> None:
    what = "repeat" if results[0].is_repeat else "model"
    names = first_of((quoted(each.column.strip()) for each in results), SHOWN_NAMES)
    reading.warn(
        f"Read each of these columns as the results of one {what}: {names}. An empty cell is a "
        "task that was not run. To choose others, give --column outcome=NAME for each."
    )
