"""A temporary folder that goes even if the runner is killed."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch_folder(prefix: str) -> Iterator[Path]:
    folder = tempfile.mkdtemp(prefix=prefix)
    # Its input closes when the block or the runner ends. Ctrl-C does not reach its own session.
    remover = ["sh", "-c", 'read _; rm -rf "$0"', folder]
    with subprocess.Popen(remover, stdin=subprocess.PIPE, start_new_session=True):
        yield Path(folder)
