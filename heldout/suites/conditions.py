"""What one profile's attempts may differ in, though its fingerprint does not show it.

Attempts of different code are different agents, and are refused. Attempts under different
conditions, as releases of `heldout run` set them, may share a row that says so.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from heldout.faults import Code, Faults, quoted
from heldout.formats.records import Outcome, Record

OTHER_CODE = (
    "ran with other code than its earlier attempts: a file in settings.files, or its script, has "
    "changed. That is another agent, so give it a new ID"
)


@dataclass
class RanWith:
    """Of one profile's attempts. Both are empty for those that `heldout run` did not make."""

    agent_digests: set[str] = field(default_factory=set)
    conditions: set[int] = field(default_factory=set)

    def add(self, record: Record) -> None:
        # So that an agent that never started can be mended.
        if record.outcome is Outcome.UNGRADED and record.answer is None:
            return
        self.conditions.add(record.runner_conditions or 1)
        if record.agent_digest:
            self.agent_digests.add(record.agent_digest)

    def __or__(self, other: "RanWith") -> "RanWith":
        return RanWith(self.agent_digests | other.agent_digests, self.conditions | other.conditions)

    @property
    def is_mixed(self) -> bool:
        return len(self.conditions) > 1


def refuse_other_code(name: str, new: Mapping[str, RanWith], held: Mapping[str, RanWith]) -> None:
    faults = Faults()
    for profile, own in new.items():
        together = own | held.get(profile, RanWith())
        if own.agent_digests and len(together.agent_digests) > 1:
            faults.add(f"profile {quoted(profile)}", "", OTHER_CODE, Code.OTHER_AGENT)
    faults.refuse_if_any(name)


def mixed_conditions(new: Mapping[str, RanWith], held: Mapping[str, RanWith]) -> Iterable[str]:
    for profile, own in new.items():
        if own.conditions and (own | held.get(profile, RanWith())).is_mixed:
            yield (
                f"The profile {quoted(profile)} mixes attempts from releases of `heldout run` that "
                "ran, timed and graded agents differently. Its row will say so. To keep them "
                "apart, run it under a new ID."
            )
