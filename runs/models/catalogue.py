from django.db import models

from heldout.boards.values import PublicPrice
from heldout.suites.model_cards import ModelSpec
from runs.models.results import Entry
from tasks.models import Spanned


class ModelCard(models.Model):
    """What the owner says of a model. Unlike a profile, it can be corrected."""

    # The model's name, as profiles give it.
    model = models.CharField(max_length=200, unique=True)
    name = models.CharField(max_length=200, blank=True)
    organisation = models.CharField(max_length=200, blank=True)
    released = models.DateField(null=True, blank=True)
    url = models.CharField("link", max_length=500, blank=True)
    open_weights = models.BooleanField(null=True, blank=True)
    # A `Price`, and the day on which it was set.
    price = models.JSONField(null=True, blank=True)
    priced_on = models.DateField(null=True, blank=True)

    class Meta:
        verbose_name = "model"
        ordering = ["model"]

    def __str__(self) -> str:
        return self.model

    @property
    def spec(self) -> ModelSpec:
        stated = {name: getattr(self, name) for name in ModelSpec.model_fields if name != "clear"}
        return ModelSpec(**{name: value for name, value in stated.items() if value != ""})


class EntryPrice(Spanned):
    """The price at which an entry's cost was estimated, kept so that a permalink never changes."""

    entry = models.ForeignKey(Entry, models.PROTECT, related_name="prices")
    # A `Price`.
    amounts = models.JSONField()
    source = models.CharField(max_length=20)
    date = models.DateField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"price of {self.entry}"

    @property
    def public(self) -> PublicPrice:
        return PublicPrice(**self.amounts | {"source": self.source, "date": self.date})
