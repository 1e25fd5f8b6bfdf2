"""Looks for falls in an upload as it is published."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
from django.utils import timezone

from heldout.boards import notation
from heldout.boards.falls import Fall, FallTest, Trial, clear_falls
from heldout.boards.totals import CellTotals, joined
from heldout.faults import counted, quoted
from heldout.ingest.additions import Addition
from heldout.ingest.filling import with_replaced
from heldout.ingest.ledger import keys_of
from heldout.stats.arrays import Mask
from runs.ledger.loading import StoredLedger, load_tasks
from runs.ledger.proposals import is_site_graded
from tasks.embargo import embargo_on
from tasks.models import SuiteVersion

MOST_WARNINGS = 10


class FallWatch:
    """Is shown each profile's addition while that is in memory, and so loads no attempt."""

    def __init__(self, version: SuiteVersion, revision: int, *, dry_run: bool) -> None:
        self._version, self._revision, self._dry_run = version, revision, dry_run
        self._trials: dict[str, Trial] = {}

    def look_at(self, addition: Addition, settled: CellTotals) -> None:
        """`settled` stands in for the earlier attempts that `addition.existing` lacks."""
        new = addition.fresh.attempts
        if not (len(new) and len(addition.existing) + len(settled)):
            return
        earlier = with_replaced(addition.existing, addition.sifted.filled.attempts)
        if (is_part := _of_the_same_run(addition)).any():
            # A run that comes in parts falls once.
            if self._has_fallen(addition.profile_id, earlier["upload"][is_part].tolist()):
                return
            earlier, new = earlier[~is_part], joined([earlier[is_part], new])
        if self._dry_run and is_site_graded(new):
            return
        if trial := self._test.trial(earlier, new, settled):
            self._trials[addition.profile_id] = trial

    def falls(self) -> dict[str, Fall]:
        return clear_falls(self._trials)

    def warnings(self, falls: Mapping[str, Fall]) -> Iterator[str]:
        for profile, fall in list(falls.items())[:MOST_WARNINGS]:
            figures = (
                f": {notation.percent(fall.now)} against {notation.percent(fall.was)}, "
                f"on the {counted(fall.tasks, 'task')} that they share"
            )
            yield (
                f"The new run of {quoted(profile)} is clearly behind its earlier ones"
                f"{'' if self._embargoed else figures}."
            )
        if (rest := len(falls) - MOST_WARNINGS) > 0:
            yield f"The same holds for {counted(rest, 'more profile')}."

    @cached_property
    def _embargoed(self) -> bool:
        return embargo_on(self._version, timezone.now().date()) is not None

    @cached_property
    def _test(self) -> FallTest:
        tasks = load_tasks(self._version, self._revision)
        return FallTest(tasks, self._version.rules, embargoed=self._embargoed)

    def _has_fallen(self, profile: str, uploads: list[int]) -> bool:
        lines = self._version.suite.journal.filter(upload__in=set(uploads))
        return any(profile in line.details.get("falls", ()) for line in lines)


def _of_the_same_run(addition: Addition) -> Mask:
    """Which of the board's attempts are earlier parts of a run that the upload continues."""
    ledger = addition.sifted.ledger
    if not isinstance(ledger, StoredLedger):
        return np.zeros(len(addition.existing), bool)
    firsts = {ledger.first_part(row) for row in addition.sifted.continued_rows().values()}
    parts = [pk for pk, run in ledger.runs.items() if (run.continues_id or pk) in firsts]
    keys = keys_of(ledger.attempts.attempts)[np.isin(ledger.run_ids, parts)]
    return np.isin(keys_of(addition.existing), keys)
