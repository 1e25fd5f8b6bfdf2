"""Native rows to records, whichever kind of file they came from."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from heldout.faults import Fault, first_of, quoted
from heldout.formats.native import wide
from heldout.formats.native.batches import RowBatch
from heldout.formats.native.column_names import (
    RUN_ID,
    SHOWN_NAMES,
    THINKING,
    fields_of,
    is_guess,
    no_such_column,
    not_found,
    with_choices,
    with_nested,
)
from heldout.formats.native.fields import FIELDS, LABEL
from heldout.formats.native.notation import JSON, Conventions, Dialect, Notation
from heldout.formats.native.numbers_and_dates import UNITS
from heldout.formats.native.rules import (
    TOKEN_FIELDS,
    Configurations,
    Parsed,
    TokenColumns,
    apply_rules,
)
from heldout.formats.native.values import Invalid, Kind, Number, Text, check_cell, is_blank
from heldout.formats.native.wide import result_columns, whole_file
from heldout.formats.reading import Reading
from heldout.formats.records import Record
from heldout.formats.sources import Source
from heldout.traces.native import native_trace

_MOST_NAMES = 10_000
Batches = Callable[[Source], Iterator[RowBatch | Fault]]
# No attempt is lost, or merged with another, for want of these.
OPTIONAL = {
    *("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens", "total_tokens"),
    *("wall_seconds", "cost_usd", "turns", "tool_calls", THINKING),
    *("attempt", "finished_at", "summary_true", "reason", "cause"),
}
_OF_A_RUN = ("profile", "model", "harness", "run", RUN_ID)
_FEWEST_ALIKE = 5
# Perhaps after a sign or a currency.
_NUMBER = re.compile(r"\W*(?:[A-Z]{1,3}\W*)?\d")


class NativeReader:
    def __init__(
        self, source: Source, reading: Reading, batches: Batches, dialect: Dialect = JSON
    ) -> None:
        self.source = source
        self.reading = reading
        self._as_written = batches
        self.result_columns: list[wide.Results] = []
        self.names: dict[str, None] = {}
        self.token_columns = TokenColumns(self._tokens_ahead, reading)
        self.defaults: dict[str, Any] = {}
        self.ignored: dict[str, None] = {}
        self.configurations = Configurations()
        self.notation = Notation(dialect, Conventions(self._look_ahead), reading)
        self.odd_columns = OddColumns(self._look_ahead, self.notation)
        if reading.task:
            self.set_defaults("--task", {"task": reading.task})

    def _named(self, source: Source) -> Iterator[RowBatch | Fault]:
        choices = self.reading.columns
        for batch in self._as_written(source):
            if isinstance(batch, RowBatch):
                batch = with_nested(batch, choices)
                batch = batch._replace(names=with_choices(batch.names, choices))
            yield batch

    def _long(self, batch: RowBatch | Fault) -> RowBatch | Fault:
        """With a row for each attempt, once `result_columns` is known."""
        if self.result_columns and isinstance(batch, RowBatch):
            return wide.unpivoted(batch, self.result_columns)
        return batch

    def _look_ahead(self) -> Iterator[RowBatch]:
        batches = map(self._long, self._named(self.source.preview()))
        return (each for each in whole_file(batches, self.reading.limits.attempts) if each.places)

    def _tokens_ahead(self) -> Iterator[Parsed]:
        for batch in self._look_ahead():
            parsed = Parsed(batch.places, {}, defaultdict(dict))
            fields = [to if to in TOKEN_FIELDS else None for to in fields_of(batch.names)]
            self._parse_columns(batch, fields, parsed)
            yield parsed

    def set_defaults(self, place: str, given: Mapping[str, Any]) -> None:
        """Take values for the rows that leave them out."""
        values = list(given.values())
        parsed = self._parse(
            RowBatch([place], list(given), lambda at: [values[at]]), lambda _: "run"
        )
        for field, cause in parsed.faults[0].items():
            self.reading.faults.add(place, field, cause)
        self.reading.faults.refuse_if_any(self.reading.name)
        self.defaults |= {
            field: value for field, (value,) in parsed.columns.items() if value is not None
        }

    def records(self) -> Iterator[Record]:
        rows = 0
        for batch in self._planned():
            if not rows and isinstance(batch, RowBatch):
                self.notation.look_over(batch)
            rows += 1 if isinstance(batch, Fault) else len(batch.places)
            # Rows too broken to become records count as well, or junk would be read to its end.
            self.reading.limit_attempts(rows)
            if isinstance(batch, Fault):
                self.reading.faults.append(batch)
                continue
            parsed = self._parse(batch, self._run_id_field)
            parsed.fill(self.defaults)
            apply_rules(parsed, self.configurations, self.reading)
            yield from self._with_faults(parsed) if parsed.faults else parsed.records()
        for fault in self.notation.late_faults():
            self.reading.faults.append(fault)
        for field, name in not_found(self.reading.columns, self.names) if self.names else ():
            self.reading.faults.add("", "", no_such_column(field, name, [*self.names]))
        self._warn_of_ignored()

    def _planned(self) -> Iterator[RowBatch | Fault]:
        for batch in self._named(self.source):
            if isinstance(batch, RowBatch):
                if not self.names:
                    self._plan(batch)
                if len(self.names) < _MOST_NAMES:
                    self.names |= dict.fromkeys(batch.names)
            batch = self._long(batch)
            if isinstance(batch, Fault) or batch.places:
                yield batch

    def _plan(self, batch: RowBatch) -> None:
        given, place = list(self.defaults), batch.header_place or batch.places[0]
        found = result_columns(batch.names, given, self._look_ahead, self.reading, place)
        if found:
            used = {name for each in found for name in (each.column, *each.measures.values())}
            used.update(wide.shared_columns(batch.names))
            for index, name in enumerate(batch.names):
                if name not in used:
                    self._ignore(name.strip(), batch, index)
        self.result_columns = found

    def _with_faults(self, parsed: Parsed) -> Iterator[Record]:
        for row, record in enumerate(parsed.records()):
            for field, cause in parsed.faults[row].items():
                self.reading.faults.add(record.place, field, cause)
            if record.task:
                yield record

    def _parse(self, batch: RowBatch, run_id_field: Callable[[list[Any]], str | None]) -> Parsed:
        parsed = Parsed(batch.places, {}, defaultdict(dict))
        named = fields_of(batch.names)
        fields = [run_id_field(named) if field == RUN_ID else field for field in named]
        for index, (name, field) in enumerate(zip(batch.names, fields, strict=True)):
            if field is None:
                self._ignore(name.strip(), batch, index)
        names = self._parse_columns(batch, fields, parsed)
        for index, field in enumerate(fields):
            if field == "trace" and self.reading.traces:
                self._keep_traces(batch.column(index), parsed)
        if "cost_usd" in names and "usd" not in names["cost_usd"].lower():
            _check_currency(batch, parsed)
        self.token_columns.settle(parsed, names)
        return parsed

    def _parse_columns(
        self, batch: RowBatch, fields: list[str | None], parsed: Parsed
    ) -> dict[str, str]:
        """Returns the name of each field's first column."""
        first_names: dict[str, str] = {}
        for index, (name, field) in enumerate(zip(batch.names, fields, strict=True)):
            if field in (None, "trace"):
                continue
            kind = self.notation.kind_of(name, field)
            try:
                values = kind.parse_all(batch.column(index))
            except Invalid:
                given = self.odd_columns.usable(name, field, batch.column(index))
                if given is None:
                    continue
                values = _parse_each(kind, field, given, parsed)
            if field == "cost_usd" and self.odd_columns.is_runs_total(name, values):
                continue
            if field in first_names and len(self.reading.columns.get(field, ())) > 1:
                _combine(field, values, parsed)
            elif field in first_names:
                both = f"{quoted(first_names[field].strip())} and {quoted(name.strip())}"
                parsed.merge(field, values, f"the columns {both} disagree")
            else:
                first_names[field] = name
                parsed.columns[field] = values
        return first_names

    def _keep_traces(self, given: Sequence[Any], parsed: Parsed) -> None:
        keep, wants = self.reading.keep, self.reading.wants
        parsed.columns["trace"] = [
            keep(native_trace(value)) if task is None or wants(task) else None
            for value, task in zip(given, parsed["task"], strict=True)
        ]

    def _ignore(self, name: str, batch: RowBatch, index: int) -> None:
        if len(self.ignored) <= SHOWN_NAMES and (name or any(batch.column(index))):
            self.ignored[quoted(name) if name else "one with no name"] = None

    def _run_id_field(self, fields: list[Any]) -> str | None:
        if "id" not in fields and self._run_ids_differ:
            return "id"
        return None if "run" in fields else "run"

    @cached_property
    def _run_ids_differ(self) -> bool:
        seen: set[str] = set()
        # The pass that reads the rows reports whatever is wrong with them.
        with suppress(Invalid):
            for batch in self._look_ahead():
                given = _run_ids(batch)
                expected = len(seen) + len(given)
                seen.update(given)
                if len(seen) < expected:
                    return False
        return True

    def _warn_of_ignored(self) -> None:
        names = list(self.ignored)
        if names:
            listed = first_of(names, SHOWN_NAMES)
            self.reading.warn(f"Ignored {'columns' if names[1:] else 'column'}: {listed}.")


def _run_ids(batch: RowBatch) -> list[str]:
    fields = fields_of(batch.names)
    columns = [LABEL.parse_all(batch.column(at)) for at, to in enumerate(fields) if to == RUN_ID]
    firsts = (next(filter(None, row), None) for row in zip(*columns, strict=True))
    return [label for label in firsts if label and not is_blank(label)]


def _check_currency(batch: RowBatch, parsed: Parsed) -> None:
    for index, name in enumerate(batch.names):
        if name.strip().lower() == "currency":
            for row, given in enumerate(batch.column(index)):
                sign = str(given).strip().lower()
                if parsed["cost_usd"][row] and not is_blank(sign) and sign not in UNITS["cost_usd"]:
                    parsed.fault(row, "cost_usd", f"is in {quoted(given)}, not in US dollars")


def _combine(field: str, values: Sequence[Any], parsed: Parsed) -> None:
    """Several columns that were chosen for one field: amounts add up, and names are joined."""
    kind = FIELDS[field].kind
    if isinstance(kind, Number):
        parsed.combine(field, values, operator.add)
    elif isinstance(kind, Text):
        parsed.combine(field, values, "{}/{}".format)
    else:
        parsed.merge(field, values, "the chosen columns disagree")
        return
    parsed.columns[field] = _parse_each(kind, field, parsed[field], parsed)


def _parse_each(kind: Kind, field: str, values: Sequence[Any], parsed: Parsed) -> Sequence[Any]:
    column: list[Any] = [None] * len(values)
    for row, value in enumerate(values):
        try:
            column[row] = kind.parse(value)
        except Invalid as invalid:
            parsed.fault(row, field, str(invalid))
    return column


class OddColumns:
    """Finds optional columns that have a field's name, but hold something else."""

    def __init__(self, look_ahead: wide.Pass, notation: Notation) -> None:
        self._look_ahead, self._notation, self._reading = look_ahead, notation, notation.reading
        self._is_odd: dict[str, bool] = {}
        self._is_total: dict[str, bool] = {}

    def usable(self, name: str, field: str, values: Sequence[Any]) -> Sequence[Any] | None:
        """For values that could not all be read. None if the whole column is to be ignored.

        One odd cell among good ones stays a fault, since it is likely a slip.
        """
        if field not in OPTIONAL:
            return values
        if name not in self._is_odd:
            self._is_odd[name] = self._holds_none(name, field)
        if self._is_odd[name]:
            self._reading.warn(f"Ignored column {quoted(name.strip())}, which holds no {field}.")
            return None
        return list(map(_count_of, values)) if field == "tool_calls" else values

    def is_runs_total(self, name: str, values: Sequence[Any]) -> bool:
        """Whether a column such as `total_cost` only repeats its run's sum in every row."""
        if name not in self._is_total:
            is_likely = is_guess(name) and "total" in name.lower() and _are_alike(values)
            self._is_total[name] = is_likely and self._is_same_within_runs(name)
            if self._is_total[name]:
                self._reading.warn(
                    f"Ignored column {quoted(name.strip())}, which is the same in all of a run's "
                    "rows, and so seems to be the run's total. If it is each attempt's, choose it "
                    "with --column."
                )
        return self._is_total[name]

    def _is_same_within_runs(self, name: str) -> bool:
        by_run: dict[tuple[str, ...], str] = {}
        rows = 0
        for batch in self._look_ahead():
            if name in batch.names:
                runs = (at for at, to in enumerate(fields_of(batch.names)) if to in _OF_A_RUN)
                columns = map(batch.column, (batch.names.index(name), *runs))
                for value, *run in zip(*(map(str, each) for each in columns), strict=True):
                    if by_run.setdefault(tuple(run), value) != value:
                        return False
                rows += len(batch.places)
        return rows >= _FEWEST_ALIKE * len(by_run)

    def _holds_none(self, name: str, field: str) -> bool:
        kind, is_there = self._notation.kind_of(name, field), False
        for batch in self._look_ahead():
            if name in batch.names:
                is_there = True
                values = batch.column(batch.names.index(name))
                given = map(_count_of, values) if field == "tool_calls" else values
                if any(_is_meant(value, kind, is_guess(name)) for value in given):
                    return False
        return is_there


def _are_alike(values: Sequence[Any]) -> bool:
    return any(values) and len(set(values)) * _FEWEST_ALIKE <= len(values)


def _is_meant(value: object, kind: Kind, by_guess: bool) -> bool:
    """Whether the value is one for the field, even if a wrong one."""
    if isinstance(value, list | dict):
        return False
    with suppress(Invalid):
        return kind.parse(value) is not None
    try:
        check_cell(value)
    except Invalid:
        return True
    return not by_guess or bool(_NUMBER.match(str(value)[:100]))


def _count_of(calls: object) -> object:
    """Of a list of calls, or of each tool's count."""
    if isinstance(calls, list):
        return len(calls)
    if isinstance(calls, dict) and all(type(count) is int for count in calls.values()):
        return calls.get("total", sum(calls.values()))
    return calls
