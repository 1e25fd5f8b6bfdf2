import gzip
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.http import HttpRequest
from django.test.utils import CaptureQueriesContext

from leaderboard.boards import build
from leaderboard.boards.selection import Selection, SuiteState
from leaderboard.rendering import page_cache
from leaderboard.web import turns
from tests.factories import make_suite, outcomes, publish

ADDRESSES = ["/", "/boards/demo/", "/api/v1/boards/demo"]


@pytest.fixture
def board(db):
    make_suite()
    publish(outcomes("alpha", "PFP"))


@pytest.mark.parametrize("address", ADDRESSES)
def test_a_cached_page_takes_one_query(client, board, address, django_assert_num_queries):
    plain = client.get(address, headers={"Accept-Encoding": "gzip;q=0"})
    with django_assert_num_queries(1):
        packed = client.get(address, headers={"Accept-Encoding": "br, gzip"})
    assert packed["Content-Encoding"] == "gzip"
    assert gzip.decompress(packed.content) == plain.content
    assert client.head(address).status_code == 200


@pytest.mark.parametrize("address", [*ADDRESSES, "/profiles/alpha/"])
def test_an_etag_holds_until_something_is_published(client, board, address):
    held = {"If-None-Match": client.get(address)["ETag"]}
    assert client.get(address, headers=held).status_code == 304
    publish(outcomes("alpha", "PPP"))
    assert client.get(address, headers=held).status_code == 200


def test_a_304_answers_a_list_of_etags_and_repeats_the_headers_for_caches(client, board):
    page = client.get("/boards/demo/")
    again = client.get("/boards/demo/", headers={"If-None-Match": f'"other", {page["ETag"]}'})
    assert (again.status_code, again.content) == (304, b"")
    assert all(again[name] == page[name] for name in ("ETag", "Cache-Control", "Vary"))


@pytest.mark.parametrize("address", [*ADDRESSES, "/profiles/alpha/", "/methodology/"])
def test_a_page_is_the_same_for_everyone(client, board, address):
    response = client.get(address, headers={"Host": "made-up.test"})
    assert "made-up.test" not in response.text
    assert response["Vary"] == "Accept-Encoding"
    assert not response.cookies


def test_made_up_queries_do_not_grow_the_cache(client, board):
    for address in ADDRESSES:
        client.get(address)
        before = len(page_cache.PAGES), len(build.BOARDS)
        for query in ("x=1", "version=", "category=x", "revision=9", "task_page=01", "task_page=9"):
            client.get(f"{address}?{query}")
        assert (len(page_cache.PAGES), len(build.BOARDS)) == before


def test_a_build_takes_the_same_queries_at_any_size_and_reads_no_private_text(client, board):
    make_suite("wide", tasks=40)
    publish([row for n in range(15) for row in outcomes(f"p{n}", "PF" * 20)], "wide")
    counts = set()
    for slug in ("demo", "wide"):
        with CaptureQueriesContext(connection) as queries:
            assert client.get(f"/boards/{slug}/").status_code == 200
        counts.add(len(queries))
        # Asking whether a task has answers reads none.
        statements = " ".join(query["sql"] for query in queries).replace('"answers" = ', "")
        for private in ('"prompt"', '"answers"', '"key"', '"instructions"', "runs_attempt"):
            assert private not in statements
    assert len(counts) == 1


def page(key, render):
    return page_cache.cached_response(HttpRequest(), key, render).content


def test_pages_are_bounded_by_bytes_and_the_least_recently_used_goes_first(monkeypatch):
    monkeypatch.setattr(page_cache, "ENTRY_BYTES", page_cache.PAGES.maxsize // 2 - 1000)
    for key in "abac":
        page(key, bytes)
    assert set(page_cache.PAGES) == {"a", "c"}
    monkeypatch.setattr(page_cache, "ENTRY_BYTES", page_cache.PAGES.maxsize - 1000)
    too_large = random.Random(0).randbytes(2000)
    assert page("d", lambda: too_large) == too_large
    assert set(page_cache.PAGES) == {"a", "c"}


def test_boards_are_bounded_by_bytes(client, board, monkeypatch):
    # A board counts one object for itself, and one for its row.
    monkeypatch.setattr(build, "OBJECT_BYTES", build.BOARDS.maxsize // 3)
    for rule in ("best", "latest"):
        assert client.get("/api/v1/boards/demo", {"attempts": rule}).status_code == 200
        assert len(build.BOARDS) == 1


def test_a_revision_is_built_once_whatever_names_it_and_the_last_one_is_let_go(client, board):
    client.get("/boards/demo/")
    publish(outcomes("alpha", "PPP"))
    for query in ("", "version=1", "revision=2", "version=1&revision=2", "category=made-up"):
        client.get(f"/boards/demo/?{query}")
    assert [each.revision for each in build.BOARDS.values()] == [2]


def test_past_the_queue_uncached_work_gets_503_and_cached_pages_go_on(client, board, monkeypatch):
    client.get("/boards/demo/")
    monkeypatch.setattr(turns, "_places", threading.BoundedSemaphore(1))
    download = client.get("/api/v1/boards/demo/cells.csv")
    for address in ("/boards/demo/outcomes/", "/api/v1/boards/demo/cells.csv"):
        refused = client.get(address)
        assert (refused.status_code, refused["Retry-After"]) == (503, "5")
    assert client.get("/boards/demo/").status_code == 200
    assert b"alpha" in download.getvalue()
    assert client.get("/boards/demo/outcomes/").status_code == 200


def test_unread_downloads_leave_room_for_pages(client, board):
    downloads = [client.get("/api/v1/boards/demo/cells.csv") for _ in range(turns.PLACES)]
    started = [download for download in downloads if download.status_code == 200]
    assert len(started) == turns.DOWNLOADS
    assert client.get("/boards/demo/outcomes/").status_code == 200
    assert all(b"alpha" in download.getvalue() for download in started)
    assert b"alpha" in client.get("/api/v1/boards/demo/cells.csv").getvalue()


def test_an_old_revision_and_the_lists_take_as_many_queries_at_any_size(client, db):
    def queries(*addresses):
        with CaptureQueriesContext(connection) as captured:
            assert {client.get(address).status_code for address in addresses} == {200}
        return len(captured)

    counts = []
    for size in (2, 6):
        for number in range(size):
            make_suite(slug := f"suite-{size}-{number}")
            publish([row for n in range(size) for row in outcomes(f"p{n}", "PPF")], slug)
        queries("/", "/profiles/p0/")
        publish([row for n in range(size + 1) for row in outcomes(f"p{n}", "FFP")], slug)
        counts.append((queries("/", "/profiles/p0/"), queries(f"/boards/{slug}/?revision=1")))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("kind", ["page", "board"])
def test_a_crowd_shares_one_build(kind, client, board, monkeypatch):
    client.get("/api/v1/boards/demo")
    [built] = build.BOARDS.values() if kind == "board" else [b"page"]
    key = Selection("other"), SuiteState(0, None)
    builds, arrived = [], threading.Semaphore(0)

    def slowly(*arguments):
        builds.append("built")
        for _ in range(8):
            arrived.acquire(timeout=1)
        return built

    def visit(_):
        arrived.release()
        return page("key", slowly) if kind == "page" else build.shared_board(*key)

    monkeypatch.setattr(build, "build_board", slowly)
    with ThreadPoolExecutor(8) as crowd:
        assert all(each is built or each == built for each in crowd.map(visit, range(8)))
    assert builds == ["built"]


def test_a_failed_build_is_tried_again():
    with pytest.raises(ZeroDivisionError):
        page("key", lambda: 1 / 0)
    assert page("key", lambda: b"page") == b"page"
