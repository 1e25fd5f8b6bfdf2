from django.apps import AppConfig
from django.conf import settings


class LeaderboardConfig(AppConfig):
    name = "leaderboard"

    def ready(self) -> None:
        if settings.REDIS_URL:
            import leaderboard.site.celery  # noqa: F401
