"""/submit/: what it shows depends on how far the user has come."""

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_http_methods, require_safe

from heldout.faults import Refused
from heldout.limits import Limits
from leaderboard.portal.private_pages import Refusal, form_page, private, signed_in
from leaderboard.portal.upload_forms import SubmitForm, versions_open_to
from leaderboard.portal.upload_rights import AccessForm, access_page
from runs.access.grants import Forbidden, suites_open_to
from runs.artifacts.storage import StoreUnavailable
from runs.uploads.submissions import receive


@private
@require_http_methods(["GET", "HEAD", "POST"])
def submit(request: HttpRequest) -> HttpResponseBase:
    if request.method == "POST":
        return _take_file(request)
    user = request.user
    if not isinstance(user, User):
        return render(request, "portal/welcome.html")
    if not versions_open_to(user).exists():
        return access_page(request, user, AccessForm(user))
    slug, label = (request.GET.get(name, "") for name in ("suite", "version"))
    return _upload_page(request, SubmitForm(user, slug=slug, label=label))


@private
@require_safe
def example_file(request: HttpRequest) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="made-up-example.csv"'}
    return HttpResponse(render_to_string("portal/example.csv"), "text/csv", headers=headers)


@signed_in
def _take_file(request: HttpRequest, user: User) -> HttpResponse:
    if not suites_open_to(user).exists():
        raise Forbidden("You have no right to upload to any suite yet. Ask for access first.")
    form = SubmitForm(user, request.POST, request.FILES)
    if not form.is_valid():
        return _upload_page(request, form)
    version, file = form.cleaned_data["version"], form.cleaned_data["file"]
    try:
        received = receive(user, version, file, file.name, form.options(), dry_run=True)
    except (Refused, StoreUnavailable) as refusal:
        return _upload_page(request, form, refusal)
    return redirect("upload", received.upload.public_id)


def _upload_page(
    request: HttpRequest, form: SubmitForm, refusal: Refusal | None = None
) -> HttpResponse:
    limits = Limits.from_environment()
    return form_page(request, "portal/submit.html", form, refusal, limits=limits)
