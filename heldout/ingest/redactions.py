"""Keeps a redacted answer from coming back, under whichever profile, version or suite."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from heldout.ingest.spool import AttemptBatch

# A shorter answer is a bare value, which other agents give in their own right.
SHORTEST_FOLLOWED = 12


def digest_of(task_key: str, answer: str) -> str | None:
    """By which the same text is known again at that task. None if it is too short to follow."""
    if len(text := answer.strip()) < SHORTEST_FOLLOWED:
        return None
    return hashlib.sha256(f"{task_key}\0{text}".encode()).hexdigest()


@dataclass(frozen=True)
class Redactions:
    digests: Collection[str] = ()
    # The attempts of the very file that is sent: each one's task key, by its position.
    places: Mapping[int, str] = field(default_factory=dict)

    def applied(
        self, graded: AttemptBatch, key_of: Mapping[int, str], positions: Collection[int]
    ) -> AttemptBatch:
        """`positions` are those of more attempts that are known to be redacted."""
        if not (positions or self.places or (self.digests and any(graded.answers))):
            return graded
        rows = zip(graded.attempts[["position", "task"]].tolist(), graded.answers, strict=True)
        hit = np.array(
            [
                position in positions
                or self.places.get(position) == key_of[task]
                or bool(answer and digest_of(key_of[task], answer) in self.digests)
                for (position, task), answer in rows
            ],
            bool,
        )
        if not hit.any():
            return graded
        attempts, answers = graded.attempts.copy(), graded.answers.copy()
        attempts["redacted"][hit], answers[hit] = True, None
        return replace(graded, attempts=attempts, answers=answers)
