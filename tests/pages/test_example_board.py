import pytest

from tests.pages.reading import html_of, texts

ROWS = [
    ("glm-5.1-opencode-reviewer", 1, "11/12", "91.7% 64.6–98.5%", "898,290", "345.7 s"),
    ("glm-5.2-opencode-reviewer", 2, "10/12", "83.3% 55.2–95.3%", "883,541", "285.6 s"),
    ("glm-5.1-opencode-solo", 3, "8/12", "66.7% 39.1–86.2%", "791,802", "359.6 s"),
    ("glm-5.2-opencode-solo", 3, "8/12", "66.7% 39.1–86.2%", "730,203", "333.1 s"),
    ("gpt-5-mini-pi-reviewer", 5, "6/10", "60.0% 31.3–83.2%", "24,080", "240.3 s"),
    ("claude-sonnet-claude-code-solo", 6, "5/12", "41.7% 19.3–68.0%", "13,064", "192.4 s"),
    ("gpt-5-mini-pi-solo", 7, "4/11", "36.4% 15.2–64.6%", "26,380", "246.8 s"),
    ("claude-sonnet-claude-code-reviewer", 8, "3/10", "30.0% 10.8–60.3%", "9,109", "151.2 s"),
]


def test_the_ranking(client, example):
    page = html_of(client.get(example))
    measures = [".passed", ".tokens", ".time"]
    columns = ["code", ".rank", measures[0], ".rate", *measures[1:]]
    found = zip(*(texts(page, f"#ranking tbody {column}") for column in columns), strict=True)
    assert list(found) == [(name, f"{rank} range 1–8", *rest) for name, rank, *rest in ROWS]
    assert texts(page, "#ranking .name")[0] == "GLM-5.1 / via OpenCode / Default reviewer"
    assert texts(page, ".measure.n")[3:5] == ["12", "10"]
    assert texts(page, "tbody .plot")[3:5] == ["", "at worst 50.0%"]


def test_the_per_task_table(client, example):
    page = html_of(client.get(example))
    assert texts(page, ".matrix thead code") == [row[0] for row in ROWS]
    assert texts(page, ".matrix tbody th") == [f"{n:02}" for n in range(1, 13)]
    cells = texts(page, ".matrix td")
    assert cells[0] == "100%, n=1, 491,534 tokens, 565.6 s"
    assert (len(cells), cells.count("not run")) == (96, 5)


def test_what_is_unknown_is_said_to_be(client, example):
    page = html_of(client.get(example))
    assert not page.css(".cost, .provenance")
    [once] = texts(page, "#ranking .footnote")
    assert "All results are self-reported." in once
    assert "Cost was not captured: unknown, not zero or free." in texts(page, "#guide")[0]
    assert texts(page, ".facts dd") == ["not recorded", "12", "8", "Pass rate"]


def test_the_guide_gives_grading_calibration_and_credit(client, example):
    guide = texts(html_of(client.get(example)), "#guide")[0]
    for words in ("mock server", "12 calibrated, as the owner declares", "VerticalBench"):
        assert words in guide


def test_the_json(client, example):
    board = client.get("/api/v1/boards/stripe-api-integration").json()
    facts = {"version": "1", "revision": 1, "tasks": 12, "metric": "pass_rate", "last_run": None}
    assert {name: board[name] for name in facts} == facts
    assert [(row["profile"], row["rank"]) for row in board["rows"]] == [row[:2] for row in ROWS]
    assert [row["rank_range"] for row in board["rows"]] == [[1, 8]] * 8
    first = {
        "model": "GLM-5.1",
        "harness": "OpenCode",
        "reviewer": "default",
        "rate": pytest.approx(11 / 12),
        "interval": pytest.approx([0.64612, 0.985135], abs=1e-6),
        "tasks": 12,
        "passed": 11,
        "graded": 12,
        "ungraded": 0,
        "total_tokens": 10779483,
        "mean_wall_seconds": pytest.approx(345.7, abs=0.05),
        "cost_usd": None,
    }
    assert {name: board["rows"][0][name] for name in first} == first


def test_it_names_the_leader_and_cannot_order_its_configurations(client, example):
    page = html_of(client.get(example))
    verdict = client.get("/api/v1/boards/stripe-api-integration").json()["verdict"]
    assert (verdict["finding"], verdict["cheapest"]) == ("unordered", None)
    best, value = texts(page, ".headline dd")
    assert best.startswith("GLM-5.1 (Default reviewer), 91.7% (self-reported) Not settled")
    assert value.startswith("Not settled")
    assert "Not settled: on 12 tasks, any of the 8 could be best." in verdict["text"]
    assert not page.css(".marks .peer, .marks .pick")


def test_it_flags_the_failures_that_used_no_tokens(client, example):
    page = html_of(client.get(example))
    assert texts(page, "#health h3")[0] == "11 failures used no tokens"
    assert texts(page, "#health dd")[:2] == ["83.3% (5/6 passed)", "60.0% (3/5 passed)"]
    assert {"6 failures with no tokens", "5 failures with no tokens"} <= set(
        texts(page, ".marks a")
    )


def test_home_gives_the_size_and_crowns_nobody(client, example):
    [entry] = [text for text in texts(html_of(client.get("/")), "main li") if "Stripe" in text]
    assert "12 tasks · 8 configurations · 91 attempts" in entry
    assert "any of the 8 could be best" in entry
    assert "GLM-5.1" in entry
