"""A suite's causes of failure: the eight that every suite has, and those that its owner adds."""

from collections import Counter

from django.db.models import Count

from heldout.boards.wording import CAUSES
from heldout.formats.records import FIRST_OWN_CAUSE, Cause
from runs.models import Attempt, OwnCause
from tasks.models import SuiteVersion


def own_causes(suite_id: int) -> dict[int, str]:
    """Each name, by the number that attempts store. Oldest first."""
    causes = OwnCause.objects.filter(suite=suite_id).order_by("number")
    return dict(causes.values_list("number", "name"))


def cause_names(suite_id: int) -> dict[int, str]:
    """What a page calls each cause."""
    return {each.value: CAUSES[each.word][0] for each in Cause} | own_causes(suite_id)


def cause_words(suite_id: int) -> dict[int, str]:
    """What a form, an address or a download calls each cause."""
    return {each.value: each.word for each in Cause} | own_causes(suite_id)


def count_own_causes(version: SuiteVersion, revision: int) -> Counter[tuple[str, int, str]]:
    """Failed attempts, by profile, task and the cause's name."""
    if not (names := own_causes(version.suite_id)):
        return Counter()
    attempts = Attempt.objects.filter(entry__version=version, cause__gte=FIRST_OWN_CAUSE)
    rows = (
        attempts.at(revision).values_list("entry__profile", "task", "cause").annotate(Count("pk"))
    )
    return Counter({(profile, task, names[cause]): n for profile, task, cause, n in rows})
