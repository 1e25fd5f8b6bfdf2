"""What is private looks exactly like what does not exist."""

import io
import re

import pytest
from django.test import Client

from heldout.faults import Refused
from heldout.suites.model_cards import ModelSpec
from leaderboard.site.shortcut import Shortcut
from runs.access import tokens, visibility
from runs.model_cards import set_models
from runs.profiles.registry import retire_profile
from runs.uploads import review
from tasks.models import Suite
from tests.admin.visiting import client_of, staff_with
from tests.factories import make_profile, make_suite, make_user, outcomes, publish, submit
from tests.pages.reading import html_of, main_text, texts
from tests.routes.planting import markers_in, plant
from tests.routes.table import PRIVATE, PUBLIC, address_of

pytestmark = pytest.mark.django_db

# One PNG stands for all, since they are slow to draw.
ROUTES = [route for route in PUBLIC if not route.endswith(("chart.png", "cost.png"))]
OWN = [route for route in ROUTES if "<" in route]
LISTS = ["/", "/api/v1/boards", "/api/v1/overview", "/sitemap.xml", "/submit/access/", "/submit/"]


def seen(response):
    headers = {name: value for name, value in response.items() if name != "Expires"}
    return response.status_code, headers, response.getvalue()


def holder_of(secret):
    client = Client()
    assert client.get(f"/shared/{secret}/").status_code == 302
    return client


def strangers():
    """With an account, a token and a link, each for another suite."""
    other = make_suite("other", title="Other", visibility="private").suite
    user = make_user("stranger", "other")
    token = tokens.create_token(user, [other], "CI", 1)
    with_token = Client(headers={"Authorization": f"Bearer {token}"})
    return [Client(), client_of(user), with_token, holder_of(visibility.share(other))]


@pytest.mark.slow
def test_a_board_that_turns_private_is_as_one_that_never_was(caplog):
    world, outsiders = plant(), strangers()
    addresses = {route: address_of(route, world.arguments) for route in OWN}
    made_up = world.arguments | {"slug": "never", "profile_id": "nobody"}
    for route, address in addresses.items():
        assert Client().get(address).status_code == PUBLIC[route]
    suite = Suite.objects.get(slug="demo")
    visibility.set_visibility(suite.versions.get(), "private")
    secret = visibility.share(suite)
    insiders = [
        *(client_of(world.users["rival"]), staff_with(), holder_of(secret)),
        *(
            Client(headers={"Authorization": f"Bearer {it}"})
            for it in (world.tokens["rival"], secret)
        ),
    ]

    def assert_closed():
        for client in outsiders:
            for route in [*OWN, *(it for it in PRIVATE if it.endswith("/attempts/"))]:
                ours, none = (
                    client.get(address_of(route, it)) for it in (world.arguments, made_up)
                )
                assert ours.status_code == 404, route
                assert seen(ours) == seen(none), route
            for address in LISTS:
                page = client.get(address).text.replace("heldout demo", "")
                assert not re.search("demo|alpha", page, re.I), address

    assert_closed()
    for client in insiders:
        for route, address in addresses.items():
            response = client.get(address)
            assert response.status_code == PUBLIC[route], route
            assert response["Cache-Control"] == "private, no-store", route
            assert "Access-Control-Allow-Origin" not in response, route
            assert not markers_in(response), route
    assert_closed()
    assert secret not in caplog.text


def test_an_old_tag_gets_no_304_from_a_private_board(client):
    version = make_suite()
    tag = client.get("/boards/demo/")["ETag"]
    visibility.set_visibility(version, "private")
    assert client.get("/boards/demo/", headers={"If-None-Match": tag}).status_code == 404


def test_the_shortcut_keeps_nothing_that_needed_a_right(rf, monkeypatch):
    monkeypatch.setattr("leaderboard.site.shortcut.SHARED_SECONDS", 0)
    version, asking = make_suite(), Client()

    def django(environ, start_response):
        response = asking.get(environ["PATH_INFO"])
        start_response(f"{response.status_code} ", list(response.items()))
        return response

    def status(shortcut=Shortcut(django)):  # noqa: B008
        said = []
        shortcut(rf.get("/boards/demo/").environ, lambda line, _: said.append(line))
        return said[0][:3]

    assert status() == "200"
    visibility.set_visibility(version, "private")
    assert status() == "404"
    asking = staff_with()
    assert status() == "200"
    asking = Client()
    assert status() == "404"


def test_a_private_version_changes_no_byte_of_the_public_one(client):
    make_suite()
    publish(outcomes("alpha", "PPF") + outcomes("beta", "PFF"))
    arguments = {"slug": "demo", "profile_id": "alpha", "task_id": "01"}
    addresses = [address_of(route, arguments) for route in ROUTES]
    addresses += [
        f"/boards/demo/?{query}" for query in ("version=next", "revision=2", "revision=3")
    ]
    addresses += ["/profiles/unreleased/"]
    before = [seen(client.get(address)) for address in addresses]
    make_suite(version="next", title="Secret", visibility="private")
    publish(outcomes("unreleased", "PPP") + outcomes("alpha", "FFF"))
    staff = staff_with()
    for address in (
        "/boards/demo/?version=next",
        "/boards/demo/?revision=3",
        "/profiles/unreleased/",
    ):
        assert "Secret" in main_text(staff.get(address))
    assert "unreleased" in main_text(staff.get("/boards/demo/history/?version=next"))
    for address, then in zip(addresses, before, strict=True):
        assert seen(client.get(address)) == then, address
    assert staff.get("/boards/demo/").content == client.get("/boards/demo/").content


def test_an_unlisted_board_opens_by_address_and_is_in_no_list(client):
    make_suite(visibility="unlisted")
    publish(outcomes("alpha", "PPF"))
    assert html_of(client.get("/boards/demo/")).css("meta[name=robots][content=noindex]")
    for address in ("/", "/api/v1/boards", "/api/v1/overview", "/sitemap.xml", "/profiles/alpha/"):
        assert "/demo" not in (page := client.get(address)).text, address
        assert page.status_code == 200


@pytest.mark.parametrize("with_history", [False, True])
def test_the_owner_chooses_where_the_public_history_starts(client, with_history):
    version = make_suite(visibility="private")
    trial = publish(outcomes("unreleased", "PPP")).upload
    review.withdraw(trial, None, "Not for the launch.")
    publish(outcomes("alpha", "PPF"))
    visibility.set_visibility(version, "public", with_history=with_history)

    history = client.get("/api/v1/boards/demo/history").json()
    assert [event["revision"] for event in history["events"]] == [4, 3, 2, 1, 0][
        : 5 if with_history else 1
    ]
    page = main_text(client.get("/boards/demo/history/"))
    assert (
        ("There were earlier revisions" in page) == history["has_private_revisions"] != with_history
    )
    for address in (
        "/boards/demo/?revision=1",
        "/api/v1/boards/demo/attempts.csv?revision=1",
        "/profiles/unreleased/",
    ):
        assert client.get(address).status_code == (200 if with_history else 404)
        assert staff_with().get(address).status_code == 200
    assert ("unreleased" in client.get("/boards/demo/history.atom").text) == with_history
    assert texts(html_of(client.get("/boards/demo/?revision=4")), "#ranking code") == ["alpha"]


def test_a_submitter_elsewhere_cannot_find_or_use_a_private_profile():
    make_suite("draft", visibility="private"), make_suite(), make_profile("unreleased")
    publish(outcomes("unreleased", "PPP"), "draft")
    sam = make_user("sam", "demo")
    assert "unreleased" not in client_of(sam).get("/submit/").text
    assert "is not a registered profile" in submit(sam, outcomes("unreleased", "FFF")).errors[-1]
    token = tokens.create_token(sam, [Suite.objects.get(slug="demo")], "CI", 1)
    client, form = Client(headers={"Authorization": f"Bearer {token}"}), {"file": io.BytesIO(b"x")}
    ours, none = (
        client.post(f"/api/v1/boards/{slug}/uploads", form) for slug in ("draft", "never")
    )
    assert seen(ours) == seen(none)


def test_a_profile_registered_ahead_of_a_draft_has_no_public_page(client):
    make_profile("unreleased")
    assert client.get("/profiles/unreleased/").status_code == 200
    make_suite(visibility="private")
    assert client.get("/profiles/unreleased/").status_code == 404


def test_a_profile_registered_ahead_of_a_draft_is_not_shown_to_other_suites_submitters():
    make_suite("draft", visibility="private"), make_suite(), make_profile("unreleased")
    sam, dana = make_user("sam", "demo"), make_user("dana", "draft")
    make_profile("sams-own", sam)
    for user, shown in [(sam, {"sams-own"}), (dana, {"sams-own", "unreleased"})]:
        client = client_of(user)
        offered = texts(html_of(client.get("/submit/")), "[name=profile] optgroup option")
        assert set(offered) == shown
        for name in ("sams-own", "unreleased"):
            assert client.get(f"/profiles/{name}/").status_code == (200 if name in shown else 404)

    told = submit(sam, outcomes("unreleased", "PPP"), dry_run=True)
    page = html_of(client_of(sam).get(f"/submit/uploads/{told.public_id}/"))
    assert texts(page, "option[selected]") == ["unreleased"]
    assert submit(sam, outcomes("unreleased", "PPP")).status == "in_review"


def test_importing_a_manifest_again_undoes_no_decision(client):
    def status():
        return client.get("/boards/demo/").status_code

    version = make_suite()
    visibility.set_visibility(version, "private")
    make_suite(), make_suite(version="2")
    assert status() == 404
    make_suite(visibility="private"), make_suite(visibility="public")
    assert status() == 200
    make_suite(visibility="private")
    assert status() == 404


def test_a_link_for_one_draft_does_not_open_the_next():
    version = make_suite(visibility="private")
    colleague = holder_of(secret := visibility.share(version.suite))
    visibility.set_visibility(version, "public")
    with pytest.raises(Refused, match="no private version"):
        visibility.share(version.suite)
    make_suite(version="2", visibility="private")
    assert colleague.get(f"/shared/{secret}/").url == "/boards/demo/"
    assert colleague.get("/boards/demo/?version=2").status_code == 404


@pytest.mark.slow
def test_the_commands_draft_share_revoke_and_launch(site):
    (site.folder / "suite.toml").write_text(
        'slug="demo"\ntitle="D"\nvisibility="private"\n[[tasks]]\nkey="a"'
    )
    site.env["HELDOUT_URL"] = "http://evals.test"
    (site.folder / "r.csv").write_text("model,task,outcome\nplum,a,passed\n")
    for command in ("suite import suite.toml", "ingest r.csv --suite demo --create"):
        said = site.run(*command.split(), check=True).stderr
        assert "private. Sign in to see it at http://evals.test/boards/demo/?version=1" in said
    [link] = site.run("suite", "share", "demo", check=True).stdout.splitlines()
    assert link.startswith("http://evals.test/shared/")
    assert site.run("suite", "share", "demo", "--revoke", link).stdout == "Revoked 1 link.\n"
    assert "revisions before 2 stay private" in site.run("suite", "launch", "demo").stdout
    assert "is now private" in site.run("suite", "hide", "demo", "--suite-version", "1").stdout


def test_a_public_version_never_names_the_private_one_that_it_follows(client):
    make_suite(version="codename", visibility="private")
    publish(outcomes("alpha", "PPF"))
    make_suite(version="1", visibility="public", carry_from="codename")
    assert "66.7%" in main_text(client.get("/boards/demo/"))
    arguments = {"slug": "demo", "profile_id": "alpha", "task_id": "01"}
    for route in ROUTES:
        assert b"codename" not in client.get(address_of(route, arguments)).getvalue(), route


def test_what_left_a_board_before_its_launch_is_not_named_after_it(client):
    version = make_suite(visibility="private")
    review.withdraw(publish(outcomes("unreleased", "PPP")).upload, None, "Not for the launch.")
    publish(outcomes("alpha", "PPF"))
    visibility.set_visibility(version, "public")
    make_suite(version="2", visibility="private", carry_from="1")
    set_models([ModelSpec(model="unreleased", name="Unreleased 9")])
    retire_profile("unreleased"), retire_profile("alpha")
    for address in (
        "/boards/demo/history/",
        "/boards/demo/history.atom",
        "/api/v1/boards/demo/history",
    ):
        assert "unreleased" not in client.get(address).text.lower()
    assert "Retired the profile alpha" in main_text(client.get("/boards/demo/history/"))


def test_the_owners_pages_give_no_private_board_away(client):
    make_suite(visibility="private")
    for route in (it for it in PRIVATE if it.startswith("boards/")):
        arguments = {"task_id": "01", "run_id": 1, "other_run_id": 2, "position": 0}
        for asking in (client, client_of(make_user(f"user-{len(route)}"))):
            ours, none = (
                asking.get(address_of(route, arguments | {"slug": it})) for it in ("demo", "none")
            )
            assert (ours.status_code, ours.content) == (none.status_code, none.content), route


def test_an_owner_who_is_not_signed_in_is_shown_the_way(client):
    make_suite(visibility="private")
    assert texts(html_of(client.get("/")), "a[href='/admin/tasks/suiteversion/']") == ["the admin"]
    for slug in ("demo", "never-was"):
        assert b'href="/accounts/login/"' in client.get(f"/boards/{slug}/").content
