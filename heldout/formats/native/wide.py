"""Tables with a row for each task, and a column of results for each model or repeat."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from heldout.formats.native.batches import RowBatch
from heldout.formats.native.naming import Assigned, field_of, fields_of
from heldout.formats.native.numerals import read_numeral
from heldout.formats.native.values import NO, YES, is_blank, verdict_in
from heldout.formats.records import MAX_LABEL_LENGTH
from heldout.formats.scales import Scale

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
