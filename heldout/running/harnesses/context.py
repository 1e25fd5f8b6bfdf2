"""A profile's context folder: instructions, skills, docs and any other file.

It is read once, so each attempt gets what the digest covers. Its copy lies outside the workspace,
where it is in no diff and covers none of the task's files.
"""

import io
import re
import tarfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from posixpath import normpath

import yaml

from heldout.faults import Refused
from heldout.running.harnesses.agent_files import hidden_in
from heldout.suites.context_folder import INSTRUCTION_FILES, SKILL, context_digest, read_context

# Its place in the sandbox.
CONTEXT = "/tmp/.harness/context"
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?)\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"```.*?```|`[^`\n]*`|(?<!\S)@([\w./-]*\w)", re.DOTALL)
# So many words in a row are taken to come from the file that has them.
_RUN = 6


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    # Of its SKILL.md, within the folder.
    path: str


@dataclass(frozen=True)
class Context:
    # By their paths within the folder.
    files: Mapping[str, bytes]
    executable: frozenset[str]
    skills: tuple[Skill, ...]

    @classmethod
    def read(cls, folder: Path, private: Iterable[Path]) -> "Context":
        """`private` are the parts of the suite that it may not be, hold or link to."""
        files = read_context(folder, partial(_refuse_hidden, barred=set(private)))
        executable = frozenset(name for name in files if (folder / name).stat().st_mode & 0o100)
        skills = (
            _skill(folder / it, it, files[it].decode()) for it in files if SKILL.fullmatch(it)
        )
        return cls(files, executable, tuple(skills))

    @cached_property
    def digest(self) -> str:
        return context_digest(self.files)

    def instructions(self, preferred: str = "AGENTS.md") -> str:
        """The instructions file, and where the folder's other files are."""
        text = "\n\n".join(self._given(preferred).values())
        tops = {"".join(name.partition("/")[:2]) for name in self.to_open(preferred)}
        if tops <= {"skills/"} and "skills/" not in text:
            return text
        listed = ", ".join(sorted(tops, key=lambda top: (top[-1] != "/", top))[:50])
        where = f"Reference files that you can read and search are in {CONTEXT}: {listed}."
        if text:
            where += " Where the text above names one of them by a relative path, look there."
        return f"{text}\n\n{where}".strip()

    def to_open(self, preferred: str = "AGENTS.md") -> list[str]:
        """The files that reach a model only if it opens them."""
        return sorted(self.files.keys() - self._given(preferred) - {*INSTRUCTION_FILES})

    def _given(self, preferred: str) -> dict[str, str]:
        """The instructions file and those that it imports, as with `@docs/style.md`.

        Only some harnesses know imports, and they would look beside the file's copy.
        """
        names = [name for name in (preferred, *INSTRUCTION_FILES) if name in self.files][:1]

        def imported(folder: str, found: re.Match[str]) -> str:
            if not found[1] or (name := normpath(f"{folder}/{found[1]}")) not in self.files:
                return found[0]
            if name not in names:
                names.append(name)
            return name

        given: dict[str, str] = {}
        for name in names:
            text = self.files[name].decode("utf-8-sig", "replace").strip()
            text = _IMPORT.sub(partial(imported, str(Path(name).parent)), text)
            given[name] = f"Contents of {name}:\n\n{text}" if given else text
        return given

    @cached_property
    def archive(self) -> bytes:
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for name, content in self.files.items():
                entry = tarfile.TarInfo(name)
                entry.size, entry.mode = len(content), 0o755 if name in self.executable else 0o644
                archive.addfile(entry, io.BytesIO(content))
        return buffer.getvalue()

    def was_read(self, texts: Iterable[str]) -> list[str]:
        """The files of which a passage is in `texts`, the messages that a model was sent.

        A harness sends one of INSTRUCTION_FILES unasked. Any other is there because the agent
        opened or searched it: a skill's name and description do not count.
        """
        found: set[str] = set()
        for text in set(texts):
            # A tool's result may be JSON.
            words = _words(re.sub(r"\\[nrt]", " ", text))
            for length in {len(mark) for mark in self._marks}:
                runs = zip(*(words[start:] for start in range(length)), strict=False)
                found.update(self._marks[run] for run in runs if run in self._marks)
        return sorted(found)

    @cached_property
    def _marks(self) -> dict[tuple[str, ...], str]:
        """The first words of each long line, and the file that has them."""
        marks: dict[tuple[str, ...], str] = {}
        unasked = [self.instructions(name) for name in INSTRUCTION_FILES]
        unasked += [f"{skill.name} {skill.description}" for skill in self.skills]
        given = f" {' '.join(_words(' '.join(unasked)))} "
        for name in sorted(self.files, key=lambda name: (name not in INSTRUCTION_FILES, name)):
            if b"\0" in self.files[name]:
                continue
            text = _FRONT_MATTER.sub("", self.files[name].decode(errors="replace"))
            lines = [words for line in text.splitlines() if len(words := _words(line)) >= _RUN]
            for words in lines or filter(None, [_words(text)]):
                if name in INSTRUCTION_FILES or f" {' '.join(words[:_RUN])} " not in given:
                    marks.setdefault(words[:_RUN], name)
        return marks


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text))


def _refuse_hidden(path: Path, barred: set[Path]) -> None:
    if found := hidden_in(path, Path(path.name), barred):
        raise Refused(
            f"{path} would show the agent {found}, which must stay hidden. "
            "Keep the context in a folder of its own."
        )


def _skill(path: Path, name: str, text: str) -> Skill:
    """A harness would skip a faulty one without a word."""
    try:
        said = yaml.safe_load(found[1]) if (found := _FRONT_MATTER.match(text)) else None
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split())
        raise Refused(f"{path}: its front matter is not YAML: {cause}") from None
    match said:
        case {"name": str(own), "description": str(description)} if own and description.strip():
            return Skill(own, description.strip(), name)
    raise Refused(f"{path} must start with its `name:` and `description:`, between lines of ---.")
