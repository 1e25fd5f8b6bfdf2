"""Asks the sender whether a file is a copy or a new run, where nothing in it tells."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from heldout.faults import Code, Faults, Refused, counted, first_of, quoted
from heldout.ingest.ledger import Holding, Origin, Rows
from heldout.stats.arrays import Mask

QUESTION = "Is this the same run, or did you run it again?"
SHOWN_UPLOADS = 3


class InDoubt(Refused):
    """The file could be a copy of these uploads, or a new run with the same results."""

    def __init__(self, faults: Faults, uploads: list[int], has_copies: bool) -> None:
        message = (
            f"{QUESTION} Send it with --same-run if it is a copy or has grown, or with "
            "--run LABEL if it is a new run."
        )
        if has_copies:
            message += " A label makes every row new, so take out those that you have sent before."
        super().__init__(message, faults.shown, faults.not_shown, Code.SAME_RUN_OR_NEW)
        self.uploads = uploads


@dataclass
class Inquiry:
    """What comparing one file with other uploads has shown so far, over all its profiles."""

    origin: Origin
    # The uploads with which it shares attempts.
    repeats: set[int] = field(default_factory=set)
    # Those, and the uploads with which they share attempts in turn.
    related: set[int] = field(default_factory=set)
    # The uploads from which it differs somewhere, under the same profile and label.
    contradicts: set[int] = field(default_factory=set)
    _names: dict[int, str] = field(default_factory=dict)
    # For the current profile, by upload: the positions of the attempts that may be copies.
    _doubted: dict[int, list[Rows]] = field(default_factory=lambda: defaultdict(list))
    # The same, for attempts that were taken for copies only because of their order or label.
    _presumed: dict[int, list[Rows]] = field(default_factory=lambda: defaultdict(list))
    _identified: list[Rows] = field(default_factory=list)
    # What is unsure in the finished profiles: profile, upload, attempts, and whether presumed.
    _open: list[tuple[str, int, int, bool]] = field(default_factory=list)

    def identify(self, positions: Rows, origins: list[Origin]) -> None:
        """Notes that these attempts are copies of what those uploads hold."""
        self._identified.append(positions)
        for origin in origins:
            self.repeats.add(origin.upload)
            self.related |= {origin.upload, *origin.repeats}

    def is_related_to(self, other: Origin) -> bool:
        return other.upload in self.related or not self.repeats.isdisjoint(other.repeats)

    def are_identified(self, positions: Rows, other: Origin) -> Mask:
        """Which of these attempts are copies of an upload that was told apart from `other`."""
        if other.submitted is None or self.is_related_to(other) or not self._identified:
            return np.zeros(len(positions), bool)
        return np.isin(positions, np.concatenate(self._identified))

    def doubt(self, holding: Holding, positions: Rows) -> None:
        self._names[holding.upload] = holding.name
        self._doubted[holding.upload].append(positions)

    def presume(self, holding: Holding, positions: Rows) -> None:
        self._names[holding.upload] = holding.name
        self._presumed[holding.upload].append(positions)

    def end_profile(self, profile_id: str, new: Rows) -> None:
        """`new` has the positions of the attempts that would be added. No other is in doubt."""
        for upload, parts in self._doubted.items():
            if count := int(np.isin(new, np.concatenate(parts)).sum()):
                self._open.append((profile_id, upload, count, False))
        for upload, parts in self._presumed.items():
            self._open.append((profile_id, upload, len(np.unique(np.concatenate(parts))), True))
        self._doubted.clear()
        self._presumed.clear()
        self._identified.clear()

    def ask_if_in_doubt(self) -> None:
        """Raises InDoubt unless every likely copy is settled.

        A real rerun often gives one profile the same results in the same order. So order and label
        prove a copy only if no other profile in the file differs from that upload.
        """
        by_profile: dict[str, dict[int, int]] = defaultdict(dict)
        for profile_id, upload, count, is_presumed in self._open:
            if not is_presumed or upload in self.contradicts:
                by_profile[profile_id][upload] = count
        faults = Faults()
        for profile_id, counts in by_profile.items():
            names = first_of(map(self._names.__getitem__, counts), SHOWN_UPLOADS)
            message = (
                f"The file has the same results as {names}, in "
                f"{counted(max(counts.values()), 'attempt')} of {quoted(profile_id)}. "
                "Nothing in it tells for sure whether those are copies."
            )
            faults.add("", "", message, Code.SAME_RUN_OR_NEW)
        if faults.count:
            uploads = {each for own in by_profile.values() for each in own}
            raise InDoubt(faults, sorted(uploads), has_copies=bool(self.repeats - uploads))
