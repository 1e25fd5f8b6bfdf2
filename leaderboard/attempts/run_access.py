"""Who may see a run's attempts, and how much of them."""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from leaderboard.portal.private_pages import is_owner
from runs.models import Attempt, Run
from tasks.embargo import embargo_on
from tasks.models import SuiteVersion, VersionTask


@dataclass(frozen=True)
class RunAccess:
    run: Run
    is_owner: bool
    # For a submitter under an embargo. Then even a correction to one attempt must not show.
    is_embargoed: bool

    @property
    def version(self) -> SuiteVersion:
        return self.run.entry.version

    @property
    def history(self) -> QuerySet[Attempt]:
        """Every row that the run's attempts have had."""
        rows = Attempt.objects.filter(entry=self.run.entry, run=self.run).select_related("task")
        return rows.filter(since=self.run.since) if self.is_embargoed else rows

    @property
    def attempts(self) -> QuerySet[Attempt]:
        """One row for each attempt that is on the board, or was until the run was withdrawn."""
        return self.history if self.is_embargoed else self.history.filter(until=self.run.until)

    def shows_verdict(self, task: VersionTask | None) -> bool:
        """A submitter sees no more of a verdict than the board shows to everyone."""
        is_public = task is not None and task.status == VersionTask.Status.ACTIVE
        return self.is_owner or (is_public and not self.is_embargoed)


def access_to(user: User, run_id: int) -> RunAccess:
    """Someone else's run gives 404, as if it did not exist."""
    owner = is_owner(user)
    runs = Run.objects.select_related(
        "entry__version__suite", "upload__artifact", "upload__submitter"
    )
    runs = runs.defer("entry__totals") if owner else runs.filter(upload__submitter=user)
    run = get_object_or_404(runs, pk=run_id)
    embargo = not owner and embargo_on(run.entry.version, timezone.now().date())
    return RunAccess(run, owner, bool(embargo))
