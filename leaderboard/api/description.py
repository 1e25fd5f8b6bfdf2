"""What the API says about itself: the interactive docs, and the native artifact's schema."""

import json
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from ninja import NinjaAPI, Router
from ninja.openapi.docs import Swagger

from heldout.formats.native.fields import json_schema

INTRODUCTION = (
    "Reading a board needs no token. To upload, get a token at [/submit/](/submit/), "
    "and give it under **Authorize**. An error is JSON with a `detail` that says why."
)

router = Router(tags=["formats"])


class Docs(Swagger):
    default_settings = {
        **Swagger.default_settings,
        # So that it asks nothing of any other site.
        "validatorUrl": None,
        # Its deep links sit inside buttons, where a screen reader cannot reach them.
        "deepLinking": False,
        "defaultModelsExpandDepth": 0,
    }

    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        """Ninja's own would load Swagger UI from a CDN, since Ninja is not an installed app."""
        settings = json.dumps(self.settings | {"url": self.get_openapi_url(api, kwargs)})
        return render(request, "api/docs.html", {"swagger_settings": settings})


@router.get(
    "/schema",
    response=dict[str, Any],
    operation_id="schema",
    url_name="schema",
    summary="The native artifact's JSON Schema",
)
def schema(request: HttpRequest) -> JsonResponse:
    return JsonResponse(json_schema(), json_dumps_params={"indent": 2})
