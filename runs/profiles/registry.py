"""Registers and retires profiles. Nothing here, or anywhere, changes one."""

from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import BooleanField, ExpressionWrapper, Q
from django.utils import timezone

from heldout.faults import Faults, Refused, quoted
from heldout.formats.options import Options
from heldout.suites.attribution import Attribution, KnownProfile
from heldout.suites.profiles import STORED_FIELDS, ProfileSpec, profile_place, refuse_credentials
from runs import journal
from runs.access.visibility import profiles_hidden_from
from runs.models import Profile, ProfileStanding


@transaction.atomic
def register_profiles(
    specs: Sequence[ProfileSpec], owner: User | None = None, *, is_exact: bool = False
) -> list[Profile]:
    """Register all of the profiles or none, and return those that are new."""
    faults = Faults()
    new = []
    # In ID order, so that two imports at once cannot wait for each other.
    for index, spec in sorted(enumerate(specs), key=lambda pair: pair[1].id):
        if spec.credential_places() and not Profile.objects.filter(pk=spec.id).exists():
            refuse_credentials(spec)
        defaults = {**spec.stated(), "fingerprint": spec.fingerprint}
        profile, created = Profile.objects.get_or_create(id=spec.id, defaults=defaults)
        if created:
            ProfileStanding.objects.create(profile=profile, owner=owner, is_exact=is_exact)
            new.append(profile)
        elif profile.fingerprint != spec.fingerprint:
            faults.add(profile_place(index), "id", _already_used(profile, spec))
    faults.refuse_if_any("The profile list")
    return new


@transaction.atomic
def retire_profile(profile_id: str, reason: str = "", actor: User | None = None) -> bool:
    """Take no more attempts for the profile. False if it was retired already."""
    profile, reason = find_profile(profile_id), reason.strip() and journal.required_reason(reason)
    ProfileStanding.objects.get_or_create(profile=profile)
    active = ProfileStanding.objects.filter(profile=profile, retired_at=None)
    if not active.update(retired_at=timezone.now(), retirement_reason=reason):
        return False
    record_on_its_boards(profile, journal.Action.PROFILE_RETIRED, actor, reason)
    return True


def set_owner(profile: Profile, owner: User | None) -> None:
    """Anyone else's uploads to an owned profile go to review."""
    ProfileStanding.objects.update_or_create(profile=profile, defaults={"owner": owner})


def record_on_its_boards(
    profile: Profile, action: journal.Action, actor: User | None, reason: str, **details: object
) -> None:
    """One revision in each suite that has results of the profile."""
    # A public version's history before a private one's.
    is_public = ExpressionWrapper(Q(version__visibility="public"), BooleanField())
    entries = profile.entries.order_by("version__suite", is_public.asc(), "version")
    newest_by_suite = dict(entries.values_list("version__suite", "version"))
    for version_id in newest_by_suite.values():
        version = journal.lock_version(version_id)
        journal.record(
            version, action, actor=actor, upload=None, reason=reason, profile=profile.id, **details
        )


def known_profiles(submitter: User | None = None) -> list[KnownProfile]:
    """For a submitter, one that is only on boards that they may not see is as if unregistered."""
    hidden = profiles_hidden_from(submitter) if submitter else Profile.objects.none()
    rows = Profile.objects.exclude(pk__in=hidden).values_list(
        "id", "model", "harness", "fingerprint", "standing__retired_at", "standing__is_exact"
    )
    return [KnownProfile(*row[:4], row[4] is not None, bool(row[5])) for row in rows]


def published_attribution(options: Options, *, create: bool = False) -> Attribution:
    """For reading a published file again. A profile that has since been retired still counts."""
    profiles = (profile._replace(is_retired=False) for profile in known_profiles())
    return Attribution(options, profiles, create=create, takes_calibration_runs=True)


def find_profile(profile_id: str) -> Profile:
    profile = Profile.objects.filter(pk=profile_id).first()
    if profile is None:
        raise Refused(f"There is no profile {quoted(profile_id)}.")
    return profile


def _already_used(profile: Profile, spec: ProfileSpec) -> str:
    was, now = profile.spec.stated(), spec.stated()
    differing = [
        name.removesuffix("_digest") for name in STORED_FIELDS if was.get(name) != now.get(name)
    ]
    return (
        f"{quoted(spec.id)} is registered with another {', '.join(differing) or 'setting'}. "
        "A profile never changes: give this one a new ID"
    )
