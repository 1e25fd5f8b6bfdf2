"""A row for each event and address. The rows are leased, so one process delivers each."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from leaderboard.notifications.addresses import Address
from leaderboard.notifications.events import (
    REQUESTS,
    Event,
    current_revisions,
    news_for,
    standing_events,
)
from leaderboard.notifications.messages import message_of
from runs.leases import Queue, retry_seconds
from runs.models import Notification, Recipient

logger = logging.getLogger(__name__)

Status = Notification.Status
OUTBOX = Queue(Notification, Status.WAITING, Status.SENDING)
# Each wait is four times the last, so with the default lease these take about eight hours.
MOST_TRIES = 8
# An address that has been out of use for this long starts afresh, and is not sent what it missed.
LONGEST_ABSENCE = timedelta(days=1)


def enrol(address: Address) -> Recipient:
    """For an address that is new, all that has happened so far counts as told."""
    own, now = Recipient.objects.filter(pk=address.digest), timezone.now()
    if recipient := own.filter(swept_at__gt=now - timedelta(hours=1)).first():
        return recipient
    with transaction.atomic():
        recipient, is_new = own.select_for_update().get_or_create(pk=address.digest)
        if is_new or recipient.swept_at < now - LONGEST_ABSENCE:
            recipient.notifications.all().delete()
            recipient.revisions, recipient.leaders = current_revisions(), {}
            _add(recipient, standing_events(), Status.SKIPPED)
        recipient.swept_at = now
        recipient.save()
    return recipient


def collect(address: Address) -> None:
    """Adds a row for each new event. Boards are built before the lock, which is rarely needed."""
    recipient = enrol(address)
    news = news_for(recipient)
    if news.revisions == recipient.revisions and not any(_differences(recipient)):
        return
    with transaction.atomic():
        locked = Recipient.objects.select_for_update().get(pk=recipient.pk)
        # Otherwise another process was first, and the next sweep goes on from where that got to.
        if locked.revisions == recipient.revisions:
            _add(locked, news.events)
            locked.revisions, locked.leaders = news.revisions, news.leaders
            locked.save()
        new, decided = _differences(locked)
        _add(locked, new)
        locked.notifications.filter(pk__in=decided).delete()


def _differences(recipient: Recipient) -> tuple[list[Event], list[int]]:
    """The standing events that have no row, and the rows of requests that no longer wait."""
    events = {(event.kind, event.key): event for event in standing_events()}
    rows = recipient.notifications.filter(kind__in={*REQUESTS, *(kind for kind, _ in events)})
    known = {(kind, key): pk for kind, key, pk in rows.values_list("kind", "key", "pk")}
    return (
        [event for name, event in events.items() if name not in known],
        [pk for name, pk in known.items() if name[0] in REQUESTS and name not in events],
    )


def _add(recipient: Recipient, events: Iterable[Event], status: Status = Status.WAITING) -> None:
    rows = [Notification(recipient=recipient, status=status, **each._asdict()) for each in events]
    Notification.objects.bulk_create(rows, ignore_conflicts=True)


def due_to(address: Address) -> QuerySet[Notification]:
    return OUTBOX.due().filter(recipient=address.digest)


def deliver(address: Address) -> None:
    """Tries each row that is due."""
    while row := OUTBOX.claim_next(due_to(address)):
        with OUTBOX.renewed(row):
            # A try that ended with its process counts too.
            is_sent = row.tries <= MOST_TRIES and address.send(message_of(row))
        if is_sent:
            OUTBOX.leased(row).update(status=Status.SENT)
        elif row.tries >= MOST_TRIES:
            OUTBOX.leased(row).update(status=Status.GIVEN_UP)
            logger.error("A notification did not reach %s, and is given up", address.name)
        else:
            wait = timedelta(seconds=retry_seconds() * 4 ** (row.tries - 1))
            OUTBOX.leased(row).update(status=Status.WAITING, due_at=timezone.now() + wait)
            logger.warning("A notification did not reach %s, and is kept", address.name)
