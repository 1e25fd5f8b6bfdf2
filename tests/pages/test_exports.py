import json

import pytest

from heldout.faults import Refused
from leaderboard.exports import export
from tests.factories import make_profile, make_suite, outcomes, publish
from tests.pages.reading import csv_of

pytestmark = pytest.mark.django_db
API = "/api/v1/boards/demo"


def exported(**options):
    return b"".join(export("demo", **options))


def test_an_attempt_has_exactly_its_public_fields():
    make_suite(tasks=1)
    measures = {"input_tokens": 7, "output_tokens": 3, "cached_tokens": 2, "turns": 4}
    measures |= {"wall_seconds": 1.5, "cost_usd": 0.25, "tool_calls": 0, "cache_write_tokens": 1}
    measures |= {"finished_at": "2030-01-02T03:04:05Z", "summary_true": False, "cause": "timeout"}
    publish(outcomes("alpha", "F", **measures) + outcomes("alpha", "U", reason="budget"))
    undated, dated = json.loads(exported(what="attempts"))
    place = {"profile": "alpha", "task": "01", "group": None, "attempt": 2}
    result = {"outcome": "failed", "score": None, "reason": None, "total_tokens": 10}
    assert dated == place | result | measures
    assert (undated["attempt"], undated["reason"], undated["total_tokens"]) == (1, "budget", None)


def test_a_cell_has_its_own_interval_and_not_run_is_no_cell(client):
    make_suite()
    publish(outcomes("alpha", "PU-") + outcomes("alpha", "F"))
    graded, ungraded = csv_of(client.get(f"{API}/cells.csv"))
    assert (graded["rate"], graded["n"], graded["cost_usd"]) == ("0.5", "2", "")
    assert float(graded["interval_low"]) == pytest.approx(0.094531, abs=1e-6)
    assert (ungraded["rate"], ungraded["ungraded"]) == ("", "1")


def test_the_ranking_keeps_its_released_columns_in_their_places():
    released = """profile model provider harness harness_version reviewer retired rank rank_best
    rank_worst rate interval_low interval_high effective_n floor tasks passed failed graded ungraded
    total_tokens mean_wall_seconds cost_usd attempts_with_tokens attempts_with_time
    attempts_with_cost submitters runs verified_runs verification owner_runs name organisation
    released url open_weights estimated_cost_usd attempts_with_estimate"""
    make_suite()
    publish(outcomes("alpha", "PFP", cost_usd=0.25))
    heading, row = (line.split(",") for line in exported(format="csv").decode().splitlines())
    assert heading[:38] == released.split()
    assert row[heading.index("cost_per_attempt")] == "0.25"


def test_the_command_and_the_api_give_the_same_bytes(client, monkeypatch):
    monkeypatch.setattr("leaderboard.exports.BATCH", 2)
    make_suite()
    assert json.loads(exported(what="cells")) == []
    publish(outcomes("alpha", "PFP"))
    assert client.get(API).content == exported()
    for what in ("cells", "attempts"):
        assert len(json.loads(exported(what=what))) == 3
        for format in ("json", "csv"):
            response = client.get(f"{API}/{what}.{format}")
            assert response.getvalue() == exported(what=what, format=format)


@pytest.mark.parametrize("model", ["=1+1", "+1", "-1", "@SUM(A1)"])
def test_a_formula_stays_text_in_csv(model):
    make_suite()
    publish(outcomes(make_profile(model=model), "PFP"))
    assert exported(format="csv").decode().splitlines()[1].startswith(f"alpha,'{model},")
    assert json.loads(exported())["rows"][0]["model"] == model


@pytest.mark.parametrize(
    "options", [{"slug": "other"}, {"what": "prompts"}, {"format": "xml"}, {"revision": 9}]
)
def test_a_refusal_comes_before_the_first_byte(options):
    make_suite()
    with pytest.raises(Refused):
        export(**{"slug": "demo", **options})


def test_openapi_describes_what_is_served(client):
    make_suite()
    publish(outcomes("alpha", "PFP"))
    description = client.get("/api/v1/openapi.json").json()
    schemas = description["components"]["schemas"]
    served = {
        "BoardDocument": json.loads(exported()),
        "CellRecord": json.loads(exported(what="cells"))[0],
        "PublicAttempt": json.loads(exported(what="attempts"))[0],
    }
    for name, document in served.items():
        assert list(schemas[name]["properties"]) == list(document)
    operation = description["paths"]["/api/v1/boards/{slug}/cells.csv"]["get"]
    assert list(operation["responses"]["200"]["content"]) == ["text/csv"]
    kinds = {each["name"]: each["schema"]["type"] for each in operation["parameters"]}
    assert kinds["revision"] == "integer"
