"""The one place that decides who may see a board.

An address that the public can open gives everyone the same answer, so any cache may keep it.
Only where the public would get a 404 is the visitor asked who they are, and that answer is
never kept. To anyone else, what is private looks exactly like what does not exist.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL
from django.http import HttpRequest
from django.utils import timezone

from heldout.boards.refusals import NotAuthenticated, NotFound
from heldout.suites.documents import NAME_PATTERN
from leaderboard.boards.selection import NO_BOARD, Selection, SuiteState, resolve
from leaderboard.web.middleware import keep_private
from runs.access import tokens
from runs.access.grants import digest_of
from runs.access.visibility import private_profiles, suites_entrusted_to, unannounced_profiles
from runs.models import Profile, ShareLink
from runs.suites.holders import OUTSIDE_UPLOADS
from tasks.models import Suite, SuiteVersion

# The session's list of the secret links that its browser has opened.
LINKS = "links"
NEVER = 2**31 - 1
LISTED, ADDRESSED = ("public",), ("public", "unlisted")


class _Version(NamedTuple):
    """A version with one of its private spans. A version with several is listed several times."""

    pk: int
    visibility: str
    suite_revision: int
    since: int | None
    until: int | None
    outside_uploads: int | None


def admit(request: HttpRequest, slug: str) -> tuple[Selection, SuiteState]:
    """What the request asks for, and how much of the suite it may see. Raises NotFound."""
    selection = Selection.parse(slug, request.GET)
    return selection, state_for(selection, partial(_is_entrusted, request, slug))


def state_for(selection: Selection, is_entrusted: Callable[[], bool]) -> SuiteState:
    """The narrowest view of the suite that includes the selection. Raises NotFound."""
    slug = selection.slug if re.fullmatch(NAME_PATTERN, selection.slug) else ""
    versions = _versions(SuiteVersion.objects.filter(suite__slug=slug))[slug]
    open_to_all = [m for m in (_state(versions, LISTED), _state(versions, ADDRESSED)) if m]
    for state in dict.fromkeys(open_to_all):
        if _includes(state, selection):
            return state
    if is_entrusted() and versions:
        return _with_closed(versions[0], ())
    if open_to_all:
        # Gives the same refusal as if the private versions did not exist.
        resolve(selection, open_to_all[0])
    raise NotFound(NO_BOARD)


def listed_states() -> dict[str, SuiteState]:
    """By slug, the suites that a list may name, oldest first."""
    found = _versions(SuiteVersion.objects.order_by("suite_id", "pk"))
    return {slug: m for slug, versions in found.items() if (m := _state(versions, LISTED))}


def admit_to_profile(request: HttpRequest, profile_id: str) -> dict[str, SuiteState]:
    """The suites in which the request may see the profile's results. Raises NotFound."""
    known = Profile.objects.filter(pk=profile_id if re.fullmatch(NAME_PATTERN, profile_id) else "")
    if known.exists() and not _is_secret(known, Suite.objects.none()):
        return listed_states()
    entrusted = entrusted_suites(request)
    is_own = isinstance(request.user, User) and known.filter(standing__owner=request.user).exists()
    if is_own or (known.exists() and not _is_secret(known, entrusted)):
        keep_private(request)
        today = timezone.now().date()
        return {suite.slug: SuiteState(suite.revision, today) for suite in entrusted}
    raise NotFound("There is no profile with that ID.")


def entrusted_suites(request: HttpRequest) -> QuerySet[Suite]:
    """The suites whose private boards the request may see, by its account, links or token."""
    links = ShareLink.objects.filter(revoked_at=None)
    opened = Q(pk__in=links.filter(pk__in=request.session.get(LINKS, [])).values("suite"))
    if isinstance(request.user, User):
        opened |= Q(pk__in=suites_entrusted_to(request.user))
    scheme, _, secret = request.headers.get("Authorization", "").strip().partition(" ")
    if scheme.lower() == "bearer" and secret.startswith(tokens.MARK):
        try:
            token = tokens.authenticate(secret)
        except tokens.Unauthenticated as refusal:
            raise NotAuthenticated(refusal.message) from None
        opened |= Q(pk__in=suites_entrusted_to(token.user).filter(tokens=token))
    elif scheme.lower() == "bearer":
        opened |= Q(pk__in=links.filter(digest=digest_of(secret)).values("suite"))
    return Suite.objects.filter(opened).order_by("slug")


def _is_entrusted(request: HttpRequest, slug: str) -> bool:
    keep_private(request)
    return slug in entrusted_suites(request).values_list("slug", flat=True)


def _is_secret(profile: QuerySet[Profile], entrusted: QuerySet[Suite]) -> bool:
    secrets = (unannounced_profiles(entrusted), private_profiles(entrusted))
    return any(each.filter(pk__in=profile).exists() for each in secrets)


def _versions(stored: QuerySet[SuiteVersion]) -> defaultdict[str, list[_Version]]:
    """In one query, so that a revision and who may see it are of the same instant."""
    found = defaultdict(list)
    columns = (
        "pk",
        "visibility",
        "suite__revision",
        "private_spans__since",
        "private_spans__until",
    )
    for slug, *facts in stored.values_list("suite__slug", *columns, RawSQL(OUTSIDE_UPLOADS, ())):
        found[slug].append(_Version(*facts))
    return found


def _state(versions: list[_Version], shown: Collection[str]) -> SuiteState | None:
    if not any(each.visibility in shown for each in versions):
        return None
    closed = {
        (each.pk, each.since or 0, each.until or NEVER)
        if each.visibility in shown
        else (each.pk, 0, NEVER)
        for each in versions
        if each.visibility not in shown or each.since is not None
    }
    return _with_closed(versions[0], closed)


def _with_closed(version: _Version, spans: Collection[tuple[int, int, int]]) -> SuiteState:
    today = timezone.now().date()
    return SuiteState(version.suite_revision, today, tuple(sorted(spans)), version.outside_uploads)


def _includes(state: SuiteState, selection: Selection) -> bool:
    if not state.closed or (selection.version, selection.revision) == (None, None):
        return True
    try:
        resolve(selection, state)
    except NotFound:
        return False
    return True
