"""Accounts and roles. Only a superuser hands out permissions or touches another admin."""

from typing import NamedTuple

from allauth.account.adapter import get_adapter
from django import forms
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.models import Group, Permission, User
from django.db.models import Q
from django.urls import reverse

from leaderboard.actions.action import Action, Call, Done
from leaderboard.actions.fields import ActionForm
from runs.access.joining import awaited, invite_to_join

_CHANGE = ["auth.change_user"]
ROLES = [
    ("submitter", "Submitter: no access to the admin"),
    ("staff", "Staff: what their groups permit"),
    ("superuser", "Superuser: everything, prompts included"),
]


def _may_manage(actor: User, user: User) -> bool:
    """If staff could manage admins, they could take the owner's account and read the prompts."""
    return actor.is_superuser or role_of(user) == "submitter"


def role_of(user: User) -> str:
    return "superuser" if user.is_superuser else "staff" if user.is_staff else "submitter"


@Action(
    "password",
    "Set password",
    effect=[
        "For someone who is locked out. It signs them out everywhere, and leaves their API tokens "
        "working. Pass the password on privately, and ask them to change it."
    ],
    rights=_CHANGE,
    allows=_may_manage,
    form=SetPasswordForm,
)
def set_password(call: Call, user: User, new_password1: str, new_password2: str) -> Done:
    user.set_password(new_password1)
    user.save(update_fields=["password"])
    return Done("The password is set.")


@Action(
    "deactivate",
    "Deactivate",
    effect=["They can no longer sign in, and their tokens stop working. Their results stay."],
    rights=_CHANGE,
    allows=lambda actor, user: user != actor and _may_manage(actor, user),
    applies=Q(is_active=True),
    tone="danger",
)
def deactivate(call: Call, user: User) -> Done:
    user.is_active = False
    user.save(update_fields=["is_active"])
    return Done("The account is deactivated.")


@Action(
    "reactivate",
    "Reactivate",
    effect=["They can sign in again, and their rights and unexpired tokens work as before."],
    rights=_CHANGE,
    allows=_may_manage,
    applies=Q(is_active=False),
)
def reactivate(call: Call, user: User) -> Done:
    user.is_active = True
    user.save(update_fields=["is_active"])
    return Done("The account is active.")


class ReadyGroup(NamedTuple):
    does: str
    permissions: str


# Two groups that most sites want. Each is stored once somebody joins it, and can then be edited.
# A migration cannot make them, since a backup is restored only into a site with no rows.
READY = {
    "Reviewer": ReadyGroup(
        "decides on uploads and requests, and sees no prompt",
        "change_upload change_run change_grant add_grant change_profilerequest "
        "view_profile add_profile view_suiteversion view_journalline",
    ),
    "Curator": ReadyGroup(
        "keeps the tasks: reads prompts and traces, imports manifests and makes corrections",
        "view_prompt add_suiteversion change_suiteversion change_versiontask change_attempt "
        "view_upload view_run view_profile view_journalline view_supportingfile view_evaluation "
        "add_modelcard change_modelcard change_sharelink",
    ),
}


def _group_choices() -> list[tuple[str, str]]:
    """A stored group by its ID, and a ready one that is not stored yet by its name."""
    stored = {group.name: str(group.pk) for group in Group.objects.all()}
    return [
        (stored.get(name, name), f"{name}: {READY[name].does}" if name in READY else name)
        for name in sorted(stored.keys() | READY.keys())
    ]


def _chosen_group(choice: str) -> Group:
    if choice not in READY:
        return Group.objects.get(pk=choice)
    group = Group.objects.create(name=choice)
    group.permissions.set(Permission.objects.filter(codename__in=READY[choice].permissions.split()))
    return group


class RoleForm(ActionForm):
    role = forms.ChoiceField(widget=forms.RadioSelect, choices=ROLES)
    groups = forms.MultipleChoiceField(
        choices=_group_choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="For staff. Change what a group may do, or make another, under Groups.",
    )

    def fit(self, user: User) -> None:
        self.initial = {"role": role_of(user), "groups": [str(it.pk) for it in user.groups.all()]}

    def clean(self) -> None:
        joins = set(self.cleaned_data.get("groups", ())) - set(self.initial["groups"])
        if joins and self.cleaned_data.get("role") == "submitter":
            self.add_error("role", "A submitter can be in no group. Choose Staff, or untick it.")


@Action(
    "role",
    "Set role",
    effect=["Decides what they can see and do in this admin, from their next click on."],
    rights=_CHANGE,
    allows=lambda actor, user: actor.is_superuser and user != actor,
    form=RoleForm,
)
def set_role(call: Call, user: User, role: str, groups: list[str]) -> Done:
    names = ", ".join(group.name for group in _give_role(user, role, groups))
    return Done(f"Their role is now {role}, in {names or 'no group'}.")


def _give_role(user: User, role: str, groups: list[str]) -> list[Group]:
    user.is_staff, user.is_superuser = role != "submitter", role == "superuser"
    user.save(update_fields=["is_staff", "is_superuser"])
    chosen = [_chosen_group(each) for each in groups if user.is_staff]
    user.groups.set(chosen)
    return chosen


class StaffForm(RoleForm):
    username = forms.CharField(
        label="User name", help_text="Boards show it beside the results that they upload."
    )
    field_order = ("username",)

    def fit(self, user: None) -> None:  # type: ignore[override]
        self.set_choices("role", ROLES[1:])
        self.initial = {"role": "staff", "groups": []}

    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        if awaited().filter(username=name).exists():
            return name
        if User.objects.filter(username__iexact=name).exists():
            raise forms.ValidationError("This name is taken. If it is theirs, use Set role on it.")
        return str(get_adapter().clean_username(name))

    def clean(self) -> None:
        if self.cleaned_data.get("role") == "staff" and not self.cleaned_data.get("groups"):
            self.add_error("groups", "Tick a group. Without one, they could do nothing.")


@Action(
    "invite",
    "Invite a staff member",
    effect=[
        "Makes their account, and a link with which they choose its password. The link works "
        "once, for three days. To replace it, invite the same name again. To cancel it, deactivate "
        "the account."
    ],
    rights=_CHANGE,
    allows=lambda actor, nobody: actor.is_superuser,
    form=StaffForm,
    tone="primary",
    creates=True,
    makes_link=True,
)
def invite_staff(call: Call, username: str, role: str, groups: list[str]) -> Done:
    user, secret = invite_to_join(username)
    _give_role(user, role, groups)
    return Done(row=user, link=reverse("join", args=[secret]))
