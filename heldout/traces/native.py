"""The native format's `trace` field."""

import json
from contextlib import suppress
from typing import Any

from heldout.traces.model import Changes, RecordChanges, Trace, as_plain, as_text, table, tables
from heldout.traces.steps import last_reply, steps_of, trace_of, with_subagents


def native_trace(value: object) -> Trace | None:
    """An object with `steps` or `messages`, a list of either, or a plain log.

    In a table's cell, the first two are JSON text.
    """
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not value:
        return None
    whole = table(value)
    listed = tables(whole.get("steps", whole.get("messages")) if whole else value)
    changed = table(whole.get("changes"))
    changes = changes_of(changed.get("diff"), changed.get("records"))
    if not listed and not changes and whole.keys().isdisjoint({"answer", "grader_output"}):
        return trace_of(steps_of([{"content": as_text(value)}]))
    steps = steps_of(listed)
    subagents = whole.get("subagent_trajectories")
    return trace_of(
        steps_of(with_subagents(listed, subagents)) if subagents else steps,
        answer=whole.get("answer", last_reply(steps)),
        expected=whole.get("expected"),
        grader_output=whole.get("grader_output"),
        changes=changes,
    )


def changes_of(diff: object, records: object) -> Changes | None:
    if diff is None and records is None:
        return None
    return Changes(
        diff=None if diff is None else as_text(diff), records=list(map(_changed, tables(records)))
    )


def _changed(given: dict[str, Any]) -> RecordChanges:
    return RecordChanges(
        service=as_text(given.get("service")),
        collection=as_text(given.get("collection")),
        added=as_plain(table(given.get("added"))),
        updated=as_plain(table(given.get("updated"))),
        removed=as_plain(table(given.get("removed"))),
    )
