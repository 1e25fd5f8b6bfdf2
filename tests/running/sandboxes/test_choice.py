import os
import signal
import subprocess

import pytest
from inspect_ai.util import sandbox

from heldout.faults import Refused
from heldout.running.sandboxes import (
    SandboxDied,
    choose_sandbox,
    copy_in,
    end_agent_processes,
    run_in_sandbox,
)
from heldout.running.sandboxes.bubblewrap.sandbox import current_bubblewrap


def test_bubblewrap_is_the_default(bubblewrap):
    assert bubblewrap.name == "bubblewrap"


def test_without_bubblewrap_the_message_points_to_docker(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refused, match="--sandbox docker"):
        choose_sandbox()


def test_where_bubblewrap_is_not_allowed_its_reason_is_shown(bubblewrap, monkeypatch, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'uid map: Permission denied' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refused, match=r"(?s)uid map: Permission denied.*--sandbox docker"):
        choose_sandbox()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("docker", "docker is not on PATH"),
        ("k8s", "helm is not on PATH"),
        ("local", "no sandbox 'local'. Choose bubblewrap, docker, k8s"),
    ],
)
def test_a_sandbox_that_cannot_work_is_refused(name, message, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refused, match=message):
        choose_sandbox(name)


def test_a_folder_is_copied_over_the_workspace(in_sample, tmp_path):
    folder = tmp_path / "environment"
    (folder / "empty").mkdir(parents=True)
    (folder / "naïve: file").write_text("new")
    (folder / "naïve: file").chmod(0o400)
    (folder / ".run").write_text("#!/bin/sh\necho ran\n")
    (folder / ".run").chmod(0o700)
    (tmp_path / "secret").write_text("planted")
    (folder / "link").symlink_to("../secret")
    # As an installed suite may be.
    folder.chmod(0o555)

    async def copy():
        await sandbox().write_file("naïve: file", "old")
        await sandbox().write_file("kept", "kept")
        await copy_in(folder)
        await copy_in(tmp_path / "missing")
        script = "./.run; echo er >> 'naïve: file'; cat naïve* link kept; ls -d empty"
        return await run_in_sandbox(["sh", "-c", script])

    assert in_sample(copy).stdout == "ran\nnewer\nkeptempty\n"


def test_a_dead_sandbox_says_so(in_sample):
    async def kill_and_use():
        bwrap = current_bubblewrap()._channel._process.pid
        first = subprocess.check_output(["ps", "-o", "pid=", "--ppid", str(bwrap)])
        os.kill(int(first), signal.SIGKILL)
        with pytest.raises(SandboxDied):
            await run_in_sandbox(["sleep", "60"])
        with pytest.raises(SandboxDied):
            await end_agent_processes()
        with pytest.raises(SandboxDied):
            await sandbox().read_file("any")

    in_sample(kill_and_use)
