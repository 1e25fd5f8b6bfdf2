"""Revisions. Every public change locks its suite, and ends with one line in the journal."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.contrib.auth.models import User
from django.db import transaction

from heldout.faults import Refused
from heldout.formats.options import storable
from runs.models import JournalLine, Upload
from tasks.models import Suite, SuiteVersion

Action = JournalLine.Action
MAX_REASON_LENGTH = 2000


def required_reason(reason: str) -> str:
    if not reason.strip():
        raise Refused("A reason is required.")
    if len(reason) > MAX_REASON_LENGTH or not storable(reason):
        raise Refused(f"The reason must be plain text of up to {MAX_REASON_LENGTH:,} characters.")
    return reason.strip()


def optional_reason(reason: str) -> str:
    return reason.strip() and required_reason(reason)


_rehearsing = ContextVar("rehearsing", default=False)


@contextmanager
def rehearsal() -> Iterator[None]:
    """Whatever is changed in here is taken back at its end."""
    before = _rehearsing.set(True)
    try:
        with transaction.atomic():
            yield
            transaction.set_rollback(True)
    finally:
        _rehearsing.reset(before)


def is_rehearsal() -> bool:
    """If so, nothing may be done that a rollback would not undo, such as storing a file."""
    return _rehearsing.get()


def lock_suite(suite_id: int) -> Suite:
    """Hold off the suite's other writers until the transaction ends, and read it afresh."""
    return Suite.objects.select_for_update(no_key=True).get(pk=suite_id)


def lock_version(version_id: int) -> SuiteVersion:
    """Lock the version's suite, and read both afresh."""
    versions = SuiteVersion.objects.filter(pk=version_id)
    suite = lock_suite(versions.values_list("suite", flat=True).get())
    version = versions.get()
    version.suite = suite
    return version


def next_revision(suite: Suite) -> int:
    """The number that the change under way will have. The suite must be locked."""
    return suite.revision + 1 if suite.journal.exists() else 0


def record(
    version: SuiteVersion,
    action: Action,
    *,
    actor: User | None = None,
    upload: Upload | None = None,
    reason: str = "",
    **details: object,
) -> JournalLine:
    """Make the change under way a revision. The reason and the details are public."""
    suite = version.suite
    suite.revision = next_revision(suite)
    suite.save(update_fields=["revision"])
    return JournalLine.objects.create(
        suite=suite,
        revision=suite.revision,
        version=version,
        action=action,
        actor=actor,
        upload=upload,
        reason=reason,
        details=details,
    )
