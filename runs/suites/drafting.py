"""Manifests for an owner who writes none: a suite's first, and a version's next."""

import re
from collections.abc import Collection, Iterable
from itertools import count

from heldout.suites.documents import check_document
from heldout.suites.manifest import Manifest, load_manifest
from tasks.models import SuiteVersion
from tasks.stored_manifest import manifest_of, manifest_text


def first_manifest(slug: str, label: str | None, keys: Iterable[str], **more: str) -> Manifest:
    """`more` is more of the manifest, such as its title."""
    table = {"slug": slug, "title": slug, "version": label or "1", "tasks": _tables(keys), **more}
    return check_document(table, Manifest, "The new suite")


def next_label(version: SuiteVersion) -> str:
    """Such as "2" after "1", and "v1.3" after "v1.2"."""
    taken = set(version.suite.versions.values_list("label", flat=True))
    found = re.fullmatch(r"(.*?)(\d+)", version.label)
    stem, digits = found.groups() if found else (f"{version.label}-", "1")
    labels = (f"{stem}{number:0{len(digits)}}" for number in count(int(digits) + 1))
    return next(label for label in labels if label not in taken)


def next_manifest(
    version: SuiteVersion,
    label: str,
    *,
    carries: bool = True,
    added: Iterable[str] = (),
    changed: Collection[str] = (),
    dropped: Collection[str] = (),
) -> Manifest:
    """A private draft, so that visitors keep the board they have until it is launched."""
    table = manifest_of(version).model_dump(exclude_unset=True, exclude={"carry_from"})
    kept = [task for task in table["tasks"] if task["key"] not in dropped]
    for task in kept:
        task.pop("changed", None)
        if task["key"] in changed:
            # What was declared of the old task says nothing of the new one.
            task.pop("calibration", None)
            task["changed"] = True
    table |= {"version": label, "visibility": "private", "tasks": kept + _tables(added)}
    table |= {"carry_from": version.label} if carries else {}
    draft = check_document(table, Manifest, "The new version")
    # Only a loaded manifest is checked as a whole.
    return load_manifest(manifest_text(draft).encode(), "The new version")


def _tables(keys: Iterable[str]) -> list[dict[str, str]]:
    return [{"key": key} for key in dict.fromkeys(keys)]
