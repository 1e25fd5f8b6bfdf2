"""Which profiles a runner takes from a site. The owner's own profiles file may say more."""

import re

from heldout.faults import Faults, Refused, quoted
from heldout.suites.profiles import ProfileSpec, safe_name

# These only shape a model's reply.
GENERATION_SETTINGS = (
    *("temperature", "top_p", "top_k", "max_tokens", "seed", "stop_seqs", "verbosity"),
    *("frequency_penalty", "presence_penalty", "max_tool_output", "parallel_tool_calls"),
    *("effort", "reasoning_effort", "reasoning_tokens", "reasoning_summary"),
)
# These say how to reach a model, and come only from the runner's own file.
ACCESS_SETTINGS = ("model", "model_args", "script")
# The sandbox's own shell reads these.
AGENT_SETTINGS = ("command", "env")
# A field that profiles gain later is refused until it is listed here.
_FIELDS = (
    *("model", "provider", "harness", "harness_version", "reviewer", "instructions", "tools"),
    *("settings", "limits", "label", "agent_archive", "mcp"),
)
# Without case, spaces and dashes. The site cannot import them, since it may have no Inspect.
BUILT_IN_HARNESSES = (
    *("direct", "inspect", "react", "pi", "opencode", "claudecode", "codex", "geminicli"),
)
# Each has one address and one key, loads nothing here, and passes no call on to another service.
HOSTED_PROVIDERS = ("anthropic", "openai", "google", "mistral", "deepseek")
# After a slash, Inspect reads a service, such as azure or bedrock, with other keys and addresses.
_PLAIN_NAME = re.compile(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*")
# Such as gpt-4o-search-preview and o3-deep-research, which need no tool to reach the web.
_SEARCHES = re.compile("search", re.IGNORECASE)
_ONLY_OWN = "can come only from the runner's own profiles file"


def check_portable(spec: ProfileSpec) -> None:
    """Refuses a profile that names anything of the runner's machine."""
    faults = Faults()
    for name in spec.stated():
        if name not in _FIELDS:
            faults.add("", name.removesuffix("_digest"), _ONLY_OWN)
    allowed = (*GENERATION_SETTINGS, *(AGENT_SETTINGS if spec.agent_archive else ()))
    for key in spec.settings:
        if key not in allowed:
            faults.add("", f"settings.{key if key.isidentifier() else quoted(key)}", _ONLY_OWN)
    if spec.agent_archive:
        # With these, an agent could have an attempt that goes badly left ungraded, or made again.
        for key in sorted({"wait", "retries"} & spec.limits.keys()):
            faults.add("", f"limits.{key}", "cannot be set for an attached agent")
        if not spec.settings.get("command"):
            faults.add("", "settings.command", "is needed, to start the attached agent")
        if not spec.harness or re.sub(r"[\s_-]", "", spec.harness).casefold() in BUILT_IN_HARNESSES:
            faults.add("", "harness", "should be the attached agent's own name, not a built-in one")
    elif spec.harness_version and not re.fullmatch(r"\w[\w.+-]*", spec.harness_version, re.ASCII):
        faults.add("", "harness_version", "should be a version, such as 2.1.0")
    faults.refuse_if_any(f"The profile {safe_name(spec)}")


def check_hosted(spec: ProfileSpec) -> None:
    """For a model that none of the runner's own profiles has."""
    if (spec.provider or "").lower() not in HOSTED_PROVIDERS:
        why = f"its provider is not one of {', '.join(HOSTED_PROVIDERS)}"
    elif not _PLAIN_NAME.fullmatch(spec.model):
        why = "its name has more than letters, digits, dots and dashes"
    elif _SEARCHES.search(spec.model):
        why = "it may search the web, and so send a task there"
    else:
        return
    raise Refused(
        f"The runner does not call the model {quoted(spec.model)} on a site's word, since {why}. "
        "To allow it, add a profile with this provider and model to the runner's profiles file."
    )
