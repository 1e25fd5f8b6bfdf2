"""Models' names, details and prices."""

from typing import Any, get_args

from django import forms
from django.contrib import admin, messages

from heldout.credentials import mask_text
from heldout.faults import Refused, counted
from heldout.suites.documents import check_document
from heldout.suites.model_cards import Clearable, ModelSpec, Price, load_models
from leaderboard.admin.actions import Action, Done
from leaderboard.admin.base import ReadingAdmin
from leaderboard.admin.display import NOTHING, pairs
from leaderboard.admin.site import site
from runs.model_cards import set_models
from runs.models import ModelCard, Profile

EFFECT = (
    "Every board shows these beside the profiles of this model, in its earlier revisions too. "
    "The profiles and their IDs stay as they are.",
    "Where an attempt has no cost, a price estimates it from its tokens. It holds from now on: "
    "permalinks keep the price that they had.",
)


def _dollars(label: str, help_text: str = "") -> forms.FloatField:
    return forms.FloatField(label=label, required=False, min_value=0, help_text=help_text)


class CardForm(forms.Form):
    name = forms.CharField(required=False, max_length=200, help_text="As readers know it.")
    organisation = forms.CharField(required=False, max_length=200)
    released = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    url = forms.CharField(label="Link", required=False, max_length=500)
    open_weights = forms.NullBooleanField()
    input = _dollars("Price of input", "Dollars for a million tokens.")
    output = _dollars("Price of output")
    cached = _dollars("Price of cached input", "If empty, as other input.")
    cache_write = _dollars("Price of writing to the cache", "If empty, as other input.")

    def spec(self, model: str) -> ModelSpec:
        given = {
            name: value for name, value in self.cleaned_data.items() if value not in ("", None)
        }
        price = {name: given.pop(name) for name in Price.model_fields if name in given}
        table = given | {"model": model, "price": price or None}
        spec = check_document(table, ModelSpec, "The model")
        # The form shows what is stored, so a field that comes back empty was emptied.
        emptied = [name for name in get_args(Clearable) if name not in spec.stated()]
        return spec.model_copy(update={"clear": emptied})


class Describe(Action[None]):
    name, label, tone, verb = "describe", "Describe a model", "primary", "add"
    effect = EFFECT

    def make_form(self, data: Any = None, files: Any = None) -> forms.Form:
        new = Profile.objects.exclude(model__in=ModelCard.objects.values("model"))
        names = new.order_by("model").values_list("model", flat=True).distinct()
        form = CardForm(data)
        form.fields["model"] = forms.ChoiceField(
            choices=[(name, name) for name in names if mask_text(name) == name],
            help_text="As in its profiles.",
        )
        form.order_fields(["model"])
        return form

    def perform(self, form: CardForm) -> Done:
        spec = form.spec(form.cleaned_data["model"])
        set_models([spec], self.actor)
        return Done("Saved.", ModelCard.objects.get(model=spec.model))


class Correct(Action[ModelCard]):
    name, label, tone = "correct", "Correct", "primary"
    effect, form_class = EFFECT, CardForm

    def initial(self) -> dict[str, Any]:
        return self.subject.spec.model_dump() | (self.subject.price or {})

    def perform(self, form: CardForm) -> Done:
        if not set_models([form.spec(self.subject.model)], self.actor).changed:
            raise Refused("Nothing differs from what is stored.")
        return Done("Saved.")


class FileForm(forms.Form):
    file = forms.FileField(label="Models file", help_text="TOML, with a [[models]] table for each.")


class ImportModels(Action[None]):
    name, label, verb = "import", "Import a file", "add"
    effect = (
        "What the file leaves out stays as it is, unless its clear list names it.",
        *EFFECT[1:],
    )
    form_class, also_needs = FileForm, ("runs.change_modelcard",)

    def perform(self, form: FileForm) -> Done:
        specs = list(load_models(form.cleaned_data["file"].read()).values())
        changed, warnings = set_models(specs, self.actor)
        for warning in warnings:
            messages.warning(self.request, warning)
        first = ModelCard.objects.get(model=specs[0].model)
        return Done(f"Updated {counted(len(changed), 'model')}.", first)


@admin.register(ModelCard, site=site)
class ModelCardAdmin(ReadingAdmin):
    list_actions, row_actions = (Describe, ImportModels), (Correct,)
    list_display = ("model", "name", "organisation", "released")
    search_fields = ("model", "name", "organisation")
    fields = (*list_display, "url", "open_weights", "its_price", "priced_on")

    @admin.display(description="dollars for a million tokens")
    def its_price(self, card: ModelCard) -> str:
        stated = [(kind, n) for kind, n in (card.price or {}).items() if n is not None]
        return pairs(stated) if stated else NOTHING
