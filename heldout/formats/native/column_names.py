"""Which field a column or a JSON key stands for: by its name, or by the user's `--column`."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from heldout.faults import first_of, quoted
from heldout.formats.native.batches import RowBatch
from heldout.formats.native.fields import FIELDS, RESULTS
from heldout.formats.native.numbers_and_dates import UNITS
from heldout.traces.model import table

# Stands for `id` or for `run`, depending on the whole column's values.
RUN_ID = "run ID"
# Is no field of its own, but may have to be added to the output.
THINKING = "thinking_tokens"
# Names that can mean nothing else. Two such columns for one field must agree.
SYNONYMS = {
    "task": ("task_id", "task_key", "instance_id", "eval_name"),
    "profile": ("profile_id",),
    "outcome": ("passed", "pass", "resolved", "is_resolved", "pass/fail"),
    "id": ("attempt_id",),
    "attempt": ("attempt_number",),
    "input_tokens": ("prompt_tokens", "tokens_in"),
    "output_tokens": ("completion_tokens", "tokens_out"),
    "cached_tokens": ("cached_input_tokens",),
    "wall_seconds": ("duration_seconds", "duration_sec", "duration_s", "wall_time_s"),
    "cost_usd": ("cost_$", "total_cost_usd"),
    "turns": ("turn_count", "num_turns", "n_turns"),
    "tool_calls": ("tool_call_count", "num_tool_calls"),
}
# Beside a score or an answer, these are as likely to say only that the run came to its end.
VAGUE_OUTCOMES = ("result", "status")
# Looser names, best first. One counts only where the field has no better column.
STAND_INS = {
    "task": ("task_name", "problem_id", "question_id", "sample_id", "test_id", "problem", "test"),
    "model": ("model_name", "model_id"),
    "harness": ("agent", "agent_name", "scaffold"),
    "outcome": ("success", "correct", "is_correct", "solved", "verdict", *VAGUE_OUTCOMES),
    "score": ("reward",),
    "attempt": ("repeat", "trial", "epoch"),
    "input_tokens": ("n_input_tokens", "total_input_tokens", "prompt_token_count"),
    "output_tokens": ("n_output_tokens", "total_output_tokens", "candidates_token_count"),
    "cached_tokens": (
        *("cache_read_input_tokens", "cache_read_tokens", "cache_read", "cache_hit_tokens"),
        *("n_cache_tokens", "cached_content_token_count"),
    ),
    "cache_write_tokens": (
        *("cache_creation_input_tokens", "cache_creation_tokens", "cache_write_input_tokens"),
        *("cache_write", "cache_creation"),
    ),
    THINKING: ("reasoning_tokens", "reasoning_output_tokens", "thoughts_token_count"),
    "total_tokens": ("tokens",),
    "wall_seconds": ("wall_time", "duration", "elapsed_seconds", "seconds"),
    "cost_usd": ("cost", "total_cost"),
}
# Names that a unit may follow, as in "duration (ms)". They come after the stand-ins.
MEASURED = {
    "wall_seconds": ("wall_time", "wall", "duration", "elapsed", "elapsed_time", "runtime", "time"),
    "score": ("score",),
    "cost_usd": ("cost", "total_cost"),
}
_LONGEST_NAME = 100
Choices = Mapping[str, Sequence[str]]
SHOWN_NAMES = 20
# Objects in which providers' own token counts are often kept.
_USAGE = {"usage", "token_usage", "tokenUsage", "tokens"}
_COUNTS = {"input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens", THINKING}


def _folded(name: str) -> str:
    # Signs stay: "score %" and "cost €" are not in our units.
    plain = unicodedata.normalize("NFKC", name)
    return re.sub(r"[\s_.,:()\[\]\ufeff\u200b-]+", "", plain).casefold()


# Each such name's field, and what its unit is worth.
_WITH_UNITS = {
    _folded(f"{name} {link} {unit}"): (field, worth)
    for field, names in MEASURED.items()
    for name in (field, *names)
    for link in ("", "in")
    for unit, worth in UNITS[field].items()
    # "times" is a plural, and wall_seconds are not milliseconds.
    if (name, link, unit) != ("time", "", "s") and (name != "wall_seconds" or worth == 1)
}
# Each name's field and rank. The lowest rank that a file has wins.
_MEANINGS = (
    {name: (field, rank) for rank, (name, (field, _)) in enumerate(_WITH_UNITS.items(), 100)}
    | {_folded(field): (field, 0) for field in (*FIELDS, RUN_ID, THINKING)}
    | {_folded(name): (field, 0) for field, names in SYNONYMS.items() for name in names}
    | {
        _folded(name): (field, rank)
        for field, names in STAND_INS.items()
        for rank, name in enumerate(names, 1)
    }
)
_FIRST_VAGUE_RANK, _STATUS_RANK = (_MEANINGS[name][1] for name in VAGUE_OUTCOMES)
_REWARD_RANK = _MEANINGS["reward"][1]


class Assigned(str):
    """A column's name, whose field is not to be told from it. None leaves the column unread."""

    field: str | None
    is_guess: bool

    def __new__(cls, name: str, field: str | None, *, is_guess: bool = False) -> "Assigned":
        assigned = super().__new__(cls, name)
        assigned.field, assigned.is_guess = field, is_guess
        return assigned


@lru_cache(maxsize=1024)
def _look_up(name: str) -> tuple[str, int] | None:
    return _MEANINGS.get(_folded(name))


def _meaning(name: str) -> tuple[str, int] | None:
    if isinstance(name, Assigned):
        return (name.field, -1) if name.field else None
    return _look_up(name) if len(name.strip()) <= _LONGEST_NAME else None


def field_of(name: str) -> str | None:
    """The field of a column that has no rival."""
    meaning = _meaning(name)
    return meaning[0] if meaning else None


def is_guess(name: str) -> bool:
    """Whether the column was neither chosen nor given its field's own name."""
    if isinstance(name, Assigned):
        return name.is_guess
    return _folded(name) != _folded(field_of(name) or "")


def fields_of(names: Sequence[str]) -> list[str | None]:
    """The field of each column, or None for one that is ignored."""
    meanings = list(map(_meaning, names))
    best = dict(sorted(filter(None, meanings), reverse=True))
    # Beside a verdict, a reward may be on any scale.
    if best.get("score") == _REWARD_RANK and best.get("outcome", _STATUS_RANK) < _STATUS_RANK:
        del best["score"]
    if ("score" in best or "answer" in best) and best.get("outcome", 0) >= _FIRST_VAGUE_RANK:
        del best["outcome"]
    return [found[0] if found and best.get(found[0]) == found[1] else None for found in meanings]


def unit_of(name: str) -> Decimal:
    """What 1 in this column is worth in its field."""
    if isinstance(name, Assigned):
        words = re.findall(r"[^\W_]+|%", name.lower())
        return UNITS.get(name.field or "", {}).get("".join(words[-1:]), Decimal(1))
    return _WITH_UNITS.get(_folded(name), ("", Decimal(1)))[1]


def describes_attempts(names: Iterable[str]) -> bool:
    """Whether the names include a task and a result."""
    fields = set(fields_of(list(names)))
    return "task" in fields and not fields.isdisjoint(RESULTS)


def with_choices(names: Sequence[str], choices: Choices) -> Sequence[str]:
    """A chosen column takes its field, and no other column is then guessed to be that field."""
    if not choices:
        return names
    chosen = {_loose(name): field for field, own in choices.items() for name in own if name}

    def marked(name: str) -> str:
        if isinstance(name, Assigned):
            return name
        if field := chosen.get(_loose(name)):
            return Assigned(name, field)
        return Assigned(name, None) if field_of(name) in choices else name

    return list(map(marked, names))


def chosen_keys(keys: Sequence[str], choices: Choices) -> Sequence[str]:
    """Of a JSON row, with the chosen paths that lead into its objects."""
    return with_choices([*keys, *_paths(keys, choices)], choices)


def _paths(keys: Sequence[str], choices: Choices) -> list[str]:
    chosen = (name for own in choices.values() for name in own)
    return [name for name in chosen if name not in keys and name.partition(".")[0] in keys]


def not_found(choices: Choices, names: Iterable[str]) -> list[tuple[str, str]]:
    """Each field and chosen name that is not among these names."""
    known = set(map(_loose, names))
    pairs = ((field, name) for field, own in choices.items() for name in own)
    return [(field, name) for field, name in pairs if name and _loose(name) not in known]


def no_such_column(field: str, name: str, names: Sequence[str]) -> str:
    return f"has no column {quoted(name)}, which was chosen for {field}{listed(names)}"


def listed(names: Sequence[str]) -> str:
    """The end of a message about a missing column."""
    shown = first_of((quoted(name.strip()) for name in names if name.strip()), SHOWN_NAMES)
    return f". Its columns are {shown}" if shown else ""


def with_nested(batch: RowBatch, choices: Choices) -> RowBatch:
    """Adds a column such as "usage.input_tokens" for what is wanted of an object."""
    added, opened = _paths(batch.names, choices), set()
    for outer in sorted(_USAGE.intersection(batch.names)):
        objects = map(table, batch.column(batch.names.index(outer)))
        taken = {*fields_of([name for name in batch.names if name != outer]), *choices}
        # A total of the row's own may count other tokens than the object does.
        if "total_tokens" in taken:
            break
        for key in dict.fromkeys(key for each in objects for key in each):
            field = field_of(key) or field_of(f"{key} tokens")
            if field in _COUNTS and field not in taken:
                added.append(Assigned(f"{outer}.{key}", field, is_guess=True))
                opened.add(outer)
    if not added:
        return batch
    kept = [at for at, name in enumerate(batch.names) if name not in opened]
    added = [path for path in added if path not in batch.names]

    def column(index: int) -> Sequence[Any]:
        if index < len(kept):
            return batch.column(kept[index])
        outer, *keys = added[index - len(kept)].split(".")
        values = batch.column(batch.names.index(outer))
        for key in keys:
            values = [table(value).get(key) for value in values]
        return values

    return batch._replace(names=[*(batch.names[at] for at in kept), *added], column=column)


def _loose(name: str) -> str:
    return " ".join(name.strip("\ufeff").split()).casefold()
