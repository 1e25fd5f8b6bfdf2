"""The options for reading an artifact, shared by the command, the form and the API."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from heldout.faults import Code, Faults, Refused, first_of, quoted
from heldout.formats.discovery import task_named_by_folder
from heldout.formats.native.fields import FIELDS
from heldout.formats.reading import Progress, Reading, no_progress
from heldout.formats.records import MAX_KEY_LENGTH, MAX_LABEL_LENGTH, Configuration
from heldout.formats.scales import parse_scale

# In place of a profile, it leaves a configuration out. No ID has capitals.
SKIP = "SKIP"
# Gives all of a file's configurations. It may have to read the file, so it is asked only at need.
InFile = Callable[[], Collection[Configuration]]


@dataclass(frozen=True)
class Options:
    # The profile of an artifact that holds one configuration.
    profile: str = ""
    # Profile IDs by the artifact's own names for its configurations.
    mapping: dict[str, str] = field(default_factory=dict)
    run: str = ""
    task: str = ""
    scorer: str = ""
    # The highest score, or such as "1..5".
    scale: str = ""
    # A table's own names for the columns of a field. "" leaves the field unread.
    columns: dict[str, list[str]] = field(default_factory=dict)
    # Where the file's results could be an earlier run's: that they are, or of which uploads not.
    same_run: bool = False
    other_than: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        faults = Faults()
        texts = [
            ("profile", self.profile, MAX_LABEL_LENGTH),
            ("run", self.run, MAX_LABEL_LENGTH // 2),
            ("task", self.task, MAX_KEY_LENGTH),
            ("scorer", self.scorer, MAX_LABEL_LENGTH),
            *(("map", text, 1000) for pair in self.mapping.items() for text in pair),
            *(("column", name, 1000) for names in self.columns.values() for name in names),
        ]
        for name in self.columns.keys() - FIELDS.keys():
            faults.add("", "column", f"{quoted(name)} is no field; use one of {', '.join(FIELDS)}")
        for name, text, longest in texts:
            if len(text) > longest:
                faults.add("", name, f"is longer than {longest} characters")
            elif not storable(text):
                faults.add("", name, "holds a character that is not text")
        if self.same_run and self.run:
            faults.add("", "run", "marks a new run, so it cannot go with --same-run")
        faults.refuse_if_any("The upload")
        parse_scale(self.scale)

    def reading(
        self, name: str, roster: Collection[str] | None = None, progress: Progress = no_progress
    ) -> Reading:
        reading = Reading(name, self.task, self.scorer, roster, progress=progress)
        reading.scale, reading.columns = parse_scale(self.scale), self.columns
        return reading

    def for_path(self, path: Path) -> "Options":
        """A lone report's task is its folder's name, which does not travel with its bytes."""
        return self if self.task else replace(self, task=task_named_by_folder(path))

    def run_label(self, own: str) -> str:
        """The label of an attempt to which the artifact gives the label `own`."""
        return "/".join(filter(None, (self.run, own)))[:MAX_LABEL_LENGTH]

    def mapped(self, configuration: Configuration) -> str | None:
        return next(filter(None, map(self.mapping.get, configuration.names)), None)

    def part_naming(self, configuration: Configuration, in_file: InFile) -> str | None:
        """The mapped text that is a part of this configuration's name, and no whole name."""
        parts = [part for part in self.mapping if _is_part(part, configuration)]
        whole = {name for each in in_file() for name in each.names} if parts else set()
        parts = [part for part in parts if part not in whole]
        for part in parts:
            if len(names := {each.name: None for each in in_file() if _is_part(part, each)}) > 1:
                several = first_of(map(quoted, names), 5)
                message = f"{quoted(part)} is a part of several names: {several}. Map more of one."
                raise Refused(message, code=Code.UNUSED_MAPPING)
        if len({self.mapping[part] for part in parts}) > 1:
            raise Refused(f"{quoted(configuration.name)} is mapped to two profiles.")
        return next(iter(parts), None)

    def unused_mappings(
        self, configurations: Iterable[Configuration], parts: Collection[str] = ()
    ) -> list[str]:
        """A message for each mapped name that is neither in the file nor one of the used parts."""
        names = {name for configuration in configurations for name in configuration.names}
        unused = sorted(self.mapping.keys() - names - set(parts))
        return [f"{quoted(name)} is mapped, but the file does not hold it" for name in unused]

    def given(self) -> dict[str, object]:
        """The options that are set. An option added later leaves earlier offers the same."""
        return {name: value for name, value in vars(self).items() if value}


def _is_part(text: str, configuration: Configuration) -> bool:
    return bool(text) and text.casefold() in configuration.name.casefold()


def storable(text: str) -> bool:
    """Whether both databases can hold the text: no NUL and no lone surrogate."""
    return "\x00" not in text and text.encode(errors="replace").decode() == text


def parse_mapping(pairs: Iterable[str]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for pair in pairs:
        # A name may hold "=", and a profile ID cannot.
        name, separator, profile = (part.strip() for part in pair.rpartition("="))
        if not separator or not profile:
            raise Refused(f"The mapping {quoted(pair)} is not of the form NAME=PROFILE_ID.")
        if mapping.setdefault(name, profile) != profile:
            raise Refused(f"{quoted(name)} is mapped to two profiles.")
    return mapping


def parse_columns(pairs: Iterable[str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for pair in pairs:
        to, separator, name = (part.strip() for part in pair.partition("="))
        if not separator or not to:
            raise Refused(f"The column {quoted(pair)} is not of the form FIELD=NAME.")
        if name not in columns.setdefault(to.lower(), []):
            columns[to.lower()].append(name)
    return columns


def column_pairs(columns: dict[str, list[str]]) -> list[str]:
    """What `parse_columns` takes."""
    return [f"{to}={name}" for to, names in columns.items() for name in names]
