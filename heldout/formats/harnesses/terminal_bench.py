"""Terminal-Bench 1: a run's results.json, with the agent's name in run_metadata.json."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pydantic import StrictBool

from heldout.formats.format import Format, Kind, one_by_one, unless_half_written
from heldout.formats.harnesses.agents import (
    agent_configuration,
    seconds_between,
    warn_of_oracle,
    why_headline_differs,
)
from heldout.formats.harnesses.companions import load_beside
from heldout.formats.harnesses.documents import JsonFile, load
from heldout.formats.harnesses.runs import OUTCOMES, compare_headline, finish_run, refined
from heldout.formats.harnesses.shapes import Amount, Count, Key, Label, Settings, Shape, Timestamp
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Cause, Configuration, Reason, Record
from heldout.formats.sources import Source
from heldout.traces.model import Trace, as_text, table
from heldout.traces.steps import noted, trace_of

_METADATA = "run_metadata.json"
# The metadata of a trial that is sent without its run's results is two folders up.
_METADATA_PLACES = (_METADATA, f"../../{_METADATA}")
_TRIAL_KEYS = {"trial_name", "is_resolved", "failure_mode", "parser_results"}
# A trial's name is its task, its repeat and, in later releases, its run.
_REPEAT_AND_RUN = re.compile(r"\.([1-9][0-9]{0,7})-of-[0-9]+(?:\.\s*(.+))?\Z")
_JSON_LINES = re.compile(rb"\}\r?\n\{")
_REASONS = {
    "agent_timeout": Reason.BUDGET,
    "context_length_exceeded": Reason.BUDGET,
    "output_length_exceeded": Reason.BUDGET,
    "agent_installation_failed": Reason.INFRASTRUCTURE,
    "test_timeout": Reason.GRADER,
    "parse_error": Reason.GRADER,
}
_CAUSES = {"agent_timeout": Cause.TIMEOUT, "fatal_llm_parse_error": Cause.TOOL_USE}


class Trial(Shape):
    id: Label = None
    uuid: Label = None
    task_id: Key
    trial_name: Label = None
    is_resolved: StrictBool | None
    failure_mode: Label = None
    parser_results: Any = None
    total_input_tokens: Count = None
    total_output_tokens: Count = None
    agent_started_at: Timestamp = None
    agent_ended_at: Timestamp = None
    trial_ended_at: Timestamp = None


class Totals(Shape):
    accuracy: Amount = None


class Metadata(Shape):
    run_id: Label = None
    agent_name: Label = None
    model_name: Label = None
    agent_kwargs: Settings = None

    @cached_property
    def described(self) -> Configuration:
        arguments = (self.agent_kwargs or {}) | {"model_name": None}
        return refined(agent_configuration(self.agent_name, None, self.model_name), arguments)


def _is_run(source: Source) -> bool:
    outline = sketch(source)
    keys, first = keys_of(outline), keys_of(outline, "results", 0)
    has_totals = {"n_resolved", "n_unresolved", "accuracy"} <= keys
    return has_totals or {"trial_name", "task_id"} <= first or len(first & _TRIAL_KEYS) > 2


def recognise(source: Source) -> bool:
    keys = keys_of(sketch(source))
    is_trial = keys >= _TRIAL_KEYS and not _JSON_LINES.search(source.head)
    return "attempts" not in keys and (is_trial or _is_run(source))


def read(source: Source, reading: Reading) -> Iterator[Record]:
    metadata = load_beside(source, Metadata, *_METADATA_PLACES)
    if _is_run(source):
        document = JsonFile(source, reading, Totals)
        rows = document.rows(["results"], Trial, "trial")
        records = [_record(place, trial, metadata, reading) for place, trial in rows]
        if records and (accuracy := document.header.accuracy) is not None:
            compare_headline(reading, records, accuracy, why_headline_differs(records, accuracy))
    else:
        records = []
        with unless_half_written(source, reading):
            records.append(_record("trial 1", load(source, Trial), metadata, reading))
    warn_of_oracle(reading, records)
    return finish_run(records)


def _record(place: str, trial: Trial, metadata: Metadata, reading: Reading) -> Record:
    named = _REPEAT_AND_RUN.search(trial.trial_name or "")
    record = Record(
        place,
        trial.task_id,
        metadata.described,
        OUTCOMES[trial.is_resolved],
        reason=_REASONS.get(trial.failure_mode or "", Reason.OTHER),
        cause=_CAUSES.get(trial.failure_mode or ""),
        id=trial.id or trial.uuid,
        run=(named and named[2]) or metadata.run_id or "",
        attempt=int(named[1]) if named else None,
        input_tokens=trial.total_input_tokens or None,
        output_tokens=trial.total_output_tokens or None,
        wall_seconds=seconds_between(trial.agent_started_at, trial.agent_ended_at),
        finished_at=trial.trial_ended_at,
    )
    if reading.traces:
        record.trace = reading.keep(_trace(trial))
    return record


def _trace(trial: Trial) -> Trace | None:
    """Only how each test went, and what broke off the trial. The agent's steps are elsewhere."""
    lines = [f"{as_text(it).upper()} {name}" for name, it in table(trial.parser_results).items()]
    mode = None if trial.failure_mode in ("unset", "none") else trial.failure_mode
    lines += [f"Failure mode: {mode}"] if mode else []
    error = mode and mode.replace("_", " ")
    ending = noted(limit="time") if mode == "agent_timeout" else noted(error=error)
    return trace_of([], grader_output="\n".join(lines), ending=ending) if lines else None


FORMATS = [
    Format(
        "terminal-bench-1",
        "Terminal-Bench 1",
        recognise,
        one_by_one(read),
        Kind.RUN_FOLDER,
        _METADATA_PLACES,
    )
]
