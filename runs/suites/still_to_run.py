"""What each profile still has to run in a version."""

from django.utils import timezone

from heldout.suites.missing import Missing
from runs.ledger.comparability import carried_digests
from runs.ledger.totals import cells_by_profile
from runs.models import Profile, Run
from tasks.embargo import embargo_on
from tasks.lineage import Lineage
from tasks.models import SuiteVersion


def still_to_run(version: SuiteVersion) -> Missing:
    """The tasks with no graded attempt, for the profiles of this version and of the one before."""
    keys = dict(version.posed_tasks().order_by("task__key").values_list("task", "task__key"))
    versions = filter(None, [version, Lineage(version.suite_id).base_of(version)])
    runs = Run.objects.filter(entry__version__in=list(versions)).current()
    profiles = Profile.objects.filter(
        pk__in=runs.values("entry__profile"), standing__retired_at=None
    )
    cells = cells_by_profile(version, version.suite.revision)
    is_embargoed = embargo_on(version, timezone.now().date())
    lacking = {}
    for profile in profiles.values_list("pk", flat=True):
        own = cells.get(profile)
        done = () if own is None else set(own["task"][own["passed"] + own["failed"] > 0].tolist())
        missing = [key for task, key in keys.items() if task not in done]
        # Under an embargo, an upload must cover every task.
        lacking[profile] = list(keys.values()) if missing and is_embargoed else missing
    digests = carried_digests(version, keys.values())
    return Missing(
        suite=version.suite.slug, version=version.label, profiles=lacking, digests=digests
    )
