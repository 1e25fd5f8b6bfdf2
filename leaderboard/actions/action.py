"""What an action is, and the one function that performs any of them."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Literal

from django.contrib.admin.models import ADDITION, CHANGE, LogEntry
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.forms import Form
from django.http.response import HttpResponseBase

from heldout.faults import Refused
from heldout.suites.manifest import Manifest
from leaderboard.actions.consequences import Consequence, carry_out, try_out
from leaderboard.actions.fields import ActionForm
from runs.artifacts.evidence_files import EvidenceFile
from runs.artifacts.storage import describe_artifact
from runs.models import Attempt, JournalLine
from tasks.models import Suite, SuiteVersion, VersionTask

STALE = "Nothing was done, because the board has changed since you saw the effect. Look again."


@dataclass(frozen=True)
class Done:
    message: str = ""
    # The row to show next, if it is not the action's subject.
    row: Model | None = None
    warnings: Sequence[str] = ()
    # What a correction did to the board.
    consequence: Consequence | None = None
    # The path of a new secret link. It never goes in `message`, which a cookie may store.
    link: str = ""
    download: HttpResponseBase | None = None


@dataclass(frozen=True)
class Preview:
    """What an action would do. Nothing has changed yet."""

    # A Consequence, unless `template` expects something else.
    effect: Any
    # Send it back as `shown` to confirm.
    token: str
    # Why the user's confirmation of an earlier preview did not count, if the board has changed.
    refusal: str
    template: str = "actions/preview.html"


@dataclass(frozen=True)
class Action:
    """Decorates the function that does the work: `function(call, subject, **form_values)`.

    An action on a whole list, such as an import, takes no subject.
    """

    # The last part of its URL in the admin.
    name: str
    # Its button, and all that the admin's log records: what was typed may be a secret.
    label: str
    # What will happen, in a paragraph or two.
    effect: Sequence[str]
    # The user needs all of these permissions, and must pass `allows(user, subject)`.
    rights: Sequence[str]
    allows: Callable[[User, Any], bool] = lambda user, subject: True
    # Which subjects it is offered for. A Q costs one query for a whole list of them.
    # The service checks again, under its lock.
    applies: Q | Callable[[Any], bool] = lambda subject: True
    form: Callable[..., Form] = ActionForm
    tone: Literal["plain", "primary", "danger"] = "plain"
    # The heading of its page and the link to that, if they are not the label.
    title: str = ""
    # Whether it returns a Preview until it is confirmed.
    is_previewed: bool = False
    # Whether it makes a row. It is then logged under that row, and not under its subject.
    creates: bool = False
    # Whether it returns a secret link, so that reloading the page must not run it again.
    makes_link: bool = False
    function: Callable[..., Done | Preview] | None = None

    do_not_call_in_templates = True

    def __call__(self, function: Callable[..., Done | Preview]) -> "Action":
        return replace(self, function=function)

    def permits(self, user: User, subject: Model | None) -> bool:
        return user.is_staff and user.has_perms(self.rights) and self.allows(user, subject)


@dataclass(frozen=True)
class Call:
    """One use of an action."""

    # None is the operator, at the command line.
    actor: User | None
    # The token of the preview that the user confirms.
    shown: str | None = None
    # Go ahead without a preview, as `--yes` does.
    skips_preview: bool = False
    # A hash of the action, its subject and its values. `perform` sets it.
    input_hash: str = ""

    @property
    def user(self) -> User:
        """The actor, for actions that no command offers."""
        assert self.actor is not None
        return self.actor

    def token_at(self, revision: int | None) -> str:
        """Changes with the board and with the input, so that what is confirmed is what was seen."""
        return f"{revision}-{self.input_hash}"

    def confirms(self, token: str) -> bool:
        return self.skips_preview or self.shown == token

    def refusal_at(self, revision: int | None) -> str:
        return STALE if self.shown and not self.shown.startswith(f"{revision}-") else ""


def perform(action: Action, call: Call, subject: Model | None, /, **given: Any) -> Done | Preview:
    """Checks the right, runs the action and logs it. Raises Refused if nothing was done."""
    if call.actor and not action.permits(call.actor, subject):
        raise PermissionDenied
    assert action.function is not None
    if action.is_previewed:
        values = sorted((name, _identity(value)) for name, value in given.items())
        stated = repr([action.name, subject and subject.pk, values])
        call = replace(call, input_hash=hashlib.sha256(stated.encode()).hexdigest())
    # A previewed action opens its own transaction, after slow work such as reading a file.
    with nullcontext() if action.is_previewed else transaction.atomic():
        result = action.function(call, *([subject] if subject else []), **given)
        # The operator has no account to log under. The journal has their changes.
        if call.actor and isinstance(result, Done):
            _log(action, call.actor, result.row if action.creates else subject)
    return result


def correct(call: Call, version: SuiteVersion, change: Callable[[], JournalLine]) -> Done | Preview:
    """Previews a change to published results, or makes it if that preview is confirmed."""
    revision = revision_of(version.suite.slug)
    if not call.confirms(token := call.token_at(revision)):
        return Preview(try_out(version, change), token, call.refusal_at(revision))
    with transaction.atomic():
        done = correct_at_once(version, change)
        assert done.consequence is not None
        # Another change may have taken the suite's lock first.
        if not call.skips_preview and done.consequence.after.revision - 1 != revision:
            raise Refused(STALE)
    return done


def correct_at_once(version: SuiteVersion, change: Callable[[], JournalLine]) -> Done:
    """Makes the change with no preview."""
    made = carry_out(version, change)
    others = "".join(f" Also in version {each.after.version}." for each in made.elsewhere)
    return Done(f"Done, as revision {made.after.revision}.{others}", None, made.warnings, made)


def revision_of(slug: str) -> int | None:
    """None if there is no such suite yet."""
    return Suite.objects.filter(slug=slug).values_list("revision", flat=True).first()


def rows_of(attempt: Attempt) -> QuerySet[Attempt]:
    """The attempt's database rows, oldest first. Each correction adds one."""
    same = Attempt.objects.filter(entry=attempt.entry_id, run=attempt.run_id)
    return same.filter(position=attempt.position).order_by("since", "pk")


def _log(action: Action, user: User, row: Any) -> None:
    if isinstance(row, Attempt):
        row = rows_of(row)[0]
    elif isinstance(row, VersionTask):
        row = row.rows[0]
    flag = ADDITION if action.creates else CHANGE
    LogEntry.objects.log_actions(user.pk, [row], flag, action.label)


def _identity(value: object) -> object:
    """What stands for a value in the hash. A file's own `repr` says nothing of its content."""
    match value:
        case UploadedFile():
            return describe_artifact(value).sha256
        case EvidenceFile():
            return value.artifact.sha256
        case Manifest():
            return value.model_dump_json(exclude_unset=True)
    return value
