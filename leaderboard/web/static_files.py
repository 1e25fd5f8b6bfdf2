"""Static URLs that change with their file, so that browsers can keep each for good."""

import hashlib
from functools import cache
from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import StaticFilesStorage
from django.templatetags.static import static
from django.urls import reverse


class VersionedStaticStorage(StaticFilesStorage):
    def url(self, name: str | None) -> str:
        return super().url(name) + _version_query(name)


@cache
def _version_query(name: str) -> str:
    path = finders.find(name)
    if not path or not Path(path).is_file():
        return ""
    return "?v=" + hashlib.sha256(Path(path).read_bytes()).hexdigest()[:10]


def logo_url() -> str:
    logo = settings.SITE_LOGO
    return f"{reverse('logo')}?v={logo.digest}" if logo else static("heldout/icon.svg")
