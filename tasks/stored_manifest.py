"""A version as a manifest again, with every correction that has been made to it."""

from typing import Any

from heldout.suites.documents import toml_pairs
from heldout.suites.manifest import Manifest
from tasks.models import SuiteVersion, VersionTask
from tasks.version_tasks import tasks_by_key
from tasks.versions import COUNTING_FIELDS, DESCRIBING_FIELDS, DESCRIPTION

_PREFACE = """\
# Keep this private: it has the tasks' keys, prompts and answers.
# The site does not store what only a run needs, such as [run], [services] and a task's `trap`.
"""


def manifest_of(version: SuiteVersion) -> Manifest:
    """Importing it changes nothing. A retired task is in it, and stays retired."""
    stated = {
        "slug": version.suite.slug,
        "version": version.label,
        "carry_from": version.carry_from and version.carry_from.label,
        # Left out, so that an old copy cannot launch a board that was hidden since.
        "visibility": version.visibility != "public" and version.visibility,
        **{name: getattr(version, name) for name in (*DESCRIPTION, "canary")},
        "rules": version.rules.model_dump(exclude_none=True),
        "tasks": [_task(use) for _, use in sorted(tasks_by_key(version).items())],
    }
    return Manifest.model_validate(_given(stated))


def manifest_text(manifest: Manifest) -> str:
    table = manifest.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    rules, tasks = table.pop("rules", {}), table.pop("tasks")
    parts = [(_PREFACE, table), ("[rules]", rules), *(("[[tasks]]", task) for task in tasks)]
    return "\n".join("\n".join([head, *toml_pairs(pairs), ""]) for head, pairs in parts)


def _task(use: VersionTask) -> dict[str, Any]:
    stored = {name: getattr(use, name) for name in (*COUNTING_FIELDS, *DESCRIBING_FIELDS)}
    stored |= {"answers": dict(use.answers), "changed": use.changed}
    return _given({"key": use.task.key, "id": use.task.public_id, **stored})


def _given(table: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in table.items() if value}
