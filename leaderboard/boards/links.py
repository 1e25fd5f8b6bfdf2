"""Addresses of a board's views. They are relative to the site, whatever its host name."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from functools import lru_cache
from urllib.parse import urlencode

from django.conf import settings
from django.urls import reverse

from leaderboard.boards.selection import Selection

# While `heldout build` runs: what `absolute` is for the copy.
STATIC_BUILD: ContextVar[Callable[[str], str] | None] = ContextVar("static_build", default=None)


def board_url(selection: Selection, route: str = "board", *path: str, **extra: str | int) -> str:
    query = urlencode({**selection.parameters(), **extra}, safe=",")
    return _path(route, selection.slug, *path) + (f"?{query}" if query else "")


@lru_cache(2**12)
def _path(route: str, *arguments: str) -> str:
    return reverse(route, args=arguments)


def absolute(path: str) -> str:
    """For use on another site. It stays a path if this site's address is not known."""
    in_copy = STATIC_BUILD.get()
    return in_copy(path) if in_copy else settings.SITE_URL + path


def data_links(selection: Selection, view: str) -> dict[str, str]:
    selection = replace(selection, a=None, b=None)
    return {
        "CSV": board_url(selection, f"api:{view}_csv"),
        "JSON": board_url(selection, f"api:{view}"),
    }


def to_copy(path: str) -> str:
    """For a snippet. Where the site's address is not known, copy.js puts the browser's in."""
    address = absolute(path)
    return address if "://" in address else f"https://THIS-SITE/{address.lstrip('/')}"
