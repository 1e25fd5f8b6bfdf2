"""How a suite's versions follow from each other."""

from collections import defaultdict

from heldout.boards.tasks import natural_order
from tasks.models import Suite, SuiteVersion, VersionTask


class Lineage:
    def __init__(self, suite_id: int) -> None:
        self.versions = list(SuiteVersion.objects.filter(suite=suite_id).select_related("suite"))
        self._changed: dict[int, set[int]] = defaultdict(set)
        if len(self.versions) > 1:
            marked = VersionTask.objects.filter(version__suite=suite_id, changed=True)
            for version, task in marked.current().values_list("version", "task"):
                self._changed[version].add(task)

    def base_of(self, version: SuiteVersion) -> SuiteVersion | None:
        """The version that its `changed` marks compare it with: its `carry_from`, or the last."""
        earlier = [each for each in self.versions if each.pk < version.pk]
        carried = [each for each in earlier if each.pk == version.carry_from_id]
        return (carried or earlier)[-1] if earlier else None

    def changed_between(self, one: SuiteVersion, other: SuiteVersion) -> set[int]:
        """The tasks at which an attempt in one version is no attempt in the other."""
        changed: set[int] = set()
        while one.pk != other.pk:
            one, other = sorted((one, other), key=lambda each: each.pk)
            changed |= self._changed[other.pk]
            other = self.base_of(other) or one
        return changed

    def followers_of(self, version: SuiteVersion) -> list[SuiteVersion]:
        """The version, and those for which its `changed` marks hold too. Oldest first."""
        found = [version]
        for each in self.versions:
            if self.base_of(each) in found:
                found.append(each)
        return found

    def same_tasks(self, one: SuiteVersion, other: SuiteVersion) -> set[int]:
        return (tasks_of(one) & tasks_of(other)) - self.changed_between(one, other)

    def sources_of(self, version: SuiteVersion) -> list[SuiteVersion]:
        """The versions whose attempts count in this one, nearest first."""
        base = self.base_of(version) if version.carry_from_id else None
        return [base, *self.sources_of(base)] if base else []

    def carried_into(self, version: SuiteVersion) -> list[SuiteVersion]:
        """The versions in which this one's attempts count, oldest first."""
        return [each for each in self.versions if version in self.sources_of(each)]


def predecessors(suite: Suite, carry_from: str | None) -> list[SuiteVersion]:
    """The versions whose decisions a new one keeps: the one that it carries from, and the last."""
    versions = list(suite.versions.all())
    return [each for each in versions if each.label == carry_from or each == versions[-1]]


def rows_before(
    suite: Suite, version: SuiteVersion | None, carry_from: str | None
) -> dict[str, list[VersionTask]]:
    """By key, each task's last row in the version, or else its rows in the versions before.

    Those are its row in `carry_from` and in the last version to have it. None is a new version.
    """
    rows = VersionTask.objects.filter(version__suite=suite).select_related("task").defer("prompt")
    earlier = (rows.filter(version__lt=version) if version else rows).current()
    found = {row.task.key: [row] for row in earlier.order_by("version").iterator()}
    for row in earlier.filter(version__label=carry_from) if carry_from else ():
        found[row.task.key].append(row)
    own = rows.filter(version=version).order_by("pk").iterator() if version else ()
    return found | {row.task.key: [row] for row in own}


def tasks_of(version: SuiteVersion) -> set[int]:
    return set(VersionTask.objects.filter(version=version).current().values_list("task", flat=True))


def with_same_answers(one: SuiteVersion, other: SuiteVersion) -> set[int]:
    graded = VersionTask.objects.exclude(answers=[]).current().values_list("task", "answers")
    theirs = dict(graded.filter(version=other))
    return {task for task, answers in graded.filter(version=one) if theirs.get(task) == answers}


def task_changes(version: SuiteVersion) -> dict[str, object]:
    """How its tasks differ from those of the version before, in public IDs, for the history."""
    base = Lineage(version.suite_id).base_of(version)
    if base is None:
        return {}
    then, now = (
        {
            public_id: (status == VersionTask.Status.RETIRED, changed)
            for public_id, status, changed in VersionTask.objects.filter(version=each)
            .current()
            .values_list("task__public_id", "status", "changed")
        }
        for each in (base, version)
    )
    before, after = ({key for key, (gone, _) in each.items() if not gone} for each in (then, now))
    restored = after & then.keys() - before
    found = {
        "added": after - then.keys(),
        "changed_tasks": {key for key in after & then.keys() if now[key][1]},
        "removed": before - after,
        "restored": restored,
    }
    lists = {name: sorted(ids, key=natural_order) for name, ids in found.items()}
    return {"base": base.label, **lists}
