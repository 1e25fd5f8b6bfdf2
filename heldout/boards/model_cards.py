"""Puts what the owner says of a model beside the profiles that use it."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from heldout.boards.values import PublicPrice, PublicProfile
from heldout.suites.model_cards import ModelSpec, Price
from heldout.suites.prices import listed_price

if TYPE_CHECKING:
    # For types only, since it loads SciPy, which an ingest does not need.
    from heldout.boards.assemble import BoardParts

DETAILS = {"name", "organisation", "released", "url", "open_weights"}


def with_details(profile: PublicProfile, spec: ModelSpec | None) -> PublicProfile:
    return replace(profile, **spec.model_dump(include=DETAILS)) if spec else profile


def price_for(model: str, provider: str | None, own: Price | None, day: date) -> PublicPrice | None:
    price = own or listed_price(model, provider, day)
    if price is None:
        return None
    return PublicPrice(**price.model_dump(), source="owner" if own else "genai-prices", date=day)


def with_models(parts: "BoardParts", models: Mapping[str, ModelSpec], day: date) -> "BoardParts":
    """Adds model details and current prices to a board that was made from files."""
    profiles, prices = {}, {}
    for profile in parts.profiles.values():
        spec = models.get(profile.model)
        profiles[profile.id] = with_details(profile, spec)
        own = spec.price if spec else None
        needs_price = parts.totals[profile.id]["unpriced"].any()
        if needs_price and (price := price_for(profile.model, profile.provider, own, day)):
            prices[profile.id] = price
    return replace(parts, profiles=profiles, prices=prices)
