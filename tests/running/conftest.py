from tests.running.forked_site import site  # noqa: F401
