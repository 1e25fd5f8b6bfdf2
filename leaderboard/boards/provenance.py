"""Who submitted each row, from how many runs, and how many of those are verified."""

from collections import defaultdict

from heldout.boards.values import OPERATOR, Provenance
from runs.ledger.comparability import ran_with
from runs.models import Run
from tasks.models import SuiteVersion


def provenance_by_profile(version: SuiteVersion, revision: int) -> dict[str, Provenance]:
    """A run that came in several uploads is one run, and is verified once all its parts are."""
    parts = Run.objects.filter(entry__version=version).at(revision)
    submitters: dict[str, set[str]] = defaultdict(set)
    verified: dict[str, dict[int, bool]] = defaultdict(dict)
    reported: dict[str, set[int]] = defaultdict(set)
    unchecked: dict[str, set[int]] = defaultdict(set)
    checked = set()
    for profile, submitter, by_owner, pk, first, since in parts.values_list(
        *("entry__profile", "upload__submitter__username", "upload__by_owner"),
        *("pk", "continues", "verified_since"),
    ):
        submitters[profile].add(submitter or OPERATOR)
        own, run = verified[profile], first or pk
        is_verified = since is not None and since <= revision
        own[run] = own.get(run, True) and is_verified
        if is_verified:
            checked.add(profile)
        if not by_owner:
            reported[profile].add(run)
        if not (by_owner or is_verified):
            unchecked[profile].add(run)
    mixed = {profile for profile, own in ran_with(parts).items() if own.is_mixed}
    found: dict[str, Provenance] = defaultdict(Provenance)
    for profile, own in verified.items():
        found[profile] = Provenance(
            tuple(sorted(submitters[profile])),
            runs=len(own),
            verified_runs=sum(own.values()),
            owner_runs=len(own) - len(reported[profile]),
            has_verified=profile in checked,
            reported_runs=len(unchecked[profile]),
            mixed_conditions=profile in mixed,
        )
    return found
