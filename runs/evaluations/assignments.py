"""The site's side of its dealings with runners, whose messages are in `protocol`."""

from datetime import datetime, timedelta
from typing import IO
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from heldout.evaluations.protocol import AssignedTask, Assignment, Claim, Report, hash_of
from heldout.faults import Refused
from heldout.formats.options import Options
from runs.artifacts.storage import describe_artifact, save_artifact, stored_ahead
from runs.evaluations.requests import cancel
from runs.evaluations.standing import plan_of, report_seconds
from runs.leases import EVALUATIONS, UPLOADS, LeaseLost
from runs.ledger.comparability import carried_digests, last_digests
from runs.models import Evaluation, Runner, Token
from runs.uploads import jobs
from runs.uploads.drafts import draft_upload, earlier_upload
from tasks.models import Suite, SuiteVersion, VersionTask

Status = Evaluation.Status


def claim(token: Token, suite: Suite, asked: Claim) -> Assignment | None:
    """A runner gets its own unfinished evaluation first, since it has some of the attempts."""
    seen = {"token": token, "name": asked.name, "last_contact": timezone.now()}
    runner, _ = Runner.objects.update_or_create(suite=suite, own_id=asked.runner, defaults=seen)
    _follow_new_versions(suite)
    of_suite = Q(version__suite=suite) & ~Q(public_id__in=asked.skip)
    own = EVALUATIONS.unfinished().filter(of_suite, runner=runner, status=Status.RUNNING)
    due = EVALUATIONS.due().filter(of_suite)
    for rows in (own, due.filter(runner=runner), due):
        for found in rows.order_by("due_at", "pk"):
            if _must_wait(found, runner):
                continue
            evaluation = EVALUATIONS.claim_next(rows.filter(pk=found.pk), runner=runner)
            if evaluation and (assignment := _assignment(evaluation, runner)):
                return assignment
    return None


def with_lease(evaluation: Evaluation, lease: UUID) -> Evaluation:
    """The evaluation as the holder of that lease has it. Raises LeaseLost unless it still does."""
    evaluation.lease = lease
    if not EVALUATIONS.leased(evaluation).exists():
        raise LeaseLost
    return evaluation


def take_report(evaluation: Evaluation, report: Report) -> None:
    """What a runner has spent counts even if it has lost the evaluation. Raises LeaseLost then."""
    now = timezone.now()
    with transaction.atomic():
        stored = Evaluation.objects.select_for_update(no_key=True).get(pk=evaluation.pk)
        runners = Runner.objects.filter(suite=evaluation.version.suite_id, own_id=report.runner)
        if runners.update(last_contact=now) and report.spent is not None:
            own = str(report.runner)
            stored.spent_by[own] = max(report.spent, stored.spent_by.get(own, 0))
            stored.save(update_fields=["spent_by"])
        fields: dict[str, object] = {}
        if report.total:
            # A count that fell would tell the submitter that attempts are being tried again.
            done = max(report.done, stored.done)
            started = stored.started_at or now
            fields = {"done": done, "total": report.total, "started_at": started, "obstacle": ""}
        stored.lease = report.lease
        is_held = EVALUATIONS.renew(stored, **fields)
    if not is_held:
        raise LeaseLost


def release(evaluation: Evaluation, obstacle: str, *, wait: float = 0) -> None:
    """Back to the queue, where another runner may have what this one lacks."""
    due_at = timezone.now() + timedelta(seconds=wait)
    EVALUATIONS.leased(evaluation).update(status=Status.APPROVED, due_at=due_at, obstacle=obstacle)


def has_results_of(evaluation: Evaluation, lease: UUID) -> bool:
    """Whether that lease's results have arrived, though its runner may not have heard so."""
    return evaluation.status == Status.ENDED and evaluation.lease == lease


def take_results(evaluation: Evaluation, file: IO[bytes]) -> None:
    """Makes them an upload of the operator's, so that no submitter can open it or its traces."""
    artifact = describe_artifact(file)
    options = Options(profile=evaluation.profile_id or "")
    upload = draft_upload(evaluation.version, artifact, f"{evaluation}.zip", options)
    with stored_ahead(artifact, file), transaction.atomic():
        EVALUATIONS.hold(evaluation)
        evaluation.refresh_from_db()
        if earlier_upload(upload, or_withdrawn=True):
            raise Refused("The site already has these very results, from another evaluation.")
        save_artifact(artifact, file)
        upload.save()
        now = timezone.now()
        evaluation.status, evaluation.upload, evaluation.obstacle = Status.ENDED, upload, ""
        evaluation.started_at, evaluation.ended_at = evaluation.started_at or now, now
        evaluation.save()
        if evaluation.every_days:
            due_at = evaluation.started_at + timedelta(days=evaluation.every_days)
            _queue_next(evaluation, evaluation.version, due_at)
        transaction.on_commit(jobs.wake)


def _queue_next(last: Evaluation, version: SuiteVersion, due_at: datetime) -> None:
    kept = ("requester", "profile", "repeats", "every_days", "budget")
    terms = {name: getattr(last, name) for name in kept}
    Evaluation.objects.create(**terms, version=version, status=Status.APPROVED, due_at=due_at)


def _follow_new_versions(suite: Suite) -> None:
    """A schedule moves to each new version that is as visible as its own."""
    waiting = Evaluation.objects.filter(version__suite=suite, status=Status.APPROVED)
    for each in waiting.exclude(every_days=None).select_related("version"):
        later = suite.versions.filter(pk__gt=each.version_id, is_open=True)
        if (newest := later.filter(visibility=each.version.visibility).last()) is None:
            continue
        own = waiting.filter(pk=each.pk)
        if not each.started_at:
            own.update(version=newest, obstacle="")
            continue
        # One that has started stays on record under the version whose tasks it saw.
        with transaction.atomic():
            ending = {"reason": "A newer version took its place.", "ended_at": timezone.now()}
            if own.update(status=Status.CANCELLED, **ending):
                _queue_next(each, newest, timezone.now())


def _must_wait(evaluation: Evaluation, runner: Runner) -> bool:
    if evaluation.budget is not None and _spent_by_others(evaluation, runner) >= evaluation.budget:
        # This runner could only publish ungraded attempts, in place of those that were paid for.
        return True
    # What the same profile is running now may leave nothing missing, or no attempts to spare.
    unpublished = Q(status=Status.RUNNING) | Q(upload__in=UPLOADS.unfinished())
    same = evaluation.version.evaluations.filter(unpublished, profile=evaluation.profile_id)
    return evaluation.status == Status.APPROVED and same.exists()


def _spent_by_others(evaluation: Evaluation, runner: Runner) -> float:
    return float(sum(usd for id, usd in evaluation.spent_by.items() if id != str(runner.own_id)))


def _assignment(evaluation: Evaluation, runner: Runner) -> Assignment | None:
    """None if the board would refuse its results. It is then looked at again later."""
    plan, version = plan_of(evaluation), evaluation.version
    if not plan.keys:
        cancel(evaluation, plan.obstacle)
        return None
    if plan.obstacle:
        release(evaluation, plan.obstacle, wait=EVALUATIONS.seconds)
        return None
    assert evaluation.profile
    assert evaluation.lease
    rows = list(version.tasks.current().values_list("task__key", "prompt", "status"))
    keys, wanted = [key for key, *_ in rows], set(plan.keys)
    digests = carried_digests(version, keys) | last_digests(version, keys)
    by_others = _spent_by_others(evaluation, runner)
    return Assignment(
        id=evaluation.public_id,
        lease=evaluation.lease,
        suite=version.suite.slug,
        version=version.label,
        tasks=[
            AssignedTask(
                key_hash=hash_of(key),
                prompt_hash=hash_of(prompt) if prompt else None,
                digests=digests.get(key, []),
                is_retired=status == VersionTask.Status.RETIRED,
                is_wanted=key in wanted,
            )
            for key, prompt, status in rows
        ],
        profile={"id": evaluation.profile.id, **evaluation.spec.stated()},
        fingerprint=evaluation.profile.fingerprint,
        repeats=evaluation.repeats,
        budget=None if evaluation.budget is None else max(evaluation.budget - by_others, 0),
        report_seconds=report_seconds(),
    )
