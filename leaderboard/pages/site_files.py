"""The logo, the favicon and Plotly's script."""

from importlib.resources import files

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect

from leaderboard.rendering.errors import public_page
from leaderboard.rendering.page_cache import FOR_GOOD, INERT, REVALIDATE, cached_response
from leaderboard.web.static_files import logo_url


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
