"""Rows that the owner ran or verified: the filter, and the rule that ranks only those."""

import json

import pytest
from selectolax.lexbor import LexborHTMLParser

from heldout.faults import Refused
from heldout.formats.options import Options
from leaderboard.static_copy.crawling import Crawl
from runs.ledger.verifying import has_any_to_verify, verify
from runs.uploads.review import withdraw
from tests.admin.visiting import client_of
from tests.factories import make_profile, make_suite, make_user, outcomes, publish, submit
from tests.pages.reading import csv_of, html_of, main_text, texts, words_in

pytestmark = pytest.mark.django_db
CHECKED, RULE = "?verification=checked", {"ranked": "checked"}
TASKS = [{"key": f"key-{n}", "category": "web"} for n in (1, 2, 3)]


def fill_board(**fields):
    make_suite(tasks=TASKS, **fields)
    publish(outcomes("own", "PFF") + outcomes("mixed", "PPF"))
    publish(outcomes("mixed", "PFP"), options=Options(run="again"), reported=True)
    verify(publish(outcomes("verified", "PPF"), reported=True).upload, None)
    return publish(outcomes("claimed", "PPP"), reported=True).upload


def ranks(client, query=""):
    rows = client.get(f"/api/v1/boards/demo{query}").json()["rows"]
    return {row["profile"]: row["rank"] for row in rows}


def test_the_filter_narrows_every_view(client):
    fill_board()
    assert ranks(client, CHECKED) == {"verified": 2, "own": 4}
    attempts = csv_of(client.get(f"/api/v1/boards/demo/attempts.csv{CHECKED}"))
    assert {row["profile"] for row in attempts} == {"verified", "own"}
    for page in ("", "embed/", "tasks/", "share/"):
        assert "claimed" not in main_text(client.get(f"/boards/demo/{page}{CHECKED}"))
    drawn = " ".join(words_in(client.get(f"/boards/demo/chart.svg{CHECKED}")))
    assert "results that the owner ran or verified" in drawn
    assert "claimed" not in drawn
    refused = client.get("/api/v1/boards/demo?verification=yes")
    assert (refused.status_code, "'checked'" in refused.text) == (400, True)


def test_the_menu_is_there_only_where_it_makes_a_difference(client):
    fill_board()
    for query, links in (("", 2), (CHECKED, 2), ("?only=own,verified", 0), ("?only=mixed", 0)):
        assert len(html_of(client.get(f"/boards/demo/{query}")).css("#results-menu a")) == links


@pytest.mark.parametrize("undo", [lambda it: verify(it, None), lambda it: withdraw(it, None, "No")])
@pytest.mark.parametrize(("letters", "more"), [("PF-", {"cost_usd": 0.01}), ("PFP", {})])
def test_filling_in_or_continuing_a_checked_run_unchecks_it(client, letters, more, undo):
    def rows(letters, **fields):
        return [row | {"id": row["task"]} for row in outcomes("own", letters, **fields)]

    make_suite()
    verify(publish(rows("PF-")).upload, None)
    later = publish(rows(letters, **more), reported=True).upload
    make_suite(version="2", carry_from="1")
    for version in "12":
        assert not ranks(client, f"{CHECKED}&version={version}")
    assert ranks(client, f"{CHECKED}&revision=2")
    assert "self-reported" in main_text(client.get("/boards/demo/"))
    assert has_any_to_verify(later)

    undo(later)
    make_suite(version="3", carry_from="2")
    for version in "123":
        assert ranks(client, f"{CHECKED}&version={version}")


def test_a_suite_can_rank_only_checked_rows(client):
    claimed = fill_board(rules=RULE)
    assert list(ranks(client).items()) == [
        *(("verified", 1), ("own", 2), ("claimed", None), ("mixed", None))
    ]
    page = html_of(client.get("/boards/demo/"))
    assert texts(page, "#ranking h3") == ["Self-reported"]
    assert texts(page, "#verdict")[0].startswith("Best verified,")
    assert client.get("/api/v1/boards").json()["boards"][0]["leaders"] == ["verified"]
    assert "unranked · self-reported" in client.get("/boards/demo/badges/claimed.svg").text
    (category,) = client.get("/api/v1/boards/demo/categories").json()["categories"]
    assert [row["rank"] for row in category["rows"]] == [1, 2, None, None]
    for view in ("", "categories/", "compare/?a=claimed&b=own", "share/", "reliability/"):
        text = main_text(client.get(f"/boards/demo/{view}")).lower()
        assert "incomplete" not in text
        assert "covers too few" not in text

    verify(claimed, None)
    assert ranks(client)["claimed"] == 1


def test_the_static_copy_follows_the_rule(tmp_path):
    fill_board(rules=RULE)
    files = dict(Crawl("https://example.org", tmp_path).files())
    page = LexborHTMLParser(files["boards/demo/index.html"])
    assert texts(page, "#ranking h3") == ["Self-reported"]
    assert not page.css("#results-menu")
    assert json.loads(files["api/v1/boards/demo.json"])["ranked"] == 2


def test_a_preview_promises_no_rank_that_the_rule_withholds():
    make_suite(rules=RULE)
    make_profile()
    sam = make_user(suite="demo")
    upload = submit(sam, outcomes("alpha", "PPP"), dry_run=True)
    text = main_text(client_of(sam).get(f"/submit/uploads/{upload.public_id}/"))
    assert "Would be unranked" in text
    assert "run or verified all of its results" in text


def test_the_rule_is_kept_until_a_new_version_says_otherwise():
    assert "ranked" not in make_suite("plain").rules_data
    fill_board(rules=RULE)
    assert make_suite(tasks=TASKS).rules.ranked == "checked"
    with pytest.raises(Refused, match="frozen"):
        make_suite(tasks=TASKS, rules={"ranked": "all"})
    assert make_suite(tasks=TASKS, version="2").rules.ranked == "checked"
    assert make_suite(tasks=TASKS, version="3", rules={"ranked": "all"}).rules.ranked == "all"
