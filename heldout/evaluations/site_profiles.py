"""Which profiles a runner takes from a site. The owner's own profiles file may say more."""

from heldout.faults import Faults
from heldout.suites.profiles import ProfileSpec, safe_name

# These only shape a model's reply.
GENERATION_SETTINGS = (
    *("temperature", "top_p", "top_k", "max_tokens", "seed", "stop_seqs", "verbosity"),
    *("frequency_penalty", "presence_penalty", "max_tool_output", "parallel_tool_calls"),
    *("effort", "reasoning_effort", "reasoning_tokens", "reasoning_summary"),
)
# The sandbox's own shell reads these.
AGENT_SETTINGS = ("command", "env")


def check_portable(spec: ProfileSpec) -> None:
    """Refuses a profile that names anything of the runner's machine."""
    faults = Faults()
    allowed = (*GENERATION_SETTINGS, *(AGENT_SETTINGS if spec.agent_archive else ()))
    for key in spec.settings:
        if key not in allowed:
            faults.add("", f"settings.{key}", "can come only from the runner's own profiles file")
    if spec.context or spec.context_digest:
        faults.add("", "context", "can come only from the runner's own profiles file")
    if spec.agent_archive and "command" not in spec.settings:
        faults.add("", "settings.command", "is needed, to start the attached agent")
    faults.refuse_if_any(f"The profile {safe_name(spec)}")
