"""Harbor: a job is a folder of trials, each with a result.json of its own."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from heldout.faults import Refused, counted
from heldout.formats.format import Format, Kind, unless_half_written, within
from heldout.formats.harnesses.documents import JsonFile, load
from heldout.formats.harnesses.harbor.jobs import SUMMARY, finish_job, with_regrades, without_copies
from heldout.formats.harnesses.harbor.shapes import Trial
from heldout.formats.harnesses.harbor.trials import Attempt, attempt_of, no_such_reward
from heldout.formats.harnesses.shapes import Shape
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Record
from heldout.formats.sources import Source, Unreadable

_TRIAL_KEYS = {"trial_name", "trial_uri", "task_checksum", "agent_info", "agent_execution"}
_JOB_FILES = (SUMMARY, "../config.json", "../lock.json", "../job.log")


def _is_trial(source: Source) -> bool:
    keys = keys_of(sketch(source))
    return len(keys & _TRIAL_KEYS) > 1 and "attempts" not in keys


def _is_trial_config(source: Source) -> bool:
    """Written before the trial runs, so it marks the folder even of one that never ended."""
    is_member = bool(source.neighbours) and source.path.name == "config.json"
    return is_member and {"task", "trial_name", "trials_dir"} <= keys_of(sketch(source))


def _lists_trials(source: Source) -> bool:
    return bool(keys_of(sketch(source), "trial_results", 0))


def recognise(source: Source) -> bool:
    is_job = {"n_total_trials", "stats"} <= keys_of(sketch(source))
    return is_job or _is_trial(source) or _is_trial_config(source)


def is_meant(source: Source) -> bool:
    """A job's result must not claim its folder while there may be trials below it."""
    if _is_trial(source) or _is_trial_config(source):
        return True
    folder, members = source.path.parent, source.neighbours.values()
    if _lists_trials(source):
        return not any(_is_result_below(other.path, folder) for other in members)
    return len(members) <= len(_JOB_FILES) and all(o.path.parent == folder for o in members)


def _is_result_below(path: PurePosixPath, folder: PurePosixPath) -> bool:
    return path.name.startswith("result") and folder in path.parent.parents


def read(sources: Sequence[Source], reading: Reading) -> Iterator[Record]:
    attempts, copies = without_copies(list(_attempts(sources, reading)), reading)
    _check_scorer(attempts, reading)
    jobs: defaultdict[str, list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        jobs[attempt.record.run or str(attempt.source.path.parent.parent)].append(attempt)
    for own in jobs.values():
        finish_job(own, reading)
    attempts = [attempt for own in jobs.values() for attempt in own]
    yield from with_regrades(attempts, reading)
    if reading.with_replaced:
        yield from (each.record for each in (*attempts, *copies) if each.record.id)


def _attempts(sources: Sequence[Source], reading: Reading) -> Iterator[Attempt]:
    begun, ended = set(), set()
    for source in map(Source.fresh, sources):
        if _is_trial(source):
            ended.add(source.path.parent)
            with within(source, reading) as inner, unless_half_written(source, reading):
                yield attempt_of(load(source, Trial), source.fresh(), inner)
        elif _is_trial_config(source):
            begun.add(source.path.parent)
        elif _lists_trials(source):
            ended.add(source.path)
            with within(source, reading) as inner:
                yield from _listed(source.fresh(), inner)
    if not (begun or ended):
        raise Refused(
            f"{reading.name} holds only the summary of a Harbor job. Send the job's whole folder, "
            "or a zip or tar.gz of it, with the result.json of every trial."
        )
    if unfinished := len(begun - ended):
        reading.warn(f"Left out {counted(unfinished, 'Harbor trial')} with no result.")


def _listed(source: Source, reading: Reading) -> Iterator[Attempt]:
    for place, trial in JsonFile(source, reading, Shape).rows(["trial_results"], Trial, "trial"):
        try:
            yield attempt_of(trial, source, reading, place)
        except Unreadable as stop:
            reading.faults.append(stop.at(place).fault)


def _check_scorer(attempts: list[Attempt], reading: Reading) -> None:
    known = dict.fromkeys(name for attempt in attempts for name in attempt.reward_names)
    if reading.scorer and known and known.keys().isdisjoint(reading.scorers):
        raise no_such_reward(reading.scorer, list(known))


FORMATS = [Format("harbor", "Harbor", recognise, read, Kind.RUN_FOLDER, _JOB_FILES, is_meant)]
