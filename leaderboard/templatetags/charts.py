"""A chart's place in a page: a picture, and the data that Plotly replaces it with."""

from importlib.metadata import version
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html, json_script
from django.utils.safestring import SafeString

from heldout.boards import notation
from heldout.boards.values import Board, Row
from heldout.faults import counted
from leaderboard.pictures.colours import ColourKey, colour_key, colours
from leaderboard.pictures.scatter import scatter_stand_in
from leaderboard.pictures.scatter_data import Dot, Scatter
from leaderboard.pictures.scatter_labels import full_names, label_layouts, label_names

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
    (x, y), labels = chart.axes, label_names(chart.board)
    data = {
        "x": x._asdict(),
        "y": y._asdict(),
        "points": [_point(chart, dot, labels[dot.row.profile.id]) for dot in chart.drawn],
        "layouts": label_layouts(chart),
    }
    label = (
        f"{chart.metric} against {chart.measure.noun}, for "
        f"{counted(len(chart.drawn), 'configuration')}. The arrow keys go from dot to dot."
    )
    return chart_html(chart.id, "scatter", label, scatter_stand_in(chart), data)


def chart_html(chart_id: str, kind: str, label: str, svg: str, data: dict[str, Any]) -> SafeString:
    return format_html(
        '<div class="figure">'
        '<div id="{}" class="chart {}" data-chart="{}" role="img" aria-label="{}">{}</div></div>{}',
        *(chart_id, kind, kind, label, SafeString(svg), json_script(data, f"{chart_id}-data")),
    )


def series_of(board: Board, row: Row) -> dict[str, object]:
    profile = row.profile.id
    return {
        "profile": profile,
        "name": full_names(board)[profile],
        "colour": colours(board)[profile],
    }


def _point(chart: Scatter, dot: Dot, label: str) -> dict[str, object]:
    rate = f"{notation.percent(dot.row.rate)} ({notation.interval(dot.row.interval)})"
    amount = f"{dot.amount_text}{chart.measure.unit}"
    amount = f"released {amount}" if chart.is_dated else f"{amount} per attempt"
    return {
        **series_of(chart.board, dot.row),
        "label": label,
        # Finer than a pixel, and a third of the bytes.
        "x": round(dot.x, 4),
        "rate": round(dot.rate, 4),
        "interval": [round(end, 4) for end in dot.row.interval or ()],
        "onFrontier": dot.on_frontier,
        "doubtful": bool(dot.caveats),
        "details": ", ".join([rate, amount, *dot.caveats]),
    }
