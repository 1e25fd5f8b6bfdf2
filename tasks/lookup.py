"""Finds the version that a write is meant for, and the terms that its attempts must meet."""

import re

from django.db.models import QuerySet
from django.utils import timezone

from heldout.faults import Code, Refused, quoted
from heldout.suites.terms import NamedAnswers, SuiteTerms
from tasks.embargo import embargo_on
from tasks.models import SuiteVersion, Task, VersionTask


def find_version(slug: str, label: str | None = None) -> SuiteVersion:
    """The named version, or else the newest."""
    return _choose(_versions_of(slug), label)


def version_for_upload(slug: str, label: str | None = None) -> SuiteVersion:
    """The named version, or else the newest that is open."""
    versions = _versions_of(slug)
    still_open = [version for version in versions if version.is_open]
    version = _choose(versions if label else still_open or versions, label)
    check_open(version)
    return version


def check_open(version: SuiteVersion) -> None:
    if not version.is_open:
        message = f"Version {quoted(version.label)} of {version.suite} takes no more uploads."
        raise Refused(message, code=Code.CLOSED)


def _versions_of(slug: str) -> list[SuiteVersion]:
    versions = list(SuiteVersion.objects.filter(suite__slug=slug).select_related("suite"))
    if not versions:
        raise Refused(f"There is no suite {quoted(slug)}.")
    return versions


def _choose(versions: list[SuiteVersion], label: str | None) -> SuiteVersion:
    if not label:
        return versions[-1]
    for version in versions:
        if version.label == label:
            return version
    known = ", ".join(quoted(version.label) for version in versions)
    raise Refused(f"{versions[0].suite} has no version {quoted(label)}. It has {known}.")


def terms_of(version: SuiteVersion) -> SuiteTerms:
    current = VersionTask.objects.filter(version=version).current()
    rows = list(current.values_list("task__key", "status", "answers", "answer_key"))
    active = {key for key, status, *_ in rows if status == VersionTask.Status.ACTIVE}
    return SuiteTerms(
        version.rules,
        keys=dict.fromkeys(key for key, *_ in rows),
        answers={key: NamedAnswers(pairs, name) for key, _, pairs, name in rows if pairs},
        required=active if embargo_on(version, timezone.now().date()) else (),
    )


def private_keys_in(version: SuiteVersion, text: str) -> QuerySet[Task]:
    """The suite's tasks whose keys the text would give away."""
    if version.rules.task_names == "public":
        return Task.objects.none()
    # A key that is a plain word or a number is in many an innocent sentence.
    words = {word.rstrip(".:") for word in re.findall(r"[\w./:-]+", text)}
    words = {word for word in words if not word.isalpha() and not word.isdecimal()}
    return version.suite.tasks.filter(key__in=words).order_by("public_id")
