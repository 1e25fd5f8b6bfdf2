"""The previous and next links of a paged list."""

from collections.abc import Callable
from typing import NamedTuple

from heldout.boards.analysis.view import Paging


class PageLinks(NamedTuple):
    noun: str
    first: int
    last: int
    total: int
    previous_url: str | None
    next_url: str | None


def page_links(noun: str, paging: Paging, url: Callable[[int], str]) -> PageLinks | None:
    if paging.pages == 1:
        return None
    return PageLinks(
        noun,
        first=paging.shown.start + 1,
        last=paging.shown.stop,
        total=paging.total,
        previous_url=url(paging.page - 1) if paging.page > 1 else None,
        next_url=url(paging.page + 1) if paging.page < paging.pages else None,
    )
