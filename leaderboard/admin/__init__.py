"""The Django admin. Importing a module registers its pages with the site."""

# ruff: noqa: F401
from leaderboard.admin import (
    evaluation_pages,
    people_pages,
    profile_pages,
    result_pages,
    suite_pages,
    task_pages,
)
from leaderboard.admin.site import site

__all__ = ["site"]
