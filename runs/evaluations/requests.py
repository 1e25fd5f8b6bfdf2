"""Asking for an evaluation, and approving, declining or cancelling one."""

from contextlib import nullcontext
from datetime import timedelta
from typing import IO, Any, NamedTuple

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from heldout.evaluations.agent_archive import check_archive
from heldout.evaluations.protocol import MOST_DOLLARS, MOST_REPEATS
from heldout.evaluations.site_profiles import check_portable
from heldout.faults import Refused, counted, quoted
from heldout.limits import Limits
from heldout.suites.profiles import ProfileSpec, refuse_credentials
from runs import journal
from runs.access.grants import Forbidden
from runs.access.visibility import profiles_hidden_from, profiles_unlisted_for, suites_entrusted_to
from runs.artifacts.storage import describe_artifact, forget_if_unused, save_artifact, stored_ahead
from runs.evaluations.standing import plan_of
from runs.models import Evaluation, Profile, ProfileStanding
from runs.profiles.registry import register_profiles
from runs.uploads.submissions import OverQuota
from tasks.models import SuiteVersion

Status = Evaluation.Status
MOST_WAITING = 5
DECIDING_PERMISSION = "runs.change_evaluation"


class Asked(NamedTuple):
    evaluation: Evaluation
    # Whether it is an earlier request for the same, which is still open.
    repeated: bool


def may_decide(user: User) -> bool:
    return user.is_staff and user.has_perm(DECIDING_PERMISSION)


def versions_to_ask_of(user: User) -> QuerySet[SuiteVersion]:
    """Asking needs no right to upload, since it shows nothing of the tasks.

    Unlisted versions are among them, and no list should offer those.
    """
    is_seen = ~Q(visibility="private") | Q(suite__in=suites_entrusted_to(user))
    return SuiteVersion.objects.filter(is_seen, is_open=True).select_related("suite")


def profiles_to_ask_for(user: User) -> QuerySet[Profile]:
    seen = Profile.objects.exclude(pk__in=profiles_hidden_from(user))
    return seen.exclude(pk__in=profiles_unlisted_for(user))


def evaluations_visible_to(user: User) -> QuerySet[Evaluation]:
    found = Evaluation.objects.select_related("version__suite", "profile", "upload")
    return found if may_decide(user) else found.filter(requester=user)


def ask(
    user: User,
    version: SuiteVersion,
    profile: str | ProfileSpec,
    repeats: int = 1,
    agent: IO[bytes] | None = None,
) -> Asked:
    """`profile` is a registered one's ID, or a new one, which may come with an `agent` archive."""
    if not user.is_active or not versions_to_ask_of(user).filter(pk=version.pk).exists():
        raise Forbidden("This version takes no requests.")
    draft = Evaluation(version=version, requester=user, repeats=repeats)
    if isinstance(profile, str):
        if agent:
            raise Refused("An agent is part of its profile. Send it with a new profile.")
        draft.profile = _usable_profile(user, profile)
    else:
        _describe(draft, profile, agent)
    _check_terms(draft)
    # Looked at twice: a refused request stores no bytes, and no lock is held while they are stored.
    if earlier := _admit(draft, user):
        return Asked(earlier, True)
    storing = stored_ahead(draft.agent, agent) if draft.agent and agent else nullcontext()
    with storing, transaction.atomic():
        User.objects.select_for_update(no_key=True).get(pk=user.pk)
        if earlier := _admit(draft, user):
            return Asked(earlier, True)
        if draft.agent:
            save_artifact(draft.agent, agent)
        draft.save()
    return Asked(draft, False)


@transaction.atomic
def start(actor: User | None, version: SuiteVersion, profile: Profile, **terms: Any) -> Evaluation:
    """Queues one that is already approved. `terms` are fields, such as `repeats` and `budget`."""
    version = journal.lock_version(version.pk)
    evaluation = Evaluation(
        version=version, profile=profile, requester=actor, status=Status.APPROVED, **terms
    )
    _check_terms(evaluation)
    evaluation.save()
    return evaluation


@transaction.atomic
def approve(evaluation: Evaluation, budget: float | None, repeats: int | None = None) -> Evaluation:
    """Registers its new profile, if it has one, with the requester as the owner."""
    evaluation = _locked(evaluation, Status.REQUESTED)
    evaluation.budget, evaluation.repeats = budget, repeats or evaluation.repeats
    if evaluation.profile is None:
        spec = evaluation.spec
        register_profiles([spec], owner=evaluation.requester)
        evaluation.profile, evaluation.new_profile = Profile.objects.get(pk=spec.id), None
    _check_terms(evaluation)
    evaluation.status, evaluation.due_at = Status.APPROVED, timezone.now()
    evaluation.save()
    return evaluation


@transaction.atomic
def decline(evaluation: Evaluation, reason: str) -> None:
    """The reason is for the requester, and is not public."""
    _close(_locked(evaluation, Status.REQUESTED), Status.DECLINED, journal.required_reason(reason))


@transaction.atomic
def cancel(evaluation: Evaluation, reason: str = "") -> None:
    """Its runner stops at its next report, and nothing is published. A schedule ends with it."""
    reason = reason and journal.required_reason(reason)
    _close(_locked(evaluation, *Evaluation.OPEN), Status.CANCELLED, reason)


def _close(evaluation: Evaluation, status: Status, reason: str) -> None:
    evaluation.status, evaluation.reason, evaluation.ended_at = status, reason, timezone.now()
    # An agent that never became a profile is not kept, or anyone could fill the store.
    unused = evaluation.agent if evaluation.profile is None else None
    evaluation.agent = None if unused else evaluation.agent
    evaluation.save(update_fields=["status", "reason", "ended_at", "agent"])
    if unused:
        forget_if_unused(unused)


def _locked(evaluation: Evaluation, *expected: Status) -> Evaluation:
    evaluation = Evaluation.objects.select_for_update(no_key=True).get(pk=evaluation.pk)
    if evaluation.status not in expected:
        raise Refused(f"This evaluation is {evaluation.state} already.")
    return evaluation


def _usable_profile(user: User, profile_id: str) -> Profile:
    known = profiles_to_ask_for(user)
    if (profile := known.filter(pk=profile_id.replace("\0", "")).first()) is None:
        raise Refused(f"There is no profile {quoted(profile_id)}.")
    others = ProfileStanding.objects.filter(profile=profile, owner__isnull=False).exclude(
        owner=user
    )
    if others.exists() and not may_decide(user):
        raise Forbidden(f"The profile {quoted(profile_id)} belongs to someone else.")
    return profile


def _describe(draft: Evaluation, spec: ProfileSpec, agent: IO[bytes] | None) -> None:
    refuse_credentials(spec)
    if agent:
        check_archive(agent, spec.settings.get("command"))
        draft.agent = describe_artifact(agent)
    spec = spec.model_copy(update={"agent_archive": draft.agent and draft.agent.sha256})
    check_portable(spec)
    if Profile.objects.filter(pk=spec.id).exists():
        raise Refused(f"The ID {quoted(spec.id)} is taken, and IDs are never reused.")
    draft.new_profile = spec.model_dump(exclude_defaults=True)


def _check_terms(evaluation: Evaluation) -> None:
    if not 1 <= evaluation.repeats <= MOST_REPEATS:
        raise Refused(f"Repeats must be from 1 to {MOST_REPEATS}.")
    if evaluation.budget is not None and not 0 < evaluation.budget <= MOST_DOLLARS:
        raise Refused(f"The budget must be more than 0 dollars, and at most {MOST_DOLLARS:,}.")
    if evaluation.only_missing and evaluation.every_days:
        raise Refused("What is missing is run only once, so it cannot repeat.")
    if obstacle := plan_of(evaluation).obstacle:
        raise Refused(obstacle)


def _admit(draft: Evaluation, user: User) -> Evaluation | None:
    """The open request that the draft repeats, if any. Raises if the user has too many."""
    waiting = list(user.evaluations.filter(status__in=Evaluation.OPEN))
    terms = ("version_id", "profile_id", "new_profile", "repeats")
    for earlier in waiting:
        if all(getattr(earlier, name) == getattr(draft, name) for name in terms):
            return earlier
    if sum(each.status == Status.REQUESTED for each in waiting) >= MOST_WAITING:
        raise Refused(f"You have {MOST_WAITING} requests that wait, which is the limit.")
    day, most = timedelta(days=1), Limits.from_environment().daily_uploads
    if user.evaluations.filter(created_at__gt=timezone.now() - day).count() >= most:
        message = f"You have reached the limit of {counted(most, 'request')} a day."
        raise OverQuota(message, int(day.total_seconds()))
    return None
