"""Checks that what is stored is whole, and that what is derived follows from it."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from django.db import connection, transaction
from django.db.models import Count, Max

from heldout import zstd
from heldout.boards.totals import CELL, CellTotals, total_cells
from heldout.faults import Fault, counted
from heldout.suites.profiles import STORED_FIELDS, ProfileSpec, safe_name
from runs.artifacts.storage import ArtifactGone, open_bytes
from runs.backup.archive import Stages, chunks_of, no_stages
from runs.backup.rows import snapshot
from runs.journal import lock_version
from runs.ledger.earlier_releases import double_counts
from runs.ledger.loading import load_attempts
from runs.ledger.totals import LAYOUT, cells_of
from runs.ledger.writer import total_again
from runs.models import Artifact, Entry, Profile, ProfileRequest, RequestStatus
from tasks.models import Suite

TRIGGERS = {
    "sqlite": (
        *("profile_no_update", "profile_no_delete", "profile_no_replace"),
        *("journal_no_update", "journal_no_delete", "journal_no_replace"),
    ),
    "postgresql": (
        *("profile_no_change", "profile_no_truncate"),
        *("journal_no_update", "journal_no_delete", "journal_no_truncate"),
    ),
}
_ACTIVE_TRIGGERS = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'trigger'",
    "postgresql": "SELECT tgname FROM pg_trigger "
    "WHERE tgenabled IN ('O', 'A') AND pg_table_is_visible(tgrelid)",
}


@dataclass
class Findings:
    artifacts: int = 0
    entries: int = 0
    problems: list[Fault] = field(default_factory=list)
    repaired: list[Fault] = field(default_factory=list)
    # Possible double counts. They may be true repeats, so they are warnings, not damage.
    double_counts: list[Fault] = field(default_factory=list)
    # Warnings too: a profile cannot change, so they would fail every check for good.
    credentials: list[Fault] = field(default_factory=list)


def verify(stage: Stages = no_stages, *, repair: bool = False) -> Findings:
    with snapshot():
        found = Findings(problems=[*_check_triggers(), *_check_profiles(), *_check_journals()])
        found.credentials += _stored_credentials()
    _check_artifacts(found, stage)
    _check_entries(found, stage, repair=repair)
    return found


def _check_triggers() -> Iterator[Fault]:
    with connection.cursor() as cursor:
        cursor.execute(_ACTIVE_TRIGGERS[connection.vendor])
        active = {name for (name,) in cursor.fetchall()}
    for name in TRIGGERS[connection.vendor]:
        if name not in active:
            yield Fault(f"trigger {name}", "", "is missing or disabled")


def _check_profiles() -> Iterator[Fault]:
    for profile in Profile.objects.all():
        if profile.spec.fingerprint != profile.fingerprint and not profile.spec.is_masked:
            yield Fault(f"profile {profile.id}", "", "does not match its fingerprint")


def _stored_credentials() -> Iterator[Fault]:
    requests = ProfileRequest.objects.exclude(status=RequestStatus.GRANTED).order_by("pk")
    cause = (
        "holds what looks like a credential. The site masks it, but it is in the database and "
        "in backups, and may have been read: revoke it"
    )
    for kind, rows in (
        ("profile", Profile.objects.values(*STORED_FIELDS)),
        ("request for the profile", requests.values_list("spec", flat=True)),
    ):
        for spec in (ProfileSpec.model_construct(**row) for row in rows):
            for place in spec.credential_places():
                yield Fault(f"{kind} {safe_name(spec)}", place, cause)


def _check_journals() -> Iterator[Fault]:
    for suite in Suite.objects.order_by("slug"):
        counted_lines = suite.journal.order_by().values_list("revision").annotate(Count("pk"))
        lines = dict(counted_lines)
        for revision in sorted({*lines, *range(suite.revision + 1)}):
            place, count = f"{suite.slug}, revision {revision}", lines.get(revision, 0)
            if revision > suite.revision:
                yield Fault(place, "", f"is in the journal, but the suite is at {suite.revision}")
            elif count != 1:
                yield Fault(place, "", f"has {counted(count, 'line')} in the journal")


def _check_artifacts(found: Findings, stage: Stages) -> None:
    artifacts = list(Artifact.objects.order_by("pk"))
    found.artifacts = len(artifacts)
    done, total = 0, sum(artifact.size for artifact in artifacts)
    with stage("Checking artifacts") as progress:
        for artifact in artifacts:
            cause = _damage_to(artifact)
            if cause and not _was_purged_meanwhile(artifact):
                found.problems.append(Fault(f"artifact {artifact.sha256}", "", cause))
            progress(done := done + artifact.size, total)


def _damage_to(artifact: Artifact) -> str | None:
    digest, size = hashlib.sha256(), 0
    try:
        # By its name alone, since the store would not even look for a purged one.
        with open_bytes(Artifact(sha256=artifact.sha256)) as stored:
            if artifact.purged_at:
                return "was purged, but is still in the store"
            for chunk in chunks_of(stored):
                digest.update(chunk)
                size += len(chunk)
    except ArtifactGone:
        return None if artifact.purged_at else "is missing from the store"
    if size != artifact.size:
        return f"has {counted(size, 'byte')}, not {artifact.size:,}"
    return None if digest.hexdigest() == artifact.sha256 else "does not match its hash"


@transaction.atomic
def _was_purged_meanwhile(artifact: Artifact) -> bool:
    """A purge deletes the bytes before it commits, so this waits for one that is under way."""
    now = Artifact.objects.select_for_update(no_key=True).get(pk=artifact.pk)
    return now.purged_at != artifact.purged_at


def _check_entries(found: Findings, stage: Stages, *, repair: bool) -> None:
    keys = list(Entry.objects.order_by("pk").values_list("pk", flat=True))
    found.entries = len(keys)
    with stage("Recomputing boards") as progress:
        for done, key in enumerate(keys, 1):
            _check_entry(key, found, repair=repair)
            progress(done, len(keys))


def _check_entry(key: int, found: Findings, *, repair: bool) -> None:
    with snapshot():
        entry = Entry.objects.select_related("version__suite").get(pk=key)
        place = f"{entry.version}, profile {entry.profile_id}"
        try:
            attempts = load_attempts(key, entry.version.suite.revision)
        except KeyError as run:
            found.problems.append(Fault(place, "", f"has attempts of run {run}, which it lacks"))
            return
        found.double_counts += (Fault(place, "", each) for each in double_counts(entry))
    cause = _flaw_in_totals(entry, total_cells(attempts, entry.version.rules))
    if cause and repair:
        _store_afresh(entry)
    if cause:
        (found.repaired if repair else found.problems).append(Fault(place, "", cause))


def _flaw_in_totals(entry: Entry, fresh: CellTotals) -> str | None:
    unreadable = "its stored totals cannot be read"
    if not bytes(entry.totals).startswith(LAYOUT):
        return unreadable
    try:
        stored = cells_of(entry, entry.revision, entry.version.rules)
    except (zstd.ZstdError, ValueError):
        return unreadable
    if (claimed := _attempts_in(stored)) != (actual := _attempts_in(fresh)):
        return f"its stored totals count {counted(claimed, 'attempt')}, but it has {actual:,}"
    differing = [
        name
        for name in CELL.names or ()
        # Another machine may round a sum's last digit the other way.
        if len(stored) != len(fresh)
        or not np.allclose(stored[name], fresh[name], rtol=1e-12, atol=0, equal_nan=True)
    ]
    if differing:
        return f"its stored totals differ from its attempts in {', '.join(differing)}"
    return None


def _attempts_in(cells: CellTotals) -> int:
    return int((cells["passed"] + cells["failed"] + cells["ungraded"]).sum())


@transaction.atomic
def _store_afresh(entry: Entry) -> None:
    version = lock_version(entry.version_id)
    entry.refresh_from_db()
    changes = entry.attempts.aggregate(Max("since"), Max("until")).values()
    revision = max(entry.revision, *(change or 0 for change in changes))
    total_again(version, [entry.pk], revision)
