"""Reads two result files as two boards with the same tasks, to compare them."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from heldout.boards.analysis.change import Change, Side, change_between
from heldout.boards.assemble import BoardParts, assemble_board
from heldout.boards.refusals import listed
from heldout.faults import Refused, counted, quoted
from heldout.formats.options import Options
from heldout.ingest.local import LocalSuite
from heldout.suites.attribution import NO_MODEL
from heldout.suites.manifest import Manifest

ROLES = ("NEW", "OLD")
TO_SEE_KEYS = "Add --show-keys to read more."


class ResultFile(NamedTuple):
    path: Path
    # What messages and the report call it.
    name: str
    # The one to compare, if the file has several.
    profile: str = ""


def compare_files(
    new: ResultFile,
    old: ResultFile,
    manifest: Manifest | None,
    options: Options,
    warn: Callable[[str], None],
    *,
    hide_keys: bool = False,
) -> Change:
    """With `hide_keys`, no name, warning or refusal holds a task's key."""
    if manifest:
        # These two decide what a site may publish. Whoever has both files can see it all.
        rules = manifest.rules.model_copy(update={"calibration": "optional", "per_task": "public"})
        manifest = manifest.model_copy(update={"rules": rules})
    # Each file has a suite of its own: in one, an unchanged run would be taken for a second copy.
    numbers: dict[str, int] = {}
    suites = [(file, LocalSuite(manifest, None, numbers)) for file in (new, old)]
    warnings = []
    for (file, suite), role in zip(suites, ROLES, strict=True):
        with without_keys(role) if hide_keys else nullcontext():
            warnings.append([each for each in suite.add(file.path, options) if each != NO_MODEL])
    names = {number: key for key, number in numbers.items()}
    if hide_keys:
        ids = {task.key: task.id for task in manifest.tasks} if manifest else {}
        names = {number: ids.get(key) or f"#{number}" for key, number in numbers.items()}
    sides = []
    for (file, suite), role, own in zip(suites, ROLES, warnings, strict=True):
        name = role if hide_keys and _holds_a_key(file.name, numbers) else file.name
        for warning in keyless(own, numbers) if hide_keys else own:
            warn(f"{name}: {warning}")
        sides.append(_side(file._replace(name=name), suite.parts(), names))
    return change_between(*sides)


def keyless(warnings: list[str], keys: Collection[str] = ()) -> list[str]:
    """What a warning quotes may be the key of a row that was left out."""
    shown = [each for each in warnings if not (_quotes(each) or _holds_a_key(each, keys))]
    if withheld := len(warnings) - len(shown):
        shown.append(f"{counted(withheld, 'warning')} may name a task. {TO_SEE_KEYS}")
    return shown


@contextmanager
def without_keys(subject: str) -> Iterator[None]:
    """Takes from a refusal whatever may name a task."""
    try:
        yield
    except Refused as refusal:
        if not (refusal.faults or _quotes(refusal.message)):
            raise
        codes = ", ".join(sorted({each.code for each in refusal.faults} or {refusal.code}))
        message = f"{subject} was refused ({codes}). The details may name a task. {TO_SEE_KEYS}"
        raise Refused(message, code=refusal.code) from None


def _quotes(text: str) -> bool:
    return bool(re.search(r"""(?<!\w)['"]""", text))


def _holds_a_key(text: str, keys: Collection[str]) -> bool:
    found = (key for key in keys if key in text)
    return any(re.search(rf"(?<![^\W_]){re.escape(key)}(?![^\W_])", text) for key in found)


def _side(file: ResultFile, parts: BoardParts, names: dict[int, str]) -> Side:
    found = list(parts.totals)
    if not found:
        raise Refused(f"{file.name} has no attempt to compare.")
    if file.profile and file.profile not in found:
        raise Refused(f"{file.name} has no profile {quoted(file.profile)}. It has {listed(found)}.")
    if not file.profile and len(found) > 1:
        raise Refused(
            f"{file.name} holds several configurations: {listed(found)}. "
            "Choose one with --new-profile or --old-profile."
        )
    chosen = file.profile or found[0]
    tasks = {at: replace(task, id=names[at]) for at, task in parts.tasks.items()}
    alone = replace(parts, tasks=tasks, totals={chosen: parts.totals[chosen]}, by_answer_key=())
    name = f"{chosen} in {file.name}" if file.profile else file.name
    return Side(name, assemble_board(alone)[0], 0)
