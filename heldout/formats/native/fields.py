"""The native artifact's fields. The readers and the JSON Schema are both made from this table."""

from typing import NamedTuple

from heldout.formats.native.values import (
    FLAG,
    OUTCOME,
    Answer,
    Anything,
    Kind,
    Number,
    Score,
    Text,
    Timestamp,
    Vocabulary,
)
from heldout.formats.records import (
    MAX_ATTEMPT_NUMBER,
    MAX_KEY_LENGTH,
    MAX_LABEL_LENGTH,
    MAX_MEASURE,
    Cause,
    Reason,
)

SCHEMA_NAME = "heldout/1"
# An attempt needs at least one of these.
RESULTS = ("outcome", "score", "answer")
# What a `Configuration` holds after its name.
DESCRIPTION = (
    *("model", "provider", "harness", "harness_version"),
    *("variant_hash", "profile_fingerprint", "former_name"),
)


class Field(NamedTuple):
    kind: Kind
    meaning: str


KEY = Text(MAX_KEY_LENGTH)
LABEL = Text(MAX_LABEL_LENGTH)
SHORT_HASH = Text(16)
HASH = Text(64)
COUNT = Number(MAX_MEASURE, whole=True)
AMOUNT = Number(MAX_MEASURE)

FIELDS = {
    "task": Field(KEY, "The task's key in the suite."),
    "profile": Field(LABEL, "The ID of the profile that made the attempt."),
    "model": Field(LABEL, "The model. Names the configuration where there is no profile."),
    "provider": Field(LABEL, "Who served the model."),
    "harness": Field(LABEL, "The program that drove the model."),
    "harness_version": Field(LABEL, "That program's version."),
    "variant_hash": Field(SHORT_HASH, "A hash of whatever else sets the configuration apart."),
    "profile_fingerprint": Field(HASH, "Of the profile that ran. It must be the registered one's."),
    "former_name": Field(LABEL, "An earlier name of the configuration, which mappings may use."),
    "final_answer": Field(Answer(), "The agent's last reply, beside the harness's own verdict."),
    "trace": Field(Anything(), "What the agent said and did. Never published."),
    "task_digest": Field(HASH, "A hash of the task's files, to notice when they change."),
    "agent_digest": Field(HASH, "A hash of the agent's own code, to notice when it changes."),
    "runner_conditions": Field(COUNT, "Numbers the ways in which `heldout run` has run agents."),
    "outcome": Field(OUTCOME, "The grader's verdict, or ungraded if it gave none."),
    "score": Field(Score(1), "Credit from 0 to 1. Decides the outcome where none is given."),
    "answer": Field(Answer(), "What the agent answered, for the site to grade. Never published."),
    "reason": Field(Vocabulary(Reason), "What kept an ungraded attempt from being graded."),
    "cause": Field(Vocabulary(Cause), "What made a failed attempt fail."),
    "summary_true": Field(FLAG, "Whether the grader confirmed what the agent said it had done."),
    "id": Field(LABEL, "An ID that no other attempt has."),
    "run": Field(LABEL, "A label shared by the attempts of one run."),
    "attempt": Field(Number(MAX_ATTEMPT_NUMBER, whole=True), "Which repeat of the task this is."),
    "input_tokens": Field(COUNT, "Tokens sent to the model, cached ones included."),
    "output_tokens": Field(COUNT, "Tokens that the model wrote."),
    "cached_tokens": Field(COUNT, "The part of the input that came from a cache."),
    "cache_write_tokens": Field(COUNT, "The part of the input that was written to a cache."),
    "total_tokens": Field(COUNT, "Input plus output. Can be given without them."),
    "wall_seconds": Field(AMOUNT, "How long the attempt took, in seconds."),
    "cost_usd": Field(AMOUNT, "What the attempt cost, in US dollars."),
    "turns": Field(COUNT, "How many turns the agent took."),
    "tool_calls": Field(COUNT, "How many tool calls the agent made."),
    "finished_at": Field(Timestamp(), "When the attempt ended, in ISO 8601. No zone means UTC."),
}
