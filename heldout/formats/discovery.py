"""Finds the result files in an artifact, and the format of each."""

import stat
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from heldout.faults import Code, Refused, counted, first_of, quoted
from heldout.formats.archives.bundles import (
    Bundle,
    archive_bundle,
    folder_bundle,
    is_archive,
    open_file,
)
from heldout.formats.archives.streams import gunzipped
from heldout.formats.format import Format, Kind
from heldout.formats.lookalikes import LFS_POINTER, what_it_seems
from heldout.formats.reading import Reading
from heldout.formats.registry import known_formats
from heldout.formats.sources import CHUNK_BYTES, Allowance, Source, Unreadable, opening_text

SHOWN_NAMES = 3

Found = dict[Format, list[Source]]


@contextmanager
def discover(path: Path, reading: Reading) -> Iterator[Found]:
    allowance = Allowance(reading.name, reading.limits)
    if path.is_dir():
        yield _in_bundle(folder_bundle(path, allowance), reading)
        return
    source = replace(gunzipped(_file_source(path, reading, allowance)), columns=reading.columns)
    found = _format_of(source, known_formats())
    is_doubtful = not found or found.kind is Kind.NATIVE
    if is_doubtful and (seems := what_it_seems(source, task_given=bool(reading.task))):
        raise Refused(f"{source.name} {seems}")
    if found:
        _check_columns([found], reading)
        yield {found: [source]}
    elif is_archive(source):
        with archive_bundle(source) as bundle:
            if not reading.with_replaced:
                bundle.drop_hidden_folders()
            yield _in_bundle(bundle, reading)
    else:
        raise _unknown(source)


def task_named_by_folder(path: Path) -> str:
    """The name of a file's folder, if the file is a grader's report, which names no task."""
    reading = Reading(path.name)
    with suppress(Refused, Unreadable):
        source = gunzipped(_file_source(path, reading, Allowance(path.name, reading.limits)))
        if _format_of(source, (each for each in known_formats() if each.kind is Kind.REPORT)):
            return path.absolute().parent.name
    return ""


def _file_source(path: Path, reading: Reading, allowance: Allowance) -> Source:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Refused(f"{reading.name} is a pipe or a device. Give a file or a folder.")
        path.open("rb").close()
    except OSError as error:
        raise Refused(f"{reading.name} cannot be read: {error.strerror}.") from None
    if status.st_size > reading.limits.upload_bytes:
        limit = reading.limits.describe("upload_bytes")
        raise Refused(f"{reading.name} is larger than {limit}.", code=Code.PAST_LIMIT)
    opener = partial(open_file, path)
    return Source(reading.name, status.st_size, opener, allowance, reading.progress)


def _format_of(source: Source, candidates: Iterable[Format]) -> Format | None:
    return next((candidate for candidate in candidates if candidate.recognise(source)), None)


class _Member(NamedTuple):
    name: str
    source: Source
    format: Format | None = None
    is_archive: bool = False
    # What it is instead, if it holds no results.
    seems: str | None = None


def _in_bundle(bundle: Bundle, reading: Reading) -> Found:
    found: Found = defaultdict(list)
    unread: list[_Member] = []
    nested: list[str] = []
    companions: set[str] = set()
    members = list(_members(bundle, reading))
    best = min((_standing(member.format) for member in members if member.format), default=0)
    for member in members:
        if member.format and _standing(member.format) == best:
            found[member.format].append(member.source)
            beside = map(member.source.beside, member.format.companions)
            companions.update(companion.name for companion in beside if companion)
        elif member.is_archive and not member.format:
            nested.append(member.name)
        else:
            unread.append(member)
    _warn_of(reading, "Skipped", "link", bundle.links)
    _warn_of(reading, "Skipped", "nested archive", nested)
    if not found:
        reading.faults.refuse_if_any(reading.name)
        nothing = f"{reading.name} holds no file in a known format."
        seeming = (f"{quoted(each.name)} {each.seems}" for each in unread if each.seems)
        raise Refused(" ".join([nothing, *reading.warnings, next(seeming, _known())]))
    left: defaultdict[str, list[str]] = defaultdict(list)
    for member in sorted(unread, key=lambda member: member.name):
        if member.seems == LFS_POINTER:
            left["Run `git lfs pull`: Git LFS has left only a pointer in"].append(member.name)
        elif member.format:
            left["Beside other results, passed over"].append(member.name)
        elif member.name not in companions:
            left["Found no results in"].append(member.name)
    for verb, names in left.items():
        _warn_of(reading, verb, "file", names)
    _check_columns(found, reading)
    _warn_of_twins(found, reading)
    _share_progress(found, reading)
    return found


def _standing(found: Format) -> int:
    """Only the formats with the lowest are read."""
    return found.is_last_resort * (2 if found.kind is Kind.NATIVE else 1)


def _check_columns(found: Iterable[Format], reading: Reading) -> None:
    if reading.columns and all(each.kind is not Kind.NATIVE for each in found):
        reading.warn("The choice of columns was not used, since the file is a harness's own.")


def _warn_of_twins(found: Found, reading: Reading) -> None:
    """Two runs may give the same table, so a second one still counts."""
    tables = [source for each in found if each.kind is Kind.NATIVE for source in found[each]]
    sizes = Counter(source.size for source in tables)
    first: dict[bytes, str] = {}
    for source in tables:
        if sizes[source.size] > 1:
            with suppress(Unreadable):
                if (twin := first.setdefault(source.digest(), source.name)) != source.name:
                    reading.warn(
                        f"{quoted(source.name)} is the same as {quoted(twin)}. Rows without an ID "
                        "count for both, so remove it if it is only a copy."
                    )


def _members(bundle: Bundle, reading: Reading) -> Iterator[_Member]:
    """From the top down, passing over all else in a folder that a harness wrote.

    Such a folder also holds the agent's own files, which may look like results.
    """
    by_folder = defaultdict(list)
    for name, source in sorted(bundle.members.items()):
        by_folder[source.path.parent].append(name)
    claimed: set[PurePosixPath] = set()
    for folder in sorted(by_folder, key=lambda folder: len(folder.parts)):
        if claimed.isdisjoint(folder.parents):
            here = [_examine(bundle, name, reading) for name in by_folder[folder]]
            runs = [each for each in here if each.format and each.format.kind is Kind.RUN_FOLDER]
            if runs:
                claimed.add(folder)
                others = [each.name for each in here if each.format and each not in runs]
                _warn_of(reading, "Beside a harness's own results, passed over", "file", others)
            yield from runs or here


def _examine(bundle: Bundle, name: str, reading: Reading) -> _Member:
    source = replace(bundle.members[name], neighbours=bundle.members)
    try:
        source = replace(gunzipped(source), columns=reading.columns)
        found = next((each for each in known_formats() if each.recognise_member(source)), None)
        seems = None if found else what_it_seems(source)
        return _Member(name, source.fresh(), found, is_archive(source), seems)
    except Unreadable as stop:
        reading.faults.append(replace(stop.fault, place=name, field=""))
        return _Member(name, source)


def _share_progress(found: Found, reading: Reading) -> None:
    total, before = sum(source.size for sources in found.values() for source in sources), 0
    for sources in found.values():
        for index, source in enumerate(sources):
            sources[index] = replace(source, progress=partial(_onward, reading, before, total))
            before += source.size


def _onward(reading: Reading, before: int, total: int, done: int, _: int) -> None:
    reading.progress(before + done, total)


def _warn_of(reading: Reading, verb: str, noun: str, names: list[str]) -> None:
    if names:
        shown = first_of(map(quoted, names), SHOWN_NAMES)
        reading.warn(f"{verb} {counted(len(names), noun)}: {shown}.")


def _unknown(source: Source) -> Refused:
    opening = opening_text(source)
    if not opening.strip() and len(source.head) < CHUNK_BYTES:
        return Refused(f"{source.name} is empty.")
    what = "is a binary file in no known format" if "\x00" in opening else "is in no known format"
    return Refused(f"{source.name} {what}. {_known()}")


def _known() -> str:
    titles = dict.fromkeys(candidate.title for candidate in known_formats())
    return f"The known formats are: {', '.join(titles)}."
