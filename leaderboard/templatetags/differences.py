"""How differences between two profiles are written."""

from collections.abc import Callable
from dataclasses import replace

from django import template

from heldout.boards import notation, wording
from heldout.boards.analysis.compare import PairedUsage
from heldout.boards.analysis.settings import AIDS, GIVEN
from heldout.boards.values import PublicProfile

register = template.Library()

WRITERS: dict[str, Callable[[float | None], str]] = {
    "tokens": notation.count,
    "wall_seconds": notation.seconds,
    "cost_with_estimates": notation.dollars,
}
SHORT_HASH = 12

register.filter(notation.gap)
register.filter(notation.signed_gap)
register.filter(notation.gap_interval)
register.filter(notation.p_equals)
register.filter(notation.correlation)
register.filter(notation.rough_gap)
register.filter(notation.rough_dollars)


@register.filter
def measure(amount: float | None, name: str) -> str:
    return WRITERS[name](amount)


@register.filter
def signed_measure(amount: float, name: str) -> str:
    return notation.signed(amount, measure(abs(amount), name))


@register.filter
def relative_change(usage: PairedUsage) -> str:
    if usage.difference is None or not usage.b:
        return ""
    return notation.signed(usage.difference, notation.percent(abs(usage.difference) / usage.b, 0))


@register.filter
def setting_name(setting: str) -> str:
    table, dot, key = setting.partition(".")
    if dot:
        return f"{table.removesuffix('s').capitalize()} “{key}”"
    return "MCP tools" if setting == "mcp" else setting.replace("_", " ").capitalize()


@register.filter
def setting_value(value: str, setting: str) -> str:
    return (
        f"SHA-256 {value[:SHORT_HASH]}…"
        if setting == "instructions" and value not in (AIDS[setting], GIVEN)
        else value
    )


@register.filter
def held_fixed(profile: PublicProfile, setting: str) -> str:
    """The profile's name without the setting that changes."""
    rest = replace(
        profile,
        harness=None if setting == "harness" else profile.harness,
        reviewer=None if setting == "reviewer" else profile.reviewer,
    )
    return " / ".join(wording.setup(rest)) if setting == "model" else wording.full_name(rest)
