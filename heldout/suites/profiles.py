"""A profile as a file or a form describes it, and its fingerprint."""

import hashlib
import json
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from heldout import credentials
from heldout.faults import Faults, Refused, quoted, read_file
from heldout.suites.context_folder import context_digest, read_context
from heldout.suites.documents import (
    Key,
    Label,
    Name,
    Text,
    TomlTable,
    check_document,
    load_document,
)

MAX_LABEL_LENGTH = 60
MAX_TABLE_LENGTH = 10_000
MAX_TABLE_DEPTH = 50
HOLDS_CREDENTIAL = (
    "holds what looks like a credential. A profile is kept for good: take it out, and give it "
    "to the agent in an environment variable"
)


def _plain_table(table: dict[str, Any]) -> dict[str, Any]:
    """The table as JSON holds it, with dates as text and whole floats as integers."""
    if _is_deeper(table, MAX_TABLE_DEPTH):
        raise ValueError(f"is nested more than {MAX_TABLE_DEPTH} levels deep")
    try:
        text = json.dumps(table, allow_nan=False, default=str)
    except ValueError:
        raise ValueError("holds a number that is not finite") from None
    if "\\u0000" in text:
        raise ValueError("holds a NUL character")
    if re.search("[\ud800-\udfff]", json.dumps(table, ensure_ascii=False, default=str)):
        raise ValueError("is not Unicode text")
    if len(text) > MAX_TABLE_LENGTH:
        raise ValueError(f"is longer than {MAX_TABLE_LENGTH:,} characters")
    return dict(json.loads(text, parse_float=_simplest_number))


def _is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return not levels or any(_is_deeper(item, levels - 1) for item in items)


def _simplest_number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def _keywords_in_lower_case(value: object) -> object:
    is_keyword = isinstance(value, str) and value.lower() in ("direct", "default", "none")
    return str(value).lower() if is_keyword else value


def _few_words(text: str) -> str:
    words = " ".join(text.split())
    if len(words) > MAX_LABEL_LENGTH:
        raise ValueError(f"is longer than {MAX_LABEL_LENGTH} characters")
    return words


def _digest(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", text):
        raise ValueError("is not a digest, which has 64 of 0-9 a-f")
    return text


FreeTable = Annotated[dict[str, Any], AfterValidator(_plain_table)]
Choice = Annotated[Label, BeforeValidator(_keywords_in_lower_case)]


class ProfileSpec(TomlTable):
    id: Name
    model: Label
    provider: Label | None = None
    harness: Choice | None = None
    harness_version: Label | None = None
    reviewer: Choice | None = None
    instructions: Text = ""
    tools: Annotated[list[Label], Field(max_length=500)] = []
    settings: FreeTable = {}
    limits: FreeTable = {}
    label: Annotated[Label, AfterValidator(_few_words)] | None = None
    # A folder, from that of the profiles file. Once that is read, only its digest is kept.
    context: Key | None = None
    context_digest: Annotated[Label, AfterValidator(_digest)] | None = None
    # The SHA-256 of a submitter's own agent, which the site sets when the agent is attached.
    agent_archive: Annotated[Label, AfterValidator(_digest)] | None = None
    # To say `true` is to say nothing.
    mcp: Annotated[StrictBool | None, AfterValidator(lambda on: None if on else on)] = None

    def stated(self) -> dict[str, Any]:
        """Everything but the ID. What is absent is left out, so new fields change no old hash."""
        fields = self.model_dump(exclude={"id"})
        return {name: value for name, value in fields.items() if value or value is False}

    def with_context(self, digest: str) -> "ProfileSpec":
        """The folder's name is private, and to rename it changes nothing for the agent."""
        if self.context_digest not in (None, digest):
            raise Refused("The folder's digest is not `context_digest`. Give only one of the two.")
        return self.model_copy(update={"context": None, "context_digest": digest})

    @property
    def fingerprint(self) -> str:
        canonical = json.dumps(self.stated(), sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(canonical.encode()).hexdigest()

    def credential_places(self) -> list[str]:
        """No part of validation, since a profile that was stored with one must still open."""
        return credentials.places_of(self.model_dump())

    def without_credentials(self) -> "ProfileSpec":
        if not self.credential_places():
            return self
        table = credentials.mask(self.stated()) | {"id": self.id, "ran_as": self.fingerprint}
        return check_document(table, _MaskedSpec, f"The profile {safe_name(self)}")

    @property
    def is_masked(self) -> bool:
        """If so, the fingerprint that was stored with it may cover what was taken out."""
        return credentials.MASK in json.dumps(self.stated())


STORED_FIELDS = tuple(name for name in ProfileSpec.model_fields if name != "context")


class _MaskedSpec(ProfileSpec):
    """Ran with a credential. It keeps that fingerprint, by which its logs name it."""

    ran_as: str = Field(exclude=True)

    @property
    def fingerprint(self) -> str:
        return self.ran_as


class ProfileFile(TomlTable):
    profiles: Annotated[list[ProfileSpec], Field(min_length=1)]


def load_profiles(content: bytes, subject: str = "The profile file") -> list[ProfileSpec]:
    specs = load_document(content, ProfileFile, subject).profiles
    faults = Faults()
    first_use: dict[str, int] = {}
    for index, spec in enumerate(specs):
        if first_use.setdefault(spec.id, index) != index:
            cause = f"{quoted(spec.id)} is already used by {profile_place(first_use[spec.id])}"
            faults.add(profile_place(index), "id", cause)
        for place in spec.credential_places():
            faults.add(profile_place(index), place, HOLDS_CREDENTIAL)
    faults.refuse_if_any(subject)
    return specs


def read_profiles(file: Path) -> list[ProfileSpec]:
    """As they run: each with the digest of its context."""
    specs, faults = load_profiles(read_file(file), str(file)), Faults()
    for index, spec in enumerate(specs):
        if spec.context:
            try:
                files = read_context(file.parent / spec.context)
                specs[index] = spec.with_context(context_digest(files))
            except Refused as refusal:
                faults.add(profile_place(index), "context", refusal.message)
    faults.refuse_if_any(str(file))
    return specs


def refuse_credentials(spec: ProfileSpec) -> None:
    faults, places = Faults(), spec.credential_places()
    for place in places:
        faults.add("", place, HOLDS_CREDENTIAL)
    faults.refuse_if_any(f"The profile {safe_name(spec)}")


def safe_name(spec: ProfileSpec) -> str:
    """For a message. `--create` makes an ID of these fields, and so of a credential in them."""
    in_name = {"id", "model", "provider", "harness", "harness_version"}
    if in_name.isdisjoint(spec.credential_places()):
        return quoted(spec.id)
    return f"with the fingerprint {spec.fingerprint[:12]}"


def instructions_hash(instructions: str) -> str | None:
    """What the public sees of a profile's instructions."""
    return hashlib.sha256(instructions.encode()).hexdigest() if instructions else None


def profile_place(index: int) -> str:
    return f"profiles entry {index + 1}"
