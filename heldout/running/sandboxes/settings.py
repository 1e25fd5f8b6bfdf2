"""What all kinds of sandbox share."""

from pathlib import Path

from pydantic import BaseModel, Field

WORKSPACE = "/workspace"
# Emptied before grading. The agent can write to no folder above it, where a runner might look.
GRADING = "/grading"
MEGABYTE = 1024 * 1024


class SandboxDied(RuntimeError):
    """The sandbox did not start or is gone. This is not the model's fault."""


class SandboxLimits(BaseModel, frozen=True, extra="forbid"):
    """What one attempt may use."""

    # Threads count too. Chromium takes over a hundred.
    processes: int = Field(default=512, ge=8, le=1_000_000)
    memory_mb: int = Field(default=4096, ge=32, le=10_000_000)
    # For each command's standard output, and again for its standard error.
    output_mb: int = Field(default=10, ge=1, le=1024)
    # For each writable folder, in bubblewrap.
    disk_mb: int = Field(default=1024, ge=1, le=10_000_000)
    # For docker and k8s.
    image: str | None = Field(default=None, min_length=1)


class BubblewrapConfig(BaseModel, frozen=True):
    limits: SandboxLimits = SandboxLimits()
    # Host programs to put on the sandbox's PATH, such as a harness.
    programs: tuple[Path, ...] = ()
    # Host folders that must not show, even if they lie inside a mounted one.
    hidden: tuple[Path, ...] = ()
