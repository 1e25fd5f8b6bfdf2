"""Inspect AI's logs: `.eval`, which is a zip, and `.json`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from heldout.faults import counted, quoted
from heldout.formats.archives import zips
from heldout.formats.format import Format, warn_of_half_written, within
from heldout.formats.harnesses.documents import JsonFile, load
from heldout.formats.harnesses.inspect_ai import own_logs
from heldout.formats.harnesses.inspect_ai.attempts import Draft, draft_of, records_of
from heldout.formats.harnesses.inspect_ai.log import Header, Sample
from heldout.formats.harnesses.inspect_ai.traces import TracedSample, sample_trace
from heldout.formats.harnesses.runs import finish_run, keep_tasks_apart
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import Outcome, Record
from heldout.formats.sources import HalfWritten, Source, Unreadable

# The first is written when a run ends, the second when it starts.
_HEADERS = ("header.json", "_journal/start.json")
_SAMPLE = re.compile(r"^samples/(.*)_epoch_\d+\.json$", re.DOTALL)


def recognise_eval(source: Source) -> bool:
    names = zips.names_in(source)
    finished, started = (name in names for name in _HEADERS)
    return started or (finished and any(map(_is_sample, names)))


def recognise_json(source: Source) -> bool:
    described = keys_of(sketch(source), "eval")
    return "task" in described and not described.isdisjoint({"run_id", "task_id", "created"})


def read(sources: Sequence[Source], reading: Reading) -> Iterator[Record]:
    logs: list[Log] = []
    own = own_logs.OwnAttempts(reading)
    count = 0
    for source in sources:
        with within(source, reading) as inner:
            read_log = _read_eval if zips.is_zip(source.fresh()) else _read_json
            header, drafts = read_log(source.fresh(), inner)
            count += len(drafts)
            reading.limit_attempts(count)
            if note := own_logs.note_of(header):
                own.add(note, drafts, inner)
            else:
                unsettled = any(draft.is_unsettled for draft in drafts)
                logs.append(Log(header, records_of(header, drafts, inner), unsettled))
    yield from own.records()
    settle_retries(logs, reading)
    # Inspect numbers the samples of each of its tasks from 1, unless the dataset has IDs.
    if keep_tasks_apart([(log.header.eval.task, log.records) for log in logs], reading):
        reading.warn(
            "Logs of different Inspect tasks use the same sample IDs, "
            "so each task key here is INSPECT_TASK/SAMPLE_ID."
        )
    for log in logs:
        yield from finish_run(log.records)


def _is_sample(name: str) -> bool:
    return name.startswith("samples/") and name.endswith(".json")


def _shape(reading: Reading) -> type[Sample]:
    return TracedSample if reading.transcripts else Sample


def _draft(sample: Sample, reading: Reading) -> Draft:
    draft = draft_of(sample, reading.scale)
    if isinstance(sample, TracedSample):
        reading.attach(draft.record, sample_trace, sample)
    return draft


def _read_json(source: Source, reading: Reading) -> tuple[Header, list[Draft]]:
    document = JsonFile(source, reading, Header)
    rows = document.rows(["samples"], _shape(reading), "sample")
    drafts = [_draft(sample, reading) for _, sample in rows]
    return document.header, drafts


def _read_eval(source: Source, reading: Reading) -> tuple[Header, list[Draft]]:
    with zips.members_of(source) as members:
        name = next((name for name in _HEADERS if name in members), None)
        if name is None:
            raise Unreadable("", "has no header")
        try:
            header = load(members[name], Header)
        except Unreadable as stop:
            raise stop.at(name) from None
        samples = [member for name, member in members.items() if _is_sample(name)]
        wanted = [each for each in samples if reading.wants(_SAMPLE.sub(r"\1", each.name))]
        drafts = _drafts_of(wanted, source, reading)
        if len(wanted) < len(samples) and not _show_every_scorer(drafts, header):
            drafts = _drafts_of(samples, source, reading)
    return header, drafts


def _drafts_of(samples: list[Source], log: Source, reading: Reading) -> list[Draft]:
    drafts = []
    for number, member in enumerate(samples, 1):
        try:
            drafts.append(_draft(load(member.fresh(), _shape(reading)), reading))
        except HalfWritten:
            warn_of_half_written(f"{log.name}, {member.name}", reading)
        except Unreadable as stop:
            reading.faults.append(stop.at(quoted(member.name)).fault)
        log.progress(log.size * number // len(samples), log.size)
    return drafts


def _show_every_scorer(drafts: list[Draft], header: Header) -> bool:
    """If not, it takes the other samples to tell which score counts."""
    stated = {each.scorer or each.name for each in (header.results and header.results.scores) or ()}
    found = {name.scorer for draft in drafts for name in draft.values}
    return not drafts or bool(own_logs.note_of(header)) or (bool(stated) and stated <= found)


FORMATS = [
    Format("inspect-eval", "Inspect AI (.eval)", recognise_eval, read),
    Format("inspect-json", "Inspect AI (.json)", recognise_json, read),
]


class Log(NamedTuple):
    header: Header
    records: list[Record]
    # Whether a sample ended in an error or was invalidated.
    has_unsettled: bool

    @property
    def is_finished(self) -> bool:
        return self.header.status == "success"


def settle_retries(logs: list[Log], reading: Reading) -> None:
    """Takes from each log the samples that a retry of it has too."""
    by_task = defaultdict(list)
    for number, log in enumerate(logs):
        run = log.header.eval
        by_task[run.task_id or number, run.task, run.model].append(log)
    replaced = 0
    for own in by_task.values():
        own.sort(key=lambda log: (log.header.eval.created or 0, log.is_finished))
        for chain in _chains(own):
            _warn_if_unfinished(chain, reading)
            if not reading.with_replaced:
                replaced += _keep_latest(chain)
    if replaced:
        reading.warn(f"Left out {counted(replaced, 'sample')} that a later log holds or ran again.")


def _chains(logs: list[Log]) -> list[list[Log]]:
    chains = [[logs[0]]]
    for log in logs[1:]:
        if _is_retried(chains[-1][-1], log):
            chains[-1].append(log)
        else:
            chains.append([log])
    return chains


def _is_retried(earlier: Log, later: Log) -> bool:
    """A shared task ID is not enough, since R's vitals gives one to all runs of a task."""
    if not earlier.is_finished:
        return True
    # The same log in another form, or scored again, is left to its IDs.
    if earlier.header.eval.created == later.header.eval.created:
        return False
    packages = earlier.header.eval.packages
    if earlier.has_unsettled and packages and packages.inspect_ai:
        return True
    return not {r.id for r in earlier.records}.isdisjoint(r.id for r in later.records)


def _keep_latest(chain: list[Log]) -> int:
    """Returns how many were dropped. A retry that was itself stopped takes no verdict away."""
    if len(chain) == 1:
        return 0
    records = [record for log in chain for record in log.records]
    ranked = sorted(records, key=lambda record: record.outcome is not Outcome.UNGRADED)
    kept = {(record.task, record.attempt): record for record in ranked}
    for log in chain:
        log.records[:] = [r for r in log.records if kept[r.task, r.attempt] is r]
    return len(records) - len(kept)


def _warn_if_unfinished(chain: list[Log], reading: Reading) -> None:
    if not any(log.records for log in chain):
        reading.warn("An Inspect log holds no samples. Was it written with --no-log-samples?")
    elif not chain[-1].is_finished:
        reading.warn("An Inspect run did not finish, so only the samples that it logged count.")
