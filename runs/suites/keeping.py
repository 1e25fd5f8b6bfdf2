"""Keeps what the owner has decided, where a manifest is silent or still has the old value.

A value is old if a correction or an edit has replaced it. Any other value is the owner's new word.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection
from datetime import date
from typing import Any

from django.utils import timezone

from heldout.faults import quoted
from heldout.suites.manifest import Manifest, Rules
from heldout.suites.missing import listed_keys
from runs.models import JournalLine
from tasks.lineage import predecessors, rows_before
from tasks.models import Suite, VersionTask
from tasks.version_tasks import tasks_by_key
from tasks.versions import DESCRIPTION

Action = JournalLine.Action


class Kept:
    """`manifest` is the given one with the decisions in it, and `warnings` name each of them."""

    def __init__(self, suite: Suite, given: Manifest, *, but: Collection[str] = ()) -> None:
        """`but` are the keys of tasks whose answers are taken as given, even if they are old."""
        self._suite, self._given = suite, given
        self._own = suite.versions.filter(label=given.version).first()
        self._before = [self._own] if self._own else predecessors(suite, given.carry_from)
        self._regrades = list(suite.journal.filter(action=Action.KEYS_CHANGED))
        self.warnings: list[str] = []
        # The version's `edited`, after this manifest.
        self.edited: dict[str, list[str]] = {}
        answers = self._answers(but)
        tasks = [
            spec.model_copy(update={"answers": answers[spec.key]}) if spec.key in answers else spec
            for spec in given.tasks
        ]
        names = {name for spec in tasks for name in spec.answers}
        answer_key = self._answer_key(names)
        self.grading_warnings = list(self.warnings)
        rules = given.rules.model_copy(update=answer_key | self._embargo() | self._ranked())
        self.manifest = given.model_copy(update={"rules": rules, "tasks": tasks, **self._texts()})

    def _answers(self, but: Collection[str]) -> dict[str, dict[str, str]]:
        old: dict[str, list[object]] = defaultdict(list)
        corrected: dict[str, list[object]] = defaultdict(list)
        for line in self._regrades:
            rows = line.version.tasks.filter(task__public_id__in=line.details["tasks"])
            for found, span in ((old, "until"), (corrected, "since")):
                for key, pairs in rows.filter(**{span: line.revision}).values_list(
                    "task__key", "answers"
                ):
                    found[key].append(pairs)
        current = rows_before(self._suite, self._own, self._given.carry_from) if old else {}
        kept = {}
        for spec in self._given.tasks:
            given = [list(pair) for pair in spec.answers.items()]
            if spec.key in old and spec.key not in but and (not given or given in old[spec.key]):
                for row in current.get(spec.key, ()):
                    if row.answers != given and row.answers in corrected[spec.key]:
                        kept[spec.key] = dict(row.answers)
        if kept:
            self.warnings.append(
                f"Kept the corrected answers of {listed_keys(set(kept))}. Put them in the "
                "manifest, or go back with `heldout correct answers MANIFEST --task KEY`."
            )
        return kept

    def _answer_key(self, names: set[str]) -> dict[str, Any]:
        given = self._given.rules.answer_key or ""
        lines = [line for line in self._regrades if line.details["counting"] is not None]
        replaced = VersionTask.objects.filter(
            version__suite=self._suite, until__in=[line.revision for line in lines]
        )
        if given and not replaced.filter(answer_key=given).exists():
            return {}
        corrected = {line.details["counting"] for line in lines} & {"", *names}
        for version in self._before:
            if (name := version.rules.answer_key or "") != given and name in corrected:
                self._warn_of("answer_key", name, "key")
                return {"answer_key": name or None}
        return {}

    def _embargo(self) -> dict[str, Any]:
        given = self._given.rules
        if "per_task" not in given.model_fields_set:
            rules = max((each.rules for each in self._before), key=_embargo_end, default=given)
            if rules.under_embargo(timezone.now().date()):
                self._warn_of("per_task", rules.per_task, "embargo")
            elif not self._own:
                return {}
            return {"per_task": rules.per_task}
        lines = list(self._suite.journal.filter(action=Action.EMBARGO_CHANGED))
        for rules in sorted((each.rules for each in self._before), key=_embargo_end, reverse=True):
            setting = [line for line in lines if line.details["per_task"] == str(rules.per_task)]
            if setting and rules.per_task != given.per_task and self._outranks(setting[-1], lines):
                self._warn_of("per_task", rules.per_task, "embargo")
                return {"per_task": rules.per_task}
        return {}

    def _outranks(self, line: JournalLine, lines: list[JournalLine]) -> bool:
        """Whether the embargo that this line set stands against the manifest's."""
        given = str(self._given.rules.per_task)
        # Lines from earlier releases do not say what they replaced.
        may_be_old = any(each.details.get("was", given) == given for each in lines)
        is_stricter = _embargo_end(self._given.rules) > _embargo_end(
            Rules(per_task=line.details["per_task"])
        )
        if not is_stricter or line.version == self._own:
            return may_be_old
        # Lift the manifest's embargo only if it is surely outdated, and the tasks are the same.
        old = {each.details.get("was") for each in lines}
        if given not in old - {each.details["per_task"] for each in lines}:
            return False
        if self._own and self._own.entries.exists():
            return True
        released = tasks_by_key(line.version)
        return all(spec.key in released and not spec.changed for spec in self._given.tasks)

    def _ranked(self) -> dict[str, Any]:
        is_silent = "ranked" not in self._given.rules.model_fields_set
        if not (is_silent and any(each.rules.ranked == "checked" for each in self._before)):
            return {}
        self.warnings.append(
            "Kept ranked = 'checked', as it was decided earlier. Put that in the manifest, or "
            "give a new version ranked = 'all'."
        )
        return {"ranked": "checked"}

    def _texts(self) -> dict[str, str]:
        kept: dict[str, str] = {}
        for version in self._before:
            for name, old in version.edited.items():
                given, now = getattr(self._given, name), getattr(version, name)
                is_same = tidy(given) == tidy(now)
                if is_same or name not in self._given.model_fields_set or digest_of(given) in old:
                    self.edited[name] = old
                    kept |= {} if is_same else {name: now}
        if kept:
            names = ", ".join(name for name in DESCRIPTION if name in kept)
            self.warnings.append(f"Kept the text that was edited in the admin: {names}.")
        return kept

    def _warn_of(self, rule: str, value: object, command: str) -> None:
        self.warnings.append(
            f"Kept {rule} = {quoted(str(value))}, as it was decided earlier. Put that in the "
            f"manifest, or change it with `heldout correct {command}`."
        )


def tidy(text: str) -> str:
    """Browsers send line ends as CRLF, and forms strip the text."""
    return re.sub(r"\r\n?", "\n", text).strip()


def digest_of(text: str) -> str:
    """Recognises a text that was replaced, without keeping a secret that it held."""
    return hashlib.sha256(tidy(text).encode()).hexdigest()


def _embargo_end(rules: Rules) -> date:
    if isinstance(rules.per_task, date):
        return rules.per_task
    return date.max if rules.per_task == "hidden" else date.min
