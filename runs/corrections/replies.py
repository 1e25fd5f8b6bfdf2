"""Stored verdicts on replies that would now be read otherwise. Only an admin changes them."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.core.cache import cache
from django.db import transaction
from django.db.models import Q, QuerySet

from heldout.faults import Refused, quoted
from heldout.formats.records import Cause
from heldout.suites import answers as matcher
from heldout.suites.answers import AMBIGUOUS, NO_MATCH, AnswerKeys
from heldout.suites.checker import verdict
from runs import journal
from runs.ledger.writer import replace_attempts, total_again
from runs.models import Attempt, JournalLine
from tasks.models import SuiteVersion
from tasks.version_tasks import answer_keys

_AT_ONCE = 500
# Enough of a reply to show in a list.
_SHOWN = 300
_KEPT_SECONDS = 7 * 24 * 3600


class Outdated(NamedTuple):
    attempt: int
    profile: str
    # The task's public ID.
    task: str
    answer: str
    # What `AnswerKeys.match` gives now, and the difference in words.
    matched: int
    change: str
    # The task's answers, by which `matched` was found.
    answers: object


def outdated_verdicts(version: SuiteVersion, only: int | None = None) -> list[Outdated]:
    """Of every stored reply, or `only` that attempt's. Leaves out rulings and cheats.

    All are graded once. Later calls grade those that differed, are new, or have new answers.
    """
    uses = version.posed_tasks().exclude(answers=[])
    answers = dict(uses.values_list("task", "answers"))
    if not answers:
        return []
    keys, ruled, found = answer_keys(version), _rulings(version), []
    attempts = Attempt.objects.filter(
        entry__version=version, task__in=uses.values("task"), answer__isnull=False
    )
    attempts = attempts.current().exclude(matched=None).exclude(cause=Cause.CHEATED)
    if only is None:
        # Before the rows are read, so that a change meanwhile is not taken as seen.
        memo = _Memo(version, answers)
        rows = _rows(attempts, memo.in_doubt(attempts))
    else:
        rows = _rows(attempts, [only])
    seen = []
    for pk, public_id, profile, task, answer, was in rows:
        if (now := keys[task].match(answer)) == was:
            continue
        seen.append(pk)
        if (profile, task, answer, was) not in ruled:
            change = f"{_in_words(keys[task], was)}, would be {_in_words(keys[task], now)}"
            shown = answer[: _SHOWN + 1]
            found.append(Outdated(pk, profile, public_id, shown, now, change, answers[task]))
    if only is None:
        memo.keep(seen)
    return found


def _rows(attempts: QuerySet[Attempt], only: Sequence[int] | None) -> Iterator[Any]:
    rows = attempts.order_by("pk").values_list(
        "pk", "task__public_id", "entry__profile", "task", "answer", "matched"
    )
    if only is None:
        yield from rows.iterator(_AT_ONCE)
    else:
        for start in range(0, len(only), _AT_ONCE):
            yield from rows.filter(pk__in=only[start : start + _AT_ONCE])


class _Memo:
    """Which replies differed at the last look. A row that changes is stored as a new one."""

    def __init__(self, version: SuiteVersion, answers: dict[int, object]) -> None:
        sources = sorted(Path(matcher.__file__).parent.glob("*.py"))
        self._key = f"differing:{version.pk}:{_digest([each.read_bytes() for each in sources])}"
        self._lines = version.suite.journal.order_by("revision").values("revision", "created_at")
        self._line = self._lines.last()
        self._digests = {task: _digest(own) for task, own in answers.items()}

    def in_doubt(self, attempts: QuerySet[Attempt]) -> list[int] | None:
        """None for all of them."""
        line, digests, differing = cache.get(self._key, (None, {}, []))
        # The cache may have outlived a database with another history.
        if line is None or not self._lines.filter(**line).exists():
            return None
        changed = [task for task, own in self._digests.items() if digests.get(task) != own]
        new = attempts.filter(Q(since__gt=line["revision"]) | Q(task__in=changed))
        return sorted({*differing, *new.values_list("pk", flat=True)})

    def keep(self, differing: list[int]) -> None:
        cache.set(self._key, (self._line, self._digests, differing), _KEPT_SECONDS)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


@transaction.atomic
def regrade_replies(
    version: SuiteVersion, outdated: Sequence[Outdated], actor: User | None, reason: str
) -> JournalLine:
    """`outdated` is from `outdated_verdicts`, which is too slow to run under the lock."""
    reason = journal.required_reason(reason)
    version = journal.lock_version(version.pk)
    keys = answer_keys(version)
    answers = dict(version.tasks.current().values_list("task", "answers"))
    stored = Attempt.objects.current().in_bulk([each.attempt for each in outdated])
    regraded = []
    for each in outdated:
        # Another correction may have come in between.
        if (attempt := stored.get(each.attempt)) and answers[attempt.task_id] == each.answers:
            attempt.matched = each.matched
            attempt.set_verdict(*verdict(keys[attempt.task_id], each.matched))
            regraded.append(attempt)
    if not regraded:
        raise Refused("No stored verdict would now differ.")
    revision = journal.next_revision(version.suite)
    replace_attempts(regraded, revision)
    total_again(version, {attempt.entry_id for attempt in regraded}, revision)
    action = journal.Action.REPLIES_REGRADED
    return journal.record(version, action, actor=actor, reason=reason, count=len(regraded))


def _rulings(version: SuiteVersion) -> set[tuple[object, ...]]:
    """By what they ruled on, since a later correction or version gives the attempt a new row."""
    revisions = version.suite.journal.filter(action=journal.Action.RULED).values("revision")
    rows = Attempt.objects.filter(entry__version__suite=version.suite_id, since__in=revisions)
    return set(rows.values_list("entry__profile", "task", "answer", "matched"))


def _in_words(keys: AnswerKeys, matched: int) -> str:
    if matched == AMBIGUOUS:
        return "held for a ruling"
    if matched == NO_MATCH:
        return "failed"
    return "passed" if keys.passes(matched) else f"failed (gives {quoted(keys.names[matched])})"
