"""Makes the layers from which a bubblewrap sandbox starts. Each is an entry of the cache."""

import json
import os
import posixpath
import shutil
import stat
import subprocess
import tarfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO

from heldout.disk import writing_to
from heldout.running.environments.workspace import Files
from heldout.running.host.build_cache import builds_folder, cached, key_of, temporary_folder, used
from heldout.running.sandboxes.bubblewrap.overlays import owner
from heldout.running.sandboxes.config import AGENT_ID, HOME, TEMPORARY, WORKSPACE, BuildFailed
from heldout.running.sandboxes.host_files import system_links
from heldout.running.sandboxes.overlay_files import (
    LOCAL,
    OPAQUE,
    ROOT,
    is_folder,
    roots_of,
    shown_at,
)

# In an image's layer: the outermost folders that Docker would let the agent write to.
_WRITABLE = "writable.json"
_REMOVED, _EMPTIED = ".wh.", ".wh..wh..opq"
_FOLDERS = (WORKSPACE, HOME, "/tmp", "/var/tmp", "/run", "/opt", "/srv", "/etc")
_NEVER_WRITABLE = (
    *("dev", "proc", "sys", "grading"),
    *("usr", "etc", "bin", "sbin", "lib", "lib32", "lib64", "libx32"),
)
_LOCAL_FOLDERS = ("bin", "sbin", "lib", "libexec", "include", "share")


def layer(key: str, label: str, fill: Callable[[Path], object]) -> Path:
    def make(entry: Path) -> None:
        fill(entry)
        if os.geteuid() == 0:
            subprocess.run(["chown", "-hR", "{}:{}".format(*owner()), entry], check=True)

    return cached(key, label, make)


def empty_system() -> Path:
    """The folders around this machine's own, which are mounted into it."""

    def fill(entry: Path) -> None:
        for folder in _FOLDERS:
            (entry / ROOT / folder[1:]).mkdir(parents=True)
        for path, target in system_links().items():
            (entry / ROOT / path.name).symlink_to(target)
        # The top one of two merged folders says who can write there.
        for name in _LOCAL_FOLDERS:
            if not Path("/usr/local", name).is_symlink():
                (entry / LOCAL / name).mkdir(parents=True)

    return layer(key_of(_FOLDERS, _LOCAL_FOLDERS, repr(system_links())), "Empty folders", fill)


def workspace_layer(files: Files, name: str) -> Path:
    label = f"The workspace of {name}"
    return layer(
        key_of("layer", files.key), label, lambda at: files.write(at / ROOT / WORKSPACE[1:])
    )


def folder_layer(path: str) -> Path:
    folder = posixpath.normpath(f"/{path}").lstrip("/")
    key = key_of("folder", folder)
    return layer(key, "An empty folder", lambda at: (at / ROOT / folder).mkdir(parents=True))


def _of_image(id: str) -> Path:
    return builds_folder() / key_of("image layer", id)


def lacks_any(ids: Sequence[str]) -> bool:
    return not all(_of_image(each).is_dir() for each in ids)


def of_image(ids: Sequence[str]) -> tuple[Path, ...]:
    """The top one first, given their IDs from the bottom up. An overlay takes each only once."""
    return tuple(dict.fromkeys(used(_of_image(each)) for each in reversed(ids)))


def unpack_image(ids: Sequence[str], save: Callable[[Path], None], name: str) -> None:
    """`save` writes the image to a file. Images share the layers that they have in common."""
    label = f"A layer of the image of {name}"
    with writing_to(f"The disk of {builds_folder()}"), temporary_folder() as scratch:
        save(file := scratch / "image.tar")
        with tarfile.open(file) as image:
            (manifest,) = json.load(_part(image, "manifest.json"))
            for each, part in zip(ids, manifest["Layers"], strict=True):
                layer(_of_image(each).name, label, partial(_unpack, _part(image, part)))


def _part(archive: tarfile.TarFile, name: str | tarfile.TarInfo) -> IO[bytes]:
    content = archive.extractfile(name)
    assert content
    return content


def _unpack(content: IO[bytes], entry: Path) -> None:
    (root := entry / ROOT).mkdir()
    writable: set[str] = set()
    # Nothing may be written through these.
    links: set[str] = set()

    def inside(name: str) -> str:
        path = posixpath.normpath(f"/{name}").lstrip("/")
        if not links.isdisjoint(_at_and_above(path)):
            raise BuildFailed("Unpacking the image", f"a layer writes to {path!r} through a link")
        return path

    with tarfile.open(fileobj=content) as archive:
        for member in archive:
            path = inside(member.name)
            target = root / path
            if not path:
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.name == _EMPTIED:
                os.setxattr(target.parent, OPAQUE, b"y")
            elif target.name.startswith(_REMOVED):
                os.mknod(target.with_name(target.name.removeprefix(_REMOVED)), stat.S_IFCHR)
            elif member.issym():
                target.symlink_to(member.linkname)
                links.add(path)
            elif member.islnk():
                linked = posixpath.normpath(f"/{member.linkname}").lstrip("/")
                source = root / inside(posixpath.dirname(linked)) / posixpath.basename(linked)
                os.link(source, target, follow_symlinks=False)
                links |= {path} if linked in links else set()
            elif member.isdir():
                target.mkdir(exist_ok=True)
                target.chmod(member.mode & 0o1777 | stat.S_IRWXU)
                others = stat.S_IWOTH | (stat.S_IWGRP if member.gid == AGENT_ID else 0)
                is_agents = member.uid == AGENT_ID or member.mode & others
                if is_agents and writable.isdisjoint(_at_and_above(path)):
                    writable.add(path)
            elif member.isfile():
                with target.open("wb") as file:
                    shutil.copyfileobj(_part(archive, member), file)
                target.chmod(member.mode & 0o777 | stat.S_IRUSR)
                os.utime(target, (member.mtime, member.mtime))
    (entry / _WRITABLE).write_text(json.dumps([f"/{path}" for path in writable]))


def _at_and_above(path: str) -> Iterator[str]:
    while path:
        yield path
        path = posixpath.dirname(path)


def writable_in_image(layers: Sequence[Path], read_only: Sequence[str]) -> tuple[str, ...]:
    listed = (file for each in layers if (file := each / _WRITABLE).exists())
    paths = {WORKSPACE, HOME, *TEMPORARY, *(p for f in listed for p in json.loads(f.read_text()))}
    # The top layer has taken these from the agent, whatever a lower one says.
    closed = {*_NEVER_WRITABLE, *(path.lstrip("/") for path in read_only)}
    paths = {path for path in paths if closed.isdisjoint(_at_and_above(path.lstrip("/")))}
    return tuple(path for path in sorted(paths) if is_folder(shown_at(roots_of(layers), path)))
