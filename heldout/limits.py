"""Size limits. They come from the environment, so that `heldout check` needs no Django."""

import os
from dataclasses import dataclass, fields

from heldout.faults import Refused, quoted

GIB = 2**30
# Anyone with an account may attach an agent, and it is copied into each attempt's sandbox.
MOST_AGENT_BYTES = 50 * 2**20


@dataclass(frozen=True)
class Limits:
    upload_bytes: int = GIB
    unpacked_bytes: int = 8 * GIB
    archive_members: int = 200_000
    attempts: int = 2_000_000
    tasks: int = 50_000
    profiles: int = 2_000
    nesting: int = 200
    daily_uploads: int = 50

    @classmethod
    def from_environment(cls) -> "Limits":
        chosen = {}
        for limit in fields(cls):
            variable = variable_for(limit.name)
            if text := os.environ.get(variable, "").strip():
                if not text.isdecimal():
                    raise Refused(f"{variable} must be a whole number, not {quoted(text)}.")
                chosen[limit.name] = int(text)
        return cls(**chosen)

    def describe(self, name: str) -> str:
        """The limit as a refusal names it: "the limit of 200 (HELDOUT_MAX_NESTING)"."""
        unit = " bytes" if name.endswith("bytes") else ""
        return f"the limit of {getattr(self, name):,}{unit} ({variable_for(name)})"


def variable_for(name: str) -> str:
    return f"HELDOUT_MAX_{name.upper()}"
