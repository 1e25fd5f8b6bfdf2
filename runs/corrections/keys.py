"""Regrading after a change to the answers, or to which of them counts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q

from heldout.faults import Refused, counted, quoted
from heldout.formats.records import Cause, Outcome
from heldout.suites.answers import AMBIGUOUS, AnswerKeys
from heldout.suites.checker import verdict
from heldout.suites.documents import check_document
from heldout.suites.manifest import TaskSpec
from runs import journal
from runs.ledger.writer import replace_attempts, total_again
from runs.models import Attempt, JournalLine
from tasks import version_tasks
from tasks.lineage import Lineage
from tasks.models import SuiteVersion, VersionTask

# What `AnswerKeys.match` gives under the new answers, by attempt.
Matches = Mapping[int, int]


def match_ahead(version: SuiteVersion, answers: Mapping[str, Mapping[str, object]]) -> Matches:
    """Does the slow part of `change_keys` with these answers, before the suite is locked."""
    matches = {}
    for use in _set_answers(version_tasks.tasks_by_key(version), answers, ""):
        keys = AnswerKeys(use.answers)
        attempts = Attempt.objects.filter(entry__version=version, task=use.task_id).current()
        for pk, answer in attempts.values_list("pk", "answer"):
            if answer is not None:
                matches[pk] = keys.match(answer)
    return matches


@transaction.atomic
def change_keys(
    version: SuiteVersion,
    actor: User | None,
    reason: str,
    *,
    answers: Mapping[str, Mapping[str, object]] | None = None,
    counting: str | None = None,
    matches: Matches | None = None,
) -> JournalLine:
    """`answers` are new named answers by task key. `counting` names the one that now counts.

    With "" for `counting`, each task's first answer counts. `matches` are from `match_ahead`.
    """
    reason = journal.required_reason(reason)
    version = journal.lock_version(version.pk)
    revision = journal.next_revision(version.suite)
    current = version_tasks.tasks_by_key(version)
    rewritten = _set_answers(current, answers or {}, version.rules.answer_key or "")
    switched = _set_counting(version, current, counting) if counting is not None else []
    changed = list({use.task_id: use for use in (*rewritten, *switched)}.values())
    if not changed:
        raise Refused("The answers are already as given.")
    answered, afresh = _answered(version, changed), {use.task_id for use in rewritten}
    regraded = [
        attempt
        for use in changed
        for attempt in _regraded(use, answered[use.task_id], matches or {}, use.task_id in afresh)
    ]
    version_tasks.supersede(changed, revision)
    replace_attempts(regraded, revision)
    total_again(version, {attempt.entry_id for attempt in regraded}, revision)
    line = journal.record(
        version,
        journal.Action.KEYS_CHANGED,
        actor=actor,
        reason=reason,
        tasks=sorted(use.task.public_id for use in rewritten),
        counting=counting if switched else None,
    )
    line.warnings = tuple(_graded_otherwise(version, {use.task_id for use in changed}))
    return line


def _graded_otherwise(version: SuiteVersion, changed: set[int]) -> Iterator[str]:
    """Warns of each other version that has some of these tasks, and another answer to them."""
    lineage, ours = Lineage(version.suite_id), _counting_answers(version)
    for other in lineage.versions:
        theirs = _counting_answers(other)
        shared = changed & theirs.keys() & lineage.same_tasks(version, other)
        if count := sum(theirs[task] != ours.get(task) for task in shared):
            yield (
                f"This changes only version {quoted(version.label)}. Version {quoted(other.label)} "
                f"goes on grading {counted(count, 'shared task')} in another way, until you "
                "correct it too."
            )


def _counting_answers(version: SuiteVersion) -> dict[int, str | None]:
    """By task on the board, the value that counts. None where the site does not grade."""
    return {
        task: dict(answers)[AnswerKeys(answers, key).counting] if answers else None
        for task, answers, key in version.posed_tasks().values_list("task", "answers", "answer_key")
    }


def _set_answers(
    current: dict[str, VersionTask], answers: Mapping[str, Mapping[str, object]], preferred: str
) -> list[VersionTask]:
    changed = []
    for key, given in answers.items():
        if key not in current:
            raise Refused(f"{quoted(key)} is not a task of this version.")
        spec = check_document({"key": key, "answers": given}, TaskSpec, "The new answer key")
        pairs = [list(pair) for pair in spec.answers.items()]
        if current[key].answers and not pairs:
            raise Refused(f"The site grades {quoted(key)}, so it must keep at least one answer.")
        if pairs != current[key].answers:
            current[key].answers, current[key].answer_key = pairs, preferred
            changed.append(current[key])
    return changed


def _set_counting(
    version: SuiteVersion, current: dict[str, VersionTask], name: str
) -> list[VersionTask]:
    names = {name for use in current.values() for name, _ in use.answers}
    if name and name not in names:
        known = ", ".join(map(quoted, sorted(names)[:20])) or "none"
        raise Refused(f"No task has an answer named {quoted(name)}. The names are: {known}.")
    version.rules_data["answer_key"] = name or None
    version.save(update_fields=["rules_data"])
    changed = [use for use in current.values() if use.answers and use.answer_key != name]
    for use in changed:
        use.answer_key = name
    return changed


def _answered(version: SuiteVersion, uses: list[VersionTask]) -> dict[int, list[Attempt]]:
    """By task, the attempts that its answers decide."""
    attempts = Attempt.objects.filter(
        Q(answer__isnull=False) | Q(matched__isnull=False) | Q(outcome=Outcome.PASSED),
        entry__version=version,
        task__in=[use.task_id for use in uses if use.answers],
    )
    found = defaultdict(list)
    for attempt in attempts.current():
        found[attempt.task_id].append(attempt)
    return found


def _regraded(
    use: VersionTask, attempts: list[Attempt], matches: Matches, afresh: bool
) -> list[Attempt]:
    """Those whose grade changes. Rulings stand, unless the answers themselves have changed."""
    if not use.answers:
        return []
    keys, changed = AnswerKeys(use.answers, use.answer_key), []
    for attempt in attempts:
        if attempt.cause == Cause.CHEATED:
            continue
        before = (attempt.matched, attempt.outcome)
        if afresh or attempt.matched is None:
            # A claimed pass with no answer, or with a redacted one, can only be ruled on.
            if attempt.answer is None:
                attempt.matched = AMBIGUOUS
            else:
                ahead = matches.get(attempt.pk) if afresh else None
                attempt.matched = keys.match(attempt.answer) if ahead is None else ahead
            attempt.score = None
        attempt.set_verdict(*verdict(keys, attempt.matched))
        if (attempt.matched, attempt.outcome) != before:
            changed.append(attempt)
    return changed
