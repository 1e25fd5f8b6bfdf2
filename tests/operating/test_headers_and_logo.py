import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.factories import make_suite
from tests.routes.planting import plant
from tests.routes.table import PRIVATE, PUBLIC, address_of, admin_routes

pytestmark = pytest.mark.django_db

SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


@pytest.mark.slow
def test_a_cdn_may_keep_boards_and_nothing_private(client):
    world = plant()

    def cache_control(route):
        return client.get(address_of(route, world.arguments))["Cache-Control"]

    # The form of ticked rows only redirects.
    for route in ["", *(each for each in PUBLIC if "boards/" in each and PUBLIC[each] != 302)]:
        assert cache_control(route) == "public, max-age=0, s-maxage=10, must-revalidate", route
    for user in (None, world.users["admin"]):
        if user:
            client.force_login(user)
        for route in [*PRIVATE, admin_routes()[0], "nowhere/"]:
            assert "no-store" in cache_control(route), route


@pytest.mark.parametrize(
    ("content", "kind"), [(SVG, "image/svg+xml"), (b"\x89PNG\r\n\x1a\n...", "image/png")]
)
def test_the_logo_is_in_the_masthead_and_the_tab_and_runs_no_script(
    client, settings, settings_from, tmp_path, content, kind
):
    (tmp_path / "logo").write_bytes(content)
    settings.SITE_LOGO = settings_from(HELDOUT_LOGO=tmp_path / "logo")["SITE_LOGO"]
    page = LexborHTMLParser(client.get("/").text)
    address = page.css_first(".brand img").attributes["src"]
    assert page.css_first("link[rel=icon]").attributes["href"] == address
    assert client.get("/favicon.ico")["Location"] == address
    logo = client.get(address)
    assert (logo.content, logo["Content-Type"]) == (content, kind)
    assert {"sandbox", "default-src 'none'"} <= set(logo["Content-Security-Policy"].split("; "))
    assert "immutable" in logo["Cache-Control"]
    assert "immutable" not in client.get("/logo?v=other")["Cache-Control"]


@pytest.mark.parametrize(
    ("path", "origin"), [("", "*"), ("/evaluations", None), ("/uploads/check", None)]
)
def test_only_public_reads_are_open_to_other_sites(db, client, path, origin):
    make_suite()
    assert client.get(f"/api/v1/boards/demo{path}").get("Access-Control-Allow-Origin") == origin
