"""Lists what differs in the workspace. Runs inside the sandbox, on any Python 3.

Its input is fields, each ended by a NUL: a count of paths to look at, those paths, and the path,
size and SHA-256 of each file that was there at the start. It prints a Python literal:
[path, kind, text] for each difference, and how many more there are.
"""

# This runs for every attempt, and pathlib or json takes longer to import than it takes to run.
# ruff: noqa: PTH112, PTH114, PTH115, PTH118, PTH123
import os
import stat
import sys

MOST_FILES = 500
FILE_BYTES = 100_000
TOTAL_BYTES = 500_000
# The changes in one of these take one line, and so does a removed folder with this many files.
GENERATED = {"__pycache__", "node_modules", ".venv", ".pytest_cache"}
MOST_REMOVED = 20


def is_same(content: bytes, size: int, was: "tuple[int, str] | None") -> bool:
    if not was or was[0] != size:
        return False
    import hashlib

    return was[1] == hashlib.sha256(content).hexdigest()


def look(path: str, was: "tuple[int, str] | None") -> "tuple[str, bytes] | None":
    """The file's kind and its opening, or None if it is as it was."""
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        target = os.fsencode(os.readlink(path))
        return None if is_same(b"link" + target, -1, was) else ("link", target)
    if not stat.S_ISREG(status.st_mode):
        return "special", b""
    with open(path, "rb") as file:
        # A file of another size has changed, so a huge new one is never read.
        content = file.read(-1 if was and was[0] == status.st_size else FILE_BYTES + 1)
    return None if is_same(content, status.st_size, was) else ("", content)


def folder_of(path: str) -> "str | None":
    """The outermost folder around the path that is generated or gone."""
    parts = path.split("/")
    for end, name in enumerate(parts[:-1], 1):
        if name in GENERATED or not os.path.isdir("/".join(parts[:end])):
            return "/".join(parts[:end])
    return None


def files_at(top: str, closed: "list[str]") -> "list[str]":
    if os.path.islink(top) or not os.path.isdir(top):
        return [top] if os.path.lexists(top) else []
    paths = []
    for folder, folders, files in os.walk(top, onerror=lambda error: closed.append(error.filename)):
        folders[:] = [name for name in folders if name != ".git"]
        links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
        paths += [os.path.join(folder, name) for name in files + links if name != ".git"]
    return paths


def main() -> None:
    count, *fields = os.fsdecode(sys.stdin.buffer.read()).split("\0")[:-1]
    tops, fields = fields[: int(count)], fields[int(count) :]
    before = {fields[at]: (int(fields[at + 1]), fields[at + 2]) for at in range(0, len(fields), 3)}
    closed: list[str] = []
    paths = [os.path.normpath(path) for top in tops for path in files_at(top, closed)]
    found = [[os.path.normpath(path), "unreadable", ""] for path in closed]
    room = TOTAL_BYTES
    generated: dict[str, int] = {}
    # The files that were there come first, so that no heap of new ones crowds them out.
    for path in sorted(paths, key=lambda path: (path not in before, path)):
        try:
            changed = look(path, before.get(path))
        except OSError:
            changed = "unreadable", b""
        if changed and not GENERATED.isdisjoint(path.split("/")[:-1]):
            whole = folder_of(path) or ""
            generated[whole] = generated.get(whole, 0) + 1
        elif changed:
            kind, content = changed
            if not kind and len(content) > min(FILE_BYTES, room):
                kind = "large"
            kind = kind or ("binary" if b"\0" in content else "text")
            content = content if kind in ("text", "link") else b""
            room -= len(content)
            found.append([path, kind, content.decode("utf-8", "replace")])
    removed: dict[str | None, list[str]] = {}
    for path in sorted(set(before) - set(paths)):
        removed.setdefault(folder_of(path), []).append(path)
    wholes = [[name, "folder", f"{size:,} new or changed"] for name, size in generated.items()]
    for name, own in removed.items():
        if name and (len(own) > MOST_REMOVED or name.rpartition("/")[2] in GENERATED):
            wholes.append([name, "folder", f"{len(own):,} removed"])
        else:
            found += [[path, "removed", ""] for path in own]
    shown = found[:MOST_FILES] + wholes[:MOST_REMOVED]
    print(ascii([shown, len(found) + len(wholes) - len(shown)]))


if __name__ == "__main__":
    main()
