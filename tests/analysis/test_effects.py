import random
from itertools import combinations

import pytest

from heldout.boards.analysis.effects import matched_pairs
from runs.corrections.redaction import redact_profile
from runs.models import Profile
from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts

API, PAGE = "/api/v1/boards/demo/effects", "/boards/demo/compare/"


def pairs_of(*profiles):
    found = matched_pairs({at: {"model": "M", **each} for at, each in enumerate(profiles)})
    return {name: pairs.tolist() for name, pairs in found.items()}


def test_hashing_finds_the_same_pairs_as_comparing_all_with_all():
    draw = random.Random(5)
    names = ("model", "harness", "reviewer", "tools", "limits.turns")
    profiles = [
        {name: draw.choice("xy") for name in names if draw.random() < 0.9} for _ in range(80)
    ]
    expected = set()
    for (a, ours), (b, theirs) in combinations(enumerate(profiles), 2):
        unlike = [name for name in names if ours.get(name) != theirs.get(name)]
        if len(unlike) == 1 and ours.keys() == theirs.keys():
            expected.add((unlike[0], a, b))
    found = matched_pairs(dict(enumerate(profiles)))
    assert len(expected) > 50
    assert {(name, *sorted(pair)) for name in found for pair in found[name].tolist()} == expected


def test_the_baseline_comes_second():
    assert pairs_of({"reviewer": "default"}, {"reviewer": "none"}) == {"reviewer": [[0, 1]]}
    assert pairs_of({"harness": "direct"}, {"harness": "Axe"}) == {"harness": [[1, 0]]}
    assert pairs_of({"settings.t": "0.25"}, {"settings.t": "0.5"}) == {"settings.t": [[1, 0]]}


def test_a_version_belongs_to_its_harness_and_differs_only_if_both_record_it():
    versions = [{"harness": "Loom", "harness_version": version} for version in ("1.10", "1.9")]
    assert pairs_of(*versions, {"harness": "Loom"}) == {"harness": [[0, 1]]}


def test_a_hash_of_other_settings_is_not_one_setting():
    assert pairs_of({"settings.variant": "0a1b2c"}, {"settings.variant": "3d4e5f"}) == {}


def test_the_reviewer_effect_is_on_minus_off_whichever_ranks_higher(client, db):
    make_suite(tasks=8)
    results = {"m-on": "PPPPPPPP", "m-off": "FFFFFFFP", "n-on": "PFFFFFFF", "n-off": "PPFFFFFF"}
    for name, letters in results.items():
        is_on = name.endswith("on")
        make_profile(name, model=name[0], reviewer="default" if is_on else "none")
        publish(outcomes(name, letters, total_tokens=150 if is_on else 100))
    reviewer = client.get(API).json()["effects"][0]
    assert [(p["a"], p["difference"], p["tokens"]["difference"]) for p in reviewer["pairs"]] == [
        ("m-on", 0.875, 50),
        ("n-on", -0.125, 50),
    ]
    assert "harness" in reviewer["pairs"][0]["unrecorded"]
    assert texts(html_of(client.get(PAGE)), ".summing-up")[0] == (
        "With a reviewer, the pass rate was higher in 1 and lower in 1 of 2 pairs "
        "(−12.5 to +87.5 points); 1 is decisive (1 higher, 0 lower)."
    )

    for name in ("m-on", "n-on"):
        redact_profile(Profile.objects.get(pk=name), ["tools"], None, "It held a key.")
    assert [effect["setting"] for effect in client.get(API).json()["effects"]] == ["model"]


def test_many_pairs_are_paged_and_all_are_counted(client, db):
    make_suite()
    publish([row for n in range(12) for row in outcomes(f"p{n}", "PPF")])
    pages = [client.get(API, {"setting": "model", "page": page}).json() for page in (1, 2)]
    listed = {(p["a"], p["b"]) for page in pages for p in page["effects"][0]["pairs"]}
    overview = client.get(API).json()["effects"][0]
    assert (len(listed), overview["paging"]["total"], len(overview["pairs"])) == (66, 66, 6)
    assert "Pairs 51–66 of 66" in main_text(client.get(PAGE, {"setting": "model", "page": 2}))


@pytest.mark.parametrize(("rows", "words"), [([], "has none"), (outcomes("a", "P"), "has one")])
def test_a_board_with_nothing_to_compare(client, db, rows, words):
    make_suite()
    if rows:
        publish(rows)
    assert words in main_text(client.get(PAGE))
    assert client.get(API).json()["effects"] == []
