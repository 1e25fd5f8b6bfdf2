"""The way in from a page: which actions it offers, and what happens to a posted form."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Model, Q
from django.forms import Form, ValidationError
from django.http import HttpRequest
from django.urls import reverse

from heldout.faults import Refused, Unavailable
from leaderboard.actions.action import Action, Call, Done, Preview, perform


def offered(user: Any, actions: Sequence[Action], row: Model | None) -> list[Action]:
    """The actions that this user may use, and that apply to the row as it stands."""
    if row is None:
        return [action for action in actions if action.permits(user, None)]
    return _offered_for_each(user, actions, [row])[row.pk]


class Link(NamedTuple):
    url: str
    action: Action


def menus(
    request: HttpRequest, actions: Sequence[Action], rows: Iterable[Model]
) -> dict[Any, list[Link]]:
    """By primary key, each row's links for actions/menu.html. They lead back to this page."""
    rows = list(rows)
    back, links = urlencode({"next": request.get_full_path()}), {}
    by_row = _offered_for_each(request.user, actions, rows)
    for row in rows:
        own = by_row[row.pk]
        folder = _admin_folder(row) if own else ""
        links[row.pk] = [Link(f"{folder}{action.name}/?{back}", action) for action in own]
    return links


def menu(request: HttpRequest, actions: Sequence[Action], row: Model) -> list[Link]:
    return menus(request, actions, [row])[row.pk]


def submit(request: HttpRequest, action: Action, subject: Any, form: Form) -> Done | Preview | None:
    """Performs the action with a posted form. None if it is refused: the form then says why."""
    if not form.is_valid():
        return None
    assert isinstance(request.user, User)
    call = Call(request.user, request.POST.get("shown"))
    try:
        result = perform(action, call, subject, **form.cleaned_data)
    except Refused as refusal:
        form.add_error(None, ValidationError([refusal.message, *refusal.details()]))
        return None
    except Unavailable as outage:
        form.add_error(None, str(outage))
        return None
    if isinstance(result, Done) and result.message:
        for warning in result.warnings:
            messages.warning(request, warning)
        messages.success(request, result.message)
    return result


def _admin_folder(row: Model) -> str:
    """Such as /admin/runs/attempt/7/. Reversing each action's URL would slow a long list."""
    page = reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[row.pk])
    return page.removesuffix("change/")


def _offered_for_each(
    user: Any, actions: Sequence[Action], rows: list[Any]
) -> dict[Any, list[Action]]:
    """One query tests all the conditions that are a Q, however many rows there are."""
    permitted = {row.pk: [each for each in actions if each.permits(user, row)] for row in rows}
    conditions = {f"can_{it.name}": it.applies for it in actions if isinstance(it.applies, Q)}
    met = {}
    if conditions and any(permitted.values()):
        found = type(rows[0]).objects.filter(pk__in=permitted).values("pk", **conditions)
        met = {values["pk"]: values for values in found}
    return {
        row.pk: [
            each
            for each in permitted[row.pk]
            if (
                met[row.pk][f"can_{each.name}"]
                if isinstance(each.applies, Q)
                else each.applies(row)
            )
        ]
        for row in rows
    }
