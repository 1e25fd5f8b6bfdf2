"""What a version takes from the one before besides its attempts, and marks that look wrong."""

from collections.abc import Iterator, Mapping

from heldout.faults import quoted
from heldout.suites.missing import listed_keys, prompt_to_mark
from runs.lineage.digests import carried_digests
from runs.models import Dismissal
from tasks.lineage import Lineage
from tasks.models import SuiteVersion
from tasks.version_tasks import tasks_by_key


def carry_dismissals(version: SuiteVersion) -> None:
    """A false alarm stays one while the task and its answers are the same."""
    base = Lineage(version.suite_id).base_of(version)
    if base is None or not base.dismissals.exists():
        return
    now, then = tasks_by_key(version), tasks_by_key(base)
    same = {
        use.task_id
        for key, use in now.items()
        if key in then and not use.changed and use.answers == then[key].answers
    }
    Dismissal.objects.bulk_create(
        Dismissal(version=version, task_id=task, kind=kind, since=version.since)
        for task, kind in base.dismissals.values_list("task", "kind")
        if task in same
    )


def drop_carried_dismissals(version: SuiteVersion) -> None:
    """Those at tasks that turn out to have changed, whose flags nobody has looked at."""
    changed = version.tasks.current().filter(changed=True).values("task")
    version.dismissals.filter(since=version.since, task__in=changed).delete()


def doubtful_marks(version: SuiteVersion, digests: Mapping[str, str]) -> Iterator[str]:
    """`digests` are those of the tasks' files, if the manifest came with them."""
    if (base := Lineage(version.suite_id).base_of(version)) is None:
        return
    now, then = tasks_by_key(version), tasks_by_key(base)
    unmarked = {key for key in now.keys() & then.keys() if not now[key].changed}
    if again := {key for key in now.keys() - unmarked if key in then and then[key].changed}:
        yield (
            f"Version {quoted(base.label)} marked {listed_keys(again)} as changed too. If there "
            "has been no change since then, remove `changed` and import the manifest again."
        )
    if version.carry_from:
        ran = carried_digests(version, unmarked & digests.keys())
        differ = {key for key in ran if ran[key] != [digests[key]]}
        differ |= {key for key in unmarked if then[key].prompt not in ("", now[key].prompt)}
        if differ:
            yield prompt_to_mark(differ, base.label)
