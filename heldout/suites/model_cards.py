"""A models file: what is known of each model, such as its price."""

import re
from datetime import date
from typing import Annotated, Literal, Self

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
