"""Attached agents, packed as people pack them, and as attackers do."""

import io
import os
import stat
import subprocess
import sys
import tarfile
import zipfile

import pytest

from heldout.evaluations.agent_archive import check_archive, unpack_archive
from heldout.faults import Refused
from tests.evaluations.conftest import archive_of
from tests.running.small_suites import write

FILES = {"agent.py": "print(42)", ".env": "A=1", ".config/é x.toml": "", "bin/go": "#!/bin/sh"}
LITTER = {".git/HEAD": "", ".DS_Store": "", "._agent.py": "", "__MACOSX/bin/._go": ""}


@pytest.mark.parametrize(
    "packing",
    [
        "tar czf packed mine",
        "tar cf packed -C mine .",
        "cd mine && tar czf ../packed .[!.]* *",
        f"{sys.executable} -m zipfile -c packed mine",
        "cd mine && rm -r .git && git init -q && git add -Af && "
        "git archive --format=zip --prefix=mine-main/ -o ../packed $(git write-tree)",
    ],
)
def test_an_agent_unpacks_the_same_however_it_was_packed(tmp_path, packing):
    write(tmp_path / "mine", FILES | LITTER)
    subprocess.run(packing, shell=True, cwd=tmp_path, check=True)
    with (tmp_path / "packed").open("rb") as file:
        assert sorted(check_archive(file, 'python "$AGENT_FILES/agent.py"')) == sorted(FILES)
        unpack_archive(file, out := tmp_path / "out")
    found = {str(it.relative_to(out)): it.read_text() for it in out.rglob("*") if it.is_file()}
    assert found == FILES
    assert os.access(out / "bin/go", os.X_OK)


def test_a_zip_from_windows_has_folders():
    packed = archive_of({"mine\\": "", "mine\\lib\\a.py": "", "mine\\agent.py": ""})
    assert check_archive(packed) == ["lib/a.py", "agent.py"]


def test_a_command_that_names_a_missing_file_is_refused_with_what_is_there():
    with pytest.raises(Refused, match=r"no 'mine/agent\.py'.* would be 'agent\.py'"):
        check_archive(archive_of({"mine/agent.py": ""}), "python ${AGENT_FILES}/mine/agent.py")


def tar_of(name, **facts):
    member, packed = tarfile.TarInfo(name), io.BytesIO()
    for fact, value in facts.items():
        setattr(member, fact, value)
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        archive.addfile(member, io.BytesIO(bytes(member.size)))
    return packed


def zip_of(size=0, mode=stat.S_IFREG):
    member, packed = zipfile.ZipInfo("a"), io.BytesIO()
    member.external_attr = mode << 16
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(member, "/etc")
        member.file_size = size or member.file_size
    return packed


@pytest.mark.parametrize(
    ("pack", "cause"),
    [
        (lambda: archive_of({"a/../../x": ""}), "leads out"),
        (lambda: archive_of({"..\\x": ""}), "leads out"),
        (lambda: tar_of("/x"), "leads out"),
        (lambda: tar_of("a", type=tarfile.SYMTYPE, linkname=".."), "a link"),
        (lambda: tar_of("a", type=tarfile.LNKTYPE, linkname="../x"), "a link"),
        (lambda: zip_of(mode=stat.S_IFLNK), "a link"),
        (lambda: tar_of("a", type=tarfile.FIFOTYPE), "no files"),
        (lambda: archive_of({"a": "", "a/b/c": ""}), "both as a file and as a folder"),
        (lambda: archive_of({"a\x1b[2J": ""}), "not a plain name"),
        (lambda: tar_of("\udcff"), "not a plain name"),
        (lambda: archive_of({"é" * 128: ""}), "too long"),
        (lambda: archive_of({"a/" * 60 + "b": ""}), "too long"),
        (lambda: archive_of({f"{n}/{'a/' * 45}b": "" for n in range(500)}), "20,000 folders"),
        (lambda: archive_of(dict.fromkeys(map(str, range(20_001)), "")), "20,000 files"),
        (lambda: zip_of(size=2**30), "more than 200 MB"),
        (lambda: tar_of("a", size=201 * 2**20), "more than 200 MB"),
        (lambda: zip_of(size=1), "damaged"),
        (lambda: io.BytesIO(b"print(42)"), "should be a .zip"),
    ],
)
def test_a_bad_archive_is_refused_by_the_site_and_by_the_runner(tmp_path, pack, cause):
    packed = pack()
    with pytest.raises(Refused, match=cause):
        check_archive(packed)
    with pytest.raises(Refused, match=cause):
        unpack_archive(packed, tmp_path / "deep/out")
    assert all(path.stat().st_size == 0 for path in tmp_path.rglob("*") if path.is_file())
