"""The JSON API: the features' read-only routes, uploads, and the API's own description."""

from ninja import NinjaAPI, Router

from leaderboard.api import description, evaluations, problems, runners, uploads
from leaderboard.pages import board, compare, history, home, profile, task, task_table
from leaderboard.pages.categories import CATEGORIES
from leaderboard.pages.outcomes import OUTCOMES
from leaderboard.pages.reliability import RELIABILITY
from leaderboard.pages.tradeoffs import PROGRESS, TRADEOFFS

# Each is served as JSON and as CSV, and is kept in a static copy.
TABLE_VIEWS = (TRADEOFFS, CATEGORIES, RELIABILITY, OUTCOMES, PROGRESS)

# In the order of the API's docs.
ENDPOINTS = (
    board.ranking_json,
    *task_table.DOWNLOADS,
    board.ranking_csv,
    *(view.csv_endpoint() for view in TABLE_VIEWS),
    compare.compare_json,
    compare.plan_json,
    compare.effects_json,
    PROGRESS.json_endpoint(),
    *(view.json_endpoint() for view in TABLE_VIEWS if view is not PROGRESS),
    task.task_json,
    history.history_json,
    profile.runs_json,
    home.boards_json,
    home.overview_json,
)


def _read_only_router() -> Router:
    router = Router(tags=["boards"])
    for path, name, summary, responses, handler, openapi_extra, answers_head in ENDPOINTS:
        router.get(
            path,
            response=responses,
            operation_id=name,
            url_name=name,
            summary=summary,
            openapi_extra=openapi_extra,
        )(handler)
        if answers_head:
            router.api_operation(["HEAD"], path, url_name=name, include_in_schema=False)(handler)
    return router


api = NinjaAPI(
    title="Heldout",
    version="1",
    description=description.INTRODUCTION,
    urls_namespace="api",
    docs=description.Docs(),
)
api.add_router("", _read_only_router())
api.add_router("", uploads.router)
api.add_router("", evaluations.router)
api.add_router("/runner", runners.router)
api.add_router("", description.router)
problems.explain_errors(api)
