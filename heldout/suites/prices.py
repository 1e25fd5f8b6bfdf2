"""What a model's tokens cost, by the owner's word or by the list that genai-prices ships."""

import re
from datetime import UTC, date, datetime, time
from typing import Any

from heldout.suites.model_cards import Price

# Harnesses' names for providers, where genai-prices has another.
_PROVIDERS = {"bedrock": "aws", "azureai": "azure", "grok": "x-ai", "vertex": "google"}
_CLOUDS = ("azure", "bedrock", "vertex")
_DATE_AT_END = re.compile(r"[-@]\d{4}-?\d\d-?\d\d$")


def seller_and_name(model: str, provider: str | None) -> tuple[str | None, str]:
    """In the list's terms. A cloud has its own prices, and comes second in "openai/azure/NAME"."""
    provider = provider and provider.lower()
    prefix, _, rest = model.partition("/")
    if rest and provider in (None, "", prefix):
        provider, model = prefix, rest
    prefix, _, rest = model.partition("/")
    if rest and prefix in _CLOUDS:
        provider, model = prefix, rest
    return _PROVIDERS.get(provider or "", provider) or None, model


def listed_price(
    model: str, provider: str | None, day: date, *, sure: bool = True, prompt_tokens: int = 0
) -> Price | None:
    """A match is sure if the list has this very name, with or without a date at its end.

    The list's own matching is looser, and would take a fine-tuned model for its base.
    Some models cost more for a long prompt. An attempt's totals do not tell its prompts' lengths.
    """
    import genai_prices

    provider, model = seller_and_name(model, provider)
    try:
        found = genai_prices.calc_price(
            genai_prices.Usage(input_tokens=1),
            model,
            provider_id=provider,
            # Some prices fall at night.
            genai_request_timestamp=datetime.combine(day, time(12), UTC),
        )
    except LookupError:
        return None
    names = [name.lower() for name in (found.model.id, *_spelt_out(found.model.match))]
    undated = _DATE_AT_END.sub("", model.lower())
    if sure and not any(model.lower().startswith(it) and it.startswith(undated) for it in names):
        return None
    price = found.model_price
    kinds = (price.input_mtok, price.output_mtok, price.cache_read_mtok, price.cache_write_mtok)
    sent, written, cached, stored = (_rate(kind, prompt_tokens) for kind in kinds)
    if sent is None or written is None:
        return None
    return Price(input=sent, output=written, cached=cached, cache_write=stored)


def _spelt_out(clause: Any) -> list[str]:
    """The names in one of the list's rules for matching."""
    own = [getattr(clause, kind, None) for kind in ("equals", "starts_with", "contains")]
    inner = [name for each in getattr(clause, "or_", ()) for name in _spelt_out(each)]
    return [*filter(None, own), *inner]


def _rate(price: Any, prompt_tokens: int) -> float | None:
    """The highest tier that the prompt reaches applies to all of the call's tokens."""
    for tier in reversed(getattr(price, "tiers", ())):
        if prompt_tokens > tier.start:
            return float(tier.price)
    return None if price is None else float(getattr(price, "base", price))
