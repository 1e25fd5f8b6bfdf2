"""A submitter asks for a profile, and an admin registers it with them as its owner."""

from django.contrib.auth.models import User
from django.db import transaction

from heldout.faults import Refused, quoted
from heldout.suites.profiles import ProfileSpec, refuse_credentials
from runs.access.grants import Forbidden, suites_open_to
from runs.models import Profile, ProfileRequest, RequestStatus
from runs.profiles.registry import register_profiles

MOST_OPEN_REQUESTS = 20


def request_profile(user: User, spec: ProfileSpec) -> ProfileRequest:
    if not suites_open_to(user).exists():
        raise Forbidden("Ask for the right to upload to a suite first.")
    refuse_credentials(spec)
    _check_free(spec)
    waiting = user.profile_requests.filter(status=RequestStatus.REQUESTED)
    if waiting.filter(spec__id=spec.id).exists():
        raise Refused(f"You have already asked for {quoted(spec.id)}.")
    if waiting.count() >= MOST_OPEN_REQUESTS:
        raise Refused(f"You have {MOST_OPEN_REQUESTS} requests waiting, which is the limit.")
    return user.profile_requests.create(spec=spec.model_dump(exclude_defaults=True))


@transaction.atomic
def grant_profile(request: ProfileRequest) -> Profile:
    spec = ProfileSpec.model_validate(request.spec)
    _check_free(spec)
    register_profiles([spec], owner=request.user)
    _decide(request, status=RequestStatus.GRANTED, profile_id=spec.id)
    return Profile.objects.get(pk=spec.id)


def decline_profile(request: ProfileRequest, reason: str) -> None:
    _decide(request, status=RequestStatus.DECLINED, reason=reason)


def _check_free(spec: ProfileSpec) -> None:
    if Profile.objects.filter(pk=spec.id).exists():
        raise Refused(f"The ID {quoted(spec.id)} is taken, and IDs are never reused.")


def _decide(request: ProfileRequest, **decision: str) -> None:
    waiting = ProfileRequest.objects.filter(pk=request.pk, status=RequestStatus.REQUESTED)
    if not waiting.update(**decision):
        raise Refused("This request has already been decided.")
