"""The menu's “People”: upload rights, invitations, tokens, accounts and groups."""

from typing import Any

from django import forms
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.admin import GroupAdmin
from django.contrib.auth.models import Group, Permission, User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from heldout.faults import counted
from leaderboard.actions import account_actions, right_actions
from leaderboard.actions.account_actions import role_of
from leaderboard.admin.display import badge, lines, link, list_url
from leaderboard.admin.reading_admin import ReadingAdmin
from leaderboard.admin.site import site
from runs.models import Grant, Invitation, Token


@admin.register(Grant, site=site)
class GrantAdmin(ReadingAdmin):
    list_actions = (right_actions.add_right,)
    row_actions = (
        right_actions.grant_right,
        right_actions.decline_right,
        right_actions.trust,
        right_actions.stop_trusting,
        right_actions.end_right,
    )
    list_display = ("user", "suite", "state", "created_at")
    list_filter = ("status", "trusted", "suite")
    list_select_related = ("user", "suite")
    linked_lookups = ("user",)
    search_fields = ("user__username",)
    search_help_text = "By user name."
    ordering = ("-pk",)
    fields = ("state", "user", "suite", "note", "created_at")

    def heading(self, row: Grant) -> str:
        return f"Right of {row.user} to upload to {row.suite}"

    @admin.display(description="status", ordering="status")
    def state(self, grant: Grant) -> str:
        return badge("Trusted" if grant.trusted else grant.get_status_display())


@admin.register(Invitation, site=site)
class InvitationAdmin(ReadingAdmin):
    list_actions = (right_actions.make_invitation,)
    row_actions = (right_actions.cancel_invitation,)
    list_display = ("suite", "note", "state", "accepted_by", "expires_at")
    list_select_related = ("suite", "accepted_by")
    ordering = ("-pk",)
    fields = ("state", "suite", "note", "skips_review", "accepted_by", "expires_at", "created_at")

    def heading(self, row: Invitation) -> str:
        return f"Invitation to {row.suite}"

    @admin.display(description="status")
    def state(self, invitation: Invitation) -> str:
        if invitation.accepted_by_id:
            return badge("Accepted")
        return badge("Open" if invitation.expires_at > timezone.now() else "Expired")

    @admin.display(description="trusted")
    def skips_review(self, invitation: Invitation) -> str:
        return "Yes: their uploads skip review" if invitation.trusted else "No"


@admin.register(Token, site=site)
class TokenAdmin(ReadingAdmin):
    row_actions = (right_actions.revoke_api_token,)
    list_display = ("start", "user", "name", "state", "scope", "last_used_at")
    list_select_related = ("user",)
    linked_lookups = ("user",)
    search_fields = ("user__username", "name", "prefix")
    search_help_text = "By user, name or the token's first 14 characters."
    ordering = ("-pk",)
    fields = ("state", "user", "name", "scope", "last_used_at", "expires_at", "revoked_at")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return super().get_queryset(request).prefetch_related("suites")

    @admin.display(description="token")
    def start(self, token: Token) -> str:
        return str(token)

    @admin.display(description="status")
    def state(self, token: Token) -> str:
        return badge("Active" if token.is_active else "Revoked" if token.revoked_at else "Expired")

    @admin.display(description="suites")
    def scope(self, token: Token) -> str:
        return ", ".join(sorted(suite.slug for suite in token.suites.all()))


@admin.register(User, site=site)
class UserAdmin(ReadingAdmin):
    list_actions = (account_actions.invite_staff,)
    row_actions = (
        account_actions.set_password,
        account_actions.set_role,
        account_actions.deactivate,
        account_actions.reactivate,
    )
    list_display = ("username", "role", "state", "last_login", "date_joined")
    list_filter = ("is_staff", "is_active")
    search_fields = ("username", "email")
    search_help_text = "By user name or email address."
    ordering = ("username",)
    fields = ("state", "role", "member_of", "email", "holds", "last_login", "date_joined")

    def role(self, user: User) -> str:
        return role_of(user).capitalize()

    @admin.display(description="status", ordering="is_active")
    def state(self, user: User) -> str:
        return badge("Active" if user.is_active else "Deactivated")

    @admin.display(description="groups")
    def member_of(self, user: User) -> str:
        return lines(user.groups.order_by("name"))

    def holds(self, user: User) -> str:
        rights = counted(user.grants.count(), "upload right")
        tokens = counted(user.tokens.count(), "API token")
        return lines(
            link(f"{list_url(model)}?user={user.pk}", text)
            for model, text in [(Grant, rights), (Token, tokens)]
        )


class PermissionsField(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, permission: Permission) -> str:
        return f"{permission.name} ({permission.content_type.app_label}.{permission.codename})"


@admin.register(Group, site=site)
class SuperusersGroupAdmin(GroupAdmin):
    """Whoever can edit a group can give themselves any permission."""

    actions = None
    filter_horizontal = ()

    def _is_superuser(self, request: HttpRequest, obj: Any = None) -> bool:
        return isinstance(request.user, User) and request.user.is_superuser

    has_view_permission = has_add_permission = _is_superuser
    has_change_permission = has_delete_permission = _is_superuser

    def formfield_for_manytomany(self, db_field: Any, request: Any = None, **kwargs: Any) -> Any:
        return PermissionsField(
            _permissions_in_use(), required=False, widget=forms.CheckboxSelectMultiple
        )


def _permissions_in_use() -> QuerySet[Permission]:
    """Django makes four for every table, and most of them would do nothing here."""
    codenames = set()
    for model in filter(site.is_registered, apps.get_models()):
        if isinstance(pages := site.get_model_admin(model), ReadingAdmin):
            rights = (right for action in pages.all_actions for right in action.rights)
            codenames |= {f"view_{model._meta.model_name}", *(it.split(".")[1] for it in rights)}
    return Permission.objects.filter(codename__in=codenames).select_related("content_type")
