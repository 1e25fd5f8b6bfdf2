"""A Harbor job's trials together: their order, their copies and regrades, and the job's summary."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from pydantic import Field

from heldout.faults import Code, Fault, counted, quoted
from heldout.formats.harnesses.agents import warn_of_oracle, why_headline_differs
from heldout.formats.harnesses.companions import companion
from heldout.formats.harnesses.documents import load
from heldout.formats.harnesses.harbor.trials import Attempt, last_part
from heldout.formats.harnesses.runs import compare_headline, finish_run, number_repeats
from heldout.formats.harnesses.shapes import Amount, Count, Label, Shape
from heldout.formats.reading import Reading
from heldout.formats.records import Outcome, Record
from heldout.formats.scales import UNIT
from heldout.formats.sources import Unreadable

SUMMARY = "../result.json"
_VERDICT = ("outcome", "score", "reason", "cause")


class Metric(Shape):
    mean: Amount = None


class Evaluation(Shape):
    metrics: list[Metric] = []


class Statistics(Shape):
    evals: dict[str, Evaluation] = Field(default_factory=dict)


class Summary(Shape):
    id: Label = None
    n_total_trials: Count
    stats: Statistics


def finish_job(attempts: list[Attempt], reading: Reading) -> None:
    attempts.sort(key=lambda attempt: (attempt.started_at, attempt.record.id or ""))
    _pool_if_gathered(attempts, reading)
    records = [attempt.record for attempt in attempts]
    number_repeats(records)
    if summary := _summary(attempts[0]):
        _compare(summary, attempts, reading)
    warn_of_oracle(reading, records)
    finish_run(records)


def _pool_if_gathered(attempts: list[Attempt], reading: Reading) -> None:
    """A job runs each of its settings on every task, from one folder.

    Where trials from many folders were given one job's ID, with settings chosen task by task, no
    setting has a run of its own. They are grouped as in Harbor's summary, by agent and model.
    """
    if not attempts[0].record.run:
        return
    by_agent = defaultdict(list)
    for attempt in attempts:
        by_agent[attempt.agent].append(attempt)
    for agent, own in by_agent.items():
        tasks = defaultdict(set)
        for attempt in own:
            tasks[attempt.record.configuration].add(attempt.record.task)
        every_task = {attempt.record.task for attempt in attempts}
        is_gathered = len({attempt.job_folder for attempt in own}) > 1
        if is_gathered and len(tasks) > 1 and any(each != every_task for each in tasks.values()):
            for attempt in own:
                attempt.record.configuration = agent
            reading.warn(
                f"The trials of {quoted(agent.name)} come from several jobs but bear one job's ID, "
                f"and ran with {len(tasks):,} different settings. They count as one configuration. "
                "To keep them apart, send the jobs as Harbor wrote them."
            )


def _summary(attempt: Attempt) -> Summary | None:
    """No result depends on it, so one that is broken or another job's is passed over."""
    with suppress(Unreadable):
        if source := attempt.source if attempt.is_listed else companion(attempt.source, SUMMARY):
            summary = load(source, Summary)
            return summary if attempt.record.run in ("", summary.id) else None
    return None


def _compare(summary: Summary, attempts: list[Attempt], reading: Reading) -> None:
    if (planned := summary.n_total_trials or 0) > len(attempts):
        reading.warn(
            f"The summary of a Harbor job counts {counted(planned, 'trial')}, "
            f"but results were found for {len(attempts):,}."
        )
    # Harbor's mean is of its own choice of reward, on its own scale.
    if reading.scorer or reading.scale != UNIT:
        return
    by_key = defaultdict(list)
    for record, _, _, key, *_ in attempts:
        by_key[key].append(replace(record, outcome=record.outcome_at(1.0)))
    for key, records in by_key.items():
        metrics = summary.stats.evals[key].metrics if key in summary.stats.evals else []
        mean = next((metric.mean for metric in metrics if metric.mean is not None), None)
        if mean is not None and len({record.configuration for record in records}) == 1:
            compare_headline(reading, records, mean, why_headline_differs(records, mean))


def without_copies(
    attempts: list[Attempt], reading: Reading
) -> tuple[list[Attempt], list[Attempt]]:
    """The originals, and their copies. A trial's own result.json outranks any other."""
    originals: dict[object, Attempt] = {}
    copies = []
    for attempt in sorted(attempts, key=_rank):
        record = attempt.record
        first = originals.setdefault(record.id or record.place, attempt)
        if first is attempt:
            continue
        copies.append(attempt)
        if _rank(first) == _rank(attempt) == 0 and _result(first.record) != _result(record):
            cause = f"is that of {first.record.place}, which has another task or result"
            reading.faults.append(Fault(record.place, "id", cause, Code.ID_CONFLICT))
    if files := sum(not copy.is_listed for copy in copies):
        reading.warn(f"Left out {counted(files, 'file')} with a second copy of a trial's result.")
    return list(originals.values()), copies


def with_regrades(attempts: list[Attempt], reading: Reading) -> list[Record]:
    """One record for each run of the agent, under the first trial's ID, with the last verdict."""
    by_id = {attempt.record.id: attempt for attempt in attempts}
    by_name = {attempt.name: attempt for attempt in attempts}
    # By the ID of the trial that ran the agent: each result, and how many regrades away it is.
    results: defaultdict[object, list[tuple[int, Attempt]]] = defaultdict(list)
    roots: dict[int, tuple[object, int]] = {}
    for attempt in attempts:
        chain: dict[int, Attempt] = {}
        at: Attempt | None = attempt
        root: object = None
        while at and id(at) not in roots and id(at) not in chain:
            chain[id(at)], source = at, at.regrades
            root = (source and source.trial_id) or at.record.id or id(at)
            if source and source.trial_id:
                at = by_id.get(source.trial_id)
            else:
                at = by_name.get(last_part(source.path)) if source and source.path else None
        root, depth = roots.get(id(at), (root, -1))
        for link in reversed(chain):
            roots[link] = root, (depth := depth + 1)
        root, depth = roots[id(attempt)]
        results[root].append((depth, attempt))
    if replaced := len(attempts) - len(results):
        reading.warn(
            f"Found {counted(replaced, 'regrade')} of trials that are here too. "
            "Each trial counts once, with its last verdict."
        )
    return [_merged(root, own) for root, own in results.items()]


def _merged(root: object, results: list[tuple[int, Attempt]]) -> Record:
    _, first = min(results, key=lambda result: result[0])
    _, last = max(results, key=_authority)
    record = replace(first.record, **{name: getattr(last.record, name) for name in _VERDICT})
    if last.record.trace:
        record.trace = last.record.trace
    if isinstance(root, str) and root != record.id:
        record.id, record.former_id = root, record.id
    return record


def _authority(result: tuple[int, Attempt]) -> tuple[bool, int, float]:
    """A regrade that gave no verdict replaces none."""
    depth, attempt = result
    return attempt.record.outcome is not Outcome.UNGRADED, depth, attempt.record.finished_at or 0


def _rank(attempt: Attempt) -> int:
    return 2 if attempt.is_listed else int(attempt.source.path.name != "result.json")


def _result(record: Record) -> object:
    return record.task, record.outcome, record.score
