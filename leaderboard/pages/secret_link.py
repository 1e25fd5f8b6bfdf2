"""Where a secret link leads. Its secret stays out of every later address."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from heldout.boards.refusals import NotFound
from leaderboard.boards.gate import LINKS
from leaderboard.boards.selection import Selection
from leaderboard.pages.errors import public_page
from leaderboard.pages.links import board_url
from runs.access.grants import digest_of
from runs.models import ShareLink


@public_page
def secret_link(request: HttpRequest, secret: str) -> HttpResponse:
    link = ShareLink.objects.filter(digest=digest_of(secret)).select_related("suite").first()
    versions = list(link.suite.versions.all()) if link else []
    drafts = [version for version in versions if version.visibility == "private"]
    if link and drafts and not link.revoked_at:
        request.session[LINKS] = sorted({*request.session.get(LINKS, []), link.pk})
        label = drafts[-1].label if len(versions) > 1 else None
        return redirect(board_url(Selection(link.suite.slug, label)))
    # A colleague's bookmark still works after the launch.
    if link and any(version.visibility == "public" for version in versions):
        return redirect(board_url(Selection(link.suite.slug)))
    raise NotFound("This link has been revoked, or never existed. Ask for another.")
