"""The summaries that lists are made from. A change to one suite rebuilds one board."""

import logging
from collections.abc import Mapping
from threading import Condition

from cachetools import LRUCache, cached
from django.db import Error

from heldout.boards.analysis.overview import Summary, summary_of
from leaderboard.boards.build import OBJECT_BYTES, cached_board
from leaderboard.boards.selection import Selection, SuiteState

logger = logging.getLogger(__name__)


@cached(LRUCache(96 * 2**20, lambda it: (1 + len(it.rows)) * OBJECT_BYTES), condition=Condition())
def cached_summary(selection: Selection, state: SuiteState) -> Summary:
    return summary_of(cached_board(selection, state))


def last_with_results(board: Summary, state: SuiteState) -> Summary | None:
    """For an empty board, the newest earlier version that is not."""
    earlier = () if board.rows else board.versions[: board.versions.index(board.version)]
    found = (summary_if_sound(Selection(board.slug, label), state) for label in reversed(earlier))
    return next((each for each in found if each and each.rows), None)


def summary_if_sound(selection: Selection, state: SuiteState) -> Summary | None:
    """One board that cannot be built must not take a list of them with it."""
    try:
        return cached_summary(selection, state)
    except Error:
        raise
    except Exception:
        logger.exception("The board %s cannot be built", selection.slug)
        return None


def summaries_of(states: Mapping[str, SuiteState]) -> tuple[list[Summary], list[str]]:
    """Those with results first, by title; and the slugs of any that cannot be built."""
    found = {slug: summary_if_sound(Selection(slug), state) for slug, state in states.items()}
    shown = (last_with_results(it, states[slug]) or it for slug, it in found.items() if it)
    sound = sorted(shown, key=lambda it: (not it.rows, it.title.casefold()))
    return sound, [slug for slug, summary in found.items() if summary is None]
