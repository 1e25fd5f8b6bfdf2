"""A version's failures, grouped. Private, and no part of any score."""

import json
from dataclasses import dataclass

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast, Right

from heldout.failures.groups import Failures, Tried
from heldout.failures.symptoms import Symptoms, as_ungraded, symptoms_of_answer, symptoms_of_cause
from heldout.formats.records import Outcome
from heldout.suites.answers import AMBIGUOUS
from leaderboard.diagnostics.cheats import attempts_that_count
from runs.models import Attempt, Run
from runs.traces import AttemptPlace, digests_of
from runs.traces.copying import ANSWER_LENGTH
from tasks.models import SuiteVersion, VersionTask


@dataclass(frozen=True)
class VersionFailures:
    """An attempt's place is its run's ID and its position, and its task is the task's key."""

    found: Failures
    # Of the attempts that have one.
    causes: dict[AttemptPlace, int]
    # By key.
    task_ids: dict[str, str]


def failures_of(version: SuiteVersion) -> VersionFailures:
    runs, attempts = Run.objects.filter(entry__version=version), attempts_that_count(version)
    profiles, harnesses, names = dict[int, str](), dict[str, str](), dict[object, str]()
    described = runs.order_by("upload", "pk").values_list(
        "pk", "entry__profile", "entry__profile__harness", "upload", "upload__created_at", "label"
    )
    for run, profile, harness, upload, sent, label in described:
        profiles[run], harnesses[profile] = profile, harness
        names[run] = f"the run “{label}” of upload" if label else "upload"
        names[run] += f" {upload}, on {sent:%Y-%m-%d}"
    tasks = list(version.suite.tasks.values_list("pk", "key", "public_id"))
    keys = {pk: key for pk, key, _ in tasks}
    symptoms, causes = _symptoms(version, attempts.exclude(outcome=Outcome.PASSED))
    rows = attempts.order_by("run", "position").values_list("run", "position", "task", "outcome")
    tried = [
        Tried((run, at), keys[task], profiles[run], run, outcome, symptoms.get((run, at), {}))
        for run, at, task, outcome in rows
    ]
    task_ids = {key: public_id for _, key, public_id in tasks}
    return VersionFailures(Failures(tried, harnesses, names), causes, task_ids)


def _symptoms(
    version: SuiteVersion, failures: QuerySet[Attempt]
) -> tuple[dict[AttemptPlace, Symptoms], dict[AttemptPlace, int]]:
    # First, since the page shows only their progress while traces are being copied.
    runs = set(failures.values_list("run", flat=True).distinct())
    digests = digests_of(Run.objects.filter(pk__in=runs))
    fields = ("run", "position", "task", "outcome", "cause", "reason", "redacted", "matched")
    rows = list(failures.values_list(*fields, "gist", Right("answer", ANSWER_LENGTH)))
    # As text, so that only those of failures are parsed.
    texts = digests.values_list("trace__run", "trace__position", Cast("symptoms", TextField()))
    traced = {(run, at): text for run, at, text in texts}
    posed = VersionTask.objects.filter(version=version).current()
    answers = dict(posed.values_list("task", "answers"))
    symptoms, causes, by_value = {}, {}, dict[object, Symptoms]()
    for run, at, task, outcome, cause, reason, is_redacted, matched, gist, answer in rows:
        found = {} if is_redacted else json.loads(traced.get((run, at), "{}"))
        if answer is not None and (matched is not None or not found):
            named = dict(enumerate(name for name, _ in answers.get(task) or ()))
            other_key = None if matched is None else named.get(matched)
            # Parsing a reply is slow, and its gist already says which give the same value.
            if (value := (gist or answer, other_key)) not in by_value:
                by_value[value] = symptoms_of_answer(answer, other_key)
            found = found | by_value[value]
        if outcome == Outcome.FAILED:
            symptoms[run, at] = symptoms_of_cause(cause) | found
        else:
            symptoms[run, at] = as_ungraded(found, reason, matched == AMBIGUOUS)
        if cause:
            causes[run, at] = cause
    return symptoms, causes
