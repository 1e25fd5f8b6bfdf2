"""Renders profiles' names. Not a template, since a page may name hundreds."""

from collections.abc import Container, Mapping
from functools import lru_cache
from html import escape

from django import template
from django.template import Context
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from heldout.boards import wording
from heldout.boards.values import PublicProfile
from heldout.credentials import mask_text
from leaderboard.rendering.ranking_table import source_of

register = template.Library()
register.filter(source_of)
register.filter(mask_text)


@register.simple_tag
def profile_name(profile: PublicProfile, with_organisation: bool = False) -> SafeString:
    parts = "".join(f'<span class="slash"> / </span>{_isolated(p)}' for p in wording.setup(profile))
    setup = parts and f'<span class="setup">{parts}</span>'
    model = f'<bdi class="model">{escape(profile.model_name)}</bdi>'
    if with_organisation and profile.organisation:
        model += f' <bdi class="maker">{escape(profile.organisation)}</bdi>'
    return SafeString(f'<span class="name">{model}{setup}</span>')


@register.simple_tag(takes_context=True)
def profile_link(
    context: Context, profile: PublicProfile, lookalikes: Container[str]
) -> SafeString:
    return linked_name(profile, lookalikes, context.get("colours") or {})


def linked_name(
    profile: PublicProfile,
    lookalikes: Container[str],
    colours: Mapping[str, int],
    with_organisation: bool = False,
) -> SafeString:
    """The ID shows on hover and on focus, or always if nothing else tells the profile apart."""
    url, name = _address(profile.id), profile_name(profile, with_organisation)
    style = "profile-id" if profile.id in lookalikes else "tip"
    colour = f" dotted c{colours[profile.id]}" if profile.id in colours else ""
    label = f'{name}<code class="{style}">{escape(profile.id)}</code>'
    retired = ' <span class="tag">retired</span>' if profile.retired else ""
    return SafeString(f'<a class="profile{colour}" href="{url}">{label}</a>{retired}')


@register.simple_tag(takes_context=True)
def profile_by_id(context: Context, profile_id: str) -> SafeString:
    """For the history, which stores IDs. `profile_names` has their names."""
    url, name = (
        reverse("profile", args=[profile_id]),
        context["profile_names"].get(profile_id, profile_id),
    )
    return format_html('<a href="{}" title="{}"><bdi>{}</bdi></a>', url, profile_id, name)


@register.filter
def named_in(profile: PublicProfile, names: Mapping[str, object]) -> object:
    return names[profile.id]


@lru_cache(2**12)
def _address(profile_id: str) -> str:
    return escape(reverse("profile", args=[profile_id]))


def _isolated(text: str) -> str:
    return f"<bdi>{escape(text)}</bdi>"
