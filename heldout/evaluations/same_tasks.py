"""Checks that a runner's folder holds the very tasks that the site means."""

from heldout.evaluations.protocol import Assignment, hash_of
from heldout.faults import Faults, Refused, counted, quoted
from heldout.suites.folder import RunnableTask, SuiteFolder


def wanted_tasks(suite: SuiteFolder, assignment: Assignment) -> list[RunnableTask]:
    own = suite.manifest
    if (own.slug, own.version) != (assignment.suite, assignment.version):
        raise Refused(
            f"The evaluation is of version {quoted(assignment.version)} of {assignment.suite}, "
            f"and the runner has version {quoted(own.version)} of {own.slug}."
        )
    faults, wanted = Faults(), []
    assigned = {task.key_hash: task for task in assignment.tasks}
    for key, task in suite.tasks.items():
        place = f"task {quoted(key)}"
        if not (theirs := assigned.pop(hash_of(key), None)):
            faults.add(place, "", "is not in the site's version")
        elif theirs.is_retired:
            continue
        elif theirs.prompt_hash not in (None, hash_of(task.spec.prompt)):
            faults.add(place, "", "has another prompt than on the site")
        elif theirs.digests and suite.digest(task) not in theirs.digests:
            faults.add(place, "", "has other files than when the board's attempts at it ran")
        elif theirs.is_wanted:
            wanted.append(task)
    if lacking := sum(not task.is_retired for task in assigned.values()):
        faults.add("", "", f"it lacks {counted(lacking, 'task')} of the site's")
    if faults.count:
        message = "The runner's folder differs from the site's version of the suite:"
        raise Refused(message, faults.shown, faults.not_shown)
    if not wanted:
        raise Refused("The evaluation asks for no task.")
    return wanted
