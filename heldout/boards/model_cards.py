"""Puts what the owner says of a model beside the profiles that use it."""

from dataclasses import replace
from datetime import date

from heldout.boards.values import PublicPrice, PublicProfile
from heldout.suites.model_cards import ModelSpec, Price, listed_price

DETAILS = {"name", "organisation", "released", "url", "open_weights"}


def with_details(profile: PublicProfile, spec: ModelSpec | None) -> PublicProfile:
    return replace(profile, **spec.model_dump(include=DETAILS)) if spec else profile


def price_for(model: str, provider: str | None, own: Price | None, day: date) -> PublicPrice | None:
    price = own or listed_price(model, provider, day)
    if price is None:
        return None
    return PublicPrice(**price.model_dump(), source="owner" if own else "genai-prices", date=day)
