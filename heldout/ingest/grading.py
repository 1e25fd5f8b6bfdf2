"""Grades an upload's answers, each of them once."""

from collections.abc import Mapping, Sequence

import numpy as np

from heldout.boards.totals import Attempts
from heldout.formats.records import Cause, Outcome
from heldout.suites.answers import NO_MATCH, gist
from heldout.suites.checker import verdict
from heldout.suites.terms import SuiteTerms

_GRADE = np.dtype([("is_set", "?"), ("matched", "f2"), ("gist", "f8")])


class Grades:
    """Kept by each attempt's position, so that they can be made before the suite is locked."""

    def __init__(self) -> None:
        self._grades = np.zeros(0, _GRADE)
        self._terms = SuiteTerms()

    def use(self, terms: SuiteTerms, size: int) -> None:
        """Starts afresh if the suite's answers have changed since the last grading."""
        if len(self._grades) != size or terms.answers != self._terms.answers:
            self._grades, self._terms = np.zeros(size, _GRADE), terms

    def apply(
        self, attempts: Attempts, answers: Sequence[str | None], key_of: Mapping[int, str]
    ) -> None:
        """Give a verdict to the attempts that wait for one, and note each answer's gist."""
        for row, answer in enumerate(answers):
            if answer is None:
                continue
            attempt = attempts[row]
            keys = self._terms.answer_keys.get(key_of[attempt["task"]])
            position = attempt["position"]
            if not self._grades["is_set"][position]:
                found = keys.grade(answer) if keys else (None, gist(answer))
                self._grades[position] = (True, *found)
            _, attempt["matched"], attempt["gist"] = self._grades[position]
            if keys and attempt["cause"] == Cause.CHEATED:
                attempt["outcome"], attempt["reason"] = Outcome.FAILED, np.nan
                attempt["matched"], attempt["gist"] = NO_MATCH, np.nan
            elif keys:
                attempt["outcome"], attempt["reason"] = verdict(keys, int(attempt["matched"]))
        attempts["cause"][attempts["outcome"] != Outcome.FAILED] = np.nan
