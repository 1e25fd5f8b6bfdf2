"""Links with which invited staff choose their first password. Nothing of a link is stored."""

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.db.models import QuerySet

from heldout.faults import Refused, quoted


def awaited() -> QuerySet[User]:
    """The staff who have been invited, and have not come yet."""
    never_in = User.objects.filter(last_login=None, password__startswith=UNUSABLE_PASSWORD_PREFIX)
    return never_in.filter(is_staff=True, is_active=True)


def invite_to_join(username: str) -> tuple[User, str]:
    """Returns the account and its link's secret. An earlier link to it stops working."""
    user = awaited().filter(username=username).first()
    if user is None and User.objects.filter(username__iexact=username).exists():
        raise Refused(f"The name {quoted(username)} is taken.")
    user = user or User(username=username, is_staff=True)
    # The token is signed over this random value, so it ends when the password changes.
    user.set_unusable_password()
    user.save()
    return user, f"{user.pk}.{default_token_generator.make_token(user)}"


def invited_by(secret: str) -> User | None:
    number, _, token = secret.partition(".")
    is_number = number.isdecimal() and len(number) < 10
    user = awaited().filter(pk=int(number)).first() if is_number else None
    return user if default_token_generator.check_token(user, token) else None
