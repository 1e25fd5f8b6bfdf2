"""What one call costs."""

from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
from inspect_ai.model import ModelOutput, ModelUsage, get_model

from heldout.running.providers.call_prices import find_price, price_calls
from heldout.running.providers.provider_calls import count_thinking


@pytest.mark.parametrize(
    ("model", "name", "price"),
    [
        ("x", "openai/azure/gpt-4o", 2.5),
        ("gpt-4o-mini", "openai/azure/gpt-4o-team", 0.15),
        ("gpt-4o-mini", "azureai/production", 0.15),
        ("x", "anthropic/bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.3),
        ("x", "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.3),
        ("x", "anthropic/vertex/claude-sonnet-4-5@20250929", 3),
        ("x", "google/vertex/gemini-2.0-flash", 0.1),
        ("x", "openai/azure/production", None),
    ],
)
def test_a_cloud_has_its_own_names_and_prices(model, name, price):
    found = find_price(model, name, {})
    assert (found and found.input) == price


@pytest.mark.parametrize(
    ("fresh", "cached", "cost"),
    [(200_000, 0, 0.615), (300_000, 0, 1.8225), (100_000, 200_000, 0.7425)],
)
def test_a_long_prompt_is_priced_at_its_tier(fresh, cached, cost):
    output = ModelOutput.from_content("made-up", "Done.")
    output.usage = ModelUsage(
        input_tokens=fresh, input_tokens_cache_read=cached, output_tokens=1000
    )
    model = get_model("mockllm/tiered", custom_outputs=[output])
    assert price_calls(model, "x", "anthropic/claude-sonnet-4-5", {})
    # In a thread, since Playwright may hold this one's event loop.
    with ThreadPoolExecutor(1) as thread:
        priced = thread.submit(anyio.run, model.generate, "Hello.").result()
    assert priced.usage.total_cost == pytest.approx(cost)


@pytest.mark.parametrize(
    ("thinking", "total", "output"),
    [(60, 1100, 100), (60, 1160, 160), (None, 1600, 600), (500, 1100, 600), (None, 1100, 100)],
)
def test_thinking_is_counted_once(thinking, total, output):
    usage = ModelUsage(
        input_tokens=200,
        input_tokens_cache_read=800,
        output_tokens=100,
        reasoning_tokens=thinking,
        total_tokens=total,
    )
    count_thinking(usage)
    assert (usage.output_tokens, usage.total_tokens) == (output, 1000 + output)
