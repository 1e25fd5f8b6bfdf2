"""Models' details, and costs that are estimated from their prices."""

from datetime import date
from decimal import Decimal

import genai_prices
import pytest

import heldout
from heldout.faults import Refused
from heldout.suites.model_cards import ModelSpec, listed_price, load_models
from runs.corrections.redaction import redact_profile
from runs.model_cards import reprice, set_models
from runs.models import ModelCard, Profile
from tests.admin.visiting import act, client_of, text
from tests.factories import json_lines, make_admin, make_profile, make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts

pytestmark = pytest.mark.django_db

PRICE = {"input": 3.0, "cached": 0.3, "output": 15.0, "cache_write": 3.75}
USED = {"input_tokens": 100_000, "output_tokens": 2_000}
CACHED = {"cached_tokens": 60_000, "cache_write_tokens": 10_000}


@pytest.fixture(autouse=True)
def version(db):
    make_profile("alpha", model="plum-2-20270115")
    return make_suite()


def describe(**fields):
    return set_models([ModelSpec(model="plum-2-20270115", **fields)])


def row(client, query=""):
    return client.get(f"/api/v1/boards/demo?{query}").json()["rows"][0]


@pytest.mark.parametrize(
    ("price", "usage", "dollars"),
    [
        # 0.1 * 3 + 0.002 * 15
        (PRICE, USED, 0.33),
        # 0.03 * 3 + 0.06 * 0.3 + 0.01 * 3.75 + 0.002 * 15
        (PRICE, USED | CACHED, 0.1755),
        ({"input": 3.0, "output": 15.0}, USED | CACHED, 0.33),
        (PRICE, {"total_tokens": 102_000}, None),
        (PRICE, {"input_tokens": 100_000, "total_tokens": None}, None),
    ],
)
def test_an_estimate_is_the_sum_worked_out_by_hand(client, price, usage, dollars):
    describe(price=price)
    publish(outcomes("alpha", "PPF", **usage))
    found = row(client)
    assert found["estimated_cost_usd"] == (dollars and pytest.approx(3 * dollars))
    assert (found["cost_usd"], bool(found["price"])) == (None, bool(dollars))


def test_a_captured_cost_is_never_replaced_and_an_estimate_is_marked_everywhere(client):
    describe(price=PRICE)
    publish(outcomes("alpha", "P", cost_usd=1.0, **USED) + outcomes("alpha", "-PP", **USED))
    publish(outcomes("beta", "PPF", cost_usd=5.0))
    found = row(client)
    assert (found["cost_usd"], found["estimated_cost_usd"]) == (1.0, pytest.approx(0.66))
    assert texts(html_of(client.get("/boards/demo/")), ".measure.cost") == ["$0.55 est.", "$5.00"]
    pages = ["", "tradeoffs/", "reliability/", "embed/", "compare/?a=alpha&b=beta"]
    for address in [*(f"/boards/demo/{page}" for page in pages), "/profiles/alpha/"]:
        assert (
            "$3 input, $0.3 cached, $3.75 cache write, $15 output per million tokens"
            in main_text(client.get(address))
        )
    for address in ("cost.svg", "share/"):
        assert "Est. is from tokens, at prices up to" in client.get(f"/boards/demo/{address}").text


def test_a_later_price_changes_no_permalink_and_a_corrected_name_is_everywhere(client):
    publish(outcomes("alpha", "P", **USED))
    describe(price=PRICE, name="Plumb 2")
    describe(
        price={"input": 1.0, "output": 5.0},
        name="Plum 2",
        organisation="Orchard",
        released=date(2027, 1, 15),
    )
    found = [row(client, f"revision={revision}") for revision in (1, 2, 3)]
    assert [each["estimated_cost_usd"] for each in found] == [
        None,
        pytest.approx(0.33),
        pytest.approx(0.11),
    ]
    assert {(it["name"], it["organisation"], it["released"], it["model"]) for it in found} == {
        ("Plum 2", "Orchard", "2027-01-15", "plum-2-20270115")
    }
    assert "the price behind the estimated cost of Plum 2" in main_text(
        client.get("/boards/demo/history/")
    )
    assert texts(html_of(client.get("/boards/demo/")), "#ranking a.profile") == [
        "Plum 2 Orchardalpha"
    ]
    assert (
        describe(name="Plum 2").changed,
        client.get("/api/v1/boards/demo").json()["revision"],
    ) == ([], 3)


def test_a_file_clears_only_what_it_names():
    def imported(lines):
        set_models(
            list(load_models(f'[[models]]\nmodel = "plum-2-20270115"\n{lines}'.encode()).values())
        )
        card = ModelCard.objects.get()
        return card.spec.model_dump(exclude_none=True, exclude={"model"}), bool(card.priced_on)

    describe(name="Plumb", organisation="Orchard", open_weights=False, price=PRICE)
    kept = {"name": "Plum 2", "open_weights": False}
    assert imported('name = "Plum 2"') == (kept | {"organisation": "Orchard", "price": PRICE}, True)
    assert imported(
        'price = { input = 1, output = 5 }\nclear = ["organisation", "price.cache_write"]'
    ) == (kept | {"price": {"input": 1, "output": 5, "cached": 0.3}}, True)
    assert imported('clear = ["price"]') == (kept, False)
    with pytest.raises(Refused, match="both sets and clears name"):
        imported('name = "Plum 3"\nclear = ["name"]')
    with pytest.raises(Refused, match=r"clear.*organisation"):
        imported('clear = ["org"]')


def test_a_field_emptied_in_the_admin_is_cleared():
    describe(name="Plum 2", organisation="Orchard", price=PRICE)
    act(
        client_of(make_admin()),
        ModelCard.objects.get(),
        "correct",
        name="Plum 2",
        input=3,
        output=15,
    )
    assert ModelCard.objects.get().spec == ModelSpec(
        model="plum-2-20270115", name="Plum 2", price={"input": 3.0, "output": 15.0}
    )


def test_genai_prices_gives_the_same_sum_as_its_own_calculator(client, tmp_path):
    rows = outcomes(None, "P", model="claude-3-5-haiku-20241022", **USED, **CACHED)
    publish(rows)
    usage = genai_prices.Usage(**USED, cache_read_tokens=60_000, cache_write_tokens=10_000)
    theirs = genai_prices.calc_price(usage, "claude-3-5-haiku-20241022").total_price
    assert theirs > Decimal("0.01")
    assert row(client)["estimated_cost_usd"] == pytest.approx(float(theirs))
    assert (row(client)["price"]["source"], reprice()) == ("genai-prices", 0)
    (tmp_path / "run.jsonl").write_bytes(json_lines(rows))
    assert heldout.board(tmp_path / "run.jsonl").rows[0].estimated_cost_usd == pytest.approx(
        float(theirs)
    )


@pytest.mark.parametrize(
    ("model", "provider", "is_sure"),
    [
        ("gpt-4o-mini", None, True),
        ("openai/gpt-4o-mini-2024-07-18", None, True),
        ("claude-sonnet-4-20250514", "anthropic", True),
        ("gpt-4o-mini", "vllm", False),
        ("ollama/gpt-4o-mini", None, False),
        ("claude-3-5-haiku-tuned-by-us", None, False),
        ("Claude Sonnet", None, False),
    ],
)
def test_only_a_sure_match_is_priced(model, provider, is_sure):
    assert bool(listed_price(model, provider, date(2026, 1, 1))) == is_sure


def test_a_redacted_model_keeps_its_details_back(client):
    describe(name="Plum 2")
    publish(outcomes("alpha", "P"))
    redact_profile(Profile.objects.get(), ["model"], None, "It held a secret.")
    assert row(client)["name"] == "[redacted]"


def test_a_link_must_be_a_web_address():
    with pytest.raises(Refused, match=r"url: .*web address"):
        load_models(b'[[models]]\nmodel = "x"\nurl = "javascript:alert(1)"')


def test_the_admin_describes_and_corrects_a_model(client):
    owner = client_of(make_admin())
    publish(outcomes("alpha", "P", **USED))
    half = act(owner, ModelCard, "describe", model="plum-2-20270115", input=3)
    assert "price.output" in text(half)
    act(owner, ModelCard, "describe", model="plum-2-20270115", name="Plumb", input=3, output=15)
    act(owner, ModelCard.objects.get(), "correct", name="Plum 2", input=3, output=15)
    assert (row(client)["name"], row(client)["estimated_cost_usd"]) == (
        "Plum 2",
        pytest.approx(0.33),
    )


def test_the_owners_runs_say_so_unless_they_were_only_passed_on(client):
    publish(outcomes("alpha", "PPP"))
    assert "All results are run by the owner." in main_text(client.get("/boards/demo/"))
    publish(outcomes("beta", "PPF"), reported=True)
    assert texts(html_of(client.get("/boards/demo/")), ".provenance") == [
        "run by the owner",
        "self-reported",
    ]
