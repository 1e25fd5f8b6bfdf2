"""Checks a dry run or an upload in review against the board as it stands now."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone

from heldout.faults import Refused, Unavailable
from heldout.formats.options import Options
from heldout.ingest.additions import AddedCounts, find_additions
from heldout.ingest.notes import on_a_withdrawal
from heldout.ingest.staging import Stage
from heldout.suites.attribution import Attribution
from runs.access.grants import why_review
from runs.artifacts.storage import local_copy
from runs.ledger.comparability import changed_tasks, check_agents
from runs.ledger.destination import destination_of
from runs.ledger.proposals import is_site_graded, proposal_for, proposals_before, replace_proposals
from runs.ledger.publishing import settle
from runs.models import ProfileStanding, Proposal, Upload
from runs.models.uploads import faults_of
from runs.profiles.registry import known_profiles
from tasks.embargo import embargo_on
from tasks.lookup import check_open, terms_of
from tasks.models import SuiteVersion

Status = Upload.Status
MOST_CONFIGURATIONS = 300
NO_RATE_YET = "The site grades these answers, and shows no rate until they are published."


@contextmanager
def staged(upload: Upload) -> Iterator[Stage]:
    """Reads its artifact under the version's present terms."""
    upload.version = SuiteVersion.objects.select_related("suite").get(pk=upload.version_id)
    with local_copy(upload.artifact) as path:
        options = Options(**upload.options)
        attribution = Attribution(options, known_profiles(upload.submitter))
        stage = Stage(upload.filename, terms_of(upload.version), options, attribution)
        try:
            with stage.read(path):
                _list_configurations(upload, stage)
                yield stage
        except Refused:
            # The submitter may need them for a mapping.
            _list_configurations(upload, stage)
            upload.checked_against |= {"tasks_named": len(stage.checker.keys)}
            raise


def reason_for_review(upload: Upload, stage: Stage) -> str:
    """Why an upload needs review, apart from withdrawn attempts, which need the board to find."""
    if upload.submitter is None or upload.reviewer is not None:
        return ""
    same_file = upload.artifact.uploads.filter(version__suite=upload.version.suite_id)
    if withdrawn := same_file.filter(status=Status.WITHDRAWN).first():
        return f"An admin withdrew this file, as {withdrawn}."
    return why_review(upload, stage.spool.profile_ids) or changed_tasks(upload, stage) or ""


def propose(upload: Upload, stage: Stage) -> tuple[list[Proposal], AddedCounts]:
    """What it would do to the board. Sets on the upload what that depends on."""
    check_open(upload.version)
    check_agents(upload, stage)
    upload.checked_against = _circumstances(upload, upload.version)
    counts = AddedCounts()
    proposals = []
    for addition in find_additions(stage, destination_of(upload, stage), counts):
        if addition.changes_board:
            proposals.append(proposal_for(upload, addition))
        if upload.dry_run and is_site_graded(addition.fresh.attempts):
            stage.reading.warn(NO_RATE_YET)
    if counts.withdrawn:
        upload.why_review = on_a_withdrawal(counts.withdrawn)
    return proposals, counts


def refresh(upload: Upload) -> None:
    """Reads a waiting upload again if anything has changed that it was checked against.

    It keeps its status. If it could not be published now, its `obstacle` says why.
    """
    if not upload.is_waiting:
        return
    version = SuiteVersion.objects.select_related("suite").get(pk=upload.version_id)
    if upload.checked_against == (now := _circumstances(upload, version)):
        return
    unchanged = Upload.objects.filter(pk=upload.pk, status=upload.status)
    try:
        with staged(upload) as stage:
            # Once in review, it stays there.
            kept = upload.why_review if upload.status == Status.IN_REVIEW else ""
            upload.why_review = reason_for_review(upload, stage) or kept
            proposals, counts = propose(upload, stage)
            with transaction.atomic():
                if list(unchanged.select_for_update(no_key=True).values_list("pk")):
                    replace_proposals(upload, proposals)
                    settle(upload, Status(upload.status), stage, counts)
    except Refused as refusal:
        with transaction.atomic():
            if unchanged.update(
                obstacle=[refusal.message, *refusal.details()],
                checked_against=now,
                **faults_of(refusal),
            ):
                replace_proposals(upload, [])
    except Unavailable as outage:
        upload.obstacle = [f"The file cannot be read just now. {outage}"]
        return
    upload.refresh_from_db()


def _circumstances(upload: Upload, version: SuiteVersion) -> dict[str, object]:
    """The revision, and whatever else can change an upload's fate without making one."""
    profiles = {each["profile"] for each in upload.configurations if each["profile"]}
    retired = ProfileStanding.objects.filter(profile__in=profiles, retired_at__isnull=False)
    earlier = proposals_before(upload).filter(profile__in=profiles)
    return {
        "revision": version.suite.revision,
        "open": version.is_open,
        "embargo": bool(embargo_on(version, timezone.now().date())),
        "retired": retired.count(),
        "review": why_review(upload, profiles),
        "waiting": sorted(set(earlier.values_list("upload", flat=True))),
    }


def _list_configurations(upload: Upload, stage: Stage) -> None:
    upload.format = stage.reading.format
    upload.configurations = [
        {
            "name": configuration.name,
            "model": configuration.model,
            "harness": configuration.harness,
            "profile": profile if isinstance(profile, str) else None,
            # Enough to register it without reading the file again.
            **({} if isinstance(profile, str) else {"as_read": configuration._asdict()}),
        }
        for configuration, profile in list(stage.checker.configurations.items())[
            :MOST_CONFIGURATIONS
        ]
    ]
