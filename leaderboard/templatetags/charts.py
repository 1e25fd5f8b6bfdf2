"""A chart's place in a page: a picture, and the data that Plotly replaces it with."""

import html
from importlib.metadata import version
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html, json_script
from django.utils.safestring import SafeString

from heldout.boards import notation, wording
from heldout.boards.memo import once_per_board
from heldout.boards.values import Board, Row
from heldout.faults import counted
from leaderboard.pictures.colours import ColourKey, colour_key, colours
from leaderboard.pictures.scatter import label_layouts, scatter_stand_in
from leaderboard.pictures.scatter_data import Dot, Scatter

register = template.Library()
PLOTLY_VERSION = version("plotly")


@register.simple_tag
def plotly_url() -> str:
    return f"{reverse('plotly')}?v={PLOTLY_VERSION}"


@register.simple_tag(takes_context=True)
def colours_of(context: template.Context, rows: list[Row]) -> ColourKey | None:
    return colour_key(context["board"], rows)


@register.simple_tag
def scatter(chart: Scatter) -> SafeString:
    x, y = chart.axes
    short_names, _ = _names(chart.board)
    data = {
        "x": x._asdict(),
        "y": y._asdict(),
        "points": [_point(chart, dot) for dot in chart.drawn],
        "layouts": label_layouts(chart, [short_names[dot.row.profile.id] for dot in chart.drawn]),
    }
    label = (
        f"{chart.metric} against {chart.measure.noun}, for "
        f"{counted(len(chart.drawn), 'configuration')}. The arrow keys go from dot to dot."
    )
    return chart_html(chart.id, "scatter", label, scatter_stand_in(chart), data)


def chart_html(chart_id: str, kind: str, label: str, svg: str, data: dict[str, Any]) -> SafeString:
    return format_html(
        '<div id="{}" class="chart {}" data-chart="{}" role="img" aria-label="{}">{}</div>{}',
        *(chart_id, kind, kind, label, SafeString(svg), json_script(data, f"{chart_id}-data")),
    )


def series_of(board: Board, row: Row) -> dict[str, object]:
    """A row's names and colour. Escaped, since Plotly reads tags, but it would show a `&quot;`."""
    short, long = (html.escape(names[row.profile.id], quote=False) for names in _names(board))
    return {
        "profile": row.profile.id,
        "label": short,
        "name": long,
        "colour": colours(board)[row.profile.id],
    }


@once_per_board
def _names(board: Board) -> tuple[dict[str, str], dict[str, str]]:
    alike = wording.lookalikes(board)
    profiles = [row.profile for row in board.rows]
    full = {p.id: wording.full_name(p) + f" ({p.id})" * (p.id in alike) for p in profiles}
    return wording.shortened(wording.short_names(board), 36), wording.shortened(full, 64)


def _point(chart: Scatter, dot: Dot) -> dict[str, object]:
    rate = f"{notation.percent(dot.row.rate)} ({notation.interval(dot.row.interval)})"
    amount = f"{dot.amount_text}{chart.measure.unit}"
    amount = f"released {amount}" if chart.is_dated else f"{amount} per attempt"
    return {
        **series_of(chart.board, dot.row),
        # Finer than a pixel, and a third of the bytes.
        "x": round(dot.x, 4),
        "rate": round(dot.rate, 4),
        "interval": [round(end, 4) for end in dot.row.interval or ()],
        "onFrontier": dot.on_frontier,
        "doubtful": bool(dot.caveats),
        "details": ", ".join([rate, amount, *dot.caveats]),
    }
