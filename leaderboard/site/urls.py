"""Every address of the site. The API, the admin and the private pages list their own."""

from django.urls import include, path

from leaderboard.admin import site as admin_site
from leaderboard.api import api
from leaderboard.pages import (
    badge,
    board,
    categories,
    compare,
    history,
    home,
    methodology,
    outcomes,
    picture_files,
    profile,
    reliability,
    sharing,
    site_files,
    task,
    task_table,
    tradeoffs,
)
from leaderboard.rendering import errors
from leaderboard.site import health

urlpatterns = [
    path("", home.home, name="home"),
    path("boards/<slug>/", board.board, name="board"),
    path("boards/<slug>/ticked/", board.ticked, name="ticked"),
    path("boards/<slug>/switch/", board.switch, name="switch"),
    path("boards/<slug>/tasks/", task_table.tasks, name="tasks"),
    path("boards/<slug>/progress/", tradeoffs.progress, name="progress"),
    path("boards/<slug>/share/", sharing.share, name="share"),
    path("boards/<slug>/embed/", sharing.embed, name="embed"),
    path("boards/<slug>/history.atom", history.feed, name="feed"),
    *(
        path(f"boards/<slug>/{file}", picture_files.picture, {"file": file}, name=file)
        for file in picture_files.FILES
    ),
    path("boards/<slug>/compare/", compare.compare, name="compare"),
    path("boards/<slug>/tradeoffs/", tradeoffs.tradeoffs, name="tradeoffs"),
    path("boards/<slug>/categories/", categories.categories, name="categories"),
    path("boards/<slug>/reliability/", reliability.reliability, name="reliability"),
    path("boards/<slug>/outcomes/", outcomes.outcomes, name="outcomes"),
    path("boards/<slug>/tasks/<task_id>/", task.task, name="task"),
    path("boards/<slug>/badges/<profile_id>.svg", badge.badge, name="badge"),
    path("boards/<slug>/history/", history.history, name="history"),
    path("api/v1/", api.urls),
    path("profiles/<profile_id>/", profile.profile, name="profile"),
    path("shared/<secret>/", sharing.secret_link, name="secret_link"),
    path("methodology/", methodology.methodology, name="methodology"),
    path("sitemap.xml", home.sitemap, name="sitemap"),
    path("robots.txt", home.robots, name="robots"),
    path("healthz", health.health, name="health"),
    path("readyz", health.readiness, name="readiness"),
    path("logo", site_files.logo, name="logo"),
    path("favicon.ico", site_files.favicon, name="favicon"),
    path("vendor/plotly.min.js", site_files.plotly_script, name="plotly"),
    path("admin/", admin_site.urls),
    path("", include("leaderboard.attempts.urls")),
    path("", include("leaderboard.portal.urls")),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
