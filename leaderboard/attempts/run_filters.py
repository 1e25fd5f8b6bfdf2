"""Which of a run's attempts are listed. Next and previous follow the same choice."""

from collections.abc import Mapping
from functools import cached_property
from urllib.parse import urlencode

from django.db.models import Q, QuerySet

from heldout.formats.records import FIRST_OWN_CAUSE, Outcome
from leaderboard.attempts.run_access import RunAccess
from leaderboard.diagnostics.cheats import CheatFlag, cheat_flags
from runs.causes import cause_names, cause_words
from runs.models import Attempt, Run
from runs.traces import AttemptPlace
from tasks.models import VersionTask


class RunFilters:
    def __init__(self, access: RunAccess, parameters: Mapping[str, object]) -> None:
        self._access = access
        self._tasks = VersionTask.objects.filter(version=access.version).current()
        categories = self._tasks.exclude(category="").values_list("category", flat=True)
        # By parameter, the words for each of its values.
        self.choices: dict[str, dict[str, str]] = {}
        if not access.is_embargoed:
            self.choices["outcome"] = {each.word: each.word for each in Outcome}
            causes = cause_names(access.version.suite_id)
            self.choices["cause"] = {word: causes[each] for word, each in self._causes.items()}
            cheats = {"cheat": "sign of cheating"} if access.is_owner else {}
            self.choices["flag"] = {"untrue": "untrue summary", **cheats}
        if names := sorted(set(categories)):
            self.choices["category"] = {name: name for name in names}
        given = {name: str(parameters.get(name, "")) for name in self.choices}
        self.chosen = {name: value for name, value in given.items() if value in self.choices[name]}

    @cached_property
    def _causes(self) -> dict[str, int]:
        """By word. Of the suite's own, only those that this run has had."""
        own = self._access.history.filter(cause__gte=FIRST_OWN_CAUSE)
        used = set(own.values_list("cause", flat=True).distinct())
        words = cause_words(self._access.version.suite_id).items()
        return {word: each for each, word in words if each < FIRST_OWN_CAUSE or each in used}

    @property
    def query(self) -> str:
        return f"?{urlencode(self.chosen)}" if self.chosen else ""

    def flags(self, attempts: QuerySet[Attempt]) -> dict[AttemptPlace, list[CheatFlag]]:
        if not self._access.is_owner:
            return {}
        runs = Run.objects.filter(pk=self._access.run.pk)
        return cheat_flags(self._access.version, attempts, runs)

    def attempts(self) -> QuerySet[Attempt]:
        attempts, wanted = self._access.attempts, Q()
        if outcome := self.chosen.get("outcome"):
            wanted &= Q(outcome=Outcome[outcome.upper()])
        if cause := self.chosen.get("cause"):
            wanted &= Q(cause=self._causes[cause])
        if self.chosen.get("flag") == "untrue":
            wanted &= Q(summary_true=False)
        elif self.chosen.get("flag") == "cheat":
            wanted &= Q(position__in=[position for _, position in self.flags(attempts)])
        if wanted and not self._access.is_owner:
            # Otherwise a filter would give away the verdicts that the list withholds.
            wanted &= Q(
                task__in=self._tasks.filter(status=VersionTask.Status.ACTIVE).values("task")
            )
        if category := self.chosen.get("category"):
            wanted &= Q(task__in=self._tasks.filter(category=category).values("task"))
        return attempts.filter(wanted).order_by("position")

    def neighbours(self, attempt: Attempt) -> tuple[int | None, int | None]:
        """The positions of the listed attempts before and after this one."""
        listed, here = self.attempts().values_list("position", flat=True), attempt.position
        # No index leads to a position, but the rows on either side are usually the ones.
        beside = set(listed.filter(pk__in=[attempt.pk - 1, attempt.pk + 1]))
        return (
            here - 1 if here - 1 in beside else listed.filter(position__lt=here).last(),
            here + 1 if here + 1 in beside else listed.filter(position__gt=here).first(),
        )
