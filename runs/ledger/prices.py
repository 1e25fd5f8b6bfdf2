"""Ties each entry to a price, from one revision on."""

from collections.abc import Iterable
from dataclasses import asdict

from django.utils import timezone

from heldout.boards.model_cards import price_for
from heldout.boards.values import PublicPrice
from runs.ledger.totals import cells_of
from runs.models import Entry, EntryPrice, ModelCard
from tasks.models import SuiteVersion


def prices_at(version: SuiteVersion, revision: int) -> dict[str, PublicPrice]:
    stored = EntryPrice.objects.filter(entry__version=version).at(revision)
    rows = stored.select_related("entry").defer("entry__totals")
    return {row.entry.profile_id: row.public for row in rows}


def price_new_entries(version: SuiteVersion, revision: int) -> None:
    """Prices the entries that changed in this revision and have no price yet."""
    priced = EntryPrice.objects.filter(entry__version=version).current().values("entry")
    changed = version.entries.filter(revision=revision).exclude(pk__in=priced)
    set_prices(version, changed.select_related("profile").iterator(20), revision)


def set_prices(version: SuiteVersion, entries: Iterable[Entry], revision: int) -> list[str]:
    """Returns the profiles whose price changed."""
    rules, today, changed = version.rules, timezone.now().date(), []
    cards = {card.model: card for card in ModelCard.objects.filter(price__isnull=False)}
    current = {
        row.entry_id: row for row in EntryPrice.objects.filter(entry__version=version).current()
    }
    for entry in entries:
        was = current.get(entry.pk)
        if not was and not cells_of(entry, revision, rules)["unpriced"].any():
            continue
        profile, card = entry.profile, cards.get(entry.profile.model)
        own, day = (card.spec.price, card.priced_on or today) if card else (None, today)
        price = price_for(profile.model, profile.provider, own, day)
        amounts = asdict(price) if price else {}
        source, _ = amounts.pop("source", ""), amounts.pop("date", None)
        if (amounts, source) == ((was.amounts, was.source) if was else ({}, "")):
            continue
        if was:
            EntryPrice.objects.filter(pk=was.pk).update(until=revision)
        if price:
            entry.prices.create(amounts=amounts, source=source, date=day, since=revision)
        changed.append(profile.id)
    return changed
