"""Turns an Inspect log's samples into records."""

import re
from collections import Counter
from typing import NamedTuple

from heldout.faults import counted, quoted
from heldout.formats.harnesses.inspect_ai import scores
from heldout.formats.harnesses.inspect_ai.log import (
    SCORER,
    AttemptNote,
    Header,
    Helper,
    Limits,
    Plan,
    Sample,
    Score,
    TaskNote,
)
from heldout.formats.harnesses.inspect_ai.scores import Name, Odd, Value
from heldout.formats.harnesses.inspect_ai.usage import GRADER_ROLE, Spent, added, agents_share
from heldout.formats.harnesses.runs import (
    attempt_id,
    compare_headline,
    configuration,
    refined,
    set_score,
    stated,
)
from heldout.formats.harnesses.shapes import category_of
from heldout.formats.reading import Reading
from heldout.formats.records import Cause, Configuration, Outcome, Reason, Record
from heldout.formats.scales import UNIT, Scale
from heldout.formats.sources import Unreadable

_ERRORS = (
    (Reason.PROVIDER, re.compile(r"RateLimit|API\w*Error|Overloaded|Error code: \d{3}|Throttl")),
    (Reason.INFRASTRUCTURE, re.compile(r"sandbox|docker|container", re.IGNORECASE)),
)
_ERROR_OPENING = 500
# These pace a run, and do not change the agent. The first release knew only of the first four.
_FIRST_PACING = {"max_connections", "max_retries", "timeout", "attempt_timeout"}
_PACING = {
    *_FIRST_PACING,
    "stream_idle_timeout",
    "adaptive_connections",
    "batch",
    "cache",
    "cache_prompt",
}


class Draft(NamedTuple):
    """A sample, small enough to keep until the header is known."""

    record: Record
    values: dict[Name, Value]
    # Where nothing but a model's name tells the agent from a grader.
    by_model: dict[str, Spent] | None
    # The rest matters only in the logs of `heldout run`.
    own_score: Score | None = None
    task_note: TaskNote | None = None
    interrupted: bool = False
    # Whether a retry would run it again.
    is_unsettled: bool = False


def draft_of(sample: Sample, scale: Scale) -> Draft:
    events = sample.events
    timed_out = sample.limit and sample.limit.type in ("time", "working")
    record = Record(
        place=f"sample {quoted(sample.id)}, epoch {sample.epoch}",
        task=sample.id,
        id=sample.uuid,
        attempt=sample.epoch,
        reason=_reason_if_unscored(sample),
        cause=Cause.TIMEOUT if timed_out else None,
        wall_seconds=sample.total_time,
        turns=sample.turn_count or events.agent.count or sample.turn_count,
        tool_calls=events.tool_calls if events.agent.count else None,
        finished_at=sample.completed_at,
        category=category_of(sample.metadata),
    )
    by_model = {model: usage.spent for model, usage in (sample.model_usage or {}).items()}
    grader = (sample.role_usage or {}).get(GRADER_ROLE)
    if by_model:
        _charge(record, agents_share(added(by_model.values()), events, grader))
    unclear = len(by_model) > 1 and not (grader or events.agent.count or events.grader.count)
    values = {} if sample.invalidation else scores.values_of(sample, scale)
    own = (sample.scores or {}).get(SCORER)
    if own and sample.invalidation:
        own.metadata = AttemptNote(reason=Reason.OTHER.word)
    if own and not (own.metadata and own.metadata.site_graded):
        own.answer = None
    stopped = was_interrupted(sample.error.message if sample.error else None)
    unsettled = bool(sample.error or sample.invalidation)
    by_name = by_model if unclear else None
    return Draft(record, values, by_name, own, sample.metadata, stopped, unsettled)


def was_interrupted(error: str | None) -> bool:
    """Whether a sample's error says that the run was stopped while it was at work."""
    return (error or "").startswith("CancelledError")


def records_of(header: Header, drafts: list[Draft], reading: Reading) -> list[Record]:
    # The two kinds of log hold their samples in different orders.
    drafts.sort(key=lambda draft: (draft.record.attempt, draft.record.task))
    name = scores.choose([draft.values for draft in drafts], header.results, reading)
    values = [draft.values.get(name, Odd.UNSCORED) if name else Odd.UNSCORED for draft in drafts]
    described, run = configuration_of(header), header.eval
    for (record, _, by_model, *_), value in zip(drafts, values, strict=True):
        identity = [run.run_id, run.task_id, run.created, run.task, record.task, record.attempt]
        record.id = record.id or attempt_id(*identity)
        record.configuration, record.run = described, run.run_id or ""
        record.place = reading.faults.placed(record.place)
        _grade(record, value)
        if by_model and run.model in by_model:
            _charge(record, by_model[run.model])
    records = [draft.record for draft in drafts]
    if name:
        _check_values(name, values, drafts, reading)
        stated = scores.stated_rate(name, header.results) if reading.scale == UNIT else None
        compare_headline(reading, records, stated, _why(records))
    return records


def _reason_if_unscored(sample: Sample) -> Reason:
    if sample.invalidation:
        return Reason.OTHER
    if not sample.error:
        return Reason.BUDGET if sample.limit and not sample.scores else Reason.GRADER
    if sample.events.scoring_began:
        return Reason.GRADER
    opening = (sample.error.message or "")[:_ERROR_OPENING]
    return next((reason for reason, sign in _ERRORS if sign.search(opening)), Reason.OTHER)


def _charge(record: Record, spent: Spent) -> None:
    record.input_tokens, record.output_tokens = int(spent.input), int(spent.output)
    record.cached_tokens, record.cache_write_tokens = int(spent.cached), int(spent.cache_write)
    # Rounded, since taking the grader's cost away can leave dust.
    record.cost_usd = round(spent.cost, 10) or None


def _grade(record: Record, value: Value) -> None:
    if isinstance(value, Odd):
        record.outcome = Outcome.UNGRADED
    else:
        set_score(record, value)


def _check_values(name: Name, values: list[Value], drafts: list[Draft], reading: Reading) -> None:
    odd = Counter(value for value in values if isinstance(value, Odd))
    # On a scale of 1 to 10, even the values that are within range would be misread.
    if odd[Odd.OUT_OF_RANGE] or (odd[Odd.NOT_A_VERDICT] and odd.total() == len(values)):
        first = values.index(Odd.OUT_OF_RANGE if odd[Odd.OUT_OF_RANGE] else Odd.NOT_A_VERDICT)
        others = dict.fromkeys(n for draft in drafts for n in draft.values if n != name)
        advice = f"; with --scorer you can choose {scores.listed(others)}" if others else ""
        scale = reading.scale
        cause = f"gives {quoted(name)} a score that is no number from {scale}"
        cause += scale.advice if odd[Odd.OUT_OF_RANGE] else ""
        raise Unreadable(f"sample {quoted(drafts[first].record.task)}", cause + advice)
    if unclear := odd[Odd.NOT_A_VERDICT]:
        reading.warn(f"Left {counted(unclear, 'sample')} ungraded: {quoted(name)} gave no verdict.")


def _why(records: list[Record]) -> str:
    if any(record.outcome is None for record in records):
        return "Inspect averages partial credit, while this rate counts only full marks"
    if any(record.outcome is Outcome.UNGRADED for record in records):
        return "samples without a usable score are left out here"
    if any(record.attempt != 1 for record in records):
        return "each sample's epochs are averaged here, and the log combines them in another way"
    return "this rate comes from the samples in the log, and its summary does not match them"


def configuration_of(header: Header) -> Configuration:
    """Tells runs apart by the same settings as Inspect's `eval_set` does."""
    run, limits = header.eval, header.eval.config or Limits()
    roles = (run.model_roles or {}).items()
    conditions = dict(limits) | {
        "message_limit": limits.message_limit or limits.max_messages,
        "max_messages": None,
        "token_limit_type": None if limits.token_limit_type == "all" else limits.token_limit_type,
        "model_args": run.model_args,
        "roles": [[role, _helpers(given)] for role, given in sorted(roles)],
    }
    return refined(_described(header, _PACING), conditions, _described(header, _FIRST_PACING))


def _described(header: Header, pacing: set[str]) -> Configuration:
    run, plan = header.eval, header.plan or Plan()
    steps = [[step.solver, _given(step.params, _FIRST_PACING)] for step in plan.steps]
    settings = _given(run.model_generate_config, pacing) | _given(plan.config, pacing)
    variant = [steps, settings, _given(run.task_args, _FIRST_PACING)]
    version = run.packages.inspect_ai if run.packages else None
    return configuration(run.model, "inspect", version, variant=variant if any(variant) else None)


def _helpers(given: Helper | list[Helper]) -> list[object]:
    return [
        stated(dict(helper) | {"config": _given(helper.config, _PACING)})
        for helper in (given if isinstance(given, list) else [given])
    ]


def _given(settings: dict[str, object] | None, pacing: set[str]) -> dict[str, object]:
    """Without nulls, which one release writes and another omits."""
    pairs = (settings or {}).items()
    return {key: value for key, value in pairs if value is not None and key not in pacing}
