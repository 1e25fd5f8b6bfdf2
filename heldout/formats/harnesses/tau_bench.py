"""The first tau-bench's results: a list of trials, which names no model and no cost."""

from collections.abc import Iterator

from pydantic import Field

from heldout.formats.format import Format
from heldout.formats.harnesses.documents import JsonFile
from heldout.formats.harnesses.many_files import each_once
from heldout.formats.harnesses.runs import compare_if_ungraded, configuration, finish_run
from heldout.formats.harnesses.shapes import Key, Maybe, Present, Repeat, Shape, WithTranscript
from heldout.formats.harnesses.tau import Messages, Reward, grade, tau_trace
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Outcome, Reason, Record
from heldout.formats.sources import Source
from heldout.traces.model import table

_CONFIGURATION = configuration(harness="tau-bench")


class Info(Shape):
    error: Present = False


class Trial(Shape):
    task_id: Key
    reward: Reward
    trial: Repeat = None
    info: Maybe[Info] = None
    traj: Messages = Field(default_factory=Messages)


class TracedTrial(Trial, WithTranscript):
    raw_keys = ("traj", "info")


def recognise(source: Source) -> bool:
    sketched = sketch(source)
    keys, info = keys_of(sketched, 0), keys_of(sketched, 0, "info")
    own = "traj" in keys or not info.isdisjoint({"task", "reward_info", "traceback"})
    return own and keys >= {"task_id", "reward"}


def read(source: Source, reading: Reading) -> Iterator[Record]:
    shape = TracedTrial if reading.transcripts else Trial
    records = []
    for place, trial in JsonFile(source, reading, Shape).rows([], shape, "trial"):
        records.append(_record(place, trial))
        if isinstance(trial, TracedTrial) and trial.raw["traj"]:
            info = table(trial.raw["info"])
            grading = info.get("reward_info") or info.get("traceback") or info.get("error")
            # It grades only a conversation that ends within its steps.
            stop = "max_steps" if "reward_info" in info and not grading else None
            reading.attach(records[-1], tau_trace, trial.raw["traj"], grading, stop)
    why = "tau-bench counts a trial that crashed as failed, and here it is ungraded"
    compare_if_ungraded(reading, records, why)
    return finish_run(records)


def _record(place: str, trial: Trial) -> Record:
    record = Record(place, trial.task_id, _CONFIGURATION)
    record.attempt = None if trial.trial is None else trial.trial + 1
    if trial.traj.seen:
        record.turns, record.tool_calls = trial.traj.turns, trial.traj.tool_calls
    if trial.info and trial.info.error and not trial.reward:
        record.outcome, record.reason = Outcome.UNGRADED, Reason.OTHER
    else:
        grade(record, trial.reward)
    return record


FORMATS = [Format("tau-bench", "tau-bench", recognise, each_once(read))]
