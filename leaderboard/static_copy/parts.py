"""What a rebuild may keep: the files of each board and profile that has not changed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from hashlib import sha256
from importlib.metadata import distributions
from pathlib import Path

from django.conf import settings
from django.utils.crypto import salted_hmac

from leaderboard.boards.evaluations import evaluations_of
from leaderboard.boards.profiles import find_profile
from leaderboard.boards.selection import SuiteState
from leaderboard.static_copy.addresses import Address, route_of
from leaderboard.static_copy.folder import PARTS
from leaderboard.web.paths import RESOURCES
from runs.models import JournalLine
from tasks.models import SuiteVersion

_PACKAGES = ("heldout", "leaderboard", "runs", "tasks")


@dataclass
class Part:
    """The files of one board, or of one profile."""

    # Stands for all that they were made from.
    stamp: str
    # With their sizes.
    files: dict[str, int] = field(default_factory=dict)
    # The addresses outside the part that they link to.
    links: set[str] = field(default_factory=set)


def part_of(address: Address) -> str:
    """Empty for the pages of the whole site, which are always made anew."""
    named = {} if address.is_asset else route_of(address.path).kwargs
    if "profile_id" in named:
        return f"profiles/{named['profile_id']}"
    return f"boards/{named['slug']}" if "slug" in named else ""


def parts_in(folder: Path) -> dict[str, Part]:
    """Those of the last build whose files are all still there."""
    try:
        stored = json.loads((folder / PARTS).read_bytes())
        parts = {
            name: Part(stamp, files, set(links)) for name, (stamp, files, links) in stored.items()
        }
    except (OSError, ValueError, TypeError, AttributeError):
        return {}

    def is_there(name: str, size: int) -> bool:
        return (folder / name).is_file() and (folder / name).stat().st_size == size

    return {
        name: it for name, it in parts.items() if all(map(is_there, it.files, it.files.values()))
    }


def as_file(parts: Mapping[str, Part]) -> bytes:
    return json.dumps(
        {name: (it.stamp, it.files, sorted(it.links)) for name, it in parts.items()}, sort_keys=True
    ).encode()


class Stamps:
    def __init__(self, states: Mapping[str, SuiteState], base_url: str) -> None:
        self._states = states
        site = (settings.SITE_NAME, settings.SITE_CONTACT, settings.SITE_LOGO, settings.SITE_URL)
        self._site = repr((_program(), base_url, site))
        self._boards = {slug: _board(slug, state) for slug, state in states.items()}

    def of(self, part: str) -> str:
        """Keyed, since it is published, and tells of private versions and uploads too."""
        kind, _, name = part.partition("/")
        facts = self._boards[name] if kind == "boards" else self._profile(name)
        return salted_hmac(__name__, repr((self._site, facts)), algorithm="sha256").hexdigest()

    def _profile(self, profile_id: str) -> object:
        entered = SuiteVersion.objects.filter(entries__profile=profile_id).order_by("suite__slug")
        slugs = entered.values_list("suite__slug", flat=True)
        boards = [self._boards[slug] for slug in slugs if slug in self._boards]
        return find_profile(profile_id), evaluations_of(profile_id, self._states), boards


def _board(slug: str, state: SuiteState) -> object:
    versions = SuiteVersion.objects.filter(suite__slug=slug).order_by("pk")
    # A new day changes a board only by ending an embargo.
    embargoes = [version.rules.under_embargo(state.today) for version in versions]
    # After a backup is restored, other changes get the same revision numbers.
    latest = JournalLine.objects.filter(suite__slug=slug).order_by("-revision").first()
    return slug, replace(state, today=date.min), embargoes, latest and latest.created_at


@cache
def _program() -> str:
    """Of the code, the templates and the libraries. An install from git keeps its version."""
    root = Path(__file__).parents[2]
    files = [path for package in _PACKAGES for path in (root / package).rglob("*.py")]
    files += [path for name in ("templates", "static") for path in (RESOURCES / name).rglob("*.*")]
    digest = sha256(repr(sorted(f"{it.name} {it.version}" for it in distributions())).encode())
    for path in sorted(files):
        digest.update(path.read_bytes())
    return digest.hexdigest()
