"""How many evaluations were started for a profile. These counts change with no new revision."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from django.db.models import Count, Q

from heldout.boards.analysis.runs import EvaluationCounts
from leaderboard.boards.selection import SuiteState
from runs.models import Evaluation, ProfileStanding, Upload
from tasks.models import SuiteVersion

_ENDINGS = ("finished", "cancelled", "failed", "withdrawn")


class Evaluated(NamedTuple):
    slug: str
    version: str
    title: str
    counts: EvaluationCounts


def evaluations_of(profile_id: str, states: Mapping[str, SuiteState]) -> tuple[Evaluated, ...]:
    """On each board that the visitor may see and that has any, newest version first."""
    started = Evaluation.objects.filter(started_at__isnull=False)
    own = started.filter(profile=profile_id).values_list("version", "status", "upload__status")
    by_version: dict[int, Counter[str]] = defaultdict(Counter)
    for pk, status, fate, count in own.annotate(Count("pk")):
        state = Evaluation(status=status, upload=Upload(status=fate) if fate else None).state
        by_version[pk][state if state in _ENDINGS else "under_way"] += count
    if not by_version:
        return ()
    owner = ProfileStanding.objects.filter(profile=profile_id).values("owner")
    owners = started.filter(Q(requester__in=owner) | Q(profile__standing__owner__in=owner))
    in_all = dict(owners.values_list("version").annotate(Count("pk")))
    found = []
    versions = SuiteVersion.objects.filter(pk__in=by_version).select_related("suite")
    for version in versions.order_by("suite__slug", "-pk"):
        slug, tally = version.suite.slug, by_version[version.pk]
        if slug in states and states[slug].shows(version):
            counts = EvaluationCounts(
                started=tally.total(), by_its_owner=in_all.get(version.pk), **tally
            )
            found.append(Evaluated(slug, version.label, version.title, counts))
    return tuple(found)
