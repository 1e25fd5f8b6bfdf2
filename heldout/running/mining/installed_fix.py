"""Looks for a task's fix among the packages that its build has installed."""

import posixpath
from collections import defaultdict
from collections.abc import Collection

from heldout.running.attempts.prepared_run import PreparedRun
from heldout.running.sandboxes.config import SandboxConfig
from heldout.suites.folder import RunnableTask

_SECONDS = 300
# Short lines, or just one, are in some package or other by chance.
_FEWEST_CHARACTERS = 70
# All that a build can write to, and the libraries that come with Python and Node.
_SEARCH = """
python=$(python3 -c 'import os; print(os.path.dirname(os.__file__))')
node=$(node -p 'path.resolve(process.execPath, "../../lib/node_modules")')
grep -rsoIZF --devices=skip --exclude-dir=.git -f - \
    /workspace /home /opt /srv /tmp /var/tmp /usr/local/lib /usr/local/share $python $node
"""


async def installed_fix(
    prepared: PreparedRun, task: RunnableTask, lines: Collection[str], files: Collection[str]
) -> str | None:
    """The path of a file that has most of the fix's new `lines`, which it adds to `files`."""
    if not lines:
        return None
    async with prepared.sandbox.started(SandboxConfig(build=prepared.built(task).build)) as sandbox:
        given = "\n".join(lines)
        found = await sandbox.exec(["sh", "-c", _SEARCH], input=given, timeout=_SECONDS)
    holders = defaultdict(set)
    for match in found.stdout.split("\n")[:-1]:
        path, _, line = match.partition("\0")
        holders[path].add(line)
    names, total = set(map(posixpath.basename, files)), sum(map(len, lines))
    for path, own in holders.items():
        size = sum(map(len, own))
        is_telling = size >= _FEWEST_CHARACTERS or posixpath.basename(path) in names
        if is_telling and 2 * size * len(names) >= total:
            return path
    return None
