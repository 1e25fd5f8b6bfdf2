import pytest

from tests.evaluations.runner.made_up_site import MadeUpSite
from tests.running.forked_site import module_cache, shared_cache, site  # noqa: F401


@pytest.fixture
def remote():
    with MadeUpSite() as server:
        yield server
        server.shutdown()
