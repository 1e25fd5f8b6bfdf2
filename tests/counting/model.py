"""What a board should show, worked out with sets from attempts whose identity is known."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Try:
    """One real attempt, however many files it is saved in."""

    serial: int
    profile: str
    task: int
    # How often the task had changed when the attempt was made.
    edition: int
    # Its place among its run's attempts at the task, from 1.
    number: int
    passed: bool
    voided: bool = False
    cheated: bool = False
    verified: bool = False


@dataclass(eq=False)
class Version:
    label: str
    # Each task's edition.
    tasks: dict[int, int]
    source: "Version | None" = None
    # The task that its manifest marks as changed.
    changed: int | None = None
    retired: set[int] = field(default_factory=set)
    is_private: bool = False
    # What its manifest says, which need not be so any more.
    declared: str | None = None

    def takes(self, attempt):
        return self.tasks.get(attempt.task) == attempt.edition

    @property
    def lineage(self):
        return [self, *(self.source.lineage if self.source else ())]


@dataclass(eq=False)
class Sent:
    version: Version
    attempts: list[Try]
    has_costs: bool
    content: bytes
    status: str = "in_review"


@dataclass
class Model:
    versions: list[Version]
    # By the upload's primary key.
    sent: dict[int, Sent] = field(default_factory=dict)

    def counting(self, version, *extra, costs_only=False):
        """Every attempt that a standing upload holds, once. `extra` uploads count as standing."""
        standing = [each for each in self.sent.values() if each.status == "published"]
        return {
            attempt
            for upload in (*standing, *extra)
            if upload.version in version.lineage and (upload.has_costs or not costs_only)
            for attempt in upload.attempts
            if version.takes(attempt) and not attempt.voided
        }

    def board(self, version, *extra):
        """By profile: how many attempts passed, were graded, and have a cost."""
        rows, priced = {}, self.counting(version, *extra, costs_only=True)
        for each in self.counting(version, *extra):
            if each.task in version.retired:
                continue
            passed, graded, costs = rows.get(each.profile, (0, 0, 0))
            passes = each.passed and not each.cheated
            rows[each.profile] = passed + passes, graded + 1, costs + (each in priced)
        return rows

    def ever_published(self, status=("published", "withdrawn"), version=None):
        uploads = [each for each in self.sent.values() if each.status in status]
        return {
            attempt
            for upload in uploads
            if version in (None, upload.version)
            for attempt in upload.attempts
        }
