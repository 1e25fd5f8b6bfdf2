"""A profile as a table of public settings, and how two such tables differ."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from heldout import credentials
from heldout.boards.values import REDACTED, ProfileDetails, PublicProfile
from heldout.suites.profiles import ProfileSpec, instructions_hash
from heldout.suites.public_settings import public_table

# Every profile has a place for these. A key of a table is named like "limits.turns".
FIELDS = ("model", "provider", "harness", "harness_version", "reviewer", "instructions", "tools")
# What an agent is given beside its task, and the value for a profile that does not mention it.
AIDS = {"context": "none", "instructions": "none", "mcp": "on"}
GIVEN = "given"
TABLES = ("settings", "limits")

# The settings that are recorded and not redacted. A masked value is followed by a NUL and the
# digest of the real one, so that two of them can be compared. Show it only by `without_digest`.
Settings = dict[str, str]
# Gives these profiles' details by ID. A site reads them from its database only when asked.
LoadDetails = Callable[[Sequence[PublicProfile]], Mapping[str, ProfileDetails]]
Status = Literal["different", "same", "unknown"]


class SettingComparison(BaseModel):
    setting: str = Field(description="A profile's field, or a key such as 'limits.turns'.")
    a: str | None = Field(description="Null if not recorded. Instructions appear as their SHA-256.")
    b: str | None
    status: Status = Field(description="Unknown unless both are recorded and neither is redacted.")


def public_details(spec: ProfileSpec, registered_at: datetime | None = None) -> ProfileDetails:
    shown = {table: public_table(getattr(spec, table)) for table in TABLES}
    digests = {
        f"{table}.{credentials.mask_text(key)}": _digest(value)
        for table in TABLES
        for key, value in getattr(spec, table).items()
        if shown[table].get(key) != value
    }
    if (tools := credentials.mask(spec.tools)) != spec.tools:
        digests["tools"] = _digest(sorted(set(spec.tools)))
    if spec.context_digest:
        digests["context"] = spec.context_digest
    return ProfileDetails(
        tools=tools,
        settings=shown["settings"],
        limits=shown["limits"],
        instructions_hash=instructions_hash(spec.instructions),
        has_context=bool(spec.context_digest),
        agent_archive=spec.agent_archive,
        withholds_mcp=spec.mcp is False,
        fingerprint=None if spec.context_digest else spec.fingerprint,
        registered_at=registered_at,
        private_digests=digests,
    )


def without_digest(text: str) -> str:
    return text.partition("\0")[0]


def settings_of(profiles: Sequence[PublicProfile], load_details: LoadDetails) -> list[Settings]:
    details = load_details(profiles)
    return [_settings(profile, details[profile.id]) for profile in profiles]


def compare_settings(
    a: PublicProfile, b: PublicProfile, load_details: LoadDetails
) -> list[SettingComparison]:
    ours, theirs = settings_of([a, b], load_details)
    keys = sorted((ours.keys() | theirs.keys()) - set(FIELDS))
    for name in AIDS.keys() & (ours.keys() | theirs.keys()):
        ours, theirs = ({name: AIDS[name]} | own for own in (ours, theirs))
    masked = [table for table in TABLES if table in a.redacted + b.redacted]
    # A redacted table with no key to stand for it still needs a line.
    bare = [table for table in masked if not any(key.startswith(table) for key in keys)]
    return [
        SettingComparison(
            setting=name,
            a=_shown(a, ours, name),
            b=_shown(b, theirs, name),
            status=_status(ours.get(name), theirs.get(name)),
        )
        for name in (*FIELDS, *keys, *bare)
    ]


def as_text(value: object) -> str:
    """A value of a profile's settings or limits."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _settings(profile: PublicProfile, details: ProfileDetails) -> Settings:
    stated = vars(profile) | {
        "instructions": details.instructions_hash,
        "tools": ", ".join(sorted(set(details.tools))),
    }
    fields = {name: str(stated[name]) for name in FIELDS if stated[name]}
    if details.has_context:
        fields["context"] = GIVEN
    if details.agent_archive:
        fields["agent"] = details.agent_archive
    if details.withholds_mcp:
        fields["mcp"] = "off"
    keys = {
        f"{table}.{key}": as_text(value)
        for table in TABLES
        for key, value in vars(details)[table].items()
    }
    digests = details.private_digests
    return {
        name: f"{text}\0{digests[name]}" if name in digests else text
        for name, text in (fields | keys).items()
        if name not in profile.redacted
    }


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _shown(profile: PublicProfile, settings: Settings, name: str) -> str | None:
    is_redacted = name.partition(".")[0] in profile.redacted
    text = settings.get(name)
    return REDACTED if is_redacted else text and without_digest(text)


def _status(a: str | None, b: str | None) -> Status:
    if a is None or b is None:
        return "unknown"
    return "same" if a == b else "different"
