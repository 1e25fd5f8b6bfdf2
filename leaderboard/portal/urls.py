from django.urls import URLPattern, URLResolver, include, path

from leaderboard.portal import access, profiles, submit, tokens, uploads

_UPLOAD = "submit/uploads/<uuid:public_id>"

urlpatterns: list[URLPattern | URLResolver] = [
    path("submit/", submit.submit, name="submit"),
    path("submit/example.csv", submit.example_file, name="example_file"),
    path("submit/access/", access.access, name="access"),
    path("submit/invitations/<secret>/", access.invitation, name="invitation"),
    path("submit/uploads/", uploads.upload_list, name="uploads"),
    path(f"{_UPLOAD}/", uploads.upload_page, name="upload"),
    path(f"{_UPLOAD}/status", uploads.upload_status, name="upload_status"),
    path(f"{_UPLOAD}/confirm/", uploads.confirm, name="upload_confirm"),
    path(f"{_UPLOAD}/answer/", uploads.answer, name="upload_answer"),
    path(f"{_UPLOAD}/retry/", uploads.retry, name="upload_retry"),
    path(f"{_UPLOAD}/withdraw/", uploads.withdraw, name="upload_withdraw"),
    path(f"{_UPLOAD}/artifact", uploads.artifact, name="upload_artifact"),
    path("submit/tokens/", tokens.tokens, name="tokens"),
    path("submit/tokens/<int:token_id>/revoke/", tokens.revoke, name="token_revoke"),
    path("submit/profiles/", profiles.own_profiles, name="own_profiles"),
    path("submit/profiles/new/", profiles.ask_for_profile, name="profile_request"),
    path("accounts/", include("leaderboard.portal.account_urls")),
]
