"""Turns profiles into what runs, and refuses any that cannot, before a model is called."""

import difflib
import hashlib
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from inspect_ai.model import GenerateConfig, Model, get_model
from pydantic import Field, StrictInt, ValidationError

from heldout.faults import Faults, Refused, first_of, quoted, read_file
from heldout.formats.records import CONDITIONS
from heldout.running import scripted
from heldout.running.attempts.prepared_run import PreparedRun
from heldout.running.harnesses import (
    HARNESS_NAMES,
    Harness,
    attached_harness,
    find_harness,
    harness_key,
    private_parts,
    refuse_idle_keys,
)
from heldout.running.harnesses.context import Context
from heldout.running.providers.call_prices import price_calls
from heldout.running.providers.provider_calls import watch_calls
from heldout.suites.conditions import RanWith
from heldout.suites.documents import TomlTable, check_document
from heldout.suites.folder import MANIFEST, digest_of
from heldout.suites.manifest import Count
from heldout.suites.model_cards import ModelSpec, load_models
from heldout.suites.profiles import ProfileSpec, load_profiles, profile_place

DIRECT = "direct"
# An Inspect task's own solver.
INSPECT = "inspect"
_OWN_SETTINGS = ("model", "model_args", "script", "command", "env", "files", "version_command")
# Inspect leaves these out of its calls to the provider.
_NOT_SENT = {
    "anthropic": (
        *("temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty", "logit_bias"),
        *("seed", "best_of", "num_choices", "logprobs", "top_logprobs", "prompt_logprobs"),
        *("verbosity", "reasoning_summary", "reasoning_mode"),
    ),
    "openai": ("top_k", "best_of", "effort", "reasoning_tokens"),
}
# Inspect's default is to retry a failing provider for ever.
_MODEL_RETRIES = 5

Positive = Annotated[float, Field(gt=0, le=10**9, strict=True)]


class AttemptLimits(TomlTable):
    time: Positive = 3600
    # On top of `time`, for a provider that keeps the attempt waiting.
    wait: Positive = 3600
    turns: Count | None = None
    tokens: Count | None = None
    spend: Positive | None = None
    retries: Annotated[StrictInt, Field(ge=0, le=100)] = 0


@dataclass(frozen=True)
class GivenProfile:
    """A profile that the caller has read, with what it needs here. That is in no fingerprint."""

    spec: ProfileSpec
    # Where the paths in it start.
    folder: Path
    # How to reach its model: `model`, `model_args` and `script`, as in settings.
    access: Mapping[str, Any] = field(default_factory=dict)
    # Its `agent_archive`, checked and unpacked.
    agent: Path | None = None
    # Whether its `harness_version` may choose what is installed. If not, it only has to match.
    chooses_version: bool = True


@dataclass(frozen=True)
class RunnableProfile:
    spec: ProfileSpec
    model: Model
    # None for DIRECT and INSPECT.
    harness: Harness | None
    limits: AttemptLimits
    judge: Model | None
    # The folder of the profiles file, and the agent's own code in it.
    folder: Path
    files: list[Path]
    # Of those files and a scripted model's script. None if the profile has neither.
    digest: str | None
    _files_digest: str
    context: Context | None

    def has_code_of(self, ran: RanWith) -> bool:
        return ran.agent_digests <= {self.digest}

    def files_have_changed(self) -> bool:
        """They are copied for each attempt, while a script is loaded once."""
        return digest_of(self.folder, self.files) != self._files_digest

    @property
    def direct_instructions(self) -> str:
        """With no harness to load it, the context's instructions file goes in the system prompt."""
        own = self.spec.instructions
        return f"{own}\n\n{self.context.instructions()}".strip() if self.context else own

    @property
    def keeps_own_solver(self) -> bool:
        return (self.spec.harness or "").casefold() == INSPECT

    @property
    def harness_version(self) -> str | None:
        """Of the harness that is installed."""
        return self.harness.version if self.harness else None

    def note(self, folder: str) -> dict[str, Any]:
        """What the log says of the profile."""
        return {
            "folder": folder,
            "profile": self.spec.id,
            "fingerprint": self.spec.fingerprint,
            "agent_digest": self.digest,
            "conditions": CONDITIONS,
            "model": self.spec.model,
            "provider": self.spec.provider,
            "harness": self.spec.harness,
            "harness_version": self.harness_version,
            "spec": self.spec.stated(),
        }


def load_runnable_profiles(
    prepared: PreparedRun,
    source: Path | GivenProfile,
    only: Collection[str],
    models: Path | None,
    budget: float | None,
) -> list[RunnableProfile]:
    if isinstance(source, GivenProfile):
        subject, places = f"The profile {quoted(source.spec.id)}", {"": source}
    else:
        subject, places = str(source), _profiles_in(source, only)
    described = load_models(read_file(models), str(models)) if models else {}
    faults, profiles = Faults(), []
    judge = _judge(prepared, described)
    for place, given in places.items():
        check = _ProfileCheck(given, prepared, faults, place)
        if profile := check.runnable(described, judge, has_budget=budget is not None):
            profiles.append(profile)
    faults.refuse_if_any(subject)
    return profiles


def _profiles_in(file: Path, only: Collection[str]) -> dict[str, GivenProfile]:
    """By their places in it."""
    specs = load_profiles(read_file(file), str(file))
    if unknown := set(only) - {spec.id for spec in specs}:
        known = ", ".join(spec.id for spec in specs)
        raise Refused(f"{file} has no profile {quoted(min(unknown))}. It has {known}.")
    return {
        f"{profile_place(index)} ({quoted(spec.id)})": GivenProfile(spec, file.parent)
        for index, spec in enumerate(specs)
        if spec.id in only or not only
    }


class _ProfileCheck:
    def __init__(
        self, given: GivenProfile, prepared: PreparedRun, faults: Faults, where: str
    ) -> None:
        self._given, self._prepared, self._faults, self._where = given, prepared, faults, where
        self._spec, self._access = given.spec, {**given.spec.settings, **given.access}

    @contextmanager
    def _field(self, name: str) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            for fault in refusal.faults:
                self._faults.add(self._where, f"{name}.{fault.field}", fault.message)
            if not refusal.faults:
                self._faults.add(self._where, name, refusal.message)

    def runnable(
        self,
        models: Mapping[str, ModelSpec],
        judge: Model | None,
        *,
        has_budget: bool,
    ) -> RunnableProfile | None:
        spec, folder, before = self._spec, self._given.folder, self._faults.count
        with self._field("limits"):
            limits = check_document(spec.limits, AttemptLimits, "limits")
        with self._field("reviewer"):
            self._check_reviewer()
        context = None
        with self._field("context"):
            if context := self._context(folder):
                spec = spec.with_context(context.digest)
        with self._field("agent_archive" if spec.agent_archive else "harness"):
            harness = self._attached() if spec.agent_archive else self._harness(folder, context)
        with self._field("mcp"):
            self._check_mcp()
        config = self._config()
        with self._field("settings.script" if self._is_scripted else "model"):
            model = self._model(config)
        if self._faults.count > before:
            return None
        has_price = price_calls(model, spec.model, self._model_name, models)
        if not has_price and (has_budget or limits.spend):
            needs = "--budget" if has_budget else "limits.spend"
            message = f"{quoted(spec.model)} has no price, which {needs} needs; give it in --models"
            self._faults.add(self._where, "model", message)
        files, root = self._files(folder), self._prepared.suite.root
        script = str(self._access.get("script", "")).rpartition(":")[0]
        of_files = digest_of(folder, files)
        content = of_files.encode() + (read_file(root / script) if script else b"")
        digest = hashlib.sha256(content).hexdigest() if files or script else None
        return RunnableProfile(
            spec, model, harness, limits, judge, folder, files, digest, of_files, context
        )

    def _files(self, folder: Path) -> list[Path]:
        """`settings.files`, and a program that the command names by a relative path."""
        spec, settings = self._spec, self._spec.settings
        if spec.agent_archive or harness_key(spec.harness or "", settings) != "command":
            return []
        program = [word for word in settings["command"][:1] if "/" in word and word[0] != "/"]
        paths = {folder / name for name in (*settings.get("files", ()), *program)}
        return sorted(path for path in paths if path.exists())

    @property
    def _has_no_harness(self) -> bool:
        return (self._spec.harness or "").casefold() in (DIRECT, INSPECT)

    def _context(self, folder: Path) -> Context | None:
        if not self._spec.context:
            if self._spec.context_digest:
                raise Refused(
                    "is required for a run: `context_digest` alone gives the agent nothing"
                )
            return None
        if (self._spec.harness or "").casefold() == INSPECT:
            raise Refused("would have no effect on an Inspect task's own solver")
        private = private_parts(self._prepared.suite, self._prepared.sandbox.hidden)
        context = Context.read(folder / self._spec.context, private)
        if self._has_no_harness and (idle := context.to_open()):
            raise Refused(
                f"its {idle[0]} would have no effect on direct, which opens no files. "
                "Keep only AGENTS.md, or use another harness"
            )
        return context

    def _check_mcp(self) -> None:
        manifest = self._prepared.suite.manifest
        if self._spec.mcp is not False:
            return
        if self._has_no_harness:
            raise Refused(f"would have no effect on {self._spec.harness}, which gets no MCP tools")
        if not any(manifest.services[it].mcp for task in manifest.tasks for it in task.services):
            raise Refused("would have no effect, since no task of this suite has MCP tools")

    def _check_reviewer(self) -> None:
        if self._spec.reviewer not in (None, "none", "default"):
            raise Refused(f"should be 'none' or 'default', and is {quoted(self._spec.reviewer)}")
        if self._spec.reviewer == "default" and (self._spec.harness or "").casefold() == INSPECT:
            raise Refused("cannot be used with an Inspect task's own solver")

    def _attached(self) -> Harness:
        """A stranger's code, which must have no way to send a task anywhere."""
        spec, prepared = self._spec, self._prepared
        if not self._given.agent:
            raise Refused(
                "names an agent that was attached on a site, and only `heldout runner` can fetch "
                "it. For an agent of your own, use settings.files"
            )
        if prepared.sandbox.name == "k8s":
            raise Refused("runs only in bubblewrap or Docker, which can keep it off the network")
        if online := [quoted(task.key) for task in prepared.tasks if task.has_network]:
            raise Refused(
                "runs only at tasks whose `network` is none, since what it writes also runs "
                f"during grading. These have a network: {first_of(online, 3)}"
            )
        if self._has_no_harness:
            raise Refused(f"would have no effect on {spec.harness}, which runs no command")
        return attached_harness(spec.harness or "", spec.tools, spec.settings, self._given.agent)

    def _harness(self, folder: Path, context: Context | None) -> Harness | None:
        spec, suite = self._spec, self._prepared.suite
        own = [DIRECT, *([INSPECT] if suite.manifest.run.inspect_task else [])]
        name = spec.harness or ""
        if name.casefold() in own:
            if spec.tools:
                raise Refused(f"{name} offers no tools; leave `tools` out, or use react")
            refuse_idle_keys(name.casefold(), spec.tools, spec.settings)
            return None
        if not harness_key(name, spec.settings):
            what = f"there is no harness {quoted(name)}" if name else "is required"
            raise Refused(f"{what}; choose {', '.join([*own, *HARNESS_NAMES])}")
        return find_harness(
            name,
            self._prepared.sandbox,
            version=spec.harness_version,
            chooses_version=self._given.chooses_version,
            tools=spec.tools,
            settings=spec.settings,
            docs=suite.root / "docs",
            folder=folder,
            private=private_parts(suite, self._prepared.sandbox.hidden),
            has_images=all(task.environment.has_image for task in self._prepared.tasks),
            context=context,
        )

    def _config(self) -> GenerateConfig:
        given, known = {}, [*_OWN_SETTINGS, *GenerateConfig.model_fields]
        for key, value in self._spec.settings.items():
            if key not in known:
                close = difflib.get_close_matches(key.lower(), known, n=1)
                hint = f"; did you mean {close[0]!r}?" if close else ", so it would have no effect"
                self._faults.add(self._where, f"settings.{key}", f"unknown key{hint}")
            elif key in _NOT_SENT.get(provider := self._model_name.partition("/")[0], ()):
                cause = f"is not sent to {provider}, so it would have no effect"
                self._faults.add(self._where, f"settings.{key}", cause)
            elif key not in _OWN_SETTINGS:
                given[key] = value
        try:
            return GenerateConfig.model_validate({"max_retries": _MODEL_RETRIES} | given)
        except ValidationError as invalid:
            for error in invalid.errors():
                cause = error["msg"].removeprefix("Input ")
                self._faults.add(
                    self._where, ".".join(map(str, ("settings", *error["loc"]))), cause
                )
        return GenerateConfig()

    @property
    def _model_name(self) -> str:
        spec = self._spec
        usual = f"{spec.provider.lower()}/{spec.model}" if spec.provider else spec.model
        return str(self._access.get("model", usual))

    @property
    def _is_scripted(self) -> bool:
        named = self._model_name.startswith(f"{scripted.PROVIDER}/")
        return named or "script" in self._access

    def _model(self, config: GenerateConfig) -> Model:
        spec, name = self._spec, self._model_name
        arguments = self._access.get("model_args", {})
        if self._is_scripted:
            if spec.provider != scripted.PROVIDER or "scripted" not in spec.model.lower():
                raise Refused(
                    'needs provider = "scripted" and the word "scripted" in the model\'s name, '
                    "so that no board shows it as a real model"
                )
            arguments = {
                "root": str(self._prepared.suite.root),
                "script": self._access.get("script"),
            }
            scripted.load_script(self._prepared.suite.root, str(arguments["script"] or ""))
        elif "/" not in name:
            raise Refused("needs `provider`, or Inspect's name for it in settings.model")
        return _open_model(name, config, arguments)


def _judge(prepared: PreparedRun, models: Mapping[str, ModelSpec]) -> Model | None:
    if not (name := prepared.suite.manifest.run.judge):
        return None
    try:
        if not prepared.suite.manifest.run.inspect_task:
            raise Refused("has no effect without run.inspect_task")
        judge = _open_model(name, GenerateConfig(max_retries=_MODEL_RETRIES), {})
    except Refused as refusal:
        raise Refused(f"{prepared.suite.root / MANIFEST}, run.judge: {refusal.message}") from None
    price_calls(judge, name.rpartition("/")[2], name, models)
    return judge


def _open_model(name: str, config: GenerateConfig, arguments: dict[str, Any]) -> Model:
    try:
        model = get_model(name, config=config, memoize=False, **arguments)
    except Exception as error:
        # Inspect names the key to set or the package to install, in its console's markup.
        said = re.sub(r"\[/?(bold|blue|red)[a-z ]*\]|ERROR: ", "", str(error))
        raise Refused(" ".join(said.split())) from None
    watch_calls(model)
    return model
