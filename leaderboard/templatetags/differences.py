"""How differences between two profiles are written."""

from dataclasses import replace

from django import template
from django.template.defaultfilters import truncatechars

from heldout.boards import notation, wording
from heldout.boards.analysis.compare import PairedUsage
from heldout.boards.analysis.effects import EffectPair
from heldout.boards.analysis.settings import AIDS, GIVEN
from heldout.boards.values import PublicProfile

register = template.Library()

SHORT_HASH = 12

register.filter(notation.gap)
register.filter(notation.signed_gap)
register.filter(notation.gap_interval)
register.filter(notation.p_equals)
register.filter(notation.correlation)
register.filter(notation.rough_gap)
register.filter(notation.rough_dollars)
register.filter(notation.rough_count)


@register.simple_tag
def measure(amount: float | None, name: str, cost_places: int) -> str:
    if name == "cost_with_estimates":
        return notation.dollars(amount, cost_places)
    return notation.count(amount) if name == "tokens" else notation.seconds(amount)


@register.simple_tag
def signed_measure(amount: float, name: str, cost_places: int) -> str:
    return notation.signed(amount, measure(abs(amount), name, cost_places))


@register.filter
def relative_change(usage: PairedUsage) -> str:
    if usage.difference is None or not usage.b:
        return ""
    share = usage.difference / usage.b
    return notation.multiple(share) or notation.signed(share, notation.share_of(share))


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
def change_in(pair: EffectPair, setting: str) -> str:
    """Such as "Adding the default reviewer", or "Loom instead of Reed"."""

    def named(value: str) -> str:
        usual = {
            ("reviewer", "default"): "the default reviewer",
            ("reviewer", "none"): "no reviewer",
            ("harness", "direct"): "a direct call",
            ("context", GIVEN): "context",
            ("instructions", GIVEN): "instructions",
            ("mcp", AIDS["mcp"]): "MCP tools",
        }
        return usual.get((setting, value)) or truncatechars(setting_value(value, setting), 80)

    new, old = named(pair.value_a), named(pair.value_b)
    if pair.value_b in ("none", "off") and setting in ("reviewer", *AIDS):
        return f"Adding {new}"
    is_ours = not new.startswith(pair.value_a[:79])
    return f"{new[0].upper() + new[1:] if is_ours else new} instead of {old}"


@register.filter
def held_fixed(profile: PublicProfile, setting: str) -> str:
    """The profile's name without the setting that changes."""
    rest = replace(
        profile,
        harness=None if setting == "harness" else profile.harness,
        reviewer=None if setting == "reviewer" else profile.reviewer,
    )
    return " / ".join(wording.setup(rest)) if setting == "model" else wording.full_name(rest)
