from django.urls import path

from leaderboard.attempts import (
    attempt_page,
    failure_pages,
    quality_page,
    run_page,
    search_page,
    task_page,
)

_ATTEMPT = "runs/<int:run_id>/attempts/<int:position>"
_TASK = "boards/<slug>/tasks/<task_id>/attempts"

urlpatterns = [
    path("boards/<slug>/quality/", quality_page.quality_page, name="task_quality"),
    path("boards/<slug>/failures/", failure_pages.failures_page, name="failures"),
    path(
        "boards/<slug>/failures/<int:run_id>/<int:position>/",
        failure_pages.group_page,
        name="failure_group",
    ),
    path("boards/<slug>/search/", search_page.search_page, name="attempt_search"),
    path(f"{_TASK}/", task_page.task_page, name="task_attempts"),
    path(f"{_TASK}/pair/", task_page.pair_page, name="attempt_pair"),
    path("runs/<int:run_id>/", run_page.run_page, name="run_attempts"),
    path(f"{_ATTEMPT}/", attempt_page.attempt_page, name="attempt"),
    path(f"{_ATTEMPT}/export", attempt_page.export, name="attempt_export"),
    path(f"{_ATTEMPT}/correct/", attempt_page.correct, name="attempt_correct"),
]
