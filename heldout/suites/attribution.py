"""Decides which profile each of an artifact's configurations belongs to."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from heldout.faults import quoted
from heldout.formats.options import SKIP, InFile, Options
from heldout.formats.records import Configuration
from heldout.suites.calibration import CALIBRATING_HARNESSES
from heldout.suites.documents import check_document, is_name
from heldout.suites.profiles import ProfileSpec, safe_name

UNNAMED = "unnamed"
NO_MODEL = (
    f"The file names no model, so its attempts go to the profile {UNNAMED!r}, as do "
    "those of every such file. Give --profile to keep configurations apart."
)


class Unattributed(Exception):
    """A configuration has no profile that could take its attempts. Its text says why."""


class KnownProfile(NamedTuple):
    id: str
    model: str
    harness: str | None
    fingerprint: str
    is_retired: bool = False
    # Made by `--create` from all that tells configurations apart, so no former name leads to it.
    is_exact: bool = False


class Attribution:
    def __init__(
        self,
        options: Options,
        registered: Iterable[KnownProfile] = (),
        *,
        create: bool = False,
        warns: bool = True,
        checks_fingerprints: bool = True,
        takes_calibration_runs: bool = False,
    ) -> None:
        self._options = options
        self._create = create
        self._checks_fingerprints = checks_fingerprints
        self._takes_calibration_runs = takes_calibration_runs
        self._registered = {profile.id: profile for profile in registered}
        self._offered: dict[str, ProfileSpec] = {}
        self.warns = warns
        self.warnings: list[str] = []
        # The names that the submitter asked to leave out.
        self.left_out: list[str] = []
        # The configuration that the upload's own profile went to.
        self._defaulted: Configuration | None = None
        # By profile: the name of the first configuration that went there.
        self._firsts: dict[str, str] = {}
        # The mapped texts that were taken for a part of a name.
        self.parts: set[str] = set()
        # Profiles that must be registered before their attempts are published.
        self.new_profiles: dict[str, ProfileSpec] = {}

    def offer(self, specs: Iterable[ProfileSpec]) -> None:
        """Profiles to register if the artifact has attempts of them.

        They have run already, so a credential in one is masked rather than refused.
        """
        self._offered = {spec.id: spec.without_credentials() for spec in specs}

    def profile_for(self, configuration: Configuration, in_file: InFile = tuple) -> str:
        """SKIP if its attempts are to be left out."""
        calibrates = configuration.harness in CALIBRATING_HARNESSES.values()
        if calibrates and not self._takes_calibration_runs:
            self.warnings.append(
                f"The {configuration.harness!r} agent solves nothing itself, so it is left out. To "
                "show that a task is calibrated, give its run to `heldout suite calibrate`."
            )
            return SKIP
        profile_id = self._chosen(configuration, in_file) or self._recognised(configuration)
        if profile_id == SKIP:
            self.left_out.append(configuration.name)
            return SKIP
        self._warn_of_pooling(configuration, profile_id)
        fingerprint = configuration.fingerprint if self._checks_fingerprints else ""
        if profile := self._registered.get(profile_id):
            if profile.is_retired:
                raise Unattributed(f"{quoted(profile_id)} is retired and takes no new attempts")
            if fingerprint not in ("", profile.fingerprint):
                raise Unattributed(
                    f"{quoted(configuration.name)} ran with other settings than the registered "
                    f"profile {quoted(profile_id)} has (their fingerprints differ). A profile "
                    "never changes: register what ran under a new ID, and choose that with --map"
                )
            self._warn_of_contradictions(configuration, profile)
        elif (spec := self._offered.get(profile_id)) and (
            spec.fingerprint == configuration.fingerprint
        ):
            if spec.is_masked and profile_id not in self.new_profiles:
                self.warnings.append(
                    f"The profile {safe_name(spec)} ran with what looks like a credential. It is "
                    "left out of the profile, but the run's logs still hold it: revoke it."
                )
            self.new_profiles[profile_id] = spec
        elif fingerprint:
            raise Unattributed(
                f"{quoted(profile_id)} is not a registered profile; register the profiles file "
                "that ran, with `heldout profile import`"
            )
        elif self._create:
            self.new_profiles.setdefault(profile_id, _spec(profile_id, configuration))
        else:
            raise Unattributed(f"{quoted(profile_id)} is not a registered profile")
        return profile_id

    def _chosen(self, configuration: Configuration, in_file: InFile) -> str | None:
        """The profile that the submitter chose for the configuration, if any."""
        name, default = configuration.name, self._options.profile
        if mapped := self._options.mapped(configuration):
            return mapped
        # A mapping left over from another file must not take a registered profile's attempts.
        may_be_meant = self._options.mapping and name and not self._is_registered(configuration)
        if may_be_meant and (part := self._options.part_naming(configuration, in_file)):
            self.parts.add(part)
            self.warnings.append(f"The mapping's {quoted(part)} is taken to mean {quoted(name)}.")
            return self._options.mapping[part]
        if not default or name in ("", default):
            return default or None
        if name in self._registered and not configuration.model:
            raise Unattributed(f"is {quoted(name)}, but the upload is for {quoted(default)}")
        first = self._defaulted = self._defaulted or configuration
        if set(first.names).isdisjoint(configuration.names):
            raise Unattributed(
                f"{quoted(name)} is a second configuration beside {quoted(first.name)}, and "
                "one profile cannot stand for both; map each to a profile"
            )
        return default

    def _recognised(self, configuration: Configuration) -> str:
        """The profile that the configuration names, or that `--create` makes of it."""
        name = configuration.name
        if name and configuration.fingerprint:
            return name
        if (
            not name
            and configuration.former_name
            and (found := self._by_former_name(configuration))
        ):
            return found
        if not name and self._create:
            self.warnings.append(NO_MODEL)
            return UNNAMED
        if not name:
            raise Unattributed("is missing; give a profile in the file or with the upload")
        for known_as in configuration.names:
            find = self._by_name if known_as == name else self._by_former_name
            if found := find(configuration):
                return found
        free = [candidate for candidate in _ids_for(name) if not self._holder(candidate)]
        if self._create and free:
            return free[0]
        raise Unattributed(
            f"{quoted(name)} is not a registered profile; choose one with --profile or --map"
        )

    def _is_registered(self, configuration: Configuration) -> bool:
        return self._by_name(configuration) in self._registered

    def _holder(self, profile_id: str) -> KnownProfile | ProfileSpec | None:
        return self._registered.get(profile_id) or self.new_profiles.get(profile_id)

    def _by_name(self, configuration: Configuration) -> str | None:
        for candidate in _ids_for(configuration.name):
            holder = self._holder(candidate)
            if holder and holder.fingerprint == _spec(candidate, configuration).fingerprint:
                return candidate
        name = configuration.name.lower()
        return name if name in self._registered else None

    def _by_former_name(self, configuration: Configuration) -> str | None:
        name = configuration.former_name
        described, _, variant = name.rpartition(" #") if " #" in name else (name, "", "")
        model = configuration.model if configuration.harness else described
        former = configuration._replace(name=name, model=model, variant=variant)
        found = self._registered.get(self._by_name(former) or "")
        return found.id if found and not found.is_exact else None

    def _warn_of_pooling(self, configuration: Configuration, profile_id: str) -> None:
        name, former = configuration.name, configuration.former_name or configuration.name
        first = self._firsts.setdefault(profile_id, name)
        mapping = self._options.mapping
        unchosen = name not in mapping and name != former and name.startswith(former)
        if first and name and first != name:
            self.warnings.append(
                f"{quoted(first)} and {quoted(name)} are different configurations, but both go to "
                f"the profile {quoted(profile_id)}. To keep them apart, map each to a profile."
            )
        elif unchosen and (former in mapping or self._by_former_name(configuration) == profile_id):
            self.warnings.append(
                f"{quoted(name)} goes to the profile {quoted(profile_id)} by its former name, "
                "which leaves out some settings. If they differ, map it to another profile."
            )

    def _warn_of_contradictions(self, configuration: Configuration, profile: KnownProfile) -> None:
        for field in ("model", "harness"):
            stated, registered = getattr(configuration, field), getattr(profile, field)
            if stated and registered and not _could_be_same(stated, registered):
                self.warnings.append(
                    f"The file's {field} is {quoted(stated)}, but that of the profile "
                    f"{quoted(profile.id)} is {quoted(registered)}."
                )


def _spec(profile_id: str, configuration: Configuration) -> ProfileSpec:
    stated = {
        "id": profile_id,
        "model": configuration.model or configuration.name[:200] or profile_id,
        "provider": configuration.provider,
        "harness": configuration.harness,
        "harness_version": configuration.harness_version,
        "settings": {"variant": configuration.variant} if configuration.variant else {},
    }
    given = {name: value for name, value in stated.items() if value}
    return check_document(given, ProfileSpec, "The new profile")


def _ids_for(name: str) -> list[str]:
    """The name itself, where it is a valid ID, keeps its dots and dashes."""
    plain = name.lower() if is_name(name.lower()) else _as_id(name)
    return list(filter(None, (plain, f"{plain[:90] or 'profile'}-{_short_hash(name)}")))


def _as_id(name: str) -> str:
    parts = (_slug(re.sub(r"[^\w-]+", " ", part)) for part in name.split("."))
    return ".".join(parts)[:100].strip(".-")


def _slug(text: str) -> str:
    """Registered IDs were made this way, so it must not change."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", plain)).strip("-_")


def _short_hash(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:6]


def _could_be_same(one: str, other: str) -> bool:
    """Whether every word of one name is in the other, as with "openai/gpt-5-2025" and "GPT 5"."""
    words = [set(re.findall(r"\d+|[^\W\d_]+", name.casefold())) for name in (one, other)]
    letters = [re.sub(r"[\W_]", "", name.casefold()) for name in (one, other)]
    return words[0] <= words[1] or words[1] <= words[0] or letters[0] == letters[1]
