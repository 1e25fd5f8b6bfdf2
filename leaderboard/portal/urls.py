from typing import Any

from allauth.account import views as account
from allauth.socialaccount import views as social
from allauth.socialaccount.providers.github import views as github
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponseBase
from django.urls import URLPattern, URLResolver, include, path

from leaderboard.portal import (
    joining,
    own_evaluations,
    own_profiles,
    own_tokens,
    own_uploads,
    submit,
    upload_rights,
)
from leaderboard.portal.private_pages import View, private


def _with_github(view: View) -> View:
    def if_configured(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if not settings.SOCIALACCOUNT_PROVIDERS:
            raise Http404
        return view(request, **arguments)

    return private(if_configured)


# Those of allauth's routes that work without a mail server.
_ACCOUNTS = [
    path("login/", private(account.login), name="account_login"),
    path("logout/", private(account.logout), name="account_logout"),
    path("signup/", private(account.signup), name="account_signup"),
    path("inactive/", private(account.account_inactive), name="account_inactive"),
    path("password/change/", private(account.password_change), name="account_change_password"),
    path("password/set/", private(account.password_set), name="account_set_password"),
    path("join/<secret>/", joining.join, name="join"),
    path("github/login/", _with_github(github.oauth2_login), name="github_login"),
    path("github/login/callback/", _with_github(github.oauth2_callback), name="github_callback"),
    path("github/signup/", _with_github(social.signup), name="socialaccount_signup"),
    path(
        "github/cancelled/",
        _with_github(social.login_cancelled),
        name="socialaccount_login_cancelled",
    ),
]

_EVALUATION = "submit/evaluations/<uuid:public_id>"
_UPLOAD = "submit/uploads/<uuid:public_id>"

urlpatterns: list[URLPattern | URLResolver] = [
    path("submit/", submit.submit, name="submit"),
    path("submit/example.csv", submit.example_file, name="example_file"),
    path("submit/access/", upload_rights.access, name="access"),
    path("submit/invitations/<secret>/", upload_rights.invitation, name="invitation"),
    path("submit/uploads/", own_uploads.upload_list, name="uploads"),
    path(f"{_UPLOAD}/", own_uploads.upload_page, name="upload"),
    path(f"{_UPLOAD}/status", own_uploads.upload_status, name="upload_status"),
    path(f"{_UPLOAD}/confirm/", own_uploads.confirm, name="upload_confirm"),
    path(f"{_UPLOAD}/answer/", own_uploads.answer, name="upload_answer"),
    path(f"{_UPLOAD}/retry/", own_uploads.retry, name="upload_retry"),
    path(f"{_UPLOAD}/withdraw/", own_uploads.withdraw, name="upload_withdraw"),
    path(f"{_UPLOAD}/artifact", own_uploads.artifact, name="upload_artifact"),
    path("submit/evaluations/", own_evaluations.evaluation_list, name="evaluations"),
    path("submit/evaluations/new/", own_evaluations.ask, name="evaluation_request"),
    path(f"{_EVALUATION}/", own_evaluations.evaluation_page, name="evaluation"),
    path(f"{_EVALUATION}/status", own_evaluations.evaluation_status, name="evaluation_status"),
    path(f"{_EVALUATION}/cancel/", own_evaluations.cancel, name="evaluation_cancel"),
    path("submit/tokens/", own_tokens.tokens, name="tokens"),
    path("submit/tokens/<int:token_id>/revoke/", own_tokens.revoke, name="token_revoke"),
    path("submit/profiles/", own_profiles.own_profiles, name="own_profiles"),
    path("submit/profiles/new/", own_profiles.ask_for_profile, name="profile_request"),
    path("accounts/", include(_ACCOUNTS)),
]
