"""Which of the site's addresses the copy holds, and in which files.

A site has a page for every mix of choices. The copy keeps few enough that its size follows the
boards' own: a link to any other view loses the extra choices, or else is taken out.
"""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from django.conf import settings
from django.urls import Resolver404, ResolverMatch, resolve, reverse

from leaderboard.api import TABLE_VIEWS
from leaderboard.exports import tag_of
from leaderboard.pages.picture_files import FILES

_VIEW = ("version", "category")
_DOWNLOADS = [f"api:{it}_{kind}" for it in ("cells", "attempts") for kind in ("csv", "json")]
# By route: the parameters that are kept.
KEPT: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["home", "methodology", "profile", "logo", "plotly", "sitemap"], ()),
    **dict.fromkeys(["api:boards", "api:overview"], ()),
    "board": (*_VIEW, "sort"),
    "tasks": (*_VIEW, "order", "task_page", "profile_page"),
    "task": ("version",),
    "compare": (*_VIEW, "a", "b"),
    "categories": (*_VIEW, "category_page", "profile_page"),
    "api:runs": ("version",),
    "embed": (*_VIEW, "rows"),
    **dict.fromkeys(["history", "api:history"], ("page",)),
    **dict.fromkeys(["feed", "badge"], ()),
    **dict.fromkeys(["tradeoffs", "reliability", "outcomes", "progress", "share", *FILES], _VIEW),
    **dict.fromkeys(["api:board", "api:effects", "api:ranking_csv"], _VIEW),
    **dict.fromkeys(_DOWNLOADS, _VIEW),
    **{f"api:{view.name}{kind}": _VIEW for view in TABLE_VIEWS for kind in ("", "_csv")},
}
# Without one of these, a link would lead to other figures than it promises.
ESSENTIAL = {
    "revision",
    "attempts",
    "setting",
    "only",
    "organisation",
    "model",
    "harness",
    "reviewer",
    "verification",
}
_TASK_IN_CATEGORY = re.compile(r"/boards/[^/]+/tasks/[^/?]+/.*[?&;]category=")


class Address(NamedTuple):
    path: str
    parameters: tuple[tuple[str, str], ...] = ()

    @property
    def url(self) -> str:
        return f"{self.path}?{urlencode(self.parameters)}"

    @property
    def is_asset(self) -> bool:
        return self.path.startswith(settings.STATIC_URL)

    @property
    def file(self) -> str:
        """Named in full, since a browser adds no index.html on a disk."""
        path = unquote(self.path).lstrip("/")
        if not path or path.endswith("/"):
            path += "index.html"
        elif path == "logo":
            path += (
                ".png"
                if settings.SITE_LOGO and "png" in settings.SITE_LOGO.content_type
                else ".svg"
            )
        elif path.startswith("api/") and not self._is_download:
            path += ".json"
        stem, _, ending = path.rpartition(".")
        return f"{stem}-{tag_of(dict(self.parameters))}.{ending}" if self.parameters else path

    @property
    def _is_download(self) -> bool:
        return route_of(self.path).view_name.endswith(("_csv", "_json"))


@lru_cache(2**14)
def route_of(path: str) -> ResolverMatch:
    return resolve(unquote(path))


def anchor_in_copy(url: str) -> str:
    """A task has one file. Reached from a category, it is told so by its anchor."""
    if "#" in url:
        return url[url.index("#") :]
    return "#in-category" if _TASK_IN_CATEGORY.match(url) else ""


def address_in_copy(url: str, newest: dict[str, str], large: set[str]) -> Address | None:
    """`newest` has the label of each listed suite's default version. `large` has slugs."""
    parts = urlsplit(url)
    if parts.path.startswith(settings.STATIC_URL):
        return Address(parts.path)
    try:
        found = route_of(parts.path)
    except Resolver404:
        return None
    path, route, given = parts.path, found.view_name, dict(parse_qsl(parts.query))
    slug = found.kwargs.get("slug")
    if route == "task_attempts":
        path, route = reverse("task", kwargs=found.kwargs), "task"
    if route not in KEPT or given.keys() & ESSENTIAL or (slug and slug not in newest):
        return None
    if slug in large and route in _DOWNLOADS:
        # JSON takes five times the space. A cell names its category, and an attempt does not.
        if route.endswith("json") or ("attempts" in route and "category" in given):
            return None
        given.pop("category", None)
    usual = {("version", newest.get(slug or "")), ("sort", "rank")}
    kept = [(name, given[name]) for name in KEPT[route] if name in given]
    kept = [it for it in kept if it not in usual and not (it[0].endswith("page") and it[1] == "1")]
    return Address(path, tuple(kept))
