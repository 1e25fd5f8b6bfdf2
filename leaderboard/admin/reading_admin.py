"""A model's pages in the admin. They only read; every change is an Action."""

from collections.abc import Sequence
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, ClassVar, cast

from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import capfirst
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from heldout.limits import Limits
from leaderboard.actions.action import Action, Done
from leaderboard.actions.browser import menus, offered, submit
from leaderboard.admin.display import list_url, page_url
from leaderboard.portal.private_pages import SIGNED_OUT
from leaderboard.portal.sent_twice import once, was_sent_before
from runs.models import ShareLink

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    ModelAdmin = admin.ModelAdmin


class ReadingAdmin(ModelAdmin):
    row_actions: ClassVar[Sequence[Action]] = ()
    list_actions: ClassVar[Sequence[Action]] = ()
    # The row actions that the list offers too, in a menu on each row.
    corrections: ClassVar[Sequence[Action]] = ()
    # Query parameters that other pages link with, beside those of `list_filter`.
    linked_lookups: ClassVar[Sequence[str]] = ()
    # A template shown above a row's fields and on its action pages, with `briefing_context`.
    briefing: ClassVar[str | None] = None

    actions = None
    list_per_page = 50
    show_facets = admin.ShowFacets.NEVER
    change_form_template = "admin/heldout/row.html"

    @property
    def all_actions(self) -> list[Action]:
        return [*self.list_actions, *self.row_actions]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django allows any of the model's own fields, so `?prompt__contains=` would be a leak."""
        allowed = set(self.linked_lookups)
        for choice in self.list_filter:
            if isinstance(choice, str):
                allowed |= {f"{choice}__exact", f"{choice}__id__exact"}
            else:
                allowed.add(getattr(choice, "parameter_name", ""))
        return lookup in allowed and "\x00" not in value

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        # PostgreSQL cannot even compare text that holds a NUL.
        return None if "\x00" in object_id else super().get_object(request, object_id, from_field)

    def heading(self, row: Any) -> str:
        return f"{capfirst(self.opts.verbose_name)} {row}"

    def briefing_context(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        return {}

    def action_context(
        self, request: HttpRequest, action: Action, row: Any, form: Any
    ) -> dict[str, Any]:
        """More for one action's page, such as a `panel`: a template to show above the form."""
        return {}

    def get_list_display(self, request: HttpRequest) -> Any:
        may_correct = any(request.user.has_perms(action.rights) for action in self.corrections)
        return (*self.list_display, "correct") if may_correct else self.list_display

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        links = menus(request, self.corrections, listing.result_list)
        for row in listing.result_list:
            row.corrections = links[row.pk]
        return listing

    @admin.display(description="corrections")
    def correct(self, row: Any) -> str:
        return render_to_string("actions/menu.html", {"links": row.corrections, "subject": row})

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        actions = offered(request.user, self.list_actions, None)
        context = {
            "title": capfirst(self.opts.verbose_name_plural),
            "buttons": [(list_url(self.model, action.name), action) for action in actions],
        }
        return super().changelist_view(request, context)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        row = context["original"]
        actions = offered(request.user, self.row_actions, row)
        buttons = [(page_url(row, action.name), action) for action in actions]
        context.update(
            self._about(request, row), title=self.heading(row), subtitle=None, buttons=buttons
        )
        return super().render_change_form(request, context, *args, **kwargs)

    def get_urls(self) -> list[URLPattern]:
        return [
            *(self._route("", action) for action in self.list_actions),
            *(self._route("<object_id>/", action) for action in self.row_actions),
            *super().get_urls(),
        ]

    def _route(self, prefix: str, action: Action) -> URLPattern:
        view = require_http_methods(["GET", "HEAD", "POST"])(partial(self._action_view, action))
        for_staff = self.admin_site.admin_view(sensitive_post_parameters()(once(view)))

        @wraps(for_staff)
        def telling_of_sign_out(request: HttpRequest, **arguments: Any) -> Any:
            if request.method == "POST" and not request.user.is_authenticated:
                messages.error(request, SIGNED_OUT)
            return for_staff(request, **arguments)

        return path(
            f"{prefix}{action.name}/",
            telling_of_sign_out,
            name=f"{self.opts.app_label}_{self.opts.model_name}_{action.name}",
        )

    def _about(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        return {"original": row, "briefing": self.briefing, **self.briefing_context(request, row)}

    def _action_view(
        self, action: Action, request: HttpRequest, object_id: str | None = None
    ) -> HttpResponseBase:
        """Explains the action and shows its form, then its preview if it has one, then does it."""
        if not self.has_view_permission(request):
            raise PermissionDenied
        row = self.get_object(request, unquote(object_id)) if object_id else None
        if object_id and row is None:
            raise Http404
        if not action.permits(cast(User, request.user), row):
            raise PermissionDenied
        back = _came_from(request) or (page_url(row) if row else list_url(self.model))
        if not offered(request.user, [action], row):
            unfit = (
                f"“{action.label}” does not apply to this {self.opts.verbose_name} as it stands."
            )
            messages.error(request, f"{unfit} Nothing was changed.")
            return redirect(back)

        form = action.form(
            row, *((request.POST, request.FILES) if request.method == "POST" else ())
        )
        if action.makes_link and form.is_valid() and was_sent_before(request):
            made = "That link was made, and cannot be shown again. To make another, confirm."
            messages.warning(request, made)
            return redirect(request.get_full_path())
        result = submit(request, action, row, form)
        if isinstance(result, Done):
            return self._after(request, result, row)
        context = {
            **(self._about(request, row) if row else {}),
            **self.action_context(request, action, row, form),
            "title": action.title or action.label,
            "subtitle": self.heading(row) if row else None,
            "action": action,
            "form": form,
            "file_limit": Limits.from_environment().upload_bytes,
            "preview": result,
            "back": back,
        }
        return self._page(request, "admin/heldout/action.html", context)

    def _after(self, request: HttpRequest, done: Done, subject: Any) -> HttpResponseBase:
        row = done.row or subject
        if done.download:
            return done.download
        if done.link:
            context = {
                "title": "Secret link" if isinstance(row, ShareLink) else "Invitation link",
                "made": row,
                "link": request.build_absolute_uri(done.link),
            }
            return self._page(request, f"admin/heldout/{row._meta.model_name}.html", context)
        if isinstance(row, User) and row == request.user:
            # An admin who sets their own password stays signed in here.
            update_session_auth_hash(request, row)
        may_see = self.admin_site.get_model_admin(type(row)).has_view_permission(request)
        return redirect(_came_from(request) or (page_url(row) if may_see else list_url(self.model)))

    def _page(self, request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
        shared = {**self.admin_site.each_context(request), "opts": self.opts}
        return TemplateResponse(request, template, shared | context)


def _came_from(request: HttpRequest) -> str:
    """The page whose menu led here, if that is a path on this site."""
    address = request.GET.get("next", "")
    is_ours = address.startswith("/") and address.isprintable()
    return address if is_ours and url_has_allowed_host_and_scheme(address, None) else ""
