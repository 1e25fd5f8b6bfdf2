"""Signed-in clients, and what they see."""

from django.contrib.auth.models import Permission, User
from django.test import Client
from selectolax.lexbor import LexborHTMLParser

from leaderboard.admin.display import list_url, page_url


def client_of(user, **options):
    client = Client(**options)
    client.force_login(user)
    return client


def staff_with(*codenames):
    user = User.objects.create_user(f"staff-{User.objects.count()}", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    return client_of(user)


def act(client, subject, action, **data):
    """Confirm an action on a row, or on a model's list, and return the page that follows."""
    address = list_url if isinstance(subject, type) else page_url
    response = client.post(address(subject, action), data, follow=True)
    if shown := not response.streaming and LexborHTMLParser(response.text).css_first(
        "[name=shown]"
    ):
        for file in (value for value in data.values() if hasattr(value, "seek")):
            file.seek(0)
        return act(client, subject, action, **data, shown=shown.attrs["value"])
    return response


def texts(response, selector):
    assert response.status_code == 200
    nodes = LexborHTMLParser(response.text).css(selector)
    return [" ".join(node.text(separator=" ").split()) for node in nodes]


def text(response):
    return texts(response, "main")[0]


def form_values(response):
    """What the browser would send if nothing were changed."""
    form = response.context["form"]
    return {field.name: str(field.value() or "").replace("\n", "\r\n") for field in form}
