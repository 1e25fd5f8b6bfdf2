"""A suite's history, as a page, as JSON and as an Atom feed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from html import escape, unescape
from uuid import NAMESPACE_URL, uuid5

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.utils.feedgenerator import Atom1Feed
from django.utils.html import strip_tags
from pydantic import TypeAdapter

from heldout.boards import wording
from leaderboard.boards.build import cached_board
from leaderboard.boards.gate import admit
from leaderboard.boards.history import Event, History, load_history
from leaderboard.boards.links import STATIC_BUILD, absolute, board_url
from leaderboard.boards.profiles import public_profiles
from leaderboard.boards.selection import Selection, SuiteState, asked_page
from leaderboard.pictures.canvas import NOT_IN_XML
from leaderboard.rendering.endpoints import Endpoint, Problem
from leaderboard.rendering.errors import public_page
from leaderboard.rendering.layout import View, board_page
from leaderboard.rendering.page_cache import cached_response
from runs.models import Profile


@public_page
def history(request: HttpRequest, slug: str) -> HttpResponse:
    page = asked_page(request.GET)

    def context(view: View) -> dict[str, object]:
        found, selection = load_history(slug, view.state, page), view.selection
        return {
            "history": found,
            "profile_names": _names(found),
            "newer_url": page > 1 and board_url(selection, "history", page=page - 1),
            "older_url": page < found.pages and board_url(selection, "history", page=page + 1),
        }

    return board_page(request, slug, "history", "history.html", context, page=page)


def _history_json(
    request: HttpRequest, slug: str, page: int = 1, version: str = ""
) -> HttpResponseBase:
    """With the `version` of one that is private or unlisted, its revisions are listed too."""
    _, state = admit(request, slug)
    return cached_response(
        request,
        ("history.json", slug, page, state),
        lambda: TypeAdapter(History).dump_json(load_history(slug, state, page)),
        "application/json",
    )


history_json = Endpoint(
    "/boards/{slug}/history",
    "history",
    "A suite's revisions, newest first",
    {200: History, 404: Problem, 422: Problem},
    _history_json,
    answers_head=False,
)


@public_page
def feed(request: HttpRequest, slug: str) -> HttpResponse:
    selection, state = admit(request, slug)
    selection = Selection(slug, selection.version)
    key = ("feed", selection, state)
    return cached_response(request, key, lambda: _feed(selection, state), Atom1Feed.content_type)


def _feed(selection: Selection, state: SuiteState) -> bytes:
    slug, board = selection.slug, cached_board(selection, state)
    found = load_history(slug, state, 1)
    names, page = _names(found), absolute(board_url(selection, "history"))
    atom = Atom1Feed(
        _in_xml(f"{board.title}: history"),
        page,
        None,
        feed_url=absolute(board_url(selection, "feed")),
        feed_guid=_urn(slug, ""),
        author_name=_in_xml(settings.SITE_NAME),
    )
    for event in found.events:
        context = {"event": event, "details": event.details, "profile_names": names}
        said = unescape(strip_tags(render_to_string("history/event.html", context)))
        permalink = board_url(replace(selection, version=None, revision=event.revision))
        atom.add_item(
            _in_xml(" ".join(said.split())),
            f"{page}#revision-{event.revision}" if STATIC_BUILD.get() else absolute(permalink),
            # Readers take a summary for HTML.
            escape(
                _in_xml(event.reason or f"Revision {event.revision}, of version {event.version}.")
            ),
            unique_id=_urn(slug, str(event.revision)),
            updateddate=event.at,
        )
    return atom.writeString("utf-8").encode()


def _urn(slug: str, part: str) -> str:
    """The same wherever the site is served, and in every static build."""
    return uuid5(NAMESPACE_URL, f"{settings.SITE_NAME}/{slug}/{part}").urn


def _in_xml(text: str) -> str:
    return NOT_IN_XML.sub(" ", text)


def _names(history: History) -> dict[str, str]:
    named = {each for event in history.events for each in _profiles_in(event)}
    profiles = public_profiles(Profile.objects.filter(pk__in=named))
    names = {profile.id: wording.full_name(profile) for profile in profiles.values()}
    uses = Counter(names.values())
    return {key: name if uses[name] == 1 else f"{name} ({key})" for key, name in names.items()}


def _profiles_in(event: Event) -> Iterator[str]:
    yield from (change.profile for change in event.effect or ())
    for name, value in event.details.items():
        if name == "profile":
            yield value
        elif name in ("profiles", "attempts", "filled", "described", "repriced") and not isinstance(
            value, int
        ):
            yield from value
