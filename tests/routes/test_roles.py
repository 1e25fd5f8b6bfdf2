"""Every route as a visitor, the submitter, a rival submitter and an admin."""

import io

import pytest
from django.apps import apps
from django.db import transaction
from django.test import Client

from leaderboard.rendering import page_cache
from runs.models import JournalLine
from tests.factories import json_lines, make_profile, make_user, submit
from tests.routes.planting import MARKER, markers_in, plant, rows_of
from tests.routes.table import LOGIN, PRIVATE, PUBLIC, ROLES, address_of, admin_routes

pytestmark = pytest.mark.django_db


@pytest.fixture
def world():
    return plant()


def client_for(role, world):
    if role == "visitor":
        return Client()
    client = Client(headers={"Authorization": f"Bearer {world.tokens[role]}"})
    client.force_login(world.users[role])
    return client


def request(client, method, address):
    """Each request meets the site as it was planted."""
    with transaction.atomic():
        form = {"file": io.BytesIO(b"task,outcome\nx,passed\n")}
        response = client.post(address, form) if method == "POST" else client.get(address)
        journal = JournalLine.objects.count()
        transaction.set_rollback(True)
    return response, journal


def answer(response):
    to_login = response.status_code == 302 and "/login/?next=" in response["Location"]
    return LOGIN if to_login else response.status_code


@pytest.mark.slow
def test_public_routes_are_the_same_for_everyone(world):
    clients = [client_for(role, world) for role in ROLES]
    for route, status in PUBLIC.items():
        responses = [client.get(address_of(route, world.arguments)) for client in clients]
        assert {response.status_code for response in responses} == {status}, route
        assert len({response.getvalue() for response in responses}) == 1, route
        for response in responses:
            assert not response.cookies, route
            assert "cookie" not in response.get("Vary", "").lower(), route


@pytest.mark.parametrize("role", ROLES)
def test_private_routes_answer_each_role_as_listed(world, role):
    client = client_for(role, world)
    answers, expected = {}, {}
    for route, (method, *by_role) in PRIVATE.items():
        response, _ = request(client, method, address_of(route, world.arguments))
        answers[route], expected[route] = answer(response), by_role[ROLES.index(role)]
        if role in ("visitor", "rival"):
            assert not markers_in(response), route
        elif markers_in(response):
            assert "no-store" in response["Cache-Control"], route
    assert answers == expected


@pytest.mark.parametrize("role", ROLES)
def test_failures_and_search_show_secrets_to_the_admin_alone(world, role, caplog):
    client, shown = client_for(role, world), []
    for route in (each for each in PRIVATE if "/failures/" in each or "/search/" in each):
        address = address_of(route, world.arguments)
        for response in (
            client.get(address, follow=True),
            client.post(address, {"search": MARKER, "new_cause": "Mine"}, follow=True),
        ):
            shown.append(bool(markers_in(response)))
            assert MARKER not in str(response.redirect_chain)
    # The list takes no POST, and a search starts empty.
    assert shown == ([True, False, True, True, False, True] if role == "admin" else [False] * 6)
    assert MARKER not in caplog.text


@pytest.mark.parametrize("role", ROLES)
def test_the_admin_is_for_admins_alone(world, role):
    client, journal_before = client_for(role, world), JournalLine.objects.count()
    opened = 0
    for route in admin_routes():
        address = address_of(route, admin_arguments(route))
        for method in ["GET"] if role == "admin" else ["GET", "POST"]:
            response, journal = request(client, method, address)
            assert journal == journal_before, route
            if role == "admin":
                assert response.status_code in (200, 302, 403, 404, 405), route
                opened += response.status_code == 200
            else:
                assert response.status_code in (302, 403, 404), route
                assert not markers_in(response), route
    assert (opened > 50) == (role == "admin")


def admin_arguments(route):
    arguments = {"content_type_id": 1, "object_id": 1, "app_label": "runs", "url": "nowhere/"}
    if "object_id" in route and not route.startswith("admin/r/"):
        newest = apps.get_model(*route.split("/")[1:3]).objects.order_by("pk").last()
        arguments["object_id"] = newest.pk if newest else 1
    return arguments


def test_nothing_in_review_is_public(client, world):
    make_profile("gamma")
    addresses = [address_of(route, world.arguments) for route in PUBLIC] + ["/profiles/gamma/"]
    before = [client.get(address).getvalue() for address in addresses]
    rows = json_lines(rows_of("gamma", "passed", "x") + rows_of("alpha", "failed", "x"))
    assert submit(make_user("newcomer", "demo"), rows).status == "in_review"
    page_cache.clear()
    assert [client.get(address).getvalue() for address in addresses] == before
