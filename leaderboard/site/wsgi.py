"""The WSGI application: Django, behind the shortcut for cached boards."""

import os
from collections.abc import Iterable
from typing import IO, Any

from django.core.wsgi import get_wsgi_application

from leaderboard.site.request_threads import mark_as_serving
from leaderboard.site.waiters import OneForEachAddress

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "leaderboard.site.settings")
_django = OneForEachAddress(get_wsgi_application())


class WholeBody:
    """Django would take a form that was cut short for a whole one, less its last fields."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.readline = stream.readline

    def read(self, size: int) -> bytes:
        """Django never asks for more than Content-Length has promised."""
        data = self._stream.read(size)
        if len(data) < size:
            raise ConnectionAbortedError("The request's body was cut short.")
        return data


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    mark_as_serving()
    environ["wsgi.input"] = WholeBody(environ["wsgi.input"])
    return _django(environ, start_response)
