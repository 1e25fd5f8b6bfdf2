"""Each program here stops by itself, so a limit that fails cannot harm the machine."""

import anyio
import pytest
from inspect_ai.util import OutputLimitExceededError

from heldout.running.sandboxes.bubblewrap.sandbox import BubblewrapSandbox
from heldout.running.sandboxes.config import SandboxConfig

COUNT_FORKS = """
import os, time
for started in range(60):
    try:
        if not os.fork():
            os.closerange(0, 3)
            time.sleep(60)
            os._exit(0)
    except BlockingIOError:
        break
else:
    started = 60
print(started)
"""


def holding(megabytes, seconds):
    return f"python3 -c 'import time; kept = b\"x\" * ({megabytes} << 20); time.sleep({seconds})'"


async def count_forks(box):
    return int((await box.exec(["python3", "-c", COUNT_FORKS])).stdout)


def test_processes_stop_at_the_limit(in_sandbox):
    assert in_sandbox(count_forks) == 60
    assert 16 <= in_sandbox(count_forks, limits={"processes": 20}) < 20


def test_each_sandbox_has_its_own_count_of_processes(in_sandbox):
    async def fill_two(first):
        second = await BubblewrapSandbox.start(SandboxConfig(limits={"processes": 20}))
        try:
            return await count_forks(first), await count_forks(second)
        finally:
            await second.close()

    first, second = in_sandbox(fill_two, limits={"processes": 20})
    assert first == second >= 16


def test_a_full_sandbox_can_still_be_cleared_and_used(in_sandbox):
    async def fill_and_clear(box):
        await count_forks(box)
        await box.end_processes()
        return await count_forks(box)

    assert in_sandbox(fill_and_clear, limits={"processes": 20}) >= 16


def test_a_process_over_the_memory_limit_is_killed(sh):
    assert sh(holding(20, 0.5), limits={"memory_mb": 100}).returncode == 0
    assert sh(holding(200, 60), limits={"memory_mb": 100}).returncode == 137


def test_memory_is_added_up_over_processes(sh):
    script = f"({holding(70, 60)}; echo $? > code) & " * 2 + "until [ -s code ]; do sleep 0.1; done"
    assert sh(f"{script}; cat code", limits={"memory_mb": 100}).stdout == "137\n"


def test_memory_that_forks_share_counts_once(sh):
    program = 'import os, time; kept = b"x" * (50 << 20); os.fork(); os.fork(); time.sleep(1)'
    program += '; os.write(1, b".")'
    assert sh(f"python3 -c '{program}' | cat", limits={"memory_mb": 120}).stdout == "...."


@pytest.mark.parametrize("stream", [1, 2])
def test_a_command_that_prints_too_much_is_stopped(in_sandbox, stream):
    async def flood(box):
        fits = await box.exec(["sh", "-c", f"head -c {1 << 20} /dev/zero >&{stream}"])
        assert len(fits.stdout + fits.stderr) == 1 << 20
        with pytest.raises(OutputLimitExceededError, match="1 MiB") as raised:
            await box.exec(["sh", "-c", f"head -c 50000000 /dev/zero >&{stream}; sleep 600"])
        assert len(raised.value.truncated_output) == 1 << 20
        with anyio.fail_after(60):
            while "sleep" in (await box.exec(["sh", "-c", "cat /proc/*/comm"])).stdout:
                await anyio.sleep(0.05)

    in_sandbox(flood, limits={"output_mb": 1})


@pytest.mark.parametrize("folder", ["/workspace", "/tmp", "/var/tmp", "$HOME", "/dev/shm"])
def test_files_stop_at_the_disk_limit(sh, folder):
    script = f"head -c 5000000 /dev/zero > {folder}/big; wc -c < {folder}/big"
    result = sh(script, limits={"disk_mb": 2})
    assert "No space left" in result.stderr
    assert int(result.stdout) == 2 << 20
