"""Checks that an upload ran the same tasks, agent and conditions as the results before it.

It goes by the digests that `heldout run` records.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db.models import QuerySet

from heldout.faults import counted, first_of, quoted
from heldout.ingest.staging import Stage
from heldout.suites.conditions import RanWith, mixed_conditions, refuse_other_code
from heldout.suites.missing import SHOWN_KEYS, listed_keys, prompt_to_mark
from runs.models import Run, Upload
from tasks.lineage import Lineage
from tasks.models import SuiteVersion, VersionTask

# By task key.
Digests = dict[str, list[str]]


def last_digests(version: SuiteVersion, keys: Collection[str], but: int | None = None) -> Digests:
    """Each task's digest in the last published upload that has one, ignoring upload `but`."""
    published = version.uploads.filter(status=Upload.Status.PUBLISHED, added__gt=0)
    uploads = published.exclude(pk=but or 0).exclude(task_digests={}).order_by("-pk")
    found: Digests = {}
    for theirs in uploads.values_list("task_digests", flat=True).iterator(20) if keys else ():
        found = {key: theirs[key] for key in keys if key in theirs} | found
        if len(found) == len(keys):
            break
    return found


def earlier_digests(version: SuiteVersion, keys: Collection[str]) -> Digests:
    """The tasks' digests in the version before."""
    lineage, wanted = Lineage(version.suite_id), set(keys)
    found: Digests = {}
    base: SuiteVersion | None = version
    while wanted and base and (base := lineage.base_of(base)):
        found |= last_digests(base, wanted)
        wanted -= found.keys() | marked_keys(base)
    return found


def carried_digests(version: SuiteVersion, keys: Collection[str]) -> Digests:
    return earlier_digests(version, set(keys) - marked_keys(version)) if version.carry_from else {}


def marked_keys(version: SuiteVersion) -> set[str]:
    marked = VersionTask.objects.filter(version=version, changed=True).current()
    return set(marked.values_list("task__key", flat=True))


def digests_of(upload: Upload, stage: Stage) -> Digests:
    """The upload's task digests, less any from before the task was marked as changed."""
    found, outdated = stage.checker.task_digests, _outdated(upload, stage)
    own = {key: sorted(each.difference(outdated.get(key, ()))) for key, each in found.items()}
    return {key: digests for key, digests in own.items() if digests}


def changed_tasks(upload: Upload, stage: Stage) -> str | None:
    """Compares each task with the last published upload that has its digest."""
    if not (own := digests_of(upload, stage)):
        return None
    version = upload.version
    carried = carried_digests(version, own)
    if version.carry_from and (changed := {key for key in carried if carried[key] != own[key]}):
        return prompt_to_mark(changed, version.carry_from.label)
    earlier = last_digests(version, own, but=upload.pk)
    changed = {
        key for key, found in own.items() if len(found) > 1 or earlier.get(key, found) != found
    }
    if not changed:
        return None
    return (
        f"The prompt, files or services of {counted(len(changed), 'task')} changed within this "
        f"version: {first_of(map(quoted, sorted(changed)), SHOWN_KEYS)}. Results from before and "
        "after may not compare, and a new version would keep them apart."
    )


def unchanged_tasks(upload: Upload, stage: Stage) -> str | None:
    """Warns of a file that seems to have been run before a task was fixed."""
    if not (outdated := _outdated(upload, stage)):
        return None
    return (
        f"The file ran {listed_keys(set(outdated))} with the same prompt, files and services as "
        "before, though this version marks them as changed. Check that it is no older run."
    )


def _outdated(upload: Upload, stage: Stage) -> Digests:
    if not (found := stage.checker.task_digests):
        return {}
    before = earlier_digests(upload.version, marked_keys(upload.version) & found.keys())
    return {key: digests for key, digests in before.items() if found[key].intersection(digests)}


def ran_with(runs: QuerySet[Run]) -> dict[str, RanWith]:
    """By profile."""
    found: dict[str, RanWith] = defaultdict(RanWith)
    rows = runs.exclude(upload__ran_with={}).values_list("entry__profile", "upload__ran_with")
    for profile, stored in rows.distinct():
        if own := stored.get(profile):
            found[profile] |= RanWith(set(own["agent_digests"]), set(own["conditions"]))
    return found


def stored_conditions(stage: Stage) -> dict[str, object]:
    return {
        profile: {"agent_digests": sorted(own.agent_digests), "conditions": sorted(own.conditions)}
        for profile, own in stage.checker.ran_with.items()
    }


def check_agents(upload: Upload, stage: Stage) -> None:
    refuse_other_code(upload.filename, stage.checker.ran_with, _published_conditions(upload, stage))


def on_conditions(upload: Upload, stage: Stage) -> Iterable[str]:
    return mixed_conditions(stage.checker.ran_with, _published_conditions(upload, stage))


def _published_conditions(upload: Upload, stage: Stage) -> dict[str, RanWith]:
    """What the profiles' published runs ran with, wherever the upload would count."""
    if not (profiles := list(stage.checker.ran_with)):
        return {}
    versions = [upload.version, *Lineage(upload.version.suite_id).carried_into(upload.version)]
    runs = Run.objects.filter(entry__version__in=versions, entry__profile__in=profiles)
    return ran_with(runs.current())
