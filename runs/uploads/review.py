"""What an admin decides about an upload: approve, reject or withdraw."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import CharField, F, Q, Sum
from django.db.models.functions import Cast
from django.utils import timezone

from heldout.faults import Code, Refused, counted, first_of, quoted
from runs import journal
from runs.corrections.rewriting import total_again
from runs.holdings.ledger import entries_held_by
from runs.holdings.recovering import recover_holdings
from runs.holdings.withdrawing import withdraw_from
from runs.ingest.waiting import refresh
from runs.lineage.twins import find_twins
from runs.models import Entry, JournalLine, Upload
from runs.models.uploads import rejection
from runs.uploads.proposals import replace_proposals
from runs.uploads.submissions import requeue
from tasks.models import SuiteVersion

SHOWN_HOLDERS = 10
Status = Upload.Status


def approve(upload: Upload, reviewer: User) -> None:
    """A job then publishes it, or sends it back if its grades have changed or it is refused."""
    refresh(upload := Upload.objects.get(pk=upload.pk))
    if upload.obstacle and upload.status == Status.IN_REVIEW:
        raise Refused("\n".join(["This upload cannot be published now.", *upload.obstacle]))
    with transaction.atomic():
        upload = _locked(upload, Status.IN_REVIEW)
        upload.reviewer = reviewer
        requeue(upload)


@transaction.atomic
def reject(upload: Upload, reviewer: User, reason: str) -> None:
    """The reason is for the submitter, and is not public."""
    upload = _locked(upload, Status.IN_REVIEW)
    refusal = Refused(f"Rejected in review: {journal.required_reason(reason)}", code=Code.DECLINED)
    Upload.objects.filter(pk=upload.pk).update(reviewer=reviewer, **rejection(refusal))
    replace_proposals(upload, [])


@transaction.atomic
def withdraw(upload: Upload, actor: User | None, reason: str) -> JournalLine:
    """Take off the board the attempts that no other upload holds. Earlier revisions keep them."""
    reason = journal.required_reason(reason)
    upload = _locked(upload, Status.PUBLISHED)
    suite = journal.lock_version(upload.version_id).suite
    recover_holdings(upload.version.uploads.all())
    elsewhere = tuple(_sent_to_other_versions(upload))
    lines = [
        _withdraw_in(journal.lock_version(version), list(some), upload, actor, reason)
        for version, some in groupby(entries_held_by(upload), lambda entry: entry.version_id)
    ]
    if not lines:
        raise Refused("This upload has no attempts on the board, so there is nothing to withdraw.")
    upload.status = Status.WITHDRAWN
    upload.save(update_fields=["status"])
    _release_offers(suite.pk)
    lines[0].warnings = (*(each for line in lines for each in line.warnings), *elsewhere)
    return lines[0]


def _sent_to_other_versions(upload: Upload) -> Iterator[str]:
    """Warns of the same attempts in other versions' uploads, which this withdrawal leaves."""
    held = entries_held_by(upload)
    counts, names = Counter[str](), defaultdict[str, list[str]](list)
    for entry in held.filter(version=upload.version_id):
        for other, ours, theirs, own_rows, rows in find_twins(entry):
            if (own := ours.holding_of(upload.pk)) and other not in held:
                same = rows[ours.held_by([own])[own_rows] & theirs.counts[rows]]
                counts[other.version.label] += len(same)
                holders = (each.name for each in theirs.standing if np.isin(each.rows, same).any())
                names[other.version.label] += holders
    for label, count in (+counts).items():
        yield (
            f"Version {quoted(label)} keeps {counted(count, 'attempt')} of this upload, sent to it "
            f"in {first_of(dict.fromkeys(names[label]), SHOWN_HOLDERS)}. Withdraw that too."
        )


def _withdraw_in(
    version: SuiteVersion, entries: list[Entry], upload: Upload, actor: User | None, reason: str
) -> JournalLine:
    revision = journal.next_revision(version.suite)
    done = {entry.profile_id: withdraw_from(entry, upload, revision) for entry in entries}
    total_again(version, [entry.pk for entry in entries], revision)
    kept = {profile: each.kept for profile, each in done.items() if each.kept}
    line = journal.record(
        version,
        journal.Action.WITHDRAWN,
        actor=actor,
        upload=upload,
        reason=reason,
        attempts={profile: each.removed for profile, each in done.items()},
        **({"kept": kept} if kept else {}),
    )
    if kept:
        holders = dict.fromkeys(name for each in done.values() for name in each.holders)
        line.warnings = (
            f"Version {quoted(version.label)} keeps {counted(sum(kept.values()), 'attempt')} of "
            f"this upload, also held by {first_of(holders, SHOWN_HOLDERS)}. They go once no upload "
            "holds them.",
        )
    return line


def _release_offers(suite_id: int) -> None:
    """An upload that skipped attempts which it does not hold may be sent again, to bring those."""
    published = Upload.objects.filter(version__suite=suite_id, status=Status.PUBLISHED)
    own = Q(holdings__entry__version=F("version"))
    held = published.annotate(held=Sum("holdings__size", filter=own, default=0))
    lacking = held.filter(held__lt=F("skipped")).values("pk")
    Upload.objects.filter(pk__in=lacking).update(offer=Cast("public_id", CharField()))


def decline_withdrawal(upload: Upload, reason: str = "") -> None:
    """The reason is for the submitter, and is not public."""
    Upload.objects.filter(pk=upload.pk).update(
        withdrawal_request="",
        withdrawal_declined_at=timezone.now(),
        why_not_withdrawn=reason and journal.required_reason(reason),
    )


def _locked(upload: Upload, expected: Status) -> Upload:
    upload = Upload.objects.select_for_update(no_key=True).get(pk=upload.pk)
    if upload.status != expected:
        now = upload.get_status_display().lower()
        raise Refused(f"This upload is {now}, and not {expected.label.lower()}.")
    return upload
