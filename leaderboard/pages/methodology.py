"""The methodology page, made from docs/methodology.md."""

from django.http import HttpRequest, HttpResponse
from django.utils.text import slugify
from markdown_it import MarkdownIt

from leaderboard.rendering.errors import public_page
from leaderboard.rendering.page_cache import cached_response, render_page
from leaderboard.web.paths import RESOURCES


@public_page
def methodology(request: HttpRequest) -> HttpResponse:
    return cached_response(request, "methodology", _render)


def _render() -> bytes:
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = markdown.parse((RESOURCES / "docs" / "methodology.md").read_text(encoding="utf-8"))
    sections = {}
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.tag == "h2":
            title = tokens[index + 1].content
            token.attrSet("id", slugify(title))
            sections[slugify(title)] = title
    body = markdown.renderer.render(tokens, markdown.options, {})
    return render_page("methodology.html", body=body, sections=sections)
