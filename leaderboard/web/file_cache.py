"""The cache and the sessions of a site on SQLite, whose one writer may be busy for a long time."""

import fcntl
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.cache.backends.filebased import FileBasedCache

from heldout.disk import writing_to

_PLACE = "The disk of the site's data folder"
SWEEP_SECONDS = 3600


class FileCache(FileBasedCache):
    """Django's, with an `add` that only one caller wins, and with old files cleared away."""

    def __init__(self, location: str, params: dict[str, Any]) -> None:
        self._folder = Path(location)
        with writing_to(_PLACE):
            super().__init__(location, params)

    def add(self, *arguments: Any, **named: Any) -> bool:
        with writing_to(_PLACE):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with (self._folder / "lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                return super().add(*arguments, **named)

    def set(self, *arguments: Any, **named: Any) -> None:
        with writing_to(_PLACE):
            super().set(*arguments, **named)
            self._sweep()

    def _sweep(self) -> None:
        """Django deletes an expired file only if it is read. Nothing outlives a session."""
        mark, now = self._folder / "swept", time.time()
        if mark.exists() and now - mark.stat().st_mtime < SWEEP_SECONDS:
            return
        mark.touch()
        for file in self._folder.glob(f"*{self.cache_suffix}"):
            with suppress(FileNotFoundError):
                if now - file.stat().st_mtime > settings.SESSION_COOKIE_AGE:
                    file.unlink()
