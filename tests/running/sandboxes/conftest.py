from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

from heldout.running.sandboxes.bubblewrap.sandbox import BubblewrapSandbox
from heldout.running.sandboxes.config import SandboxConfig
from heldout.running.sandboxes.docker.sandbox import DockerSandbox


def runner_in(kind):
    async def run(body, config):
        sandbox = await kind.start(SandboxConfig(**config))
        try:
            return await body(sandbox)
        finally:
            await sandbox.close()

    def in_thread(body, **config):
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(anyio.run, run, body, config).result()

    return in_thread


@pytest.fixture
def in_sandbox(bubblewrap):
    """`in_sandbox(body, **config)` gives `await body(sandbox)`, with no Inspect sample around."""
    return runner_in(BubblewrapSandbox)


@pytest.fixture
def in_docker(docker):
    return runner_in(DockerSandbox)


@pytest.fixture
def sh(in_sandbox):
    """Runs one script in a new sandbox."""
    return lambda script, **config: in_sandbox(lambda box: box.exec(["sh", "-c", script]), **config)
