"""An Inspect sample's trace. Of its events, which repeat the whole chat, only usage is kept."""

from typing import Any

from pydantic import Field

from heldout.formats.harnesses.inspect_ai.log import SCORER, Sample
from heldout.formats.harnesses.inspect_ai.usage import Event, Events, Output, Spent
from heldout.formats.harnesses.shapes import Label, Maybe, Shape, WithTranscript
from heldout.traces.context_use import context_use_in
from heldout.traces.model import Changes, Trace, as_text, table, tables
from heldout.traces.native import changes_of
from heldout.traces.steps import noted, steps_of, text_of, trace_of

_ATTACHMENT = "attachment://"


class Reply(Shape):
    id: Label = None


class Choice(Shape):
    message: Reply


class TracedOutput(Output):
    choices: list[Choice] = []


class TracedEvent(Event):
    output: Maybe[TracedOutput] = None


class TracedEvents(Events):
    item = TracedEvent

    by_message: dict[str, Spent] = Field(default_factory=dict)

    def add(self, item: Event) -> None:
        super().add(item)
        if isinstance(output := item.output, TracedOutput) and output.usage:
            for choice in output.choices[:1]:
                if choice.message.id:
                    self.by_message[choice.message.id] = output.usage.spent


class TracedSample(Sample, WithTranscript):
    raw_keys = ("input", "target", "messages", "output", "scores", "score", "attachments")

    events: TracedEvents = Field(default_factory=TracedEvents)


def sample_trace(sample: TracedSample) -> Trace:
    attachments = table(sample.raw["attachments"])
    raw = _resolved({k: v for k, v in sample.raw.items() if k != "attachments"}, attachments)
    asked = tables(raw["input"]) or [{"role": "user", "content": raw["input"]}]
    messages = [
        message | {"usage": _usage(sample.events.by_message.get(as_text(message.get("id"))))}
        for message in tables(raw["messages"]) or asked
    ]
    scores = {name: table(score) for name, score in table(raw["scores"]).items()}
    if "outcome" in table((own := scores.get(SCORER, {})).get("metadata")):
        trace = trace_of(
            steps_of(messages),
            answer=own.get("answer"),
            grader_output=own.get("explanation"),
            changes=_changes(own["metadata"]),
            ending=noted(
                trap=own["metadata"].get("trap"),
                limit=own["metadata"].get("limit"),
                error=own["metadata"].get("damage"),
            ),
        )
        if use := context_use_in(own["metadata"]):
            trace["context_use"] = use
        return trace
    said = [
        f"{name}: {as_text(score.get('value'))}\n{as_text(score.get('explanation'))}".strip()
        for name, score in (scores or {"score": table(raw["score"])}).items()
        if score
    ]
    said += filter(None, [sample.error.message if sample.error else None])
    return trace_of(
        steps_of(messages),
        answer=_completion(table(raw["output"])),
        expected=raw["target"] or None,
        grader_output="\n\n".join(said),
        ending=noted(
            limit=sample.limit and sample.limit.type, error=sample.error and sample.error.message
        ),
    )


def _resolved(value: Any, attachments: dict[str, Any]) -> Any:
    """Inspect keeps each long text once, and refers to it by its hash."""
    if isinstance(value, dict):
        return {key: _resolved(each, attachments) for key, each in value.items()}
    if isinstance(value, list):
        return [_resolved(each, attachments) for each in value]
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    return value


def _completion(output: dict[str, Any]) -> str | None:
    """None if the model never replied, which differs from an empty reply."""
    if isinstance(completion := output.get("completion"), str) and completion:
        return completion
    replies = (table(choice.get("message")) for choice in tables(output.get("choices")))
    return next((text_of(reply.get("content")) for reply in replies), None)


def _usage(spent: Spent | None) -> dict[str, float]:
    if spent is None:
        return {}
    counts = map(int, (spent.input, spent.output, spent.cached))
    names = ("prompt_tokens", "completion_tokens", "cached_tokens")
    return {**dict(zip(names, counts, strict=True)), "cost_usd": spent.cost}


def _changes(recorded: dict[str, Any]) -> Changes | None:
    records = [
        table(kinds) | {"service": service, "collection": collection}
        for service, collections in table(recorded.get("changes")).items()
        for collection, kinds in table(collections).items()
    ]
    # An attempt that never reached its grader has no diff, and what it changed is unknown.
    return changes_of(recorded.get("diff"), records or None)
