from django.apps import AppConfig
from django.conf import settings
from django.contrib.auth.signals import user_logged_in


class LeaderboardConfig(AppConfig):
    name = "leaderboard"

    def ready(self) -> None:
        from runs.access.last_use import record_sign_in

        # This app is ready first, so the ID keeps Django's own receiver from being connected.
        user_logged_in.connect(record_sign_in, dispatch_uid="update_last_login")
        if settings.REDIS_URL:
            import leaderboard.site.celery  # noqa: F401
