"""Reads the changes in a repository's history, and the files on either side of each."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

from heldout.faults import Refused, quoted
from heldout.running.environments.git_history import git

# How far back a task's own history goes. All of it would take too much room in each task.
KEPT_COMMITS = 50
REMOVED, LINK, SUBMODULE = "000000", "120000", "160000"


@dataclass(frozen=True)
class Blob:
    mode: str
    id: str


@dataclass(frozen=True)
class Change:
    """A commit, or all the commits of a merged branch."""

    before: str
    after: str
    date: date
    # By path, each file as the change leaves it, and how many lines it adds and removes there.
    files: Mapping[str, Blob]
    lines: Mapping[str, int]


class Repository:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not folder.is_dir():
            raise Refused(f"There is no folder {folder}. Name a clone of a git repository.")
        places = (folder / ".git", folder)
        found = (at for at in places if git(at, "rev-parse", "--git-dir", may_fail=True))
        if (own := next(found, None)) is None:
            above = next((up for up in folder.resolve().parents if (up / ".git").exists()), None)
            advice = f"Name the repository's top folder, {above}" if above else "Name a clone"
            raise Refused(f"{folder} is not a git repository. {advice}.")
        self._git_folder = own.resolve()
        if self._ask("rev-parse", "--is-shallow-repository").strip() == "true":
            raise Refused(
                f"{folder} is a shallow clone, so most of its history is missing. "
                "Run `git fetch --unshallow` there."
            )
        if not (head := self._commit("HEAD")):
            raise Refused(f"{folder} has no commits.")
        self.head = head

    def _ask(self, *arguments: str, given: bytes = b"", may_fail: bool = False) -> str:
        return os.fsdecode(git(self._git_folder, *arguments, given=given, may_fail=may_fail))

    def _commit(self, name: str) -> str:
        words = ("--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")
        return self._ask("rev-parse", *words, may_fail=True).strip()

    def changes(self, since: str | None) -> Iterator[Change]:
        """The newest comes first."""
        if since and not self._commit(since):
            raise Refused(f"--since: {self.folder} has no commit, branch or tag {quoted(since)}.")
        return self._changes(self.head, [f"^{self._commit(since)}"] if since else [])

    def _changes(self, tip: str, without: list[str]) -> Iterator[Change]:
        form = ("--first-parent", "--format=%cs %H %P", "--no-commit-header")
        for line in self._ask("rev-list", *form, tip, *without).splitlines():
            day, commit, *parents = line.split()
            if len(parents) == 2 and self._gathers_branches(*parents):
                yield from self._changes(parents[1], [*without, f"^{parents[0]}"])
            elif parents:
                yield self._change(parents[0], commit, date.fromisoformat(day))

    def _gathers_branches(self, into: str, branch: str) -> bool:
        """Such as `develop` or a release's branch, into which other branches were merged."""
        span = ("rev-list", "--count", f"{into}..{branch}")
        return self._ask(*span) != self._ask(*span, "--first-parent")

    def _change(self, before: str, after: str, day: date) -> Change:
        listed = self._ask(
            "diff-tree", "-r", "-z", "--no-renames", "--raw", "--numstat", before, after
        )
        files, lines, fields = {}, {}, iter(listed.split("\0")[:-1])
        for field in fields:
            if field.startswith(":"):
                _, mode, _, id, _ = field.split()
                files[next(fields)] = Blob(mode, id)
            else:
                *counts, path = field.split("\t", 2)
                lines[path] = sum(int(count) for count in counts if count != "-")
        return Change(before, after, day, files, lines)

    def messages(self, change: Change) -> list[str]:
        """The last commit's, and then those of its branch from the oldest."""
        span = f"{change.before}..{change.after}"
        listed = git(self._git_folder, "log", "-z", "--topo-order", "--format=%B", span)
        last, *others = listed.decode(errors="replace").split("\0")[:-1]
        return [last, *reversed(others)]

    @cached_property
    def people(self) -> set[str]:
        names = git(self._git_folder, "log", "--format=%an%n%cn", self.head)
        return set(names.decode(errors="replace").splitlines())

    def patch(self, change: Change, paths: list[str]) -> str:
        words = ("--literal-pathspecs", "diff-tree", "-r", "-p", "-M", change.before, change.after)
        return git(self._git_folder, *words, "--", *paths).decode(errors="replace")

    def lacking(self, commit: str, texts: set[str]) -> set[str]:
        """Those of the texts that none of the commit's files has."""
        given = "\n".join(texts).encode()
        found = (
            self._ask("grep", "-hIF", "-f", "-", commit, given=given, may_fail=True)
            if texts
            else ""
        )
        return {text for text in texts if text not in found}

    def paths(self, commit: str) -> list[str]:
        return self._ask("ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1]

    def text(self, commit: str, path: str) -> str:
        """Empty if there is no such file."""
        content = git(self._git_folder, "cat-file", "blob", f"{commit}:{path}", may_fail=True)
        return content.decode("utf-8-sig", "replace")

    def last_changed(self, commit: str, paths: list[str]) -> str:
        """The time of the last commit up to this one that changed any of the files."""
        words = ("--literal-pathspecs", "log", "-1", "--first-parent", "--format=%cI", commit)
        return self._ask(*words, "--", *paths).strip()

    def write(self, files: Mapping[str, Blob], folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for path, blob in files.items():
            if {"..", ".git"} & set(path.lower().split("/")):
                raise Refused(f"{self.folder} has a commit with the path {quoted(path)}.")
            if blob.mode not in (REMOVED, SUBMODULE):
                content = git(self._git_folder, "cat-file", "blob", blob.id)
                (file := folder / path).parent.mkdir(parents=True, exist_ok=True)
                if blob.mode == LINK:
                    file.symlink_to(os.fsdecode(content))
                else:
                    file.write_bytes(content)
                    file.chmod(int(blob.mode, 8) & 0o777)

    def check_out(self, commit: str, folder: Path) -> None:
        """A new repository that has this commit and its recent past, and knows of no other."""
        own = folder / ".git"
        own.mkdir(parents=True)
        hashes = self._ask("rev-parse", "--show-object-format").strip()
        git(
            own,
            "init",
            "--quiet",
            "--template=",
            "--initial-branch=main",
            f"--object-format={hashes}",
        )
        settings = {"core.bare": "false", "user.name": "Agent", "user.email": "agent@localhost"}
        for name, value in settings.items():
            git(own, "config", name, value)
        options = ("--quiet", "--no-tags", "--keep", "--no-auto-gc", f"--depth={KEPT_COMMITS}")
        git(own, "fetch", *options, self._git_folder.as_uri(), commit)
        git(own, f"--work-tree={folder}", "reset", "--quiet", "--hard", commit)
        shutil.rmtree(own / "logs", ignore_errors=True)
        for path in (own / "FETCH_HEAD", own / "ORIG_HEAD", *own.glob("objects/pack/*.keep")):
            path.unlink(missing_ok=True)


def added_lines(patch: str) -> list[str]:
    return [line.strip() for line in re.findall(r"(?m)^\+(?!\+\+ )(.*)", patch) if line.strip()]
