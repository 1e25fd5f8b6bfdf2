"""Routes that are not pages: health checks and a few files."""

from importlib.metadata import version
from importlib.resources import files

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse

from leaderboard.page_cache import FOR_GOOD, REVALIDATE, cached_response
from leaderboard.pages.errors import public_page
from leaderboard.web.static_files import logo_url

PLOTLY_VERSION = version("plotly")
# An SVG that is opened by itself is a document of this site, and could otherwise run scripts.
INERT = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"


@public_page
def favicon(request: HttpRequest) -> HttpResponse:
    return HttpResponseRedirect(logo_url(), headers={"Cache-Control": REVALIDATE})


@public_page
def logo(request: HttpRequest) -> HttpResponse:
    if (image := settings.SITE_LOGO) is None:
        raise Http404
    # While hosts are restarted in turn, one may be asked for a logo that it does not have yet.
    lifetime = FOR_GOOD if request.GET.get("v") == image.digest else REVALIDATE
    headers = {"Cache-Control": lifetime, "Content-Security-Policy": INERT}
    return HttpResponse(image.content, image.content_type, headers=headers)


@public_page
def plotly_script(request: HttpRequest) -> HttpResponse:
    return cached_response(
        request,
        "plotly.js",
        lambda: (files("plotly") / "package_data" / "plotly.min.js").read_bytes(),
        "text/javascript; charset=utf-8",
        FOR_GOOD,
    )


def plotly_url() -> str:
    return f"{reverse('plotly')}?v={PLOTLY_VERSION}"
