"""Walks the history, tries each change as a task, and keeps those that calibrate."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import anyio
from inspect_ai.model import Model, get_model

from heldout.disk import writing_to
from heldout.faults import Refused, counted
from heldout.running.attempts.prepared_run import PreparedRun
from heldout.running.bookkeeping.attempt_record import last_line
from heldout.running.calibration import calibrating
from heldout.running.calibration.calibration_cache import Calibration
from heldout.running.engine.preparing import prepare_run
from heldout.running.events import Notice, OnEvent, ignore
from heldout.running.host.build_cache import key_of, locked
from heldout.running.mining import for_node, for_python
from heldout.running.mining.change_parts import ChangeParts
from heldout.running.mining.installed_fix import installed_fix
from heldout.running.mining.mined_suite import MinedSuite
from heldout.running.mining.prompts import OPENING, Prompts
from heldout.running.mining.recipes import Recipe, Tree, with_commands
from heldout.running.mining.repository import Change, Repository
from heldout.suites.folder import SuiteFolder, load_task
from heldout.suites.manifest import Manifest, TaskSpec

# If this many in a row cannot run, the recipe is at fault, and older ones fare no better.
MOST_IN_A_ROW = 16
_UNBUILT, _UNPASSED = "could not be built", "fail their tests even with the fix"
_NO_RECIPE = "have tests that are neither pytest's nor a known runner's for Node: give --test"


@dataclass(frozen=True)
class MiningRequest:
    repository: Path
    # The suite's folder: a new one, or one that was mined before.
    out: Path
    # Commands that install the dependencies and run the tests, in place of those that are found.
    setup: str | None = None
    test: str | None = None
    # Only the changes after this commit or tag.
    since: str | None = None
    # The most tasks.
    limit: int | None = None
    # A model to draft each prompt.
    describe: str | None = None
    sandbox: str | None = None
    parallel: int = 4


@dataclass(frozen=True)
class MiningResult:
    added: int
    total: int
    # Lines that say how many changes were dropped, and why.
    dropped: tuple[str, ...]
    # By key, what is doubtful in a task's prompt.
    to_review: dict[str, str]


@dataclass
class _Candidate:
    key: str
    prompts: Prompts
    # Those that are yet to be tried.
    recipes: list[Recipe]
    # Of all of them.
    recipes_key: str
    entry: dict[str, Any] = field(default_factory=dict)
    # How the last one failed, which says more than that the next cannot be built.
    failure: tuple[str, str] | None = None


def mine(request: MiningRequest, on_event: OnEvent = ignore) -> MiningResult:
    """After Ctrl-C, the same request goes on from there."""
    folder, out = request.repository, request.out
    repository = Repository(folder)
    changes = repository.changes(request.since)
    model = _model(request.describe) if request.describe else None
    blank = SuiteFolder(out.resolve(), _manifest(MinedSuite(out), [TaskSpec(key="-")]), {})
    with (
        prepare_run(blank, [], request.sandbox, request.parallel, None, on_event) as prepared,
        writing_to(f"The disk of {out}"),
        # A second command for the same folder waits, and then adds what is left.
        locked(key_of(str(out.resolve()))),
    ):
        # The clone holds every fix.
        hidden = (*prepared.sandbox.hidden, folder.resolve())
        prepared = replace(prepared, sandbox=replace(prepared.sandbox, hidden=hidden))
        miner = _Miner(repository, suite := MinedSuite(out), prepared, request, model)
        try:
            miner.walk(changes)
        finally:
            suite.remove_undecided()
        suite.finish()
    if not suite.tasks:
        raise Refused("\n".join([f"No change in {folder} makes a task.", *miner.dropped_lines()]))
    to_review = {task.key: task.review for task in suite.tasks if task.review}
    return MiningResult(miner.added, len(suite.tasks), tuple(miner.dropped_lines()), to_review)


def _model(name: str) -> Model:
    try:
        return get_model(name)
    except Exception as error:
        said = re.sub(r"\[/?\w+\]", "", " ".join(str(error).split()))
        raise Refused(f"--describe cannot use {name}: {said}") from None


def _manifest(suite: MinedSuite, tasks: list[TaskSpec]) -> Manifest:
    return Manifest(slug="mined", title="Mined", run=suite.run, tasks=tasks)


@dataclass
class _Miner:
    repository: Repository
    suite: MinedSuite
    prepared: PreparedRun
    request: MiningRequest
    model: Model | None
    # Of the changes that have been walked: those that are tasks, from whichever command.
    kept: int = 0
    added: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    # By why it was dropped, what one of them said.
    examples: dict[str, str] = field(default_factory=dict)
    in_a_row: int = 0
    announced: set[str] = field(default_factory=set)

    @property
    def wanted(self) -> int:
        """How many to try next. No more are tried than can be kept."""
        most, limit = self.request.parallel * 2, self.request.limit
        return most if limit is None else min(most, limit - self.kept)

    def walk(self, changes: Iterator[Change]) -> None:
        batch: list[_Candidate] = []
        for change in changes:
            batch += filter(None, [self._candidate(change)])
            if batch and len(batch) >= self.wanted:
                self._try(batch)
                batch = []
            if self.wanted <= 0 or self.in_a_row >= MOST_IN_A_ROW:
                return
        self._try(batch)

    def _candidate(self, change: Change) -> _Candidate | None:
        record, parts = self.suite.record, ChangeParts.of(change)
        if key := record.kept.get(change.after):
            self.kept += any(task.key == key for task in self.suite.tasks)
            self.in_a_row = 0
            return None
        if fault := parts.fault(change):
            self.dropped[fault] += 1
            return None
        prompts = Prompts(self.repository, change, parts)
        words = re.findall(r"[a-z0-9]+", prompts.from_messages.removeprefix(OPENING).lower())
        key = "-".join([change.after[:8], *words[:5]])[:50].rstrip("-")
        if any(task.key == key for task in self.suite.tasks):
            # A command was killed between writing the manifest and its record.
            record.kept[change.after] = key
            return self._candidate(change)
        recipes = self._recipes(Tree(self.repository, change.before), parts)
        candidate = _Candidate(key, prompts, recipes, key_of(repr(recipes), repr(self.suite.run)))
        why, tried_with = record.dropped.get(change.after, ("", ""))
        if not recipes or tried_with == candidate.recipes_key:
            self._count(why if recipes else _NO_RECIPE)
            return None
        return candidate

    def _recipes(self, tree: Tree, parts: ChangeParts) -> list[Recipe]:
        found = []
        if all(path.endswith(".py") for path in parts.to_run):
            found = for_python.recipes(tree)
        elif all(re.search(r"\.[cm]?[jt]sx?$", path) for path in parts.to_run):
            found = for_node.recipes(tree)
        recipes = with_commands(found, tree, self.request.setup, self.request.test)
        for recipe in recipes[:1]:
            line = f"Installing with {recipe.installer}, and testing with {recipe.runner}."
            if line not in self.announced:
                self.announced.add(line)
                self.prepared.on_event(Notice(line))
        return recipes

    def _try(self, batch: list[_Candidate]) -> None:
        while batch:
            self.prepared.on_event(Notice(f"Trying {counted(len(batch), 'change')}."))
            prepared = self._prepared_for(batch)
            unbuilt = prepared.unbuildable(prepared.tasks)
            built = [task for task in prepared.tasks if task.key not in unbuilt]
            found = calibrating.calibrate(prepared, built, calibrating.REPEATS, afresh=False)
            again = []
            for each in batch:
                why, said = _UNBUILT, unbuilt.get(each.key, "")
                if not said:
                    why, said = self._fault(prepared, each, found[each.key])
                if why == _UNBUILT and each.failure:
                    why, said = each.failure
                if why in (_UNBUILT, _UNPASSED) and each.recipes:
                    each.failure = why, said
                    again.append(each)
                elif why:
                    self._drop(each, why, said)
                else:
                    self._keep(each)
            batch = again

    def _prepared_for(self, batch: list[_Candidate]) -> PreparedRun:
        """Writes each one's folder, with its next recipe."""
        suite, tasks = self.suite, {}
        for each in batch:
            recipe, change = each.recipes.pop(0), each.prompts.change
            suite.write_task(each.key, self.repository, change, each.prompts.parts, recipe)
            each.entry = {"key": each.key, "date": change.date}
            if recipe.setup and recipe.inputs is not None:
                each.entry["setup_inputs"] = recipe.inputs
            has_system = suite.run.image or (suite.root / "Dockerfile").exists()
            if recipe.image and not (self.prepared.sandbox.uses_host_programs or has_system):
                each.entry["image"] = recipe.image
            spec = TaskSpec(**each.entry, prompt=each.prompts.from_messages)
            tasks[each.key] = load_task(spec, suite.run, suite.root)
        manifest = _manifest(suite, [task.spec for task in tasks.values()])
        folder = SuiteFolder(suite.root, manifest, tasks)
        return replace(self.prepared, suite=folder, tasks=list(tasks.values()))

    def _fault(
        self, prepared: PreparedRun, each: _Candidate, found: Calibration
    ) -> tuple[str, str]:
        """Why it is dropped, in words for all that are dropped so, and in its own."""
        said = " ".join(f"The {check} solution {why}." for check, why in found.faults.items())
        if "is flaky" in said:
            return "have flaky tests", said
        if "git history" in said:
            return "have their fix in the history, as after a revert", said
        if "reference" in found.faults:
            return _UNPASSED, said
        if found.faults:
            return "have no test that fails before the fix", ""
        prompts, task = each.prompts, prepared.suite.tasks[each.key]
        if path := anyio.run(installed_fix, prepared, task, prompts.new_lines, prompts.parts.code):
            return "have their fix in an installed package", path
        return "", ""

    def _count(self, why: str) -> None:
        self.dropped[why] += 1
        self.in_a_row = self.in_a_row + 1 if why in (_UNBUILT, _UNPASSED) else 0

    def _drop(self, each: _Candidate, why: str, said: str) -> None:
        self.suite.remove_task(each.key)
        self._count(why)
        if said and "shares the build" not in said:
            self.examples.setdefault(why, f"{each.key}: {said}")
        # A build may fail for want of the network, and work the next time.
        if why != _UNBUILT:
            self.suite.record.dropped[each.prompts.change.after] = why, each.recipes_key
            self.suite.save_record()
        self.prepared.on_event(Notice(f"Dropped {each.key}, with those that {why}."))

    def _keep(self, each: _Candidate) -> None:
        prompt = each.prompts.from_messages
        if self.model:
            try:
                drafted = anyio.run(each.prompts.from_model, self.model)
            except Exception as error:
                said = last_line(str(error))
                message = f"--describe: {self.model} failed: {said} The same command goes on."
                raise Refused(message) from None
            if drafted:
                prompt, each.entry["prompt_by"] = drafted, f"model-written, by {self.model}"
        if doubts := each.prompts.doubts(prompt):
            each.entry["review"] = doubts
        self.suite.add(each.prompts.change.after, each.entry, prompt)
        self.kept, self.added, self.in_a_row = self.kept + 1, self.added + 1, 0
        of = f" of {self.request.limit}" if self.request.limit else ""
        self.prepared.on_event(Notice(f"Kept {each.key} ({self.kept}{of})."))

    def dropped_lines(self) -> Iterator[str]:
        if self.dropped:
            yield f"\nDropped {counted(self.dropped.total(), 'change')}:"
        for why, count in self.dropped.most_common():
            yield f"{count:>6,}  {why}"
            if example := self.examples.get(why):
                yield "        Such as " + example.replace("\n", "\n      ")
        if self.in_a_row >= MOST_IN_A_ROW:
            yield (
                f"\nThe last {self.in_a_row} could not run, so no older change was tried. "
                "--setup and --test may help."
            )
