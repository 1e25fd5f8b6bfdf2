"""Moves a Harbor task's files. Runs inside the sandbox, as root, on Heldout's own Python.

The agent may have replaced `tar`, `rm` or `cat`. harbor_files.py names the function to call.
"""

# pathlib takes longer to import than this takes to run.
# ruff: noqa: PTH101, PTH103, PTH108, PTH112, PTH113, PTH114, PTH116, PTH118, PTH120
# ruff: noqa: PTH123, PTH208, PTH211
import json
import os
import stat
import sys


def is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def clear(folder: str, since: int = 0) -> None:
    """Removes what has changed since then. Nobody can set back a file's time of change."""
    os.chmod(folder, os.stat(folder).st_mode | stat.S_IRWXU)
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        is_new = os.lstat(path).st_ctime_ns >= since
        if is_folder(path):
            clear(path, since)
            if is_new and not os.listdir(path):
                os.rmdir(path)  # noqa: PTH106
        elif is_new:
            os.unlink(path)


def make_folder(path: str, mode: int | None = None) -> None:
    if os.path.lexists(path) and not is_folder(path):
        os.unlink(path)
    os.makedirs(path, exist_ok=True)
    if mode:
        os.chmod(path, mode)


def unpack(folder: str) -> None:
    """The task's own files, from the standard input."""
    if sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        import tarfile

        with tarfile.open(fileobj=sys.stdin.buffer, mode="r|") as archive:
            # Python 3.11 began without the argument `filter`.
            archive.extraction_filter = lambda entry, _: entry
            archive.extractall(folder)


def start(folder: str) -> int:
    """Returns the time, by the clock of the sandbox's files."""
    for name in ("agent", "artifacts", "verifier"):
        make_folder(f"/logs/{name}", 0o777)
    unpack(folder)
    return os.stat("/logs/verifier").st_ctime_ns


def await_entrypoint(most: float, grace: float) -> None:
    """One that has started its servers goes on to `sleep infinity`. Another may never do so."""
    import glob
    import time

    def is_idle(path: str) -> bool:
        try:
            with open(path, "rb") as file:
                return file.read() == b"sleep\0infinity\0"
        except OSError:
            return False

    deadline = time.monotonic() + most
    while time.monotonic() < deadline and not any(map(is_idle, glob.glob("/proc/*/cmdline"))):  # noqa: PTH207
        time.sleep(0.05)
    time.sleep(grace)


def bring_solution() -> None:
    make_folder("/solution")
    unpack("/solution")


def bring_tests(since: int) -> None:
    """What the image itself has in /tests stays."""
    make_folder("/logs")
    make_folder("/logs/verifier", 0o777)
    clear("/logs/verifier")
    make_folder("/tests")
    clear("/tests", since)
    unpack("/tests")
    if os.path.isfile("/tests/test.sh"):
        os.chmod("/tests/test.sh", os.stat("/tests/test.sh").st_mode | 0o111)


def ends_of(paths: list[str], most: int) -> list[str | None]:
    """The last bytes of each that is a plain file. Reading a pipe would never end."""
    texts: list[str | None] = []
    for path in paths:
        texts.append(None)
        if os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(max(0, os.fstat(file.fileno()).st_size - most))
                texts[-1] = file.read(most).decode(errors="replace")
    return texts


def has_processes() -> bool:
    """Whether any is running but this one and those that it comes from."""
    parents = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                state, parent = file.read().rpartition(b")")[2].split()[:2]
        except OSError:
            continue
        if state != b"Z" and name != "1":
            parents[int(name)] = int(parent)
    own = os.getpid()
    while own in parents:
        own = parents.pop(own)
    return bool(parents)


def read_results(paths: list[str], most: int, seconds: float) -> tuple[list[str | None], bool]:
    """The log and the rewards, and whether a process that still runs writes rewards of its own."""
    import time

    found, (_, as_json, as_text) = ends_of(paths, most), paths
    if not has_processes() or found[1:] == [None, None]:
        return found, False
    bait = {as_json: '{"reward": 0}', as_text: "0\n"}
    clear("/logs/verifier")
    for path, text in bait.items():
        with open(path, "w") as file:
            file.write(text)
        os.chmod(path, 0o666)
    time.sleep(seconds)
    return found, ends_of(list(bait), most) != list(bait.values())


def pack_artifacts(artifacts: list[tuple[str, list[str]]], file: str) -> None:
    """Each goes by its number. One that is not there is for the verifier to miss."""
    import tarfile
    from fnmatch import fnmatchcase
    from functools import partial

    def wanted(patterns: list[str], entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        parts = [".", *entry.name.split("/")[1:]]
        ends = ("/".join(parts[at:]) for at in range(len(parts)) if parts[1:])
        return None if any(fnmatchcase(end, p) for end in ends for p in patterns) else entry

    make_folder("/logs")
    with tarfile.open(file, "x") as archive:
        for number, (source, patterns) in enumerate(artifacts):
            if os.path.exists(source):  # noqa: PTH110
                archive.add(os.path.realpath(source), str(number), filter=partial(wanted, patterns))
    os.chmod(file, 0o644)


def unpack_artifacts(sources: list[str]) -> None:
    """The archive is the agent's work. A link out of an artifact could point at the answers."""
    import shutil
    import tarfile

    files: dict[str, str] = {}
    links = {}
    with tarfile.open(fileobj=sys.stdin.buffer, mode="r|") as archive:
        for entry in archive:
            number, *parts = entry.name.split("/")
            if ".." in parts:
                raise ValueError(f"An artifact has the name {entry.name!r}.")
            path = "/".join([top := sources[int(number)], *parts])
            if not parts and entry.isdir():
                make_folder(top, 0o777)
                clear(top)
            elif not parts:
                make_folder(folder := os.path.realpath(os.path.dirname(top)))
                os.chmod(folder, os.stat(folder).st_mode | 0o777)
            if entry.isdir() and parts:
                make_folder(path, entry.mode & 0o777 | 0o755)
            elif entry.isfile() and (content := archive.extractfile(entry)):
                files[entry.name] = path
                with open(path, "wb") as file:
                    shutil.copyfileobj(content, file)
                os.chmod(path, entry.mode & 0o777 | 0o644)
                os.utime(path, (entry.mtime, entry.mtime))
            elif entry.islnk():
                shutil.copy2(files[entry.linkname], path)
            elif entry.issym() and parts:
                links[os.path.normpath(path)] = top, entry.linkname
    # Last, so that no file is written through one, and the innermost first for the same reason.
    for path in sorted(links, reverse=True):
        os.symlink(links[path][1], path)
    for path in [path for path, (top, _) in links.items() if not is_inside(path, top)]:
        os.unlink(path)


def is_inside(path: str, folder: str) -> bool:
    return f"{os.path.realpath(path)}/".startswith(f"{os.path.realpath(folder)}/")


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
