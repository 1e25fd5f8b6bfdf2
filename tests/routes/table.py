"""Every route, as the URL configuration spells it, and what it answers to whom."""

import re

from django.urls import URLResolver, get_resolver

VIEWS = ("compare", "categories", "tradeoffs", "reliability", "outcomes", "progress")
PICTURES = ("chart.svg", "chart.png", "cost.svg", "cost.png", "preview.png", "heatmap.svg")
# The same for everyone.
PUBLIC = {
    "": 200,
    "boards/<slug>/": 200,
    "boards/<slug>/history/": 200,
    "boards/<slug>/badges/<profile_id>.svg": 200,
    "boards/<slug>/tasks/<task_id>/": 200,
    **{f"boards/<slug>/{view}/": 200 for view in VIEWS},
    **{f"boards/<slug>/{page}/": 200 for page in ("tasks", "share", "embed")},
    **{f"boards/<slug>/{file}": 200 for file in (*PICTURES, "history.atom")},
    "boards/<slug>/ticked/": 302,
    "boards/<slug>/switch/": 302,
    "sitemap.xml": 200,
    "robots.txt": 200,
    "api/v1/boards": 200,
    "api/v1/overview": 200,
    **{f"api/v1/boards/<slug>/{view}.csv": 200 for view in ("ranking", *VIEWS[1:])},
    "profiles/<profile_id>/": 200,
    "methodology/": 200,
    "healthz": 200,
    "readyz": 200,
    "logo": 404,
    "favicon.ico": 302,
    "vendor/plotly.min.js": 200,
    "api/v1/": 404,
    "api/v1/docs": 200,
    "api/v1/schema": 200,
    "api/v1/openapi.json": 200,
    "api/v1/boards/<slug>": 200,
    "api/v1/boards/<slug>/history": 200,
    "api/v1/boards/<slug>/effects": 200,
    "api/v1/boards/<slug>/plan": 200,
    "api/v1/boards/<slug>/profiles/<profile_id>/runs": 200,
    "api/v1/boards/<slug>/tasks/<task_id>": 200,
    **{f"api/v1/boards/<slug>/{view}": 200 for view in VIEWS},
    "api/v1/boards/<slug>/cells.csv": 200,
    "api/v1/boards/<slug>/cells.json": 200,
    "api/v1/boards/<slug>/attempts.csv": 200,
    "api/v1/boards/<slug>/attempts.json": 200,
}
# Of those, the ones that an embargo closes.
PER_TASK = {route for route in PUBLIC if re.search(r"/(cells\.|attempts\.|tasks/<|heatmap)", route)}

ROLES = ("visitor", "submitter", "rival", "admin")
LOGIN = "login"
_ATTEMPT = "runs/<int:run_id>/attempts/<int:position>"
_UPLOAD = "submit/uploads/<uuid:public_id>"
_EVALUATION = "submit/evaluations/<uuid:public_id>"
_STEPS = ("agent", "progress", "release", "results")
RUNNER = ["api/v1/runner/claim", *(f"api/v1/runner/evaluations/<id>/{step}" for step in _STEPS)]

# A method, and then the answer to each role. The token is the submitter's, and so is the upload,
# which is in review and so cannot be tried again or withdrawn.
PRIVATE = {
    "api/v1/boards/<slug>/uploads": ("POST", 401, 202, 202, 202),
    "api/v1/boards/<slug>/uploads/check": ("GET", 401, 204, 204, 204),
    "api/v1/uploads/<id>": ("GET", 401, 200, 404, 200),
    # The site grades the upload's answers.
    "api/v1/uploads/<id>/compare": ("GET", 401, 403, 404, 403),
    "api/v1/boards/<slug>/evaluations": ("GET", 401, 200, 200, 200),
    "api/v1/evaluations/<id>": ("GET", 401, 200, 404, 200),
    "api/v1/evaluations/<id>/cancel": ("POST", 401, 200, 404, 200),
    # Only a runner's token opens these.
    **dict.fromkeys(RUNNER, ("POST", 401, 401, 401, 401)),
    "submit/evaluations/": ("GET", LOGIN, 200, 200, 200),
    "submit/evaluations/new/": ("GET", LOGIN, 200, 200, 200),
    f"{_EVALUATION}/": ("GET", LOGIN, 200, 404, 200),
    f"{_EVALUATION}/status": ("GET", LOGIN, 200, 404, 200),
    f"{_EVALUATION}/cancel/": ("POST", LOGIN, 302, 404, 404),
    "boards/<slug>/quality/": ("GET", LOGIN, 404, 404, 200),
    "boards/<slug>/failures/": ("GET", LOGIN, 404, 404, 200),
    "boards/<slug>/failures/<int:run_id>/<int:position>/": ("GET", LOGIN, 404, 404, 200),
    "boards/<slug>/search/": ("GET", LOGIN, 404, 404, 200),
    # Anyone but the owner is sent on to the task's public page.
    "boards/<slug>/tasks/<task_id>/attempts/": ("GET", 302, 302, 302, 200),
    "boards/<slug>/tasks/<task_id>/attempts/pair/": ("GET", LOGIN, 404, 404, 200),
    "runs/<int:run_id>/": ("GET", LOGIN, 200, 404, 200),
    f"{_ATTEMPT}/": ("GET", LOGIN, 200, 404, 200),
    f"{_ATTEMPT}/export": ("GET", LOGIN, 404, 404, 200),
    f"{_ATTEMPT}/correct/": ("POST", LOGIN, 403, 404, 400),
    "shared/<secret>/": ("GET", 404, 404, 404, 404),
    "submit/": ("GET", 200, 200, 200, 200),
    "submit/example.csv": ("GET", 200, 200, 200, 200),
    "submit/access/": ("GET", LOGIN, 200, 200, 200),
    "submit/invitations/<secret>/": ("GET", 200, 200, 200, 200),
    "submit/uploads/": ("GET", LOGIN, 200, 200, 200),
    f"{_UPLOAD}/": ("GET", LOGIN, 200, 404, 200),
    f"{_UPLOAD}/status": ("GET", LOGIN, 200, 404, 200),
    f"{_UPLOAD}/artifact": ("GET", 404, 200, 404, 200),
    f"{_UPLOAD}/confirm/": ("POST", LOGIN, 302, 404, 404),
    f"{_UPLOAD}/answer/": ("POST", LOGIN, 400, 404, 404),
    f"{_UPLOAD}/retry/": ("POST", LOGIN, 400, 404, 404),
    f"{_UPLOAD}/withdraw/": ("POST", LOGIN, 400, 404, 404),
    "submit/tokens/": ("GET", LOGIN, 200, 200, 200),
    "submit/tokens/<int:token_id>/revoke/": ("POST", LOGIN, 302, 404, 404),
    "submit/profiles/": ("GET", LOGIN, 200, 200, 200),
    "submit/profiles/new/": ("GET", LOGIN, 200, 200, 200),
    "accounts/login/": ("GET", 200, 302, 302, 302),
    "accounts/logout/": ("GET", 302, 200, 200, 200),
    "accounts/signup/": ("GET", 200, 302, 302, 302),
    "accounts/inactive/": ("GET", 200, 200, 200, 200),
    "accounts/password/change/": ("GET", LOGIN, 200, 200, 200),
    "accounts/password/set/": ("GET", LOGIN, 302, 302, 302),
    "accounts/join/<secret>/": ("GET", 404, 404, 404, 404),
    "accounts/github/login/": ("GET", 404, 404, 404, 404),
    "accounts/github/login/callback/": ("GET", 404, 404, 404, 404),
    "accounts/github/signup/": ("GET", 404, 404, 404, 404),
    "accounts/github/cancelled/": ("GET", 404, 404, 404, 404),
}


def all_routes(patterns=None, prefix=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(entry, URLResolver):
            yield from all_routes(entry.url_patterns, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern)


def admin_routes():
    """These share one rule, so a new one is tested without being listed."""
    return [route for route in all_routes() if route.startswith("admin/")]


def address_of(route, arguments):
    path = re.sub(r"\(\?P(<\w+>)[^)]*\)", r"\1", route).replace("^", "").replace("$", "")
    if "evaluations/<" in route:
        arguments = arguments | dict.fromkeys(["id", "public_id"], arguments["evaluation"])
    # The other run is the one with failures.
    path = path.replace("/failures/<int:run_id>", "/failures/<int:other_run_id>")
    is_pair = route.endswith(("<slug>/compare", "/plan"))
    path += "?a=alpha&b=beta" if is_pair else "?" * (route in PUBLIC)
    path += "?against=alpha" * route.endswith("<id>/compare")
    path += "to=board" * route.endswith(("/ticked/", "/switch/"))
    path += "?pick=<run_id>.1&pick=<other_run_id>.1" * route.endswith("/pair/")
    return "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda found: str(arguments[found[1]]), path)
