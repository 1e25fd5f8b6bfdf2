"""One profile: its settings, its results on every board, and its runs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from ninja import Field, Query
from pydantic_core import to_json

from heldout.boards.analysis.overview import Summary
from heldout.boards.analysis.runs import ProfileRuns, PublicRun
from heldout.boards.analysis.settings import as_text
from heldout.boards.refusals import NotFound
from heldout.boards.values import PublicProfile, Row
from heldout.boards.wording import cost_places
from heldout.suites.documents import NAME_PATTERN
from leaderboard.boards.build import summary_if_sound
from leaderboard.boards.evaluations import Evaluated, evaluations_of
from leaderboard.boards.gate import admit, admit_to_profile
from leaderboard.boards.links import board_url, to_copy
from leaderboard.boards.profiles import details_of, find_profile
from leaderboard.boards.runs import runs_of
from leaderboard.boards.selection import Selection, SuiteState, asked_page
from leaderboard.rendering.endpoints import BoardQuery, PageNumber, endpoint
from leaderboard.rendering.errors import public_page
from leaderboard.rendering.page_cache import cached_response, render_page
from leaderboard.rendering.ranking_table import prices_of
from tasks.models import SuiteVersion


class BoardResult(NamedTuple):
    board: Summary
    row: Row
    selection: Selection
    runs: ProfileRuns | None

    @property
    def shown_runs(self) -> list[PublicRun]:
        """The first, and the latest page of them, oldest first."""
        if self.runs is None:
            return []
        return [self.runs.first, *(run for run in self.runs.runs[::-1] if run.number > 1)]

    @property
    def runs_url(self) -> str:
        return board_url(self.selection, "api:runs", self.row.profile.id)

    @property
    def url(self) -> str:
        return board_url(self.selection)

    @property
    def badge_url(self) -> str:
        return board_url(self._newest_version, "badge", self.row.profile.id)

    @property
    def badge_markdown(self) -> str:
        # IDs, unlike names, hold nothing that could end the link.
        label = f"{self.row.profile.id} on {self.board.slug}"
        return (
            f"[![{label}]({to_copy(self.badge_url)})]({to_copy(board_url(self._newest_version))})"
        )

    @property
    def _newest_version(self) -> Selection:
        return Selection(self.board.slug)


class RunsQuery(BoardQuery):
    page: PageNumber = Field(default_factory=str)


@public_page
def profile(request: HttpRequest, profile_id: str) -> HttpResponse:
    states, found = admit_to_profile(request, profile_id), find_profile(profile_id)
    evaluated = evaluations_of(profile_id, states)
    key = ("profile", found, evaluated, *states.items())
    return cached_response(request, key, lambda: _render(found, states, evaluated))


@endpoint(
    "/boards/{slug}/profiles/{profile_id}/runs", "runs", "One profile's runs over time", ProfileRuns
)
def runs_json(
    request: HttpRequest, slug: str, profile_id: str, query: Query[RunsQuery]
) -> HttpResponseBase:
    selection, state = admit(request, slug)
    key = (selection.whole, state, profile_id, asked_page(vars(query)))
    is_name = re.fullmatch(NAME_PATTERN, profile_id)
    evaluated = evaluations_of(profile_id, {slug: state}) if is_name else ()

    def render() -> bytes:
        if not (found := is_name and runs_of(*key)):
            raise NotFound("This board has no run of such a profile.")
        counts = {it.version: it.counts for it in evaluated}.get(found.version, found.evaluations)
        return to_json(found.model_copy(update={"evaluations": counts})) + b"\n"

    return cached_response(request, ("runs.json", *key, evaluated), render, "application/json")


def _render(
    profile: PublicProfile, states: Mapping[str, SuiteState], evaluated: Sequence[Evaluated]
) -> bytes:
    details, results = details_of(profile), list(_results(profile, states))
    return render_page(
        "profile.html",
        profile=profile,
        details=details,
        tables={"Settings": _as_pairs(details.settings), "Limits": _as_pairs(details.limits)},
        results=results,
        evaluated=evaluated,
        cost_places=cost_places(result.row for result in results),
        prices=prices_of(result.row for result in results),
        badges=list({result.board.slug: result for result in reversed(results)}.values())[::-1],
    )


def _results(profile: PublicProfile, states: Mapping[str, SuiteState]) -> Iterator[BoardResult]:
    versions = SuiteVersion.objects.filter(entries__profile=profile.id).select_related("suite")
    for version in versions.order_by("suite__slug", "-pk"):
        slug = version.suite.slug
        if slug in states and states[slug].shows(version):
            selection, state = Selection(slug, version=version.label), states[slug]
            # The home page has usually made this one already.
            board = summary_if_sound(Selection(slug), state)
            if board and board.version != version.label:
                board = summary_if_sound(selection, state)
            if board:
                for row in (row for row in board.rows if row.profile.id == profile.id):
                    yield BoardResult(
                        board, row, selection, runs_of(selection, state, profile.id, 1)
                    )


def _as_pairs(table: Mapping[str, object]) -> list[tuple[str, str]]:
    return [(name, as_text(table[name])) for name in sorted(table)]
