"""Who may see a version: launching it, hiding it, and sharing it by a secret link."""

import secrets

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from heldout.faults import Refused
from heldout.suites.manifest import Manifest, Visibility
from runs import journal
from runs.access.grants import digest_of
from runs.models import Entry, JournalLine, Profile, RequestStatus, Run, ShareLink
from tasks.models import PrivateSpan, Suite, SuiteVersion
from tasks.versions import widest

MEANINGS = {
    "public": "public",
    "unlisted": "unlisted: open to anyone with its address, and in no list",
    "private": "private: open only to staff, its submitters and holders of a link",
}


@transaction.atomic
def set_visibility(
    version: SuiteVersion,
    visibility: Visibility,
    actor: User | None = None,
    *,
    with_history: bool = False,
) -> str:
    """Returns what happened, in words. A launch opens what was never public only if asked."""
    version = journal.lock_version(version.pk)
    was, opens = version.visibility, visibility != "private"
    spans, revision = (
        PrivateSpan.objects.filter(version=version),
        journal.next_revision(version.suite),
    )
    if was == visibility and not (opens and with_history and spans.exists()):
        raise Refused(f"{version} is {visibility} already.")
    if not opens:
        spans.create(version=version, since=revision)
    elif with_history:
        spans.delete()
    else:
        spans.current().update(until=revision)
    version.visibility = visibility
    version.save(update_fields=["visibility"])
    line = journal.record(
        version, JournalLine.Action.VISIBILITY_CHANGED, actor=actor, visibility=visibility
    )
    said = [f"{version} is now {MEANINGS[visibility]}, as revision {line.revision}."]
    if opens and (closed := [_in_words(span) for span in spans.order_by("since")]):
        said.append(f"Its revisions {' and '.join(closed)} stay private.")
    # Otherwise a link that was given out for this draft would open the next one.
    is_all_open = not version.suite.versions.filter(visibility="private").exists()
    if is_all_open and revoke_links(version.suite.links.all()):
        said.append("Its secret links now lead to the board, and open nothing private.")
    return " ".join(said)


def _in_words(span: PrivateSpan) -> str:
    return f"from {span.since} until {span.until}" if span.since else f"before {span.until}"


def asked_visibility(version: SuiteVersion, manifest: Manifest) -> Visibility | None:
    """The manifest's visibility, if it has changed since the last import and is not yet set."""
    stated, was = manifest.stated_visibility, version.declared_visibility
    # If the manifest is silent, keep the widest value. Then only a narrower one is ever news.
    version.declared_visibility = stated or widest(was, version.visibility)
    version.save(update_fields=["declared_visibility"])
    return None if stated in (was, version.visibility) else stated


def share(suite: Suite, note: str = "") -> str:
    """Returns the link's secret, which cannot be recovered later."""
    if not suite.versions.filter(visibility="private").exists():
        raise Refused(f"{suite} has no private version. Its address is all that anyone needs.")
    secret = secrets.token_urlsafe(24)
    suite.links.create(digest=digest_of(secret), note=note)
    return secret


def revoke_links(links: QuerySet[ShareLink]) -> int:
    return links.filter(revoked_at=None).update(revoked_at=timezone.now())


def suites_entrusted_to(user: User) -> QuerySet[Suite]:
    """The suites whose private boards the user may see."""
    if not user.is_active:
        return Suite.objects.none()
    if user.is_staff:
        return Suite.objects.all()
    return Suite.objects.filter(grants__user=user, grants__status=RequestStatus.GRANTED)


def private_profiles(entrusted: QuerySet[Suite]) -> QuerySet[Profile]:
    """Profiles whose results are all on private boards, none of them in an `entrusted` suite."""
    never_public = PrivateSpan.objects.filter(
        version=OuterRef("entry__version"),
        since__lte=OuterRef("since"),
        until__gte=OuterRef("until"),
    )
    is_open = ~Q(entry__version__visibility="private") & ~Exists(never_public)
    seen = Run.objects.filter(is_open | Q(entry__version__suite__in=entrusted))
    has_secrets = Q(version__in=PrivateSpan.objects.values("version"))
    drafted = Profile.objects.filter(pk__in=Entry.objects.filter(has_secrets).values("profile"))
    return drafted.exclude(pk__in=seen.values("entry__profile"))


def unannounced_profiles(entrusted: QuerySet[Suite]) -> QuerySet[Profile]:
    """Those with no results yet, if they may be meant for a private board that is not entrusted."""
    drafts = SuiteVersion.objects.filter(visibility="private").exclude(suite__in=entrusted)
    return Profile.objects.filter(Exists(drafts), entries=None)


def profiles_hidden_from(user: User) -> QuerySet[Profile]:
    return private_profiles(suites_entrusted_to(user)).exclude(standing__owner=user)


def profiles_unlisted_for(user: User) -> QuerySet[Profile]:
    """They are not offered, but whoever has been told the ID may upload to one."""
    return unannounced_profiles(suites_entrusted_to(user)).exclude(standing__owner=user)
