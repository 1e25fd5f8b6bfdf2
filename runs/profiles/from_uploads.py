"""Profiles for the configurations that an upload's file holds, and the site does not know."""

from contextlib import suppress

from heldout.faults import Code, Refused
from heldout.formats.options import Options
from heldout.formats.records import Configuration
from heldout.suites.attribution import Attribution, Unattributed
from heldout.suites.profiles import ProfileSpec
from runs.models import Upload
from runs.profiles.registry import known_profiles


def profiles_to_register(upload: Upload) -> dict[str, ProfileSpec]:
    """By the file's name for each: the profile that `heldout ingest --create` would make of it.

    There is none for a configuration with no name, nor for one of `heldout run`, whose log has
    only the fingerprint of its profile.
    """
    unknown = [found["as_read"] for found in upload.configurations if "as_read" in found]
    # A profile is for good, and a file with other faults may have been misread.
    if {fault["code"] for fault in upload.faults} - {Code.UNUSED_MAPPING} != {Code.NO_PROFILE}:
        return {}
    attribution = Attribution(Options(), known_profiles(), create=True)
    specs = {}
    for configuration in (Configuration(**fields) for fields in unknown if fields["name"]):
        with suppress(Unattributed, Refused):
            spec = attribution.new_profiles.get(attribution.profile_for(configuration))
            if spec and not spec.credential_places():
                specs[configuration.name] = spec
    return specs
