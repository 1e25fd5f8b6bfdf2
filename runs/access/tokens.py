"""API tokens: shown once, stored hashed, scoped to suites, and good until a date."""

import secrets
from collections.abc import Sequence
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from heldout.faults import Refused
from runs.access.grants import Forbidden, check_may_upload, digest_of, suites_open_to
from runs.access.last_use import record_use
from runs.models import Token
from tasks.models import Suite, SuiteVersion

# Lets secret scanners recognise a leaked token.
MARK = "heldout_"
# Recording every use would make each status poll a write.
USE_RECORDED_EVERY = timedelta(hours=1)


class Unauthenticated(Refused):
    """The token identifies nobody."""


def suites_for_tokens(user: User) -> QuerySet[Suite]:
    """Those that the user may upload to, and those of which anyone may ask for an evaluation."""
    public = SuiteVersion.objects.filter(visibility="public", is_open=True).values("suite")
    return Suite.objects.filter(Q(pk__in=suites_open_to(user)) | Q(pk__in=public)).order_by("slug")


@transaction.atomic
def create_token(
    user: User, suites: Sequence[Suite], name: str, days: int, *, is_runner: bool = False
) -> str:
    """Returns the token's text, which cannot be recovered later."""
    for suite in () if is_runner else set(suites) - set(suites_for_tokens(user)):
        check_may_upload(user, suite)
    text = MARK + secrets.token_hex(24)
    token = Token.objects.create(
        user=user,
        name=name,
        is_runner=is_runner,
        prefix=text[: len(MARK) + 6],
        digest=digest_of(text),
        expires_at=timezone.now() + timedelta(days=days),
    )
    token.suites.set(suites)
    return text


def revoke_token(token: Token) -> None:
    Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now())


def authenticate(text: str, *, as_runner: bool = False) -> Token:
    """A runner's token is good only `as_runner`, and no other token is."""
    token = Token.objects.filter(digest=digest_of(text)).select_related("user").first()
    now = timezone.now()
    if token is None or not token.user.is_active:
        raise Unauthenticated("The token is not valid.")
    if token.revoked_at:
        raise Unauthenticated("The token has been revoked.")
    if token.expires_at <= now:
        raise Unauthenticated(f"The token expired on {token.expires_at:%Y-%m-%d}.")
    if token.is_runner and not as_runner:
        raise Unauthenticated("This is a runner's token, which only `heldout runner` can use.")
    if as_runner and not token.is_runner:
        raise Unauthenticated("A runner needs a token from `heldout token create --runner`.")
    if token.last_used_at is None or now - token.last_used_at > USE_RECORDED_EVERY:
        record_use(token, "last_used_at")
    return token


def check_suite(token: Token, suite: Suite) -> None:
    if not token.suites.filter(pk=suite.pk).exists():
        raise Forbidden(f"The token is not for the suite {suite}.")


def check_scope(token: Token, suite: Suite) -> None:
    """For uploads, which need a right as well."""
    check_suite(token, suite)
    check_may_upload(token.user, suite)
