"""What the site knows of who has held a version's tasks."""

from collections.abc import Iterator

from django.db.models import QuerySet

from heldout.faults import Code
from runs.models import Upload
from tasks.lineage import Lineage
from tasks.models import SuiteVersion

Status = Upload.Status
_PASSED_THE_CHECK = (Status.CHECKED, Status.IN_REVIEW, Status.PUBLISHED, Status.WITHDRAWN)
# For a row of `tasks_suite`: a number that changes whenever `outsiders_have_held` could without a
# new revision. It is SQL so that the one query behind a cached page can ask for it too.
OUTSIDE_UPLOADS = (
    "SELECT CAST(SUM(sent.id) AS BIGINT) FROM runs_upload sent "
    "JOIN tasks_suiteversion target ON target.id = sent.version_id "
    "WHERE target.suite_id = tasks_suite.id AND NOT sent.by_owner "
    "AND sent.status NOT IN ('received', 'processing')"
)


def versions_sharing(version: SuiteVersion) -> dict[SuiteVersion, int]:
    """Each version, earlier or later, that has some of its tasks unchanged, and how many."""
    own = set(version.posed_tasks().values_list("task", flat=True))
    lineage = Lineage(version.suite_id)
    found = {}
    for other in lineage.versions:
        # A task that has left a version since was still handed out with it.
        had = own if other == version else set(other.tasks.values_list("task", flat=True))
        if shared := (own & had) - lineage.changed_between(other, version):
            found[other] = len(shared)
    return found


def showing_tasks(uploads: QuerySet[Upload]) -> Iterator[Upload]:
    """Those that name a task of their version, whatever became of them."""
    for upload in uploads.defer("task_digests", "ran_with", "warnings").iterator(100):
        if upload.status in _PASSED_THE_CHECK or _names_a_task(upload):
            yield upload


def outsiders_have_held(version: SuiteVersion) -> bool:
    """Whether anyone but the owner has sent or made results for some of its tasks."""
    sent = Upload.objects.filter(version__in=versions_sharing(version), by_owner=False)
    return sent.filter(status__in=_PASSED_THE_CHECK).exists() or any(showing_tasks(sent))


def _names_a_task(upload: Upload) -> bool:
    if "tasks_named" in upload.checked_against:
        return bool(upload.checked_against["tasks_named"])
    # It has passed a check before, or was rejected by a release that did not count.
    has_unknown = any(fault["code"] == Code.UNKNOWN_TASK for fault in upload.faults)
    return bool(upload.configurations) and not has_unknown
