"""The page on which an invited staff member chooses a password."""

from http import HTTPStatus

from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from leaderboard.portal.accounts import SetPasswordForm
from leaderboard.portal.private_pages import form_page, posted, private
from runs.access.joining import invited_by

_SPENT = {
    "heading": "This invitation does not work",
    "message": "It has been used, has expired or never existed. Ask for another.",
}


@private
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, secret: str) -> HttpResponse:
    if (user := invited_by(secret)) is None:
        return render(request, "portal/refused.html", _SPENT, status=HTTPStatus.NOT_FOUND)
    form = SetPasswordForm(data=posted(request), user=user)
    if not form.is_valid():
        return form_page(request, "portal/join.html", form, invited=user)
    form.save()
    login(request, user)
    return redirect("admin:index")
