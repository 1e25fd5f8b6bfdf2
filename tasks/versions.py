"""Stores a manifest as a version, and tells how a manifest differs from a stored one."""

from dataclasses import dataclass
from typing import Any

from heldout.boards.refusals import listed
from heldout.faults import Faults, counted, quoted
from heldout.suites.calibration import is_calibrated
from heldout.suites.manifest import VISIBILITIES, Manifest, Rules, TaskSpec, task_place
from tasks.lineage import predecessors, rows_before
from tasks.models import Suite, SuiteVersion, VersionTask
from tasks.opaque_ids import check_given_ids, register_tasks
from tasks.version_tasks import settle_status, supersede, tasks_by_key

DESCRIPTION = ("title", "summary", "about", "grading", "contract", "source")
# A task's fields that decide how it counts. Its others only describe it.
COUNTING_FIELDS = ("category", "group", "answers")
# No board shows these, so they are changed in place.
PRIVATE_FIELDS = ("prompt", "date", "prompt_by", "review")
PRIVATE_TEXTS = {*PRIVATE_FIELDS, "canary"}
DESCRIBING_FIELDS = (*PRIVATE_FIELDS, "calibration")
CORRECTED_BY = {"answers": "answers", "answer_key": "key", "per_task": "embargo"}


@dataclass
class ManifestChanges:
    # Changes to the tasks or the rules, which would alter published numbers.
    counting: Faults
    # The names of the descriptive fields that changed.
    descriptions: list[str]
    # The `changed` marks that differ, by task key. They may change even once there are results.
    marks: dict[str, bool]


def create_version(suite: Suite, manifest: Manifest, revision: int) -> SuiteVersion:
    version = SuiteVersion(suite=suite, label=manifest.version, since=revision)
    before = predecessors(suite, manifest.carry_from)
    stated = manifest.stated_visibility
    # Only a manifest that newly asks for it makes a version more visible than those before it.
    limits = [each.visibility for each in before if stated in (None, each.declared_visibility)]
    version.visibility = max([manifest.visibility, *limits], key=VISIBILITIES.index)
    declared = [each.declared_visibility for each in before]
    version.declared_visibility = stated or widest(version.visibility, *declared)
    replace_version(version, manifest, revision)
    if version.visibility == "private":
        version.private_spans.create(since=0)
    return version


def widest(*visibilities: str) -> str:
    return min(visibilities, key=VISIBILITIES.index)


def replace_version(version: SuiteVersion, manifest: Manifest, revision: int) -> None:
    """Make a version that has no results say exactly what the manifest says."""
    version.rules_data = manifest.rules.stored()
    version.carry_from = source_for(version, manifest)
    _describe(version, manifest)
    task_ids = register_tasks(version.suite, manifest.tasks)
    current = VersionTask.objects.filter(version=version).current()
    earlier = rows_before(version.suite, version, manifest.carry_from)
    current.update(until=revision)
    source = tasks_by_key(version.carry_from) if version.carry_from else {}
    posed = []
    for spec in manifest.tasks:
        use = VersionTask(
            version=version, task_id=task_ids[spec.key], since=revision, **_stored(spec)
        )
        use.answer_key = manifest.rules.answer_key or ""
        if spec.key in source and not spec.changed:
            use.shown = source[spec.key].shown
        # What artifacts have shown of a task stays true, and so does its retirement.
        for row in earlier.get(spec.key, ()):
            if row.version_id == version.pk:
                use.shown = row.shown
            if row.status == row.Status.RETIRED:
                use.status = row.status
        settle_status(use, manifest.rules)
        posed.append(use)
    VersionTask.objects.bulk_create(sorted(posed, key=lambda use: use.task_id), batch_size=1000)


def source_for(version: SuiteVersion, manifest: Manifest) -> SuiteVersion | None:
    """The version that the manifest's `carry_from` names."""
    if manifest.carry_from is None:
        return None
    earlier = {each.label: each for each in version.suite.versions.filter(since__lt=version.since)}
    faults = Faults()
    if (source := earlier.get(manifest.carry_from)) is None:
        known = f"use {listed(list(earlier))}"
        cause = f"{quoted(manifest.carry_from)} is no earlier version of {version.suite}; {known}"
        faults.add("", "carry_from", cause)
    elif source.rules.pass_threshold != manifest.rules.pass_threshold:
        cause = (
            f"was {source.rules.pass_threshold} when the attempts of version "
            f"{quoted(source.label)} were judged; keep it, or send their files again "
            "without carry_from"
        )
        faults.add("rules", "pass_threshold", cause)
    faults.refuse_if_any("The manifest")
    return source


def update_version(version: SuiteVersion, manifest: Manifest, revision: int) -> None:
    """Take the manifest's descriptions and declared checks, and leave the rest as it is."""
    _describe(version, manifest)
    uses, declared = tasks_by_key(version), []
    for spec in manifest.tasks:
        use, wanted = uses[spec.key], _stored(spec)
        if edits := {it: wanted[it] for it in PRIVATE_FIELDS if getattr(use, it) != wanted[it]}:
            vars(use).update(edits)
            version.tasks.filter(task=use.task_id).update(**edits)
        if use.calibration != wanted["calibration"]:
            use.calibration = wanted["calibration"]
            settle_status(use, manifest.rules)
            declared.append(use)
    supersede(declared, revision)


def compare(version: SuiteVersion, manifest: Manifest) -> ManifestChanges:
    check_given_ids(manifest.tasks, dict(version.suite.tasks.values_list("key", "public_id")))
    edited = {name for name in DESCRIPTION if getattr(version, name) != getattr(manifest, name)}
    if version.canary != (manifest.canary or ""):
        edited.add("canary")
    counting, marks = Faults(), {}
    if version.carry_from and version.carry_from.label != manifest.carry_from:
        counting.add("", "carry_from", f"was {quoted(version.carry_from.label)}")
    for name in Rules.model_fields:
        was, wanted = getattr(version.rules, name), getattr(manifest.rules, name)
        if was != wanted:
            counting.add("rules", name, f"was {was}, and would become {wanted}{_how(name)}")

    uses, required = tasks_by_key(version), version.rules.calibration == "required"
    for index, spec in enumerate(manifest.tasks):
        use = uses.pop(spec.key, None)
        if use is None:
            counting.add(task_place(index), "key", "is not among this version's tasks")
            continue
        changed = [name for name, value in _stored(spec).items() if getattr(use, name) != value]
        edited.update(name for name in changed if name in DESCRIBING_FIELDS)
        if "changed" in changed:
            marks[spec.key] = spec.changed
        for name in changed:
            if name in COUNTING_FIELDS:
                counting.add(task_place(index), name, f"differs from this version's{_how(name)}")
        must_stay = use.status == use.Status.ACTIVE and required
        if must_stay and not is_calibrated(_stored(spec)["calibration"], use.shown):
            cause = "would take the task off the board, as only retiring it may"
            counting.add(task_place(index), "calibration", cause)
    if left_out := sum(use.status != use.Status.RETIRED for use in uses.values()):
        counting.add("", "tasks", f"leaves out {counted(left_out, 'task')} of this version")
    return ManifestChanges(counting, sorted(edited), marks)


def _how(name: str) -> str:
    command = CORRECTED_BY.get(name)
    return f" (within a version, `heldout correct {command}` changes this)" if command else ""


def _describe(version: SuiteVersion, manifest: Manifest) -> None:
    for name in DESCRIPTION:
        setattr(version, name, getattr(manifest, name))
    version.canary = manifest.canary or ""
    version.save()


def _stored(spec: TaskSpec) -> dict[str, Any]:
    return {
        "prompt": spec.prompt,
        "date": spec.date,
        "prompt_by": spec.prompt_by or "",
        "review": spec.review,
        "category": spec.category or "",
        "group": spec.group or "",
        "changed": spec.changed,
        "calibration": spec.calibration.model_dump(exclude_none=True),
        "answers": [list(pair) for pair in spec.answers.items()],
    }
