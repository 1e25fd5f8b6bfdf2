"""Whether a version's per-task results are withheld, and until when."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date

from heldout.boards.notation import day
from heldout.boards.tasks import SMALLEST_EMBARGOED_CATEGORY
from heldout.boards.values import Embargo
from heldout.faults import counted, quoted
from tasks.models import SuiteVersion, VersionTask


def embargo_on(
    version: SuiteVersion, today: date, versions: Iterable[SuiteVersion] | None = None
) -> Embargo | None:
    """A shared task closes the whole version, since its totals would give that task away."""
    others = version.suite.versions.all() if versions is None else versions
    withheld = {each.pk: each for each in others if each.rules.under_embargo(today)}
    if withheld.keys() - {version.pk}:
        sharing = VersionTask.objects.filter(version__in=withheld, task__uses__version=version)
        withheld = {pk: withheld[pk] for pk in set(sharing.values_list("version", flat=True))}
    if not withheld:
        return None
    last = max(withheld.values(), key=lambda each: (_end(each) or date.max, each == version))
    return Embargo(_end(last), last.label)


def outlasting(version: SuiteVersion, today: date) -> Embargo | None:
    """Another version's embargo, if that withholds this one's results longer than its own does."""
    embargo = embargo_on(version, today)
    return embargo if embargo and embargo.version != version.label else None


def embargo_in_words(version: SuiteVersion, today: date) -> str:
    """What holds for its per-task results, whatever its own `per_task` says."""
    if (embargo := embargo_on(version, today)) is None:
        return "Not withheld"
    until = f" until {day(embargo.until)}" if embargo.until else ""
    shared = f", by the embargo of version {quoted(embargo.version)}, which shares tasks with it"
    return f"Withheld{until}{shared * (embargo.version != version.label)}"


def embargo_warnings(version: SuiteVersion, today: date) -> Iterator[str]:
    """Where the version's `per_task` does not do what its owner will think."""
    if (end := _end(version)) and end <= today:
        yield f"The embargo's date, {end}, is not in the future, so it withholds nothing."
    if other := outlasting(version, today):
        until = f" until {other.until}" if other.until else ""
        yield (
            f"Per-task results stay withheld{until}: version {quoted(other.version)} shares tasks "
            "with this one, and is under embargo."
        )
    for each in version.suite.versions.exclude(pk=version.pk):
        if (embargo := outlasting(each, today)) and embargo.version == version.label:
            yield (
                f"Version {quoted(each.label)} shares tasks with this one, so this embargo "
                "withholds its per-task results too."
            )
    if embargo_on(version, today) and (exposed := _outside_large_categories(version)):
        yield (
            "The rates of the whole board and of its large categories together give away the "
            f"results at the other {counted(exposed, 'task')}. To withhold those, have none or at "
            f"least {SMALLEST_EMBARGOED_CATEGORY} tasks outside the categories of that size."
        )


def _outside_large_categories(version: SuiteVersion) -> int:
    """How many tasks are left when the categories that are shown are taken away, if only a few."""
    active = VersionTask.objects.filter(version=version, status=VersionTask.Status.ACTIVE).current()
    sizes = Counter(active.values_list("category", flat=True))
    shown = sum(
        size for name, size in sizes.items() if name and size >= SMALLEST_EMBARGOED_CATEGORY
    )
    rest = sizes.total() - shown
    return rest if shown and rest < SMALLEST_EMBARGOED_CATEGORY else 0


def _end(version: SuiteVersion) -> date | None:
    per_task = version.rules.per_task
    return per_task if isinstance(per_task, date) else None
