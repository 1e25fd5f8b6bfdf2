"""Profiles as the public may know them."""

from collections.abc import Sequence
from dataclasses import replace

from django.db.models import QuerySet

from heldout.boards.analysis.settings import public_details
from heldout.boards.model_cards import with_details
from heldout.boards.values import ProfileDetails, PublicProfile
from heldout.credentials import mask_text
from runs.models import JournalLine, ModelCard, Profile

_TEXTS = ("model", "provider", "harness", "harness_version", "reviewer", "label")


def public_profiles(profiles: QuerySet[Profile]) -> dict[str, PublicProfile]:
    rows = profiles.values_list("id", "standing__retired_at", "standing__redacted", *_TEXTS)
    found = [
        _public_profile(pk, retired_at is not None, tuple(redacted or ()), texts)
        for pk, retired_at, redacted, *texts in rows
    ]
    cards = ModelCard.objects.filter(model__in=profiles.values("model"))
    specs = {card.model: card.spec for card in cards}
    return {profile.id: with_details(profile, specs.get(profile.model)) for profile in found}


def _public_profile(
    pk: str, retired: bool, redacted: tuple[str, ...], texts: Sequence[str | None]
) -> PublicProfile:
    model, provider, harness, harness_version, reviewer, label = (
        JournalLine.REDACTED if name in redacted else mask_text(text or "")
        for name, text in zip(_TEXTS, texts, strict=True)
    )
    return PublicProfile(
        id=pk,
        model=model,
        provider=provider or None,
        harness=harness or None,
        harness_version=harness_version or None,
        reviewer=reviewer or None,
        retired=retired,
        redacted=redacted,
        label=label or None,
    )


def find_profile(profile_id: str) -> PublicProfile:
    return public_profiles(Profile.objects.filter(pk=profile_id))[profile_id]


def details_of(profile: PublicProfile) -> ProfileDetails:
    return details_by_profile([profile])[profile.id]


def details_by_profile(profiles: Sequence[PublicProfile]) -> dict[str, ProfileDetails]:
    stored = Profile.objects.in_bulk([profile.id for profile in profiles])
    return {profile.id: _details(stored[profile.id], profile.redacted) for profile in profiles}


def _details(stored: Profile, redacted: Sequence[str]) -> ProfileDetails:
    details = public_details(stored.spec, stored.created_at)
    return replace(
        details,
        tools=[] if "tools" in redacted else details.tools,
        settings={} if "settings" in redacted else details.settings,
        limits={} if "limits" in redacted else details.limits,
    )
