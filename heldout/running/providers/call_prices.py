"""What a model's calls cost: from the owner's models file, or else from genai-prices."""

from collections.abc import Mapping
from datetime import UTC, datetime

from inspect_ai.model import (
    Model,
    ModelCost,
    ModelInfo,
    ModelOutput,
    ModelUsage,
    ServedModelUsage,
    get_model_info,
    set_model_info,
)

from heldout.suites.model_cards import ModelSpec, Price, listed_price, seller_and_name


def find_price(
    model: str,
    inspect_name: str,
    models: Mapping[str, ModelSpec],
    prompt_tokens: int = 0,
    served_by: str | None = None,
) -> Price | None:
    """`served_by` is the model that answered, where the provider says that it was another."""
    for name in (model, inspect_name):
        if name in models and models[name].price:
            return models[name].price
    seller, name = seller_and_name(inspect_name.removeprefix("openai-api/"), None)
    if seller == "scripted":
        return None
    # The provider accepted this name, so the list's own matching will do.
    names = [(name, False)]
    if seller == "azure":
        # There the name is a deployment's, which its owner chose.
        names.insert(0, (model, True))
    if served_by:
        names.insert(0, (served_by.rpartition("/")[2], True))
    today = datetime.now(UTC).date()
    prices = (
        listed_price(each, seller, today, sure=sure, prompt_tokens=prompt_tokens)
        for each, sure in names
    )
    return next(filter(None, prices), None)


def price_calls(
    model: Model, name: str, inspect_name: str, models: Mapping[str, ModelSpec]
) -> bool:
    """Has Inspect price each call by its own prompt's length. False if there is no price."""
    if usual := find_price(name, inspect_name, models):
        known = get_model_info(str(model)) or ModelInfo()
        set_model_info(str(model), known.model_copy(update={"cost": _rates(usual)}))
    split = model.api.served_model_usage

    def priced(usage: ModelUsage, served_by: str | None) -> ServedModelUsage:
        cache = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
        price = find_price(name, inspect_name, models, usage.input_tokens + cache, served_by)
        return ServedModelUsage(served_by or str(model), usage, _rates(price) if price else None)

    def parts(output: ModelOutput) -> list[ServedModelUsage] | None:
        if served := split(output):
            return [priced(part.usage, part.model) for part in served]
        return [priced(output.usage, None)] if output.usage else None

    model.api.served_model_usage = parts  # type: ignore[method-assign]
    return usual is not None


def _rates(price: Price) -> ModelCost:
    return ModelCost(
        input=price.input,
        output=price.output,
        input_cache_read=price.input if price.cached is None else price.cached,
        input_cache_write=price.input if price.cache_write is None else price.cache_write,
    )


def dollars(amount: float) -> str:
    return f"${amount:,.{4 if 0 < amount < 1 else 2}f}"
