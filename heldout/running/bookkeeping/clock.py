"""The attempt's own clock, which `limits.time` and `wall_seconds` read.

It is Inspect's working time, so it also stands still while a model call is queued or retried.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from inspect_ai.util import suspend_working_limit, working_limit

from heldout.running.bookkeeping.attempt_record import AttemptRecord


def not_the_agents_time() -> AbstractContextManager[None]:
    """Stops the clock for the block. Blocks may overlap, in any of the attempt's tasks.

    The clock still runs while another task has a model call or a tool call under way, or a
    sandbox command that was started outside Inspect's bridge.
    """
    return suspend_working_limit()


@contextmanager
def timed(result: AttemptRecord) -> Iterator[None]:
    with working_limit(None) as clock:
        try:
            yield
        finally:
            result.seconds = round(clock.usage, 3)
