"""What holds for every page of the admin."""

import re

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission, User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from selectolax.lexbor import LexborHTMLParser

from heldout.suites.model_cards import ModelSpec
from heldout.suites.profiles import ProfileSpec
from leaderboard.admin import site
from leaderboard.admin.display import list_url, page_url
from leaderboard.admin.reading_admin import ReadingAdmin
from runs.access import grants, tokens, visibility
from runs.evaluations.requests import ask
from runs.ledger.verifying import verify
from runs.model_cards import set_models
from runs.models import Profile
from runs.profiles.requests import request_profile
from runs.uploads.submissions import ask_to_withdraw
from tests.admin.visiting import client_of, staff_with, texts
from tests.evaluations.conftest import PlayedRunner
from tests.factories import calibrate_with, make_profile, make_suite, make_user, outcomes, submit

ADMINS = {model: each for model, each in site._registry.items() if isinstance(each, ReadingAdmin)}


def fill(name):
    """Rows for every list, and one for each queue."""
    suite = make_suite(name).suite
    user, trusted = make_user(name, name), make_user(f"{name}-trusted", name, trusted=True)
    rows = outcomes(make_profile(name, trusted), "PPF")
    submit(user, rows, name)
    published = submit(trusted, rows, name)
    verify(published, trusted, "Checked.")
    calibrate_with({"empty": outcomes(None, "FFF")}, published.version)
    ask_to_withdraw(published, trusted, "Wrong model.")
    grants.request_access(make_user(f"{name}-new"), suite)
    grants.accept_invitation(user, grants.invite(suite))
    tokens.create_token(user, [suite], "CI", 30)
    request_profile(user, ProfileSpec(id=f"{name}-next", model="Next"))
    set_models([ModelSpec(model=f"Model {name}", name="Plum")])
    ask(user, published.version, ProfileSpec(id=f"{name}-asked", model="Asked"))
    PlayedRunner(suite, f"{name}-box").claim()
    visibility.share(make_suite(name, version="draft", visibility="private").suite)


def action_urls():
    for model, pages in ADMINS.items():
        yield from (list_url(model, action.name) for action in pages.list_actions)
        yield from (page_url(model.objects.last(), action.name) for action in pages.row_actions)


def test_signing_in_goes_through_allauth(client):
    for send in (client.get, client.post):
        assert send("/admin/login/").url.startswith("/accounts/login/")
    hops = client.get("/admin/runs/upload/", follow=True).redirect_chain
    assert hops[-1][0] == "/accounts/login/?next=%2Fadmin%2Fruns%2Fupload%2F"


def test_staff_get_no_stock_login_form_to_guess_passwords_with():
    response = staff_with().post("/admin/login/", {"username": "admin", "password": "guess"})
    assert response.url == "/admin/"


def test_a_submitter_is_refused_plainly(sam):
    response = client_of(sam).get("/admin/", follow=True)
    assert (response.status_code, len(response.redirect_chain)) == (403, 1)


def test_the_index_leads_to_what_is_waiting(owner):
    fill("one")
    page = owner.get("/admin/")
    queues = LexborHTMLParser(page.text).css(".queue h3 a")
    assert texts(page, ".queue .size") == ["1"] * 5
    for queue in queues:
        assert len(texts(owner.get(queue.attributes["href"]), "#result_list tbody tr")) == 1
    clerk = staff_with("view_grant").get("/admin/")
    assert texts(clerk, ".queue h3") == ["1 Access requests"]


@pytest.mark.slow
def test_every_link_works_and_no_page_has_an_inline_script(owner):
    fill("one")
    seen, waiting = set(), ["/admin/"]
    while waiting:
        url = waiting.pop()
        page = owner.get(url)
        assert page.status_code == 200, url
        tree = LexborHTMLParser(page.text)
        assert not tree.css("script:not([src]), [onclick], [onchange]"), url
        links = {
            re.split(r"\?(_change|next=)", node.attributes["href"])[0]
            for node in tree.css("a[href]")
        }
        fresh = {link for link in links if link.startswith("/admin/")} - seen
        seen |= fresh
        waiting += [link for link in fresh if "/1/history/" in link or "history" not in link]
    assert {list_url(model) for model in ADMINS} <= seen


def test_a_viewer_can_do_nothing():
    fill("one")
    views = Permission.objects.filter(codename__startswith="view_")
    viewer = staff_with(*views.values_list("codename", flat=True))
    for url in action_urls():
        assert (viewer.get(url).status_code, viewer.post(url).status_code) == (403, 403), url
    for model in ADMINS:
        for url in (list_url(model), page_url(model.objects.last())):
            assert texts(viewer.get(url), ".act") == [], url


def test_an_action_needs_a_csrf_token(owner):
    fill("one")
    strict = client_of(User.objects.get(username="admin"), enforce_csrf_checks=True)
    assert {strict.post(url).status_code for url in action_urls()} == {403}
    assert not LogEntry.objects.exists()


def test_not_even_a_superuser_edits_or_deletes_a_row_directly(owner):
    fill("one")
    for model in ADMINS:
        row = model.objects.last()
        for url in (list_url(model, "add"), page_url(row), page_url(row, "delete")):
            assert owner.post(url, {"post": "yes"}).status_code == 403, url


@pytest.mark.parametrize("path", ["runs/upload/999/approve/", "runs/profile/%00/retire/"])
def test_an_action_on_no_row_is_not_found(owner, path):
    assert owner.post(f"/admin/{path}").status_code == 404
    assert Profile.objects.get().standing.retired_at is None


def test_lists_make_no_query_for_a_row_and_load_no_totals(owner):
    def queries(url):
        with CaptureQueriesContext(connection) as captured:
            assert owner.get(url).status_code == 200
        statements = [query["sql"] for query in captured]
        assert not [sql for sql in statements if '"totals"' in sql or "runs_proposal" in sql]
        return len(statements)

    urls = ["/admin/", *map(list_url, ADMINS)]
    fill("one")
    before = {url: queries(url) for url in urls}
    fill("two")
    assert {url: queries(url) for url in urls} == before
