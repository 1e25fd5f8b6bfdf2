"""What every harness's reader does once it has a run's attempts."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from heldout.faults import quoted
from heldout.formats.reading import Reading
from heldout.formats.records import (
    MAX_KEY_LENGTH,
    MAX_LABEL_LENGTH,
    MAX_MEASURE,
    Configuration,
    Outcome,
    Record,
)
from heldout.formats.run_labels import made_up

_TOKENS = ("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens", "total_tokens")
# Harnesses write 0 for these when they do not know.
_ZERO_IF_UNKNOWN = (
    "input_tokens",
    "output_tokens",
    "cache_write_tokens",
    "total_tokens",
    "cost_usd",
    "wall_seconds",
    "turns",
)
OUTCOMES = {True: Outcome.PASSED, False: Outcome.FAILED, None: Outcome.UNGRADED}
_SHORT_HASH = 8
_SECRET = re.compile(
    r"(api_?key|[_-]key(_id)?|token|secret|password|credentials?|authorization)$", re.IGNORECASE
)


def configuration(
    model: str | None = None,
    harness: str | None = None,
    harness_version: str | None = None,
    provider: str | None = None,
    variant: object = None,
) -> Configuration:
    """The name may become public, so whatever else sets it apart goes in only as a hash."""
    digest = short_hash(variant) if variant else ""
    described = Configuration("", model or "", provider or "", harness or "", harness_version or "")
    name = described.described_name
    if len(name) > MAX_LABEL_LENGTH - _SHORT_HASH - 2:
        digest = short_hash([name, variant])
    name = name[: MAX_LABEL_LENGTH - _SHORT_HASH - 2]
    return described._replace(name=f"{name} #{digest}".strip() if digest else name, variant=digest)


def with_conditions(described: Configuration, conditions: Mapping[str, object]) -> Configuration:
    if not (given := stated(conditions)):
        return described
    digest = "-".join(filter(None, (described.variant, short_hash(given, 6))))
    name = described.name.removesuffix(f"#{described.variant}").strip()
    name = f"{name[: MAX_LABEL_LENGTH - len(digest) - 2]} #{digest}".strip()
    return described._replace(name=name, variant=digest)


def refined(
    described: Configuration, conditions: Mapping[str, object], former: Configuration | None = None
) -> Configuration:
    """Also set apart by conditions that the first release overlooked, whose name it remembers."""
    former_name = (former or described).name
    described = with_conditions(described, conditions)
    return described._replace(former_name="" if former_name == described.name else former_name)


def stated(settings: object) -> object:
    """Without what is unset, which releases write differently. Another key is not another agent."""
    if not isinstance(settings, Mapping):
        return settings
    pairs = ((name, stated(value)) for name, value in settings.items() if not _SECRET.search(name))
    return {name: value for name, value in pairs if value not in (None, [], {})}


def as_label(text: str) -> str:
    return "".join(filter(str.isprintable, text))[:MAX_LABEL_LENGTH].strip()


def short_hash(value: object, length: int = _SHORT_HASH) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def attempt_id(*identity: object) -> str:
    """For a harness that gives none. It is a hash, so a message that quotes it names no task."""
    return short_hash(identity, 32)


def finish_run(records: Sequence[Record]) -> Iterator[Record]:
    """Settle the usage of one run's attempts, and give the run a label if it has none."""
    by_configuration = defaultdict(list)
    for record in records:
        by_configuration[record.configuration].append(record)
    for own in by_configuration.values():
        for field in _ZERO_IF_UNKNOWN:
            if not any(getattr(record, field) for record in own):
                for record in own:
                    setattr(record, field, None)
        label = content_label(own)
        for record in own:
            _settle(record)
            record.run = record.run or ("" if record.id else label)
    return iter(records)


def content_label(records: Sequence[Record]) -> str:
    """From the content, so that a run is recognised alone and in an archive with others."""
    results = sorted(repr((r.task, r.attempt, r.outcome, r.score)) for r in records)
    return made_up(short_hash(results))


def number_repeats(records: Sequence[Record]) -> None:
    repeats: Counter[tuple[Configuration, str]] = Counter()
    for record in records:
        repeats[record.configuration, record.task] += 1
        record.attempt = record.attempt or repeats[record.configuration, record.task]


def set_score(record: Record, score: float) -> None:
    """Partial credit has no outcome of its own: the suite's pass threshold decides."""
    record.score, record.outcome = score, {0.0: Outcome.FAILED, 1.0: Outcome.PASSED}.get(score)


def keep_tasks_apart(sets: Sequence[tuple[str, Sequence[Record]]], reading: Reading) -> bool:
    """If named sets of tasks share a key, puts its set's name before every key."""
    owners: dict[str, str] = {}
    if all(owners.setdefault(r.task, name) == name for name, records in sets for r in records):
        return False
    for name, records in sets:
        for record in records:
            record.task = f"{name}/{record.task}" if name else record.task
            if len(record.task) > MAX_KEY_LENGTH:
                reading.faults.add(record.place, "id", "is too long to follow its task's name")
    return True


def compare_headline(
    reading: Reading, records: Sequence[Record], headline: float | None, why: str
) -> None:
    """Tell the submitter where a harness's own rate for one configuration is not ours."""
    by_task = defaultdict(list)
    for record in records:
        if record.outcome is not Outcome.UNGRADED:
            by_task[record.task].append(record.outcome is Outcome.PASSED)
    ours = fmean(map(fmean, by_task.values())) if by_task else None
    if headline is None or not records or (ours is not None and abs(ours - headline) < 0.0005):
        return
    name = records[0].configuration.name
    subject = f"For {quoted(name)}, the harness" if name else "The harness"
    rate = "there is no pass rate here" if ours is None else f"the pass rate here is {ours:.1%}"
    reading.warn(f"{subject} reports {headline:.1%}, and {rate}: {why}.")


def compare_if_ungraded(reading: Reading, records: Sequence[Record], why: str) -> None:
    """For a harness that states no rate, and whose own would count the ungraded as failed."""
    if any(record.outcome is Outcome.UNGRADED for record in records):
        rate = sum(record.outcome is Outcome.PASSED for record in records) / len(records)
        compare_headline(reading, records, rate, why)


def _settle(record: Record) -> None:
    """Make the record keep every rule of the native artifact, so that it can be converted."""
    for field in (*_TOKENS, "wall_seconds", "cost_usd"):
        if not 0 <= (getattr(record, field) or 0) <= MAX_MEASURE / 2:
            setattr(record, field, None)
    sent, written = record.input_tokens, record.output_tokens
    if sent is not None and written is not None:
        record.total_tokens = sent + written
    elif record.total_tokens is not None and record.total_tokens <= (sent or written or -1):
        record.total_tokens = None
    if sent is None or (record.cached_tokens or 0) > sent:
        record.cached_tokens = None
    if sent is None or (record.cached_tokens or 0) + (record.cache_write_tokens or 0) > sent:
        record.cache_write_tokens = None
    if record.outcome is not Outcome.UNGRADED:
        record.reason = None
    if record.outcome is not Outcome.FAILED:
        record.cause = None
