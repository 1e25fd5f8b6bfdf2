"""The menu's “Profiles”: profiles, requests for new ones, and their models."""

from collections.abc import Callable
from typing import Any, ClassVar

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from heldout.boards.analysis.settings import TABLES
from heldout.credentials import mask
from heldout.suites.public_settings import private_part, public_table
from leaderboard.actions import profile_actions
from leaderboard.actions.profile_actions import standing_of
from leaderboard.admin.display import NOTHING, badge, lines, link, pairs, verbatim
from leaderboard.admin.reading_admin import ReadingAdmin
from leaderboard.admin.site import site
from leaderboard.portal.private_pages import is_owner
from runs.corrections.redaction import PUBLIC_PROFILE_FIELDS
from runs.models import JournalLine, ModelCard, Profile, ProfileRequest, RequestStatus


def _public(value: Any) -> Any:
    return public_table(value) if isinstance(value, dict) else mask(value)


def _written(value: Any) -> str:
    if isinstance(value := _public(value), dict):
        return pairs(value.items())
    return lines(value) if isinstance(value, list) else value or NOTHING


def _private_settings(tables: dict[str, dict[str, Any]]) -> str:
    return pairs(
        (f"{name}.{key}", value)
        for name, table in tables.items()
        for key, value in private_part(table).items()
    )


def _unless_redacted(name: str) -> Callable[[Profile], str]:
    def column(profile: Profile) -> str:
        hidden = name in standing_of(profile).redacted
        return JournalLine.REDACTED if hidden else _written(getattr(profile, name))

    column.__name__ = name
    return column


SHOWN = {name: _unless_redacted(name) for name in PUBLIC_PROFILE_FIELDS}


@admin.display(description="instructions and private settings")
def withheld(row: object) -> str:
    return "Only for staff who may view prompts."


@admin.register(Profile, site=site)
class ProfileAdmin(ReadingAdmin):
    list_actions = (profile_actions.register,)
    row_actions = (
        profile_actions.copy_as_new,
        profile_actions.change_owner,
        profile_actions.retire,
        profile_actions.redact_fields,
    )
    list_display = ("id", SHOWN["model"], SHOWN["harness"], "owner", "state")
    search_fields = ("id", "standing__owner__username")
    search_help_text = "By ID or owner."
    readonly_fields: ClassVar[Any] = (*SHOWN.values(), withheld)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Profile]:
        profiles = super().get_queryset(request).select_related("standing__owner")
        return profiles.defer("instructions")

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        retired = ("why_retired",) if obj and standing_of(obj).retirement_reason else ()
        standing = ("state", *retired, "owner", "public_page", "created_at", "fingerprint")
        private = ("private_settings", "instructions_text", "context")
        return [
            (None, {"fields": standing}),
            ("Public", {"fields": (*SHOWN.values(), "mcp_tools")}),
            ("Private", {"fields": private if is_owner(request.user) else (withheld,)}),
        ]

    def heading(self, row: Profile) -> str:
        return row.id

    @admin.display(ordering="standing__owner__username")
    def owner(self, profile: Profile) -> str:
        return str(standing_of(profile).owner or "nobody")

    @admin.display(description="status")
    def state(self, profile: Profile) -> str:
        return badge("Retired" if standing_of(profile).retired_at else "Active")

    @admin.display(description="why it was retired")
    def why_retired(self, profile: Profile) -> str:
        return standing_of(profile).retirement_reason

    def public_page(self, profile: Profile) -> str:
        return link(reverse("profile", args=[profile.id]), "View on the site")

    @admin.display(description="MCP tools")
    def mcp_tools(self, profile: Profile) -> str:
        return "Withheld" if profile.mcp is False else "Given, if the task has any"

    @admin.display(description="digest of its context")
    def context(self, profile: Profile) -> str:
        return profile.context_digest or NOTHING

    @admin.display(description="instructions")
    def instructions_text(self, profile: Profile) -> str:
        return verbatim(mask(profile.instructions))

    def private_settings(self, profile: Profile) -> str:
        names = (name for name in TABLES if name not in standing_of(profile).redacted)
        return _private_settings({name: getattr(profile, name) for name in names})


@admin.register(ProfileRequest, site=site)
class ProfileRequestAdmin(ReadingAdmin):
    row_actions = (profile_actions.grant_request, profile_actions.decline_request)
    list_display = ("wanted_id", "user", "state", "created_at")
    list_filter = ("status",)
    list_select_related = ("user",)
    ordering = ("-pk",)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        # Once registered, the profile's own page is the one that knows what is redacted.
        if obj.status == RequestStatus.GRANTED:
            return ("state", "user", "created_at", "profile")
        reason = ("reason",) if obj.reason else ()
        private = (
            ("private_settings", "instructions_text") if is_owner(request.user) else [withheld]
        )
        return ("state", *reason, "user", "created_at", "public_part", *private)

    def heading(self, row: ProfileRequest) -> str:
        return f"Request for the profile {row}"

    @admin.display(description="profile ID")
    def wanted_id(self, wish: ProfileRequest) -> str:
        return str(wish)

    @admin.display(description="status", ordering="status")
    def state(self, wish: ProfileRequest) -> str:
        return badge(wish.get_status_display())

    @admin.display(description="would be public")
    def public_part(self, wish: ProfileRequest) -> str:
        names = ("id", *PUBLIC_PROFILE_FIELDS, "mcp")
        return pairs((name, _public(wish.spec[name])) for name in names if name in wish.spec)

    def private_settings(self, wish: ProfileRequest) -> str:
        return _private_settings({name: wish.spec.get(name, {}) for name in TABLES})

    @admin.display(description="private instructions")
    def instructions_text(self, wish: ProfileRequest) -> str:
        return verbatim(mask(wish.spec.get("instructions", "")))


@admin.register(ModelCard, site=site)
class ModelCardAdmin(ReadingAdmin):
    list_actions = (profile_actions.describe_model, profile_actions.import_model_file)
    row_actions = (profile_actions.edit_model,)
    list_display = ("model", "name", "organisation", "released")
    search_fields = ("model", "name", "organisation")
    fields = (*list_display, "url", "open_weights", "its_price", "priced_on")

    @admin.display(description="dollars for a million tokens")
    def its_price(self, card: ModelCard) -> str:
        stated = [(kind, n) for kind, n in (card.price or {}).items() if n is not None]
        return pairs(stated) if stated else NOTHING
