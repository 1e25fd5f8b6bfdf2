"""A large or sparse board is worked on in parts. Their size must change no figure."""

import json
import random

import pytest

from heldout.faults import Refused
from leaderboard.rendering import page_cache
from tests.factories import make_suite, outcomes, publish
from tests.upkeep.test_stored_formats import assert_holds

pytestmark = pytest.mark.django_db

VIEWS = ["", "/categories", "/tradeoffs", "/reliability", "/outcomes", "/effects", "/cells.json"]


@pytest.mark.parametrize("rules", [{"min_coverage": 0}, {"missing": "fail"}, {"metric": "score"}])
def test_small_blocks_give_the_same_figures_as_one(client, monkeypatch, rules):
    draw = random.Random(1)
    tasks = [{"key": f"k{n}", "category": "ABC"[n % 3], "group": f"g{n // 2}"} for n in range(90)]
    make_suite(tasks=tasks, rules=rules)
    publish(
        [
            {"profile": f"p{profile}", "task": task["key"], "total_tokens": draw.randrange(3)}
            | draw.choice([{"score": 0}, {"score": 0.5}, {"score": 1}, {"outcome": "ungraded"}])
            for profile in range(14)
            for task in draw.sample(tasks, 90 if profile < 2 else 5) * 2
        ]
    )

    def answers():
        page_cache.clear()
        return [json.loads(client.get(f"/api/v1/boards/demo{view}").getvalue()) for view in VIEWS]

    whole = answers()
    for name in (
        "boards.cells.BLOCK",
        "boards.grid.BLOCK",
        "stats.pairs.PAIRS_AT_ONCE",
        "stats.pairs.VALUES_AT_ONCE",
    ):
        monkeypatch.setattr(f"heldout.{name}", 30)
    assert_holds(answers(), whole, "answers")


def test_a_version_takes_no_more_profiles_than_the_limit(monkeypatch):
    monkeypatch.setenv("HELDOUT_MAX_PROFILES", "2")
    version, rows = make_suite(), [row for name in "abc" for row in outcomes(name, "P")]
    with pytest.raises(Refused, match=r"results\.jsonl has more profiles than the limit of 2"):
        publish(rows)
    publish(rows[:2])
    with pytest.raises(Refused, match="would have more profiles than the limit of 2"):
        publish(rows[2:])
    publish(outcomes("a", "FF"))
    assert version.entries.count() == 2
