from collections.abc import Iterator, Mapping
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse

from heldout.boards.analysis.overview import Summary
from heldout.boards.analysis.runs import ProfileRuns, PublicRun
from heldout.boards.analysis.settings import as_text
from heldout.boards.values import PublicProfile, Row
from leaderboard.boards.gate import admit_to_profile
from leaderboard.boards.profiles import details_of, find_profile
from leaderboard.boards.runs import runs_of
from leaderboard.boards.selection import Selection, SuiteState
from leaderboard.boards.summaries import summary_if_sound
from leaderboard.page_cache import cached_response
from leaderboard.pages.errors import public_page
from leaderboard.pages.links import board_url, to_copy
from leaderboard.pages.ranking import prices_of
from leaderboard.pages.rendering import render_page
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
        return board_url(self._following, "badge", self.row.profile.id)

    @property
    def badge_markdown(self) -> str:
        # IDs, unlike names, hold nothing that could end the link.
        label = f"{self.row.profile.id} on {self.board.slug}"
        return f"[![{label}]({to_copy(self.badge_url)})]({to_copy(board_url(self._following))})"

    @property
    def _following(self) -> Selection:
        return Selection(self.board.slug)


@public_page
def profile(request: HttpRequest, profile_id: str) -> HttpResponse:
    states, found = admit_to_profile(request, profile_id), find_profile(profile_id)
    key = ("profile", found, *states.items())
    return cached_response(request, key, lambda: _render(found, states))


def _render(profile: PublicProfile, states: Mapping[str, SuiteState]) -> bytes:
    details, results = details_of(profile), list(_results(profile, states))
    return render_page(
        "profile.html",
        profile=profile,
        details=details,
        tables={"Settings": _as_pairs(details.settings), "Limits": _as_pairs(details.limits)},
        results=results,
        prices=prices_of(result.row for result in results),
        badges=list({result.board.slug: result for result in reversed(results)}.values())[::-1],
    )


def _results(profile: PublicProfile, states: Mapping[str, SuiteState]) -> Iterator[BoardResult]:
    versions = SuiteVersion.objects.filter(entries__profile=profile.id).select_related("suite")
    for version in versions.order_by("suite__slug", "-pk"):
        slug = version.suite.slug
        if slug in states and states[slug].opens_at(version) <= states[slug].revision:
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
