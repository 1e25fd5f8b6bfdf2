"""Filters and tags that every template has."""

import re
from collections.abc import Collection, Mapping

from django import template
from django.conf import settings
from django.template import Context
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from heldout.boards import notation, wording
from heldout.boards.values import OPERATOR, Row
from heldout.faults import counted
from leaderboard.boards.links import STATIC_BUILD
from leaderboard.rendering.browser_words import in_browser_words
from leaderboard.web.static_files import logo_url

register = template.Library()

# How many names of a list are written out.
FEW = 4

register.filter(notation.count)
register.filter(notation.percent)
register.filter(notation.interval)
register.filter(notation.rank_range)
register.filter(notation.seconds)
register.filter(notation.dollars)
register.filter(notation.day)
register.filter(wording.setup)
register.filter(wording.full_name)
register.filter(wording.metric_name)
register.filter(wording.attempts_name)
register.filter(wording.price_of)
register.filter(wording.provenance_of)
register.filter(wording.reported)
register.filter(counted)
register.simple_tag(logo_url)


@register.simple_block_tag(takes_context=True)
def headline(context: Context, content: str) -> str:
    """A view's opening sentence, which begins by saying which part of the board it is about."""
    text = content.strip()
    if scope := wording.scope_of(context["board"]):
        text = f"{escape(scope)}, {wording.lower_first(text)}"
    return SafeString(f'<p class="verdict">{text}</p>')


@register.filter
def if_reported(row: Row) -> str:
    """To follow a row's figure in a headline."""
    return "" if row.provenance.is_checked else f" ({wording.reported(row.provenance)})"


@register.filter
def sender(name: str) -> str:
    """The operator is whoever runs commands on the server, and has no account to name."""
    return "the site’s owner" if name == OPERATOR else name


@register.filter
def shade(fraction: float) -> int:
    """One of five steps of colour, of which the outer two are for exactly 0% and 100%."""
    return 0 if fraction <= 0 else 4 if fraction >= 1 else 1 + int(fraction * 3)


@register.filter
def with_code(message: object) -> str:
    """A message is also printed in terminals, so it names flags, and marks code with backticks."""
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(in_browser_words(message))))


@register.filter
def markdown(text: str) -> str:
    """With no HTML, and no images, which would load from elsewhere."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    tokens = parser.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h3"
    return SafeString(parser.renderer.render(tokens, parser.options, {}))


@register.filter
def total(counts: Mapping[str, int]) -> int:
    return sum(counts.values())


@register.filter
def first_few(names: Collection[str]) -> list[str]:
    return sorted(names)[:FEW]


@register.filter
def beyond_first_few(names: Collection[str]) -> int:
    return max(0, len(names) - FEW)


# Tags rather than context, since pages are rendered without a request.
@register.simple_tag
def site_name() -> str:
    return settings.SITE_NAME


@register.simple_tag
def has_server() -> bool:
    """False in a static copy, where a form would lead nowhere."""
    return STATIC_BUILD.get() is None


@register.simple_tag
def site_contact() -> str:
    """An email or web address becomes a link. Any other text is shown as it is."""
    contact = settings.SITE_CONTACT
    if re.fullmatch(r"https?://\S+", contact):
        return format_html('<a href="{}">Contact</a>', contact)
    if re.fullmatch(r"[^\s@:]+@[^\s@]+", contact):
        return format_html('<a href="mailto:{0}">{0}</a>', contact)
    return contact
