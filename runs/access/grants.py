"""Who may upload to which suite, and whose uploads need review."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from heldout.boards.values import OPERATOR
from heldout.faults import Refused, quoted
from runs.models import Grant, Invitation, ProfileStanding, RequestStatus, Upload
from tasks.models import Suite

REVIEW_PERMISSION = "runs.change_upload"


class Forbidden(Refused):
    """The user is known, and may not do this."""


def is_reviewer(user: User) -> bool:
    return user.is_staff and user.has_perm(REVIEW_PERMISSION)


def suites_open_to(user: User) -> QuerySet[Suite]:
    suites = Suite.objects.order_by("slug")
    if is_reviewer(user):
        return suites
    return suites.filter(grants__user=user, grants__status=RequestStatus.GRANTED)


def check_may_upload(user: User, suite: Suite) -> None:
    if not user.is_active or not suites_open_to(user).filter(pk=suite.pk).exists():
        raise Forbidden(f"You have no right to upload to {suite}. Ask for it at /submit/.")


def uploads_visible_to(user: User) -> QuerySet[Upload]:
    """An upload, and so its artifact, is for its submitter and the admins alone."""
    uploads = Upload.objects.select_related("version__suite", "artifact", "submitter")
    return uploads if is_reviewer(user) else uploads.filter(submitter=user)


def why_review(upload: Upload, profile_ids: Iterable[str]) -> str | None:
    """Why an admin must look at the upload before it is published, or None if nobody need."""
    user = upload.submitter
    if user is None or upload.reviewer_id is not None:
        return None
    profile_ids = list(profile_ids)
    owned = ProfileStanding.objects.filter(profile__in=profile_ids, owner__isnull=False)
    if standing := owned.exclude(owner=user).first():
        return f"The profile {quoted(standing.profile_id)} belongs to someone else."
    grants = user.grants.filter(suite=upload.version.suite_id, status=RequestStatus.GRANTED)
    if user.is_active and is_reviewer(user):
        return None
    if not (user.is_active and grants.filter(trusted=True).exists()):
        return "Every upload from this account to this suite is reviewed."
    if unowned := set(profile_ids).difference(owned.values_list("profile", flat=True)):
        return f"The profile {quoted(min(unowned))} has no owner, so uploads to it are reviewed."
    return None


def find_user(username: str, *, create: bool = False) -> User:
    """A user made here has no password, and so can act only through tokens."""
    user = User.objects.filter(username__iexact=username).first()
    if user is not None:
        return user
    if not create:
        raise Refused(f"There is no user {quoted(username)}.")
    if username.lower() == OPERATOR:
        raise Refused(f"The name {quoted(OPERATOR)} is reserved.")
    user = User(username=username)
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError as error:
        raise Refused(f"{quoted(username)} cannot be a user name. {error.messages[0]}") from None
    user.save()
    return user


def request_access(user: User, suite: Suite, note: str = "") -> Grant:
    """Asking again changes nothing, so that an admin's refusal stands."""
    defaults = {"status": RequestStatus.REQUESTED, "note": note}
    return Grant.objects.get_or_create(user=user, suite=suite, defaults=defaults)[0]


def grant_access(user: User, suite: Suite, *, trusted: bool = False) -> Grant:
    """Trust is added and never taken away here."""
    changes = {"status": RequestStatus.GRANTED, **({"trusted": True} if trusted else {})}
    return Grant.objects.update_or_create(user=user, suite=suite, defaults=changes)[0]


def decline_access(grant: Grant) -> None:
    """Declines a request, or ends a right. Tokens for the suite stop working with it."""
    grant.status, grant.trusted = RequestStatus.DECLINED, False
    grant.save(update_fields=["status", "trusted"])


def invite(suite: Suite, *, days: int = 14, trusted: bool = False, note: str = "") -> str:
    """Returns the link's secret, which cannot be recovered later."""
    secret = secrets.token_urlsafe(24)
    expires_at = timezone.now() + timedelta(days=days)
    suite.invitations.create(
        digest=digest_of(secret), trusted=trusted, note=note, expires_at=expires_at
    )
    return secret


def open_invitation(secret: str) -> Invitation:
    invitations = Invitation.objects.filter(accepted_by=None, expires_at__gt=timezone.now())
    invitation = invitations.filter(digest=digest_of(secret)).select_related("suite").first()
    if invitation is None:
        raise _spent()
    return invitation


@transaction.atomic
def accept_invitation(user: User, secret: str) -> Grant:
    invitation = open_invitation(secret)
    if not Invitation.objects.filter(pk=invitation.pk, accepted_by=None).update(accepted_by=user):
        raise _spent()
    return grant_access(user, invitation.suite, trusted=invitation.trusted)


def digest_of(secret: str) -> str:
    """Needs no salt or key: these secrets are long and random."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _spent() -> Refused:
    return Refused("This invitation has been used, has expired or never existed. Ask for another.")
