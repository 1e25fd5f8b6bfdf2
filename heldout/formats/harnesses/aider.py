"""Aider's benchmark: a folder for each exercise, with its .aider.results.json."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple

from pydantic import StrictBool

from heldout.faults import quoted
from heldout.formats.format import Format, Kind, unless_half_written, within
from heldout.formats.harnesses.agents import agent_configuration
from heldout.formats.harnesses.companions import text_beside
from heldout.formats.harnesses.documents import load
from heldout.formats.harnesses.runs import (
    as_label,
    attempt_id,
    compare_if_ungraded,
    finish_run,
    with_conditions,
)
from heldout.formats.harnesses.shapes import Amount, Count, Label, Present, Shape, Text
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Configuration, Outcome, Reason, Record
from heldout.formats.sources import Source, Unreadable
from heldout.traces.model import Trace
from heldout.traces.steps import last_reply, steps_of, trace_of

_RESULTS, _HISTORY = ".aider.results.json", ".aider.chat.history.md"
# Between a language's folder and its exercises, in the polyglot benchmark.
_BETWEEN = ("exercises", "practice")
_SCORER = "pass_rate_"
# How the history marks what the user wrote, and what Aider itself did.
_MARKS = {"#### ": "user", "> ": "system"}
# Aider's own messages end in two spaces. That on tokens and cost may have an unmarked line.
_SECOND_LINE = re.compile(r"^(> Tokens: .*\n)(?=Cost: )", re.MULTILINE)
# The benchmark appends the tests' output to one of them. A reply follows an empty line.
_TESTS = re.compile(
    r"^(?P<before>> .*  \n)```\n(?P<output>(?s:.*?))(?:\n```(?=\n#|\n?\Z)|\Z)", re.MULTILINE
)


class Result(Shape):
    testdir: Text = None
    testcase: Label = None
    model: Label = None
    commit_hash: Label = None
    edit_format: Label = None
    editor_model: Label = None
    editor_edit_format: Label = None
    reasoning_effort: Label = None
    thinking_tokens: Label = None
    # One for each try. It stops at the first that passes.
    tests_outcomes: list[StrictBool] = []
    exception: Present = False
    cost: Amount = None
    duration: Amount = None
    prompt_tokens: Count = None
    completion_tokens: Count = None


class Exercise(NamedTuple):
    record: Record
    result: Result


def recognise(source: Source) -> bool:
    keys = keys_of(sketch(source))
    is_named = source.path.name == _RESULTS and bool(keys & {"exception", "testdir"})
    return is_named or keys >= {"testdir", "testcase", "tests_outcomes"}


def read(sources: Sequence[Source], reading: Reading) -> Iterator[Record]:
    tries = _tries(reading)
    runs: defaultdict[PurePosixPath, list[Exercise]] = defaultdict(list)
    for source in sources:
        with within(source, reading), unless_half_written(source, reading):
            result = load(source.fresh(), Result)
            record = _record(source, result, tries)
            if reading.transcripts and (history := text_beside(source, _HISTORY)):
                reading.attach(record, _trace, history)
            runs[PurePosixPath(*_split(source.path.parent.parts)[0])].append(
                Exercise(record, result)
            )
    for exercises in runs.values():
        _describe(exercises)
        records = [exercise.record for exercise in exercises]
        why = "Aider counts an exercise that crashed as failed, and here it is ungraded"
        compare_if_ungraded(reading, records, why)
        yield from finish_run(records)


def _tries(reading: Reading) -> int | None:
    """How many count, where the scorer is one of Aider's own figures."""
    if not reading.scorer:
        return None
    number = reading.scorer.removeprefix(_SCORER)
    if number == reading.scorer or number not in map(str, range(1, 100)):
        choices = f"choose '{_SCORER}1' for the first try alone, or '{_SCORER}2'"
        raise Unreadable("", f"has no scorer {quoted(reading.scorer)}; {choices}")
    return int(number)


def _split(folder: Sequence[str]) -> tuple[Sequence[str], str]:
    """The run's part of an exercise's path, and the language's."""
    if len(folder) > 3 and tuple(folder[-3:-1]) == _BETWEEN:
        return folder[:-4], folder[-4]
    return folder[:-1], ""


def _record(source: Source, result: Result, tries: int | None) -> Record:
    written_in = PureWindowsPath(result.testdir or "").parts
    run, language = _split(written_in or source.path.parent.parts)
    if not (name := result.testcase or source.path.parent.name):
        raise Unreadable("", "names no exercise; send the run's whole folder")
    language, label = (as_label(text) for text in (language, "".join(run[-1:])))
    task = "/".join(filter(None, (language, as_label(name))))
    record = Record(source.name, task, run=label, category=language or None)
    record.id = attempt_id(label, task, result.duration)
    if outcomes := result.tests_outcomes[:tries]:
        record.outcome = Outcome.PASSED if outcomes[-1] else Outcome.FAILED
    else:
        record.outcome = Outcome.UNGRADED
        record.reason = Reason.OTHER if result.exception else Reason.GRADER
    # Usage is of all tries together.
    if outcomes == result.tests_outcomes:
        record.input_tokens, record.output_tokens = result.prompt_tokens, result.completion_tokens
        record.cost_usd, record.wall_seconds = result.cost, result.duration
    return record


def _describe(exercises: list[Exercise]) -> None:
    """A run may be resumed at another commit, and an exercise that crashed names no model."""
    commits = Counter(result.commit_hash for _, result in exercises if result.commit_hash)
    commit = max(sorted(commits), key=commits.__getitem__, default=None)
    named = Counter[Configuration]()
    for record, result in exercises:
        if result.model:
            record.configuration = _configuration(result, commit)
            named[record.configuration] += 1
    for record, result in exercises:
        if not result.model and named:
            record.configuration = max(named, key=named.__getitem__)


def _configuration(result: Result, commit: str | None) -> Configuration:
    names = {"edit_format", "editor_model", "editor_edit_format", "reasoning_effort"}
    conditions = result.model_dump(include={*names, "thinking_tokens"})
    return with_conditions(agent_configuration("aider", commit, result.model), conditions)


def _trace(history: str) -> Trace:
    messages: list[dict[str, Any]] = []
    history = _SECOND_LINE.sub(r"\1> ", history)
    tests = "\n".join(found["output"].strip() for found in _TESTS.finditer(history))
    chat = _TESTS.sub(r"\g<before>", history).splitlines()
    lines = (line for line in chat if not line.startswith("# aider chat started"))
    for mark, own in groupby(lines, _mark_of):
        if text := "\n".join(line[len(mark) :].rstrip() for line in own).strip():
            messages.append({"role": _MARKS.get(mark, "assistant"), "content": text})
    steps = steps_of(messages)
    return trace_of(steps, answer=last_reply(steps), grader_output=tests)


def _mark_of(line: str) -> str:
    return next((mark for mark in _MARKS if f"{line} ".startswith(mark)), "")


FORMATS = [Format("aider", "Aider's benchmark", recognise, read, Kind.RUN_FOLDER)]
