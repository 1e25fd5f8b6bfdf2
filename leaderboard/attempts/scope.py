"""Which attempts the failures and the search are about: a version's, a profile's or a run's."""

from dataclasses import dataclass
from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from heldout.boards.refusals import NotShown
from heldout.failures.groups import Tried
from leaderboard.boards.links import board_url
from leaderboard.boards.selection import Selection, resolve, suite_state
from leaderboard.portal.private_pages import is_owner
from runs.models import Run
from tasks.models import SuiteVersion


@dataclass(frozen=True)
class Scope:
    version: SuiteVersion
    # All that have results in the version.
    profiles: list[str]
    profile: str | None
    run: Run | None

    @property
    def query(self) -> str:
        chosen = {"profile": self.profile, "run": self.run and self.run.pk}
        return urlencode({"version": self.version.label} | {k: v for k, v in chosen.items() if v})

    @property
    def board_url(self) -> str:
        return board_url(Selection(self.version.suite.slug, self.version.label))

    @property
    def runs(self) -> QuerySet[Run]:
        runs = Run.objects.filter(entry__version=self.version).current()
        runs = runs.filter(entry__profile=self.profile) if self.profile else runs
        return runs.filter(pk=self.run.pk) if self.run else runs

    def holds(self, attempt: Tried) -> bool:
        is_of_run = self.run is None or self.run.pk == attempt.run
        return is_of_run and self.profile in (None, attempt.profile)


def owners_version(request: HttpRequest, user: User, slug: str) -> SuiteVersion:
    """The version that the address chooses. Anyone but an owner gets 404."""
    if not is_owner(user):
        raise Http404
    try:
        return resolve(Selection(slug, request.GET.get("version") or None), suite_state(slug))[0]
    except NotShown:
        raise Http404 from None


def scope_of(request: HttpRequest, user: User, slug: str) -> Scope:
    version = owners_version(request, user, slug)
    runs = Run.objects.filter(entry__version=version).current()
    profiles = sorted(runs.values_list("entry__profile", flat=True).distinct())
    profile, run_id = request.GET.get("profile") or None, request.GET.get("run", "")
    if profile not in (None, *profiles) or (run_id and not run_id.isdecimal()):
        raise Http404
    runs = runs.select_related("entry", "upload").defer("entry__totals")
    run = get_object_or_404(runs, pk=int(run_id[:18])) if run_id else None
    return Scope(version, profiles, profile, run)
