"""Who could have seen a version's tasks, for the owner."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from django.contrib.auth.models import User

from leaderboard.boards.profiles import public_profiles
from runs.access.grants import is_reviewer
from runs.models import Evaluation, Profile, Run, Upload
from runs.suites.holders import showing_tasks, versions_sharing
from tasks.models import SuiteVersion, VersionTask


@dataclass
class Holder:
    # A provider's models, or what became of a sender's uploads.
    details: list[str] = field(default_factory=list)
    versions: list[str] = field(default_factory=list)
    since: datetime | None = None

    def add(self, detail: str, version: str, at: datetime) -> None:
        self.details = sorted({*self.details, detail})
        self.versions = sorted({*self.versions, version})
        self.since = min(at, self.since or at)


class Holders(NamedTuple):
    # How many of the tasks each version has.
    versions: dict[SuiteVersion, int]
    # By name. An empty one is not known.
    senders: list[tuple[str, Holder]]
    providers: list[tuple[str, Holder]]
    # Each with what they may open.
    staff: list[tuple[User, str]]


def holders_of(version: SuiteVersion) -> Holders:
    versions = versions_sharing(version)
    sent = Upload.objects.filter(version__in=versions).select_related("version", "submitter")
    uploads = list(showing_tasks(sent))
    senders: dict[str, Holder] = defaultdict(Holder)
    for upload in uploads:
        if not upload.by_owner:
            name = upload.submitter.username if upload.submitter else ""
            fate = "dry run" if upload.dry_run else upload.get_status_display().lower()
            senders[name].add(fate, upload.version.label, upload.created_at)
    providers = _providers(version, list(versions), uploads)
    return Holders(versions, sorted(senders.items()), sorted(providers.items()), list(_staff()))


def _providers(
    version: SuiteVersion, versions: list[SuiteVersion], uploads: list[Upload]
) -> dict[str, Holder]:
    runs = Run.objects.filter(upload__version__in=versions).distinct()
    started = Evaluation.objects.filter(version__in=versions, started_at__isnull=False)
    calls: list[tuple[Any, ...]] = [
        *runs.values_list("entry__profile", "upload__version__label", "upload__created_at"),
        *started.values_list("profile", "version__label", "started_at"),
    ]
    found: dict[str, Holder] = defaultdict(Holder)
    for upload in uploads:
        label, at = upload.version.label, upload.created_at
        calls += [(profile, label, at) for profile in upload.profile_ids]
        for each in upload.configurations:
            if each["model"] and each["profile"] not in upload.profile_ids:
                found[_provider_of(each["model"])].add(each["model"], label, at)
    profiles = public_profiles(Profile.objects.filter(pk__in={call[0] for call in calls}))
    for profile_id, label, at in calls:
        if profile := profiles.get(profile_id):
            found[profile.provider or _provider_of(profile.model)].add(profile.model, label, at)
    written = VersionTask.objects.filter(version=version).current().exclude(prompt_by="")
    for model in written.values_list("prompt_by", flat=True).distinct():
        found[_provider_of(model)].add(
            f"{model} (wrote prompts)", version.label, version.created_at
        )
    return found


def _provider_of(model: str) -> str:
    """From a name such as "acme/large"."""
    return model.partition("/")[0] if "/" in model else ""


def _staff() -> Iterator[tuple[User, str]]:
    for user in User.objects.filter(is_staff=True).order_by("username"):
        if user.has_perm("tasks.view_prompt"):
            yield user, "Prompts, answers and traces"
        elif is_reviewer(user):
            yield user, "Uploaded files"
