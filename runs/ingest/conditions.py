"""Compares what an upload's profiles ran with to what their rows already hold."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import QuerySet

from heldout.ingest.staging import Stage
from heldout.suites.conditions import RanWith, mixed_conditions, refuse_other_code
from runs.models import Run, Upload
from tasks.lineage import Lineage


def ran_with(runs: QuerySet[Run]) -> dict[str, RanWith]:
    """By profile."""
    found: dict[str, RanWith] = defaultdict(RanWith)
    for profile, stored in runs.exclude(upload__ran_with={}).values_list(
        "entry__profile", "upload__ran_with"
    ):
        if own := stored.get(profile):
            found[profile] |= RanWith(set(own["agent_digests"]), set(own["conditions"]))
    return found


def as_stored(stage: Stage) -> dict[str, object]:
    return {
        profile: {"agent_digests": sorted(own.agent_digests), "conditions": sorted(own.conditions)}
        for profile, own in stage.checker.ran_with.items()
    }


def check_agents(upload: Upload, stage: Stage) -> None:
    refuse_other_code(upload.filename, stage.checker.ran_with, _held(upload, stage))


def on_conditions(upload: Upload, stage: Stage) -> Iterable[str]:
    return mixed_conditions(stage.checker.ran_with, _held(upload, stage))


def _held(upload: Upload, stage: Stage) -> dict[str, RanWith]:
    """In every version where the upload's attempts would count."""
    if not (profiles := list(stage.checker.ran_with)):
        return {}
    versions = [upload.version, *Lineage(upload.version.suite_id).carried_into(upload.version)]
    runs = Run.objects.filter(entry__version__in=versions, entry__profile__in=profiles)
    return ran_with(runs.current())
