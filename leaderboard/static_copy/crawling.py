"""Follows the site's own links from its home page, as a visitor with no account."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from html import escape, unescape
from pathlib import Path
from urllib.parse import quote, unquote

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.contrib.sessions.backends.base import SessionBase
from django.contrib.staticfiles import finders
from django.test import RequestFactory
from django.urls import resolve, reverse

from heldout.faults import Refused, Unavailable
from leaderboard.boards.build import summaries_of
from leaderboard.boards.gate import listed_states
from leaderboard.boards.links import STATIC_BUILD
from leaderboard.rendering.layout import most_repeated
from leaderboard.static_copy.addresses import Address, address_in_copy, anchor_in_copy
from leaderboard.static_copy.folder import PARTS
from leaderboard.static_copy.parts import Part, Stamps, as_file, part_of, parts_in

# Users' text is escaped by now, so these find only markup of our own.
_LINK = re.compile(r'<a\b([^>]*?) href="(/(?!/)[^"]*)"([^>]*)>(.*?)</a>', re.S)
_SOURCE = re.compile(r'(<(?:link|script|img)\b[^>]*? (?:href|src)=")(/[^"]*)(?=")')
_PLOTLY = re.compile(r'(<script\b[^>]*? data-plotly=")(/[^"]*)(?=")')
_PREVIEW = re.compile(r'(<meta property="og:image" content=")(/[^"]*)(?=")')


class Crawl:
    def __init__(self, base_url: str, folder: Path) -> None:
        """`base_url` is where the copy will be served, or empty. `folder` may hold an older one."""
        self._base_url = base_url.rstrip("/")
        self._states = listed_states()
        boards, broken = summaries_of(self._states)
        if broken:
            raise Unavailable(f"The board {broken[0]} cannot be built.")
        self.boards = len(boards)
        newest = {board.slug: board.versions[-1] for board in boards}
        large = {board.slug for board in boards if len(board.rows) > most_repeated(board.tasks)}
        self._address = lru_cache(2**16)(partial(address_in_copy, newest=newest, large=large))
        self._files: dict[Address, str] = {}
        self._waiting: list[Address] = []
        self._part_of = cache(part_of)
        self._stamps, self._earlier = Stamps(self._states, self._base_url), parts_in(folder)
        self._parts: dict[str, Part] = {}
        self._kept: set[str] = set()
        # What the file in hand links to.
        self._linked: set[Address] = set()

    @property
    def unchanged_boards(self) -> int:
        return sum(name.startswith("boards/") for name in self._kept)

    def files(self) -> Iterator[tuple[str, bytes | None]]:
        """Each with its content, or with None if the folder has it already."""
        for route in ("home", "api:boards", "api:overview", *["sitemap"] * bool(self._base_url)):
            self._file_of(reverse(route))
        before = STATIC_BUILD.set(self._absolute)
        try:
            while self._waiting:
                yield from self._files_for(self._waiting.pop())
        finally:
            STATIC_BUILD.reset(before)
        if {s: m.revision for s, m in listed_states().items()} != {
            s: m.revision for s, m in self._states.items()
        }:
            raise Refused("A board changed while it was being copied. Run the command again.")
        yield PARTS, as_file(self._parts)

    def _files_for(self, address: Address) -> Iterator[tuple[str, bytes | None]]:
        name, file = self._part_of(address), self._files[address]
        if name and name not in self._parts:
            yield from self._begin(name)
        part = self._parts.get(name) or Part("")
        if file in part.files:
            return
        self._linked.clear()
        content = self._fetch(address)
        if file.endswith(".html"):
            content = self._relinked(content, file)
        part.files[file] = len(content)
        part.links.update(each.url for each in self._linked if self._part_of(each) != name)
        yield file, content

    def _begin(self, name: str) -> Iterator[tuple[str, None]]:
        """Takes over the part from the last build, unless it would come out differently."""
        stamp, earlier = self._stamps.of(name), self._earlier.get(name)
        is_same = earlier and earlier.stamp == stamp and all(map(self._address, earlier.links))
        self._parts[name] = part = earlier if earlier and is_same else Part(stamp)
        if is_same:
            self._kept.add(name)
        for url in sorted(part.links):
            self._file_of(url)
        yield from dict.fromkeys(part.files).items()

    def _file_of(self, url: str) -> str | None:
        if (address := self._address(url)) is None:
            return None
        self._linked.add(address)
        if address not in self._files:
            self._files[address] = address.file
            self._waiting.append(address)
        return self._files[address]

    def _absolute(self, url: str) -> str:
        file = self._file_of(url) or ""
        return f"{self._base_url}/{quote(re.sub(r'(?<![^/])index.html$', '', file))}"

    def _fetch(self, address: Address) -> bytes:
        if address.is_asset:
            found = finders.find(unquote(address.path).removeprefix(settings.STATIC_URL))
            if not found:
                raise Refused(f"A board links to {address.path}, which the site does not have.")
            return Path(found).read_bytes()
        request = RequestFactory().get(address.url)
        request.user, request.session = AnonymousUser(), SessionBase()
        view, _, arguments = resolve(request.path_info)
        response = view(request, **arguments)
        # Under an embargo, the page of a pair that shares few tasks only says why it is withheld.
        is_withheld = response.status_code == 403 and address.file.endswith(".html")
        if response.status_code != 200 and not is_withheld:
            raise Refused(f"A board links to {address.url}, which gives {response.status_code}.")
        return bytes(response.getvalue())

    def _relinked(self, page: bytes, file: str) -> bytes:
        relative = partial(_relative, posixpath.dirname(file))

        def link(found: re.Match[str]) -> str:
            before, url, after, content = found.groups()
            if (target := self._file_of(unescape(url))) is None:
                return (
                    "" if 'class="button' in before + after or url.startswith("/api/") else content
                )
            anchor = anchor_in_copy(url)
            return f'<a{before} href="{relative(target)}{anchor}"{after}>{content}</a>'

        def source(found: re.Match[str]) -> str:
            return found[1] + relative(self._file_of(unescape(found[2])) or "")

        text = _PLOTLY.sub(source, _SOURCE.sub(source, _LINK.sub(link, page.decode())))
        return _PREVIEW.sub(lambda found: found[1] + relative(unquote(found[2][1:])), text).encode()


@lru_cache(2**14)
def _relative(folder: str, target: str) -> str:
    return escape(quote(posixpath.relpath(f"/{target}", f"/{folder}")))
