"""The links that change what a board shows. They are links, so the address is the only state."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from html import escape
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.utils.safestring import SafeString

from heldout.boards import wording
from heldout.boards.analysis.listing import FILTERS, SORT_KEYS, Listing
from heldout.boards.tasks import natural_order
from heldout.boards.values import Board, PublicProfile
from heldout.suites.manifest import ATTEMPT_RULES
from leaderboard.boards.links import STATIC_BUILD, board_url
from leaderboard.boards.selection import Selection

MOST_CHOICES = 40
# In the direction that each heading gives first.
SORTS = {
    "rank": "Rank",
    "name": "Name",
    "-rate": "Highest rate",
    "-tasks": "Most tasks",
    "-passed": "Most passes",
    "cost_per_attempt": "Lowest cost",
    "tokens_per_attempt": "Fewest tokens",
    "time": "Quickest",
}
OTHER_SORTS = {
    "-rank": "Last rank",
    "-name": "Name, reversed",
    "rate": "Lowest rate",
    "tasks": "Fewest tasks",
    "passed": "Fewest passes",
    "-cost_per_attempt": "Highest cost",
    "-tokens_per_attempt": "Most tokens",
    "-time": "Slowest",
    "cost": "Lowest total cost",
    "-cost": "Highest total cost",
    "tokens": "Fewest tokens in all",
    "-tokens": "Most tokens in all",
}

# The address of the same page for another selection.
Address = Callable[[Selection], str]


class Menu(NamedTuple):
    name: str
    current: str
    is_default: bool
    # Written here, since a board may have hundreds of models.
    links: SafeString


def menus_of(
    board: Board, selection: Selection, address: Address, route: str, tab: str
) -> list[Menu]:
    """The board's menus, without any that has only one choice."""
    whole, listing = board.whole, selection.listing
    versions = {it: version_url(selection, it, tab) for it in whole.versions[-MOST_CHOICES:]}
    # A copy would otherwise hold each of its pairs and orders once for every category.
    kept = Selection(selection.slug, selection.version) if STATIC_BUILD.get() else selection
    categories = {"All": address(replace(kept, category=None))} | {
        name + " " * (name == "All"): address(replace(kept, category=name))
        for name in whole.categories[:MOST_CHOICES]
    }
    found = [
        links_menu(
            "Version", board.version, versions, is_default=board.version == whole.versions[-1]
        ),
        links_menu("Category", board.category or "All", categories, is_default=not board.category),
    ]
    if not STATIC_BUILD.get():
        found.append(_attempts_menu(whole, selection, address))
        found += [_filter_menu(name, whole, selection, address) for name in FILTERS]
        found.append(_verification_menu(whole, selection, address))
    if len(whole.rows) > 1 and (route == "board" or listing.sort != "rank"):
        sorts = {
            label: address(_with_listing(selection, sort=sort))
            for sort, label in SORTS.items()
            if any(SORT_KEYS[sort.lstrip("-")](row) is not None for row in board.rows)
        }
        found.append(links_menu("Sort", _sort_name(listing.sort), sorts, listing.sort == "rank"))
    return list(filter(None, found))


def version_url(selection: Selection, version: str, tab: str) -> str:
    """The same tab and choices. `switch` drops those of them that the other version lacks."""
    plain = Selection(selection.slug, version, listing=Listing(sort=selection.listing.sort))
    chosen = replace(selection, version=version, revision=None)
    if chosen == plain or STATIC_BUILD.get():
        return board_url(plain, tab)
    return board_url(chosen, "switch", to=tab)


def headings_of(selection: Selection) -> dict[str, dict[str, str | None]]:
    """For each column: the link that sorts by it, and its order if it is sorted by now."""
    found, now = {}, selection.listing.sort
    for first in SORTS:
        name, is_descending = first.lstrip("-"), now.startswith("-")
        if now.lstrip("-") == name:
            sort = name if is_descending else f"-{name}"
            order = "descending" if is_descending else "ascending"
        else:
            sort, order = first, None
        found[name] = {"url": board_url(_with_listing(selection, sort=sort)), "order": order}
    return found


def unfiltered(selection: Selection) -> Selection:
    return replace(selection, listing=Listing(sort=selection.listing.sort))


def _attempts_menu(board: Board, selection: Selection, address: Address) -> Menu | None:
    if not selection.attempts and all(row.attempts <= row.tasks for row in board.rows):
        return None
    names = {rule: wording.attempts_name(rule, board.rules.best_of) for rule in ATTEMPT_RULES}
    urls = {
        name.capitalize(): address(replace(selection, attempts=rule))
        for rule, name in names.items()
    }
    return links_menu(
        "Count", names[board.rules.attempts].capitalize(), urls, not selection.attempts
    )


def _filter_menu(name: str, board: Board, selection: Selection, address: Address) -> Menu | None:
    """Its choices are those that the other filters leave, so none leads to an empty board."""
    others, chosen = _with_listing(selection, **{name: None}), selection.listing.filters.get(name)
    profiles = [board.rows[place].profile for place in others.listing.places(board)]
    if not chosen and len({getattr(profile, name) for profile in profiles}) < 2:
        return None
    labels = {value: _label(name, p) for p in profiles if (value := getattr(p, name))}
    if len(set(labels.values())) < len(labels) or "All" in labels.values():
        labels = {value: f"{label} ({value})" for value, label in labels.items()}
    start = address(others)
    urls = {"All": start} | {
        labels[value]: f"{start}{'&' if '?' in start else '?'}{urlencode({name: value})}"
        for value in sorted(labels, key=lambda value: natural_order(labels[value]))
    }
    return links_menu(name.capitalize(), labels.get(chosen, chosen) or "All", urls, not chosen)


def _verification_menu(board: Board, selection: Selection, address: Address) -> Menu | None:
    others, chosen = _with_listing(selection, verification=None), selection.listing.verification
    kinds = {board.rows[place].provenance.is_checked for place in others.listing.places(board)}
    if not chosen and len(kinds) < 2:
        return None
    label = "Run or verified by the owner"
    urls = {"All": address(others), label: address(_with_listing(others, verification="checked"))}
    return links_menu("Results", label if chosen else "All", urls, not chosen)


def _label(name: str, profile: PublicProfile) -> str:
    usual = {"direct": "Direct call", "default": "Default reviewer", "none": "No reviewer"}
    value: str = profile.model_name if name == "model" else getattr(profile, name)
    return usual.get(value, value) if name in ("harness", "reviewer") else value


def _sort_name(sort: str) -> str:
    return (SORTS | OTHER_SORTS)[sort]


def _with_listing(selection: Selection, **changes: Any) -> Selection:
    return replace(selection, listing=replace(selection.listing, **changes))


def links_menu(name: str, current: str, urls: Mapping[str, str], is_default: bool) -> Menu | None:
    links = "".join(
        f'<a href="{escape(url)}" rel="nofollow"{" aria-current=true" * (label == current)}>'
        f"<bdi>{escape(label)}</bdi></a>"
        for label, url in urls.items()
    )
    return (
        Menu(name, current, is_default, SafeString(links))
        if len(urls) > 1 or not is_default
        else None
    )
