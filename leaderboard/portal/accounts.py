"""allauth's adapters and forms, for a site that keeps no email address and has any host name."""

from typing import Any

from allauth.account import forms as account
from allauth.account.adapter import DefaultAccountAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from django import forms
from django.core.exceptions import ImproperlyConfigured
from django.core.validators import RegexValidator
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

# ASCII alone, so that no name on a board can pass for another.
USERNAME_VALIDATORS = [
    RegexValidator(
        r"\A[A-Za-z0-9][A-Za-z0-9._-]{0,38}\Z",
        "Use up to 39 of A-Z a-z 0-9 . _ - and begin with a letter or a digit.",
    )
]


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_blacklisted": "This name is reserved. Choose another.",
        "username_taken": "This name is taken. Choose another.",
        "username_password_mismatch": "The user name or the password is wrong.",
        "too_many_login_attempts": "Too many failed attempts. Try again in five minutes.",
    }

    def get_client_ip(self, request: HttpRequest) -> str:
        try:
            return str(super().get_client_ip(request))
        except ImproperlyConfigured:
            # The request came through fewer proxies than the site has.
            return str(request.META["REMOTE_ADDR"])

    def is_safe_url(self, url: str) -> bool:
        """Only paths on this site: allauth would trust every host in ALLOWED_HOSTS."""
        return url_has_allowed_host_and_scheme(url, allowed_hosts=None)

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("submit")

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        """Without allauth's Host header, which a client could vary to start a new count."""
        return str(credentials.get("username", "")).upper().lower()


class GitHubAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        sociallogin.email_addresses = []

    def populate_user(self, request: HttpRequest, sociallogin: Any, data: dict[str, Any]) -> Any:
        return super().populate_user(request, sociallogin, {"username": data.get("username")})

    def get_connect_redirect_url(self, request: HttpRequest, socialaccount: Any) -> str:
        return reverse("submit")


PUBLIC_NAME = "This is public: boards show it beside the results that you submit."
PASSWORD_RULES = "At least 10 characters. Not a common password, only digits, or like your name."
# By field: its label and its help.
WORDING = {
    "login": ("User name", ""),
    "username": ("User name", PUBLIC_NAME),
    "password": ("Password", ""),
    "oldpassword": ("Current password", ""),
    "password1": ("Password", PASSWORD_RULES),
    "password2": ("Password again", ""),
}


class Reworded(forms.BaseForm):
    labels: dict[str, str] = {}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        for name, field in self.fields.items():
            label, field.help_text = WORDING[name]
            field.label = self.labels.get(name, label)
            field.widget.attrs.pop("placeholder", None)
            field.widget.attrs["autocapitalize"] = "none"


class LoginForm(Reworded, account.LoginForm):  # type: ignore[misc]
    pass


class SignupForm(Reworded, account.SignupForm):  # type: ignore[misc]
    pass


class GitHubSignupForm(Reworded, account.BaseSignupForm):  # type: ignore[misc]
    """Stands in for allauth's own, which cannot do without an email field."""

    def __init__(self, sociallogin: Any, **options: Any) -> None:
        self.sociallogin = sociallogin
        super().__init__(**options | {"initial": {"username": sociallogin.user.username}})

    def save(self, request: HttpRequest) -> Any:
        return get_adapter().save_user(request, self.sociallogin, form=self)


class ChangePasswordForm(Reworded, account.ChangePasswordForm):  # type: ignore[misc]
    labels = {"password1": "New password", "password2": "New password again"}


class SetPasswordForm(Reworded, account.SetPasswordForm):  # type: ignore[misc]
    pass
