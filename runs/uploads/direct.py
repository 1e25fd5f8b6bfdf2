"""Publishes a file or folder for the operator or an admin, at once and without review."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction

from heldout.faults import Refused, quoted
from heldout.formats.options import Options
from heldout.formats.packing import packed
from heldout.formats.reading import Progress, no_progress
from heldout.ingest.additions import AddedCounts, Destination, grade_ahead
from heldout.ingest.ledger import Origin
from heldout.ingest.notes import on_a_withdrawal
from heldout.ingest.staging import Stage
from heldout.suites.attribution import Attribution
from heldout.suites.manifest import Manifest
from heldout.suites.results_folder import read_description
from heldout.suites.terms import SuiteTerms
from runs import journal
from runs.artifacts.storage import describe_artifact, save_artifact, stored_ahead
from runs.ledger.destination import destination_of
from runs.ledger.publishing import publish
from runs.models import Upload
from runs.profiles.registry import known_profiles, register_profiles
from runs.suites.drafting import first_manifest
from runs.suites.importing import Imported, import_manifest
from runs.uploads.drafts import draft_upload, earlier_upload
from tasks.lookup import terms_of, version_for_upload
from tasks.models import Suite, SuiteVersion


@dataclass
class Ingested:
    upload: Upload
    # Whether `upload` is an earlier one, which made the same offer.
    repeated: bool = False
    tally: AddedCounts = field(default_factory=AddedCounts)
    new_suite: bool = False
    new_profiles: list[str] = field(default_factory=list)
    # Of the version that it created.
    imported: Imported | None = None


def ingest_file(
    path: Path,
    slug: str,
    options: Options,
    *,
    label: str | None = None,
    create: bool = False,
    dry_run: bool = False,
    republish: bool = False,
    reported: bool = False,
    progress: Progress = no_progress,
    manifest: Manifest | None = None,
    actor: User | None = None,
    look: Callable[[Ingested], None] = lambda done: None,
) -> Ingested:
    """A refusal or a dry run leaves nothing behind: no suite, profile, upload or artifact.

    The output folder of `heldout run` brings its suite and its profiles, if the site lacks them.
    Withdrawn attempts are taken only with `republish`, or a nightly job would bring them back.
    `reported` results were run by somebody else. `manifest` is a new version to make for them.
    `look` is called while the board has them, which after a dry run it no longer does.
    """
    ran = read_description(path)
    if must_be_new := manifest:
        label = manifest.version
    elif ran:
        manifest = _manifest_to_import(ran.suite, slug, label, create=create)
    label = label or (ran.suite.version if ran and ran.suite.slug == slug else None)
    version = None if manifest else _target(slug, label, create=create)
    options = options.for_path(path)
    with packed(path) as source, source.open("rb") as file:
        artifact = describe_artifact(file)
        draft = version and draft_upload(version, artifact, "", options)
        if draft and (earlier := earlier_upload(draft, or_withdrawn=not republish)):
            return Ingested(earlier, repeated=True)
        attribution = Attribution(options, known_profiles(), create=create)
        attribution.offer(ran.profiles if ran else [])
        terms = SuiteTerms.of_manifest(manifest) if manifest else SuiteTerms()
        terms = terms_of(version) if version else terms
        stage = Stage(source.name, terms, options, attribution, _half(progress, 0))
        with stage.read(source):
            new_suite = Destination(terms, stage.checker.keys, Origin(0, None))
            grade_ahead(stage, destination_of(draft, stage) if draft else new_suite)
            with nullcontext() if dry_run else stored_ahead(artifact, file), transaction.atomic():
                imported = None
                if version is None:
                    manifest = manifest or first_manifest(slug, label, stage.checker.keys)
                    imported = import_manifest(manifest, actor, only_new=bool(must_be_new))
                    version = imported.version
                target = journal.lock_version(version.pk)
                upload = draft_upload(target, artifact, source.name, options, actor)
                if earlier := earlier_upload(upload):
                    return Ingested(earlier, repeated=True)
                profiles = register_profiles(list(attribution.new_profiles.values()), is_exact=True)
                save_artifact(artifact, None if dry_run else file)
                upload.by_owner, upload.reviewer = upload.by_owner and not reported, actor
                upload.save()
                counts = publish(upload, stage, actor, _half(progress, 1), dry_run=dry_run)
                if counts.withdrawn and not republish:
                    brought_back = on_a_withdrawal(counts.withdrawn)
                    raise Refused(f"{brought_back} To publish them again, add --republish.")
                new_profiles = [profile.id for profile in profiles]
                done = Ingested(upload, False, counts, imported is not None, new_profiles, imported)
                look(done)
                transaction.set_rollback(dry_run)
    return done


def _target(slug: str, label: str | None, *, create: bool) -> SuiteVersion | None:
    if Suite.objects.filter(slug=slug).exists():
        return version_for_upload(slug, label)
    if not create:
        raise Refused(
            f"There is no suite {quoted(slug)}. Import its manifest with `heldout suite import`, "
            "or add --create to make it from this file."
        )
    # Refuse a bad slug now, not after reading a large file.
    first_manifest(slug, label, ["any"])
    return None


def _manifest_to_import(
    ran: Manifest, slug: str, label: str | None, *, create: bool
) -> Manifest | None:
    """The suite that `heldout run` ran, if it is the one meant and the site lacks it."""
    label = label or ran.version
    if not Suite.objects.filter(slug=slug).exists():
        if ran.slug != slug and not create:
            raise Refused(
                f"There is no suite {quoted(slug)}, and these results are of {quoted(ran.slug)}. "
                f"Give --suite {ran.slug}, or add --create to publish them under the new name."
            )
        named = first_manifest(slug, label, ["any"])
        return ran.model_copy(update={"slug": named.slug, "version": named.version})
    stored = SuiteVersion.objects.filter(suite__slug=slug, label=label)
    if (ran.slug, ran.version) != (slug, label) or stored.exists():
        return None
    if not create:
        raise Refused(
            f"These results are of version {quoted(label)}, which {slug} does not have here. "
            "Import it with `heldout suite import`, or add --create."
        )
    return ran


def _half(progress: Progress, which: int) -> Progress:
    """Reading and writing take about as long as each other, and share one bar."""
    return lambda done, total: progress(500 * which + 500 * done // max(total, 1), 1000)
