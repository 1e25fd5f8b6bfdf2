"""Settles what runs for a site's profile, by the runner's own profiles file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from heldout.evaluations.protocol import Assignment
from heldout.evaluations.site_profiles import ACCESS_SETTINGS, check_hosted, check_portable
from heldout.faults import Refused, first_of, quoted, read_file
from heldout.suites.documents import check_document
from heldout.suites.folder import RunnableTask
from heldout.suites.profiles import ProfileSpec, load_profiles, read_profiles


@dataclass(frozen=True)
class Settled:
    spec: ProfileSpec
    # As in `GivenProfile`, which cannot be imported without Inspect.
    access: dict[str, Any] = field(default_factory=dict)
    chooses_version: bool = True


def settle_profile(assignment: Assignment, file: Path | None, tasks: list[RunnableTask]) -> Settled:
    spec = check_document(assignment.profile, ProfileSpec, "The site's profile")
    own = load_profiles(read_file(file), str(file)) if file else []
    for written, read in zip(own, read_profiles(file) if file else [], strict=True):
        if read.fingerprint == assignment.fingerprint:
            return Settled(written.model_copy(update={"id": spec.id}))
    check_portable(spec)
    if spec.fingerprint != assignment.fingerprint:
        raise Refused("The site's profile does not match its fingerprint.")
    online = [quoted(task.key) for task in tasks if task.has_network]
    if online and spec.instructions not in ("", *(each.instructions for each in own)):
        raise Refused(
            "Instructions from a site could have the model send a task away, where it has a "
            f"network: {first_of(online, 3)}. To allow them, add the profile to the runner's file."
        )
    harnesses = {(each.harness, each.harness_version) for each in own}
    return Settled(spec, _access(spec, own), (spec.harness, spec.harness_version) in harnesses)


def _access(spec: ProfileSpec, own: list[ProfileSpec]) -> dict[str, Any]:
    for each in own:
        if _model_of(each) == _model_of(spec):
            return {key: each.settings[key] for key in ACCESS_SETTINGS if key in each.settings}
    check_hosted(spec)
    return {}


def _model_of(spec: ProfileSpec) -> tuple[str, str]:
    return (spec.provider or "").lower(), spec.model
