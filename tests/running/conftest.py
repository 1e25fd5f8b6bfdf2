from tests.running.forked_site import module_cache, shared_cache, site  # noqa: F401
