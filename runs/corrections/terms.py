"""Corrections to a version's terms: retiring a task, moving the embargo, dismissing a flag."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from heldout.faults import Refused, quoted
from heldout.suites.documents import check_document
from heldout.suites.manifest import Rules
from runs import journal
from runs.models import Dismissal, JournalLine
from tasks import version_tasks
from tasks.embargo import embargo_warnings, outlasting
from tasks.models import SuiteVersion, VersionTask

Status = VersionTask.Status


@transaction.atomic
def retire_task(
    version: SuiteVersion, public_id: str, actor: User | None, reason: str
) -> JournalLine:
    """Take a leaked or broken task off the board for every profile. Its ID is never reused."""
    reason = journal.required_reason(reason)
    version = journal.lock_version(version.pk)
    use = version_tasks.find_task(version, public_id)
    if use.status == Status.RETIRED:
        raise Refused(f"Task {public_id} is already retired.")
    use.status = Status.RETIRED
    version_tasks.supersede([use], journal.next_revision(version.suite))
    action = journal.Action.TASK_RETIRED
    line = journal.record(version, action, actor=actor, reason=reason, tasks=[public_id])
    later = VersionTask.objects.filter(task=use.task, version__gt=version, status=Status.ACTIVE)
    line.warnings = tuple(
        f"Task {public_id} stays on the board of version {quoted(label)}."
        for label in later.current().values_list("version__label", flat=True)
    )
    return line


@transaction.atomic
def restore_task(
    version: SuiteVersion, public_id: str, actor: User | None, reason: str
) -> JournalLine:
    """Put a retired task back on this version's board, with the attempts that it has there."""
    reason = journal.required_reason(reason)
    version = journal.lock_version(version.pk)
    use = version_tasks.find_task(version, public_id)
    if use.status != Status.RETIRED:
        raise Refused(f"Task {public_id} is not retired.")
    use.status = Status.ACTIVE
    version_tasks.settle_status(use, version.rules)
    version_tasks.supersede([use], journal.next_revision(version.suite))
    action = journal.Action.TASK_RESTORED
    return journal.record(version, action, actor=actor, reason=reason, tasks=[public_id])


@transaction.atomic
def change_embargo(
    version: SuiteVersion, per_task: str, actor: User | None, reason: str
) -> JournalLine:
    """`per_task` is "public", "hidden" or a date. It holds for earlier revisions too."""
    reason = journal.required_reason(reason)
    version = journal.lock_version(version.pk)
    rules = check_document(version.rules_data | {"per_task": per_task}, Rules, "The embargo")
    if rules == version.rules:
        raise Refused(f"per_task is already {rules.per_task}.")
    details: dict[str, Any] = {"per_task": str(rules.per_task), "was": str(version.rules.per_task)}
    version.rules_data = rules.stored()
    version.save(update_fields=["rules_data"])
    action = journal.Action.EMBARGO_CHANGED
    today = timezone.now().date()
    if other := outlasting(version, today):
        details["withheld_by"] = other.version
    line = journal.record(version, action, actor=actor, reason=reason, **details)
    line.warnings = tuple(embargo_warnings(version, today))
    return line


@transaction.atomic
def dismiss_flag(
    version: SuiteVersion, public_id: str, kind: str, actor: User | None, reason: str
) -> JournalLine:
    """Say that a suspected fault of the grader is none. The board counts one flag fewer."""
    reason = journal.required_reason(reason)
    version = journal.lock_version(version.pk)
    task = version_tasks.find_task(version, public_id).task
    since = journal.next_revision(version.suite)
    found = {"version": version, "task": task, "kind": kind}
    if not Dismissal.objects.get_or_create(**found, defaults={"since": since})[1]:
        raise Refused("This flag has already been dismissed.")
    return journal.record(version, journal.Action.FLAG_DISMISSED, actor=actor, reason=reason)
