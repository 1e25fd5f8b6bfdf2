"""What the agent spent on a sample. Inspect's own totals include the grader."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field

from heldout.formats.harnesses.shapes import Amount, Count, Fold, Label, Maybe, Shape

GRADER_ROLE = "grader"
_SCORING = ("scorer", "scorers")


class Spent(NamedTuple):
    input: float = 0
    output: float = 0
    cached: float = 0
    cost: float = 0
    cache_write: float = 0


def added(parts: Iterable[Spent]) -> Spent:
    return Spent(*map(sum, zip(*parts, strict=True)))


class Usage(Shape):
    input_tokens: Count = None
    output_tokens: Count = None
    total_tokens: Count = None
    reasoning_tokens: Count = None
    input_tokens_cache_read: Count = None
    input_tokens_cache_write: Count = None
    # As R's vitals names them.
    cache_read_input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    total_cost: Amount = None

    @property
    def spent(self) -> Spent:
        """Releases and providers differ in what input and output include, and the total tells."""
        sent, written = self.input_tokens or 0, self.output_tokens or 0
        cached = self.input_tokens_cache_read or self.cache_read_input_tokens or 0
        stored = self.input_tokens_cache_write or self.cache_creation_input_tokens or 0
        cache = cached + stored
        rest = self.total_tokens - sent - written if self.total_tokens else cache
        if self.reasoning_tokens and self.reasoning_tokens in (rest, rest - cache):
            written, rest = written + self.reasoning_tokens, rest - self.reasoning_tokens
        sent += cache if rest >= cache else 0
        return Spent(sent, written, cached, self.total_cost or 0, stored)


class Output(Shape):
    usage: Usage | None = None


class Event(Shape):
    event: str
    type: Label = None
    action: Label = None
    id: Label = None
    parent_id: Label = None
    span_id: Label = None
    role: Label = None
    origin: Label = None
    cache: Label = None
    output: Maybe[Output] = None


@dataclass(slots=True)
class Calls:
    count: int = 0
    spent: Spent = Spent()  # noqa: RUF009 (a tuple)

    def add(self, event: Event) -> None:
        self.count += 1
        # Inspect leaves a reply from its own cache out of the sample's usage.
        if event.output and event.output.usage and event.cache != "read":
            self.spent = added((self.spent, event.output.usage.spent))


class Events(Fold):
    item = Event

    agent: Calls = Field(default_factory=Calls)
    grader: Calls = Field(default_factory=Calls)
    tool_calls: int = 0
    scoring_began: bool = False
    scoring_spans: set[str] = Field(default_factory=set)
    # Older logs mark steps, and have no spans.
    in_scoring_step: bool = False

    def add(self, item: Event) -> None:
        if item.event == "model":
            (self.grader if self._is_graders(item) else self.agent).add(item)
        elif item.event == "tool" and not self._is_graders(item):
            self.tool_calls += 1
        elif item.event == "step" and item.type in _SCORING:
            self.scoring_began, self.in_scoring_step = True, item.action == "begin"
        elif item.event == "span_begin" and item.id:
            if item.type in _SCORING or item.parent_id in self.scoring_spans:
                self.scoring_began = True
                self.scoring_spans.add(item.id)
        elif item.event == "span_end" and item.id:
            self.scoring_spans.discard(item.id)

    def _is_graders(self, event: Event) -> bool:
        marked = event.role == GRADER_ROLE or event.origin == "scorer"
        return marked or self.in_scoring_step or event.span_id in self.scoring_spans


def agents_share(total: Spent, events: Events, grader_role: Usage | None) -> Spent:
    grader = grader_role.spent if grader_role and not events.grader.count else events.grader.spent
    # Scoring a log again adds the grader's events, but not always its usage.
    parts = zip(total, grader, events.agent.spent, strict=True)
    return Spent(*(min(whole, max(whole - theirs, own)) for whole, theirs, own in parts))
