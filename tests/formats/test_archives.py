import stat
import subprocess
import sys
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout import formats
from heldout.faults import Refused
from heldout.formats import packing
from heldout.formats.reading import Reading
from heldout.limits import Limits
from tests.formats.bundling import as_folder, as_gzip, as_tar, as_tar_gz, as_zip, as_zstandard_zip

TABLE = b"task,outcome\na,passed\nb,failed\n"
FILES = {
    "runs/one.csv": TABLE,
    "runs/deep/two.jsonl.gz": as_gzip(b'{"task": "c", "score": 1}\n'),
    "runs/notes.txt": b"Hello, world\nand so on\n",
    "runs/settings.json": b'[{"name": "x"}]',
    "__MACOSX/runs/._one.csv": b"\0\5",
}
PACKERS = [as_zip, as_zstandard_zip, as_tar, as_tar_gz]


def found(records):
    return [(record.place, record.task) for record in records]


@pytest.mark.parametrize("pack", [*PACKERS, lambda files: as_gzip(as_zip(files))])
def test_every_result_file_of_an_archive_is_read_and_the_rest_named(reader, pack):
    assert found(reader.records(pack(FILES))) == [
        ("runs/one.csv, row 2", "a"),
        ("runs/one.csv, row 3", "b"),
        ("runs/deep/two.jsonl, row 1", "c"),
    ]
    assert reader.reading.format == "csv+jsonl"
    assert reader.reading.warnings == [
        "Found no results in 2 files: 'runs/notes.txt', 'runs/settings.json'."
    ]


def test_a_folder_reads_as_its_zip_does_and_its_links_are_skipped(reader, tmp_path):
    folder = as_folder(FILES, tmp_path) / "runs"
    (tmp_path / "outside.csv").write_bytes(TABLE)
    (folder / "link.csv").symlink_to(tmp_path / "outside.csv")
    reading = Reading("runs")
    assert list(formats.read(folder, reading)) == reader.records(as_zip(FILES))
    assert "Skipped 1 link: 'runs/link.csv'." in reading.warnings


def test_links_and_nested_archives_are_skipped_with_a_warning(reader):
    zip_link, tar_link = zipfile.ZipInfo("link.csv"), tarfile.TarInfo("link.csv")
    zip_link.external_attr = stat.S_IFLNK << 16
    tar_link.type, tar_link.linkname = tarfile.SYMTYPE, "one.csv"
    files = {"one.csv": TABLE, "more.zip": as_zip(FILES), "more.tar.gz": as_tar_gz(FILES)}
    for packed in (as_zip(files | {zip_link: b"one.csv"}), as_tar(files | {tar_link: b""})):
        assert len(reader.records(packed)) == 2
        assert reader.reading.warnings == [
            "Skipped 1 link: 'link.csv'.",
            "Skipped 2 nested archives: 'more.tar.gz', 'more.zip'.",
        ]


@pytest.mark.parametrize("pack", [as_zip, as_tar])
def test_a_members_name_never_becomes_a_path(reader, pack, tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    assert len(reader.records(pack({"../up.csv": TABLE, f"{tmp_path}/top.csv": TABLE}))) == 4
    assert list(tmp_path.rglob("*.csv")) == []


def test_a_fault_names_its_member(reader):
    fault = reader.fault(as_zip({"good.csv": TABLE, "bad.csv": TABLE + b"c,perhaps\n"}))
    assert (fault.place, fault.field) == ("bad.csv, row 4", "outcome")


@pytest.mark.parametrize("pack", PACKERS)
@pytest.mark.parametrize(
    ("limits", "named"),
    [(Limits(archive_members=2), "ARCHIVE_MEMBERS"), (Limits(unpacked_bytes=40), "UNPACKED_BYTES")],
)
def test_an_archive_is_held_to_the_limits(reader, pack, limits, named):
    assert f"(HELDOUT_MAX_{named})" in str(reader.refusal(pack(FILES), limits=limits))


def test_a_gzipped_file_is_counted_once_as_it_unpacks(reader):
    assert len(reader.records(as_gzip(TABLE), limits=Limits(unpacked_bytes=len(TABLE)))) == 2
    refusal = reader.refusal(as_gzip(TABLE), limits=Limits(unpacked_bytes=len(TABLE) - 1))
    assert "unpacks to more than" in str(refusal)


def test_compression_with_no_bound_on_memory_is_refused(reader):
    assert "unusual kind" in reader.fault(as_zip({"a.csv": TABLE}, zipfile.ZIP_BZIP2)).message


@pytest.mark.parametrize("pack", PACKERS)
@given(data=st.data())
def test_a_cut_archive_is_refused_and_never_read_in_part(reader, pack, data):
    packed = pack({"one.csv": TABLE, "two.csv": TABLE})
    # A tar ends in padding, whose loss does no harm.
    length = data.draw(st.integers(0, len(packed.rstrip(b"\0")) - 1))
    reader.refusal(packed[:length])


@pytest.mark.parametrize("pack", PACKERS)
@given(data=st.data())
def test_a_corrupt_archive_gives_a_result_or_our_own_error(reader, pack, data):
    packed = bytearray(pack(FILES))
    for _ in range(3):
        packed[data.draw(st.integers(0, len(packed.rstrip(b"\0")) - 1))] = data.draw(
            st.integers(0, 255)
        )
    try:
        assert reader.records(bytes(packed))
    except Refused as refusal:
        assert refusal.message  # noqa: PT017


@pytest.mark.slow
@pytest.mark.parametrize("first", ["sys", "inspect_ai.log"])
def test_zstandard_with_and_without_the_patch_that_inspect_makes_to_zipfile(first, tmp_path):
    (tmp_path / "r.zip").write_bytes(as_zstandard_zip({"účet.csv": TABLE}))
    program = f"""
import {first}, sys, heldout.cli
heldout.cli.heldout(["check", sys.argv[1]], standalone_mode=False)
assert ("inspect_ai" in sys.modules) == {first != "sys"}
"""
    command = [sys.executable, "-c", program, tmp_path / "r.zip"]
    assert "2 attempts" in subprocess.check_output(command, text=True)


def test_a_zstandard_member_is_held_to_its_checksum(reader):
    assert "damaged" in str(
        reader.refusal(as_zstandard_zip({"r.csv": TABLE}).replace(b"a,", b"x,"))
    )


@pytest.mark.parametrize(
    ("names", "read"),
    [
        (["run/a.csv", "run/.backup/b.csv", "run/deep/.cache/c.csv"], ["run/a.csv"]),
        (["run/.cache/a.csv", "run/.cache/.old/b.csv"], ["run/.cache/a.csv"]),
    ],
)
def test_an_archive_and_its_folder_skip_the_same_hidden_folders(reader, tmp_path, names, read):
    files = {name: f"task,passed\n{name},1\n".encode() for name in names}
    folder = as_folder(files, tmp_path) / "run"
    with packing.packed(folder) as archive:
        for content in (as_zip(files), as_tar(files), archive.read_bytes()):
            assert [record.task for record in reader.records(content)] == read
    assert [record.task for record in formats.read(folder, Reading("run"))] == read
