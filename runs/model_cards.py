"""Sets models' details and prices. Each board that shows the change gets a revision."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from heldout.boards.model_cards import DETAILS
from heldout.suites.model_cards import ModelSpec
from runs import journal
from runs.ledger.prices import set_prices
from runs.models import Entry, ModelCard, Profile, Run
from tasks.models import SuiteVersion


class ModelChanges(NamedTuple):
    changed: list[str]
    warnings: list[str]


@transaction.atomic
def set_models(specs: Sequence[ModelSpec], actor: User | None = None) -> ModelChanges:
    """A field that a spec leaves out stays as it is, unless the spec clears it."""
    changed, described, warnings = [], [], []
    in_use = set(Profile.objects.values_list("model", flat=True))
    for spec in sorted(specs, key=lambda each: each.model):
        card = ModelCard.objects.get_or_create(model=spec.model)[0]
        was, wanted = card.spec.model_dump(), spec.over(card.spec).model_dump()
        differing = {name for name in wanted if was[name] != wanted[name]}
        if spec.model not in in_use:
            warnings.append(f"No profile has the model {spec.model!r} so far.")
        for name in differing:
            is_text = name in ("name", "organisation", "url")
            setattr(card, name, wanted[name] or "" if is_text else wanted[name])
        if "price" in differing:
            card.priced_on = timezone.now().date() if wanted["price"] else None
        card.save()
        changed += [spec.model] * bool(differing)
        described += [spec.model] * bool(differing & DETAILS)
    models = [spec.model for spec in specs]
    _revise_boards(Entry.objects.filter(profile__model__in=models), described, actor)
    return ModelChanges(changed, warnings)


@transaction.atomic
def reprice(version: SuiteVersion | None = None, actor: User | None = None) -> int:
    """Take today's prices for every estimate, or a version's. Returns how many boards changed."""
    entries = version.entries.all() if version else Entry.objects.all()
    return _revise_boards(entries, (), actor)


def _revise_boards(entries: QuerySet[Entry], described: Collection[str], actor: User | None) -> int:
    entries = entries.select_related("profile")
    versions = entries.order_by("version__suite", "version").values_list("version", flat=True)
    revised = 0
    for version in map(journal.lock_version, dict.fromkeys(versions)):
        own, revision = entries.filter(version=version), journal.next_revision(version.suite)
        repriced = set_prices(version, own.iterator(20), revision)
        renamed = list(own.filter(profile__model__in=described).values_list("profile", flat=True))
        if repriced or renamed:
            # One that left the board before its launch is still a secret.
            runs = Run.objects.filter(entry__version=version).current()
            shown = set(runs.values_list("entry__profile", flat=True))
            journal.record(
                version,
                journal.Action.MODEL_UPDATED,
                actor=actor,
                described=sorted(shown.intersection(renamed)),
                repriced=sorted(shown.intersection(repriced)),
            )
            revised += 1
    return revised
