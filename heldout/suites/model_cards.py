"""What is known of each model, from the owner's models file or genai-prices' list."""

import re
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from heldout.faults import Faults, quoted
from heldout.suites.documents import Key, Label, TomlTable, load_document

Dollars = Annotated[float, Field(ge=0, le=10**6, strict=True)]
Clearable = Literal[
    "name", "organisation", "released", "url", "open_weights",
    "price", "price.cached", "price.cache_write",
]  # fmt: skip


def _web_address(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]\S*", text):
        raise ValueError("should be a web address such as https://example.org/plum-2")
    return text


class Price(TomlTable):
    """For a million tokens. Without a price of their own, cached tokens cost as other input."""

    input: Dollars
    output: Dollars
    cached: Dollars | None = None
    cache_write: Dollars | None = None


class ModelSpec(TomlTable):
    model: Label
    name: Label | None = None
    organisation: Label | None = None
    released: date | None = None
    url: Annotated[Key, AfterValidator(_web_address)] | None = None
    open_weights: StrictBool | None = None
    price: Price | None = None
    clear: list[Clearable] = Field(default=[], exclude=True)

    @model_validator(mode="after")
    def _sets_nothing_that_it_clears(self) -> Self:
        if both := sorted(self.stated().keys() & self.clear):
            raise ValueError(f"both sets and clears {', '.join(both)}")
        return self

    def stated(self) -> dict[str, object]:
        """What it gives a value, by the names that `clear` takes."""
        table = self.model_dump(exclude_none=True)
        return table | {f"price.{kind}": value for kind, value in table.get("price", {}).items()}

    def over(self, stored: "ModelSpec") -> "ModelSpec":
        """The model once this is imported. What is neither given nor cleared stays."""
        was, given = (spec.model_dump(exclude_none=True) for spec in (stored, self))
        table, price = was | given, was.get("price", {}) | given.get("price", {})
        table["price"] = {k: n for k, n in price.items() if f"price.{k}" not in self.clear} or None
        return ModelSpec(**{name: table[name] for name in table if name not in self.clear})


class ModelFile(TomlTable):
    models: Annotated[list[ModelSpec], Field(min_length=1)]


def load_models(content: bytes, subject: str = "The models file") -> dict[str, ModelSpec]:
    found: dict[str, ModelSpec] = {}
    faults = Faults()
    for number, spec in enumerate(load_document(content, ModelFile, subject).models, 1):
        if found.setdefault(spec.model, spec) is not spec:
            faults.add(f"models entry {number}", "model", f"{quoted(spec.model)} is listed twice")
    faults.refuse_if_any(subject)
    return found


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
