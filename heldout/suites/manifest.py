"""The suite manifest: a version's description, counting rules and tasks."""

import datetime
import os
import re
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt

from heldout.faults import Faults, Refused, quoted, read_file
from heldout.limits import Limits
from heldout.suites.calibration import EXPECTED, Verdict
from heldout.suites.documents import Key, Label, Name, Text, TomlTable, load_document

AttemptRule = Literal["all", "latest", "best"]
ATTEMPT_RULES: tuple[AttemptRule, ...] = get_args(AttemptRule)
Visibility = Literal["public", "unlisted", "private"]
# From the widest to the narrowest.
VISIBILITIES: tuple[Visibility, ...] = get_args(Visibility)
# Who can reach the network. From the narrowest to the widest.
Network = Literal["none", "grader", "all"]
NETWORKS: tuple[Network, ...] = get_args(Network)


def _per_task(value: object) -> object:
    if value in ("public", "hidden") or type(value) is date:
        return value
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("should be 'public', 'hidden' or a date such as 2030-01-31") from None


def _day(value: object) -> date:
    """Also from text, as a results folder has it. A number is no date."""
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("should be a date such as 2030-01-31") from None


def _public_id(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}", text):
        raise ValueError("should be up to 40 of A-Z a-z 0-9 . _ -, starting with a letter or digit")
    return text


def _service_name(name: str) -> str:
    if not re.fullmatch(r"[a-z]([a-z0-9-]{0,28}[a-z0-9])?", name):
        raise ValueError("should be up to 30 of a-z 0-9 -, starting with a letter")
    return name


def _url_path(path: str) -> str:
    if not re.fullmatch(r"/[\w./-]*", path):
        raise ValueError("should be a path such as /mcp")
    return path


def _long_enough(canary: str) -> str:
    if len(canary) < 8:
        raise ValueError("should be 8 characters or more, so that no model says it by chance")
    return canary


def _answer_text(value: object) -> object:
    return f"{Decimal(str(value)):f}" if type(value) in (int, float) else value


Count = Annotated[StrictInt, Field(ge=1, le=10**9)]
Fraction = Annotated[float, Field(ge=0, le=1, strict=True)]


class Rules(TomlTable):
    metric: Literal["pass_rate", "score"] = "pass_rate"
    attempts: AttemptRule = "all"
    best_of: Count = 3
    max_attempts: Count | None = None
    ungraded: Literal["exclude", "fail"] = "exclude"
    missing: Literal["exclude", "fail"] = "exclude"
    min_coverage: Fraction = 0.8
    pass_threshold: Fraction = 1.0
    task_names: Literal["private", "public"] = "private"
    per_task: Annotated[Literal["public", "hidden"] | date, BeforeValidator(_per_task)] = "public"
    calibration: Literal["optional", "required"] = "optional"
    answer_key: Label | None = None
    ranked: Literal["all", "checked"] = "all"

    def stored(self) -> dict[str, Any]:
        """Without the newest rule unless it is used, as earlier releases stored them."""
        return self.model_dump(mode="json", exclude={"ranked"} if self.ranked == "all" else None)

    def under_embargo(self, today: date) -> bool:
        if isinstance(self.per_task, date):
            return today < self.per_task
        return self.per_task == "hidden"


class Calibration(TomlTable):
    empty: Verdict | None = None
    reference: Verdict | None = None
    stale: Verdict | None = None


class EnvironmentKeys(TomlTable):
    """These stand in a task, or in [run] for every task that leaves them out."""

    image: Label | None = None
    setup_inputs: list[Key] | None = None
    network: Network | None = None
    keep_running: StrictBool | None = None


class RunTable(EnvironmentKeys):
    """How `heldout run` treats every attempt. An absent limit is the sandbox's default."""

    grader_time: Count = 300
    processes: Annotated[Count, Field(ge=8, le=10**6)] | None = None
    memory_mb: Annotated[Count, Field(ge=32, le=10**7)] | None = None
    output_mb: Annotated[Count, Field(le=1024)] | None = None
    disk_mb: Annotated[Count, Field(le=10**7)] | None = None
    # In place of task folders: "file.py@name" or "package/name".
    inspect_task: Key | None = None
    inspect_args: dict[str, Any] = {}
    # Inspect's name for the model that grades, if the task's scorer calls one.
    judge: Label | None = None


class ServiceTable(TomlTable):
    command: Annotated[list[Text], Field(min_length=1)]
    agent: StrictBool = False
    mcp: Annotated[Label, AfterValidator(_url_path)] | None = None


class TaskSpec(EnvironmentKeys):
    key: Key
    id: Annotated[Label, AfterValidator(_public_id)] | None = None
    prompt: Text = ""
    category: Label | None = None
    group: Key | None = None
    calibration: Calibration = Calibration()
    answers: dict[Label, Annotated[Key, BeforeValidator(_answer_text)]] = {}
    services: list[Label] = []
    trap: Label | None = None
    # Whether an attempt at it in the version before says nothing of it in this one.
    changed: StrictBool = False
    # A right reply, as the reference solution of a task with no folder.
    reference: Annotated[Text, BeforeValidator(_answer_text)] | None = None
    # The tests that decide. By default, those that pass with the reference solution.
    must_pass: Annotated[list[Text], Field(min_length=1)] | None = None
    # For a task about git itself: the agent gets other branches and the reflog too.
    whole_history: StrictBool = False
    # When it was made. A model that is newer may have been trained on a public repository's fix.
    date: Annotated[datetime.date, BeforeValidator(_day)] | None = None
    # Who wrote its prompt, if a model did.
    prompt_by: Key | None = None
    # What its owner has yet to mend in its prompt.
    review: Text = ""
    # For Harbor's format: which of several rewards counts, and the values of `${NAME}`.
    reward: Label | None = None
    variables: dict[Label, Text] = {}


class Manifest(TomlTable):
    slug: Name
    title: Label
    version: Label = "1"
    # An earlier version, whose attempts count here too, except at the tasks that have changed.
    carry_from: Label | None = None
    visibility: Visibility = "public"
    summary: Text = ""
    # Markdown.
    about: Text = ""
    grading: Text = ""
    contract: Text = ""
    source: Text = ""
    # A private text that the tasks carry. A model that says it unprompted has been trained on them.
    canary: Annotated[Key, AfterValidator(_long_enough)] | None = None
    rules: Rules = Rules()
    run: RunTable = RunTable()
    services: dict[Annotated[str, AfterValidator(_service_name)], ServiceTable] = {}
    tasks: Annotated[list[TaskSpec], Field(min_length=1)]

    @property
    def stated_visibility(self) -> Visibility | None:
        """None where the key is absent: the default is only for a new suite."""
        return self.visibility if "visibility" in self.model_fields_set else None


def load_manifest(content: bytes, subject: str = "The manifest") -> Manifest:
    manifest = load_document(content, Manifest, subject)
    limits = Limits.from_environment()
    if len(manifest.tasks) > limits.tasks:
        raise Refused(f"{subject} has more tasks than {limits.describe('tasks')}.")
    faults = Faults()
    _check_unique(manifest, faults)
    _check_calibration(manifest, faults)
    _check_services(manifest, faults)
    if manifest.carry_from == manifest.version:
        faults.add("", "carry_from", "is this very version; give the manifest a new `version`")
    name = manifest.rules.answer_key
    if name and not any(name in task.answers for task in manifest.tasks):
        faults.add("rules", "answer_key", f"no task has an answer named {quoted(name)}")
    faults.refuse_if_any(subject)
    return manifest


def manifest_at(path: str | os.PathLike[str]) -> Manifest:
    return load_manifest(read_file(Path(path)), os.fspath(path))


def task_place(index: int) -> str:
    return f"tasks entry {index + 1}"


def _check_calibration(manifest: Manifest, faults: Faults) -> None:
    for index, task in enumerate(
        manifest.tasks if manifest.rules.calibration == "required" else ()
    ):
        for check, result in task.calibration.model_dump(exclude_none=True).items():
            if result != EXPECTED[check]:
                cause = f"is {result!r}, but required calibration needs {EXPECTED[check]!r}"
                faults.add(
                    f"{task_place(index)} ({quoted(task.key)})", f"calibration.{check}", cause
                )


def _check_services(manifest: Manifest, faults: Faults) -> None:
    for index, task in enumerate(manifest.tasks):
        for name in task.services:
            if name not in manifest.services:
                faults.add(task_place(index), "services", f"no [services] table is {quoted(name)}")
        if len(set(task.services)) < len(task.services):
            faults.add(task_place(index), "services", "names a service twice")


def _check_unique(manifest: Manifest, faults: Faults) -> None:
    for field in ("key", "id"):
        first_use: dict[str, int] = {}
        for index, task in enumerate(manifest.tasks):
            value = getattr(task, field)
            if value is not None and first_use.setdefault(value, index) != index:
                cause = f"{quoted(value)} is already used by {task_place(first_use[value])}"
                faults.add(task_place(index), field, cause)
