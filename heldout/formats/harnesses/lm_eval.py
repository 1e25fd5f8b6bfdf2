"""lm-evaluation-harness's samples: a file for each task, a row for each document and filter."""

import math
import re
from collections import Counter
from pathlib import PureWindowsPath
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from heldout.faults import first_of, quoted
from heldout.formats.format import Format
from heldout.formats.harnesses.companions import load_beside
from heldout.formats.harnesses.documents import json_rows
from heldout.formats.harnesses.many_files import set_by_set
from heldout.formats.harnesses.runs import compare_headline, configuration, set_score, stated
from heldout.formats.harnesses.shapes import (
    Count,
    Facts,
    Label,
    Maybe,
    Shape,
    Text,
    WithNumbers,
    WithTranscript,
    category_of,
)
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.reading import Reading
from heldout.formats.records import MAX_LABEL_LENGTH, Configuration, Outcome, Reason, Record
from heldout.formats.scales import UNIT
from heldout.formats.sources import Source, Unreadable
from heldout.traces.model import Trace, table
from heldout.traces.steps import steps_of, trace_of

_SHOWN_NAMES = 10
_SAMPLES = re.compile(r"samples_(.{1,200})_(\d{4}-\d\d-\d\dT[\d-]{8}(?:\.\d+)?)\.jsonl?(?:\.gz)?")
# Metrics that measure a text, and judge no answer.
_NO_VERDICT = re.compile(r"perplexity|bits_per_byte|^bpb$|bleu|rouge|chrf|^ter$|brier|likelihood")
# Those of a model's arguments that change its answers. The others place and pace it.
_ARGUMENTS = {
    *("revision", "peft", "delta", "dtype", "quantization", "load_in_4bit", "load_in_8bit"),
    *("gguf_file", "enable_thinking", "reasoning_effort", "temperature", "max_gen_toks"),
}


class Score(NamedTuple):
    metric: str
    filter: str

    def __str__(self) -> str:
        """As lm-evaluation-harness writes it."""
        return f"{self.metric},{self.filter}"


class Sample(WithNumbers):
    doc_id: Annotated[int, Field(ge=0, le=10**12)]
    doc: Facts = None
    filter: Label = None
    metrics: Maybe[list[str]] = None

    @property
    def values(self) -> dict[str, float]:
        names = self.metrics or self.numbers.keys() - {"doc_id", "target"}
        return {name: value for name, value in self.numbers.items() if name in names}


class TracedSample(Sample, WithTranscript):
    raw_keys = ("arguments", "resps", "filtered_resps", "target")


class Run(Shape):
    model_args: Any = None
    gen_kwargs: Any = None


class Summary(Shape):
    model_name: Text = None
    lm_eval_version: Label = None
    config: Maybe[Run] = None
    shots: Maybe[dict[str, Count]] = Field(None, alias="n-shot")
    system_instruction_sha: Label = None
    chat_template_sha: Label = None
    results: Maybe[dict[str, WithNumbers]] = None

    @property
    def described(self) -> Configuration:
        run, name = self.config or Run(), "".join(filter(str.isprintable, self.model_name or ""))
        # A model on disk is named by its folder. The rest of the path is the user's own business.
        if name.startswith((".", "~")) or PureWindowsPath(name).root:
            name = PureWindowsPath(name).name
        if not name.strip():
            return Configuration()
        given, shots = _settings(run.model_args), set((self.shots or {}).values())
        variant = {
            "model": {key: str(given[key]) for key in _ARGUMENTS & given.keys()},
            "generation": _settings(run.gen_kwargs),
            "instructions": [*filter(None, (self.system_instruction_sha, self.chat_template_sha))],
            # Where they differ, each task has its own usual number.
            "shots": (shots.pop() or None) if len(shots) == 1 else None,
        }
        model = name[:MAX_LABEL_LENGTH].strip()
        return configuration(model, "lm-eval", self.lm_eval_version, variant=stated(variant))


def recognise(source: Source) -> bool:
    sketched = sketch(source)
    keys = keys_of(sketched) or keys_of(sketched, 0)
    is_samples = "doc_id" in keys and bool(keys & {"resps", "filtered_resps"})
    return (is_samples and not source.columns) or _is_summary(source)


def _is_summary(source: Source) -> bool:
    """Only beside samples, whose model it names."""
    name, folder = source.path.name, source.path.parent
    if not name.startswith("results_") or "configs" not in keys_of(sketch(source)):
        return False
    beside = (each.path.name for each in source.neighbours.values() if each.path.parent == folder)
    return any((found := _SAMPLES.fullmatch(each)) and found[2] in name for each in beside)


def read(source: Source, reading: Reading) -> tuple[str, list[Record]]:
    if _is_summary(source):
        return "", []
    named = _SAMPLES.fullmatch(source.path.name)
    task = "".join(filter(str.isprintable, named[1])).strip() if named else ""
    summary = load_beside(source, Summary, f"results_{named[2]}.json") if named else Summary()
    rows = _rows(source, reading, task)
    chosen = _choose(list(dict.fromkeys(name for _, values in rows for name in values)), reading)
    described, records = summary.described, []
    for record, values in rows:
        if any(name.filter == chosen.filter for name in values):
            record.configuration = described
            _grade(record, values.get(chosen, math.nan), chosen, reading)
            records.append(record)
    if (own := (summary.results or {}).get(task)) and reading.scale == UNIT:
        why = "it averages partial scores, or more samples than were sent"
        compare_headline(reading, records, own.numbers.get(str(chosen)), why)
    return task, records


def _rows(source: Source, reading: Reading, task: str) -> list[tuple[Record, dict[Score, float]]]:
    rows, seen = [], Counter[tuple[int, str | None]]()
    for place, row in json_rows(source, reading, TracedSample if reading.transcripts else Sample):
        seen[row.doc_id, row.filter] += 1
        count = seen[row.doc_id, row.filter]
        # Earlier releases write each filter's rows in turn, and do not name it.
        if count == 1 or not row.filter:
            own = row.filter or ("none" if count == 1 else f"filter-{count}")
            key = f"{task}/{row.doc_id}" if task else str(row.doc_id)
            record = Record(place, key, category=category_of(row.doc) or task or None)
            values = {Score(name, own): value for name, value in row.values.items()}
            rows.append((record, values or {Score("", own): math.nan}))
            if isinstance(row, TracedSample):
                reading.attach(record, _trace, row.raw)
    return rows


def _choose(found: list[Score], reading: Reading) -> Score:
    names = [name for name in found if name.metric]
    choices = first_of(map(quoted, names), _SHOWN_NAMES)
    for asked in reading.scorers:
        if own := next((name for name in names if asked in (str(name), *name)), None):
            return own
    if reading.scorer:
        raise Unreadable("", f"has no score {quoted(reading.scorer)}; choose from {choices}")
    verdicts = [name for name in names if not _NO_VERDICT.search(name.metric)]
    if not verdicts:
        advice = f"; with --scorer and --scale you can choose {choices}" if names else ""
        raise Unreadable("", f"has no metric that says whether an answer is right{advice}")
    if others := first_of(map(quoted, verdicts[1:]), _SHOWN_NAMES):
        reading.warn(
            f"The samples have several scores, so the first was taken: {quoted(verdicts[0])}. "
            f"With --scorer you can choose {others}."
        )
    return verdicts[0]


def _grade(record: Record, value: float, name: Score, reading: Reading) -> None:
    if math.isnan(value):
        record.outcome, record.reason = Outcome.UNGRADED, Reason.GRADER
    elif (score := reading.scale.fraction(value)) is None:
        raise Unreadable(record.place, f"{quoted(name)} is {value:g}, {reading.scale.outside}")
    else:
        set_score(record, score)


def _settings(given: object) -> dict[str, Any]:
    """They may be as on the command line: "a=1,b=2"."""
    if isinstance(given, str):
        return dict(pair.partition("=")[::2] for pair in given.split(",") if pair)
    return table(given)


def _trace(raw: dict[str, Any]) -> Trace:
    requests = [_values(each) for each in _values(raw["arguments"])]
    filtered = _values(raw["filtered_resps"])
    if filtered and all(isinstance(each, list) and len(each) == 2 for each in filtered):
        said = answer = _likeliest(requests, filtered)
    else:
        said, answer = _first(raw["resps"]), _first(filtered)
    messages = [{"role": "user", "content": _first(requests)}, {"content": said}]
    return trace_of(steps_of(messages), answer=answer, expected=raw["target"])


def _likeliest(requests: list[list[Any]], likelihoods: list[Any]) -> object:
    """Of a multiple choice, each request has a prompt and one choice."""
    try:
        best = max(range(len(likelihoods)), key=lambda index: float(likelihoods[index][0]))
        return requests[best][1].strip()
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError):
        return None


def _values(given: object) -> list[Any]:
    return given if isinstance(given, list) else list(table(given).values())


def _first(given: object) -> object:
    while isinstance(given, list):
        given = given[0] if given else None
    return given


FORMATS = [Format("lm-eval", "lm-evaluation-harness samples", recognise, set_by_set(read))]
