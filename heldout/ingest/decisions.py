"""What the owner has decided of a file's attempts, where they were sent before.

They may have been withdrawn, corrected or redacted in another version, or made before their task
changed. Sending them again undoes none of that in silence.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from heldout.boards.totals import Attempts
from heldout.formats.records import Cause, Outcome
from heldout.ingest.asking import Inquiry
from heldout.ingest.ledger import LEFT_OUT, NEW, AttemptBatch, Holding, Ledger, was_corrected
from heldout.ingest.recognising import same_attempts
from heldout.ingest.repeats import Sifted
from heldout.stats.arrays import Mask
from heldout.suites.answers import NO_MATCH
from heldout.suites.checker import verdict
from heldout.suites.terms import SuiteTerms

_LABELS = ("cause", "summary_true")
# A shorter answer is a bare value, which other agents give in their own right.
SHORTEST_FOLLOWED = 12


@dataclass(frozen=True)
class DecidedLedger:
    """The profile's attempts in a version where some were withdrawn, corrected or outdated."""

    ledger: Ledger
    # For each of its attempts, whether the site last graded it by the answers that count here.
    has_same_answers: Mask
    # Whether it is the version that the file is sent to.
    is_own: bool = False
    # The tasks that are not the same there.
    changed: Collection[int] = ()


@dataclass
class Decisions:
    """Each mask has a place for each of the file's attempts."""

    outdated: Mask
    voided: Mask
    # The attempts with the verdicts that corrections gave them, by position.
    verdicts: dict[int, np.void] = field(default_factory=dict)
    # By position, the withdrawn upload that has the attempt.
    withdrawn: dict[int, str] = field(default_factory=dict)
    # The positions of the attempts whose answers were redacted.
    redacted: set[int] = field(default_factory=set)

    def leave_out(self, batch: AttemptBatch, sifted: Sifted) -> tuple[int, int]:
        """Marks outdated and voided attempts that the board lacks as LEFT_OUT. Counts each kind."""
        if not (self.outdated.any() or self.voided.any()):
            return 0, 0
        outdated, voided = (
            np.isin(sifted.sent.attempts["position"], batch.attempts["position"][marked])
            for marked in (self.outdated, self.voided & ~self.outdated)
        )
        outdated, voided = outdated & (sifted.rows < 0), voided & (sifted.rows == NEW)
        sifted.rows[outdated | voided] = LEFT_OUT
        return int(outdated.sum()), int(voided.sum())

    def withdrawn_among(self, attempts: Attempts) -> Counter[str]:
        positions = attempts["position"].tolist() if self.withdrawn else ()
        return Counter(filter(None, map(self.withdrawn.get, positions)))

    def correct(self, attempts: Attempts, terms: SuiteTerms, key_of: Mapping[int, str]) -> int:
        """Give graded attempts their corrected verdicts. Returns how many that changes."""
        if not self.verdicts:
            return 0
        changed = 0
        for row in np.flatnonzero(np.isin(attempts["position"], list(self.verdicts))).tolist():
            attempt, before = attempts[row], attempts[row].tobytes()
            _take_verdict(attempt, self.verdicts[attempt["position"]], terms, key_of)
            changed += attempt.tobytes() != before
        return changed


def find_decisions(
    batch: AttemptBatch,
    decided_ledgers: Iterable[DecidedLedger],
    tasks: Collection[int],
    inquiry: Inquiry,
) -> Decisions:
    """`tasks` are those of the version that the file is sent to."""
    found = Decisions(np.zeros(len(batch), bool), np.zeros(len(batch), bool))
    # Corrections stop at a withdrawal, so a copy that is still on a board has the newest verdict.
    standing_verdicts: dict[int, np.void] = {}
    stands_anywhere = np.zeros(len(batch), bool)
    for decided in decided_ledgers:
        ledger, stands = decided.ledger, np.zeros(len(batch), bool)
        holdings = [each.at_tasks(tasks) for each in ledger.holdings]
        if not decided.is_own:
            standing = [each for each in holdings if not each.is_withdrawn]
            stands = _gather(found, batch, decided, standing, standing_verdicts, inquiry)
            stands_anywhere |= stands
        # Of several withdrawn copies, the last has all the corrections that the others had.
        latest: dict[int, np.void] = {}
        for holding in (each for each in holdings if each.is_withdrawn):
            own: dict[int, np.void] = {}
            held = _gather(found, batch, decided, [holding], own, inquiry)
            for position in batch.attempts["position"][held].tolist() if latest else ():
                latest.pop(position, None)
            latest |= own
            positions = batch.attempts["position"][held & ~stands].tolist()
            found.withdrawn |= dict.fromkeys(positions, holding.name)
        found.verdicts |= latest
    for position in batch.attempts["position"][stands_anywhere].tolist() if found.verdicts else ():
        found.verdicts.pop(position, None)
    found.verdicts |= standing_verdicts
    return found


def _gather(
    found: Decisions,
    batch: AttemptBatch,
    decided: DecidedLedger,
    holdings: list[Holding],
    verdicts: dict[int, np.void],
    inquiry: Inquiry,
) -> Mask:
    """Adds to `found` what was decided of the file's attempts in these holdings. Returns which."""
    ledger = decided.ledger
    # Outdated and voided attempts may be missing from that upload, and it is still a copy.
    rows = same_attempts(batch, ledger, holdings, inquiry, found.outdated | found.voided)
    if decided.changed and (rows < 0).any():
        # The sender may have replaced the attempts at the changed tasks, and kept the others.
        kept = np.flatnonzero(~np.isin(batch.attempts["task"], list(decided.changed)))
        unchanged = [each.at_tasks(set(batch.attempts["task"][kept].tolist())) for each in holdings]
        rest = same_attempts(batch[kept], ledger, unchanged, inquiry)
        rows[kept] = np.where((rows[kept] < 0) & ~np.isin(rest, rows), rest, rows[kept])
    own = np.flatnonzero(rows >= 0)
    sent, now = batch.attempts[own], ledger.attempts.attempts[rows[own]]
    found.outdated[own] |= np.isin(sent["task"], list(decided.changed))
    found.voided[own] |= ledger.voided[rows[own]]
    found.redacted.update(sent["position"][now["redacted"] == 1].tolist())
    # An answer that the site graded may have a ruling, so its stored verdict is always taken.
    is_graded = ~np.isnan(now["matched"] + sent["matched"]) & decided.has_same_answers[rows[own]]
    corrected = was_corrected(now, sent) | is_graded | _was_labelled(now, sent)
    verdicts |= dict(zip(sent["position"][corrected].tolist(), now[corrected], strict=True))
    return rows >= 0


def _was_labelled(now: Attempts, sent: Attempts) -> Mask:
    differs = [~np.isnan(now[name]) & (now[name] != sent[name]) for name in _LABELS]
    return np.asarray(np.isnan(now["matched"]) & np.isnan(sent["matched"]) & np.any(differs, 0))


def _take_verdict(
    attempt: np.void, corrected: np.void, terms: SuiteTerms, key_of: Mapping[int, str]
) -> None:
    for name in _LABELS:
        if not np.isnan(corrected[name]):
            attempt[name] = corrected[name]
    if np.isnan(attempt["matched"]):
        for name in ("outcome", "score", "reason", "cause"):
            attempt[name] = corrected[name]
    elif corrected["cause"] == Cause.CHEATED:
        attempt["outcome"], attempt["cause"] = Outcome.FAILED, Cause.CHEATED
        attempt["matched"], attempt["gist"], attempt["reason"] = NO_MATCH, np.nan, np.nan
    else:
        attempt["matched"] = corrected["matched"]
        keys = terms.answer_keys[key_of[attempt["task"]]]
        outcome, reason = verdict(keys, int(attempt["matched"]))
        attempt["outcome"], attempt["reason"] = outcome, reason or np.nan
        if attempt["outcome"] != Outcome.FAILED:
            attempt["cause"] = np.nan


def digest_of(task_key: str, answer: str) -> str | None:
    """By which the same text is known again at that task. None if it is too short to follow."""
    if len(text := answer.strip()) < SHORTEST_FOLLOWED:
        return None
    return hashlib.sha256(f"{task_key}\0{text}".encode()).hexdigest()


@dataclass(frozen=True)
class Redactions:
    """Keeps a redacted answer from coming back, under whichever profile, version or suite."""

    digests: Collection[str] = ()
    # The attempts of the very file that is sent: each one's task key, by its position.
    places: Mapping[int, str] = field(default_factory=dict)

    def rows_in(
        self, graded: AttemptBatch, key_of: Mapping[int, str], positions: Collection[int]
    ) -> list[int]:
        """The rows to redact. `positions` are of more attempts that are known to be redacted."""
        if not (positions or self.places or (self.digests and any(graded.answers))):
            return []
        rows = zip(graded.attempts[["position", "task"]].tolist(), graded.answers, strict=True)
        return [
            row
            for row, ((position, task), answer) in enumerate(rows)
            if position in positions
            or self.places.get(position) == key_of[task]
            or (answer and digest_of(key_of[task], answer) in self.digests)
        ]


def without_answers(batch: AttemptBatch, rows: list[int]) -> AttemptBatch:
    attempts, answers = batch.attempts.copy(), batch.answers.copy()
    attempts["redacted"][rows], answers[rows] = True, None
    return replace(batch, attempts=attempts, answers=answers)
