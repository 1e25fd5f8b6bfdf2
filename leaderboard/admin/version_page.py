"""A version's own page: where it stands, what it needs, and what can be done to it."""

from typing import Any

from django.contrib.auth.models import User

from leaderboard.actions import board_actions, evaluation_actions, grading_actions, version_actions
from leaderboard.actions.browser import offered
from leaderboard.admin.attention import needs_of, upload_url, view_url
from leaderboard.admin.display import page_url
from tasks.models import SuiteVersion

SECTIONS = {
    "Results": (*evaluation_actions.WAYS_TO_START, version_actions.take_prices),
    "Tasks and grading": (
        board_actions.make_next_version,
        version_actions.download_manifest,
        grading_actions.dismiss,
        grading_actions.show_calibration,
        *grading_actions.VERSION_CORRECTIONS,
    ),
    "Publishing": (
        version_actions.make_secret_link,
        version_actions.edit_descriptions,
        version_actions.close_for_uploads,
        version_actions.open_for_uploads,
        version_actions.open_history,
        version_actions.make_private,
    ),
}
ACTIONS = (
    version_actions.launch_board,
    board_actions.write_next_version,
    *(action for actions in SECTIONS.values() for action in actions),
)


def version_context(version: SuiteVersion, user: User) -> dict[str, Any]:
    usable = offered(user, ACTIONS, version)
    buttons = {it.name: (page_url(version, it.name), it) for it in usable}
    sections = {
        name: [buttons[it.name] for it in actions if it.name in buttons]
        for name, actions in SECTIONS.items()
    }
    may_see_links = any(map(user.has_perm, ["runs.view_sharelink", "runs.change_sharelink"]))
    links = version.suite.links.filter(revoked_at=None).order_by("pk")
    return {
        "needs": needs_of(version, user),
        "board_url": view_url("board", version),
        "upload_url": upload_url(version, user),
        "launch": buttons.get(version_actions.launch_board.name),
        "sections": {name: own for name, own in sections.items() if own},
        # They open only what is private.
        "links": links if may_see_links and version.visibility == "private" else (),
    }
