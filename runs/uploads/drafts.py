"""Drafts an upload, and finds an earlier one with the same sender, bytes and options."""

import hashlib
import json

from django.contrib.auth.models import User

from heldout.formats.options import Options
from runs.artifacts.storage import clean_filename
from runs.models import Artifact, Upload
from tasks.models import SuiteVersion


def draft_upload(
    version: SuiteVersion,
    artifact: Artifact,
    filename: str,
    options: Options,
    submitter: User | None = None,
) -> Upload:
    """An upload that is not yet saved."""
    terms = [submitter and submitter.pk, version.pk, artifact.sha256, options.given()]
    return Upload(
        version=version,
        artifact_id=artifact.sha256,
        submitter=submitter,
        by_owner=submitter is None or submitter.is_superuser,
        filename=clean_filename(filename),
        options=options.given(),
        offer=hashlib.sha256(json.dumps(terms, sort_keys=True).encode()).hexdigest(),
    )


def earlier_upload(draft: Upload, *, or_withdrawn: bool = False) -> Upload | None:
    """The upload that already made this offer, and stands: no dry run, and none rejected."""
    same = Upload.objects.filter(offer=draft.offer, dry_run=False)
    same = same.exclude(status=Upload.Status.REJECTED).order_by("pk")
    standing = same.exclude(status=Upload.Status.WITHDRAWN).first()
    return standing or (same.last() if or_withdrawn else None)
