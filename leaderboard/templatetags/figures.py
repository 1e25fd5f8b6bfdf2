"""Table cells full of figures. A page has thousands, which templates would write too slowly."""

from collections.abc import Iterable
from html import escape

from django import template
from django.urls import reverse
from django.utils.safestring import SafeString

from heldout.boards import notation, wording
from heldout.boards.values import Cell, PublicRules, Row, Usage
from leaderboard.pictures.colours import colours
from leaderboard.rendering.ranking_table import Ranking, source_of, usages_of
from leaderboard.templatetags.heldout import shade
from leaderboard.templatetags.profiles import linked_name

register = template.Library()

# Read aloud and copied, but not shown.
PAUSE = "<i>, </i>"


@register.simple_tag
def rate_bar(row: Row) -> SafeString:
    if row.rate is None or row.interval is None:
        return SafeString()
    low, high = row.interval
    style = f"--rate:{row.rate:.1%};--low:{low:.1%};--high:{high:.1%}"
    return SafeString(f'<span class="bar" aria-hidden="true" style="{style}"></span>')


@register.simple_tag
def rank_cell(row: Row) -> SafeString:
    if row.rank is None:
        return SafeString('<td class="rank">–</td>')
    plausible = f"<small><span>range </span>{notation.rank_range(row.rank_range)}</small>"
    return SafeString(f'<td class="rank">{row.rank} {plausible}</td>')


@register.simple_tag
def ranking_rows(rows: list[Row], ranking: Ranking) -> SafeString:
    says_source = not ranking.source
    return SafeString("".join(_ranking_row(row, ranking, says_source) for row in rows))


@register.simple_tag
def result_cells(
    row: Row, cost_places: int, measures: Iterable[str] = ("cost", "tokens", "time")
) -> SafeString:
    floor = [] if row.floor is None else [f"at worst {notation.percent(row.floor)}"]
    ungraded = [f"{notation.count(row.ungraded)} ungraded"] if row.ungraded else []
    figures = {
        "cost": notation.dollars(row.cost_with_estimates.per_attempt, cost_places),
        "tokens": notation.count(row.tokens.per_attempt),
        "time": notation.seconds(row.wall_seconds.per_attempt),
    }
    usages = usages_of(row)
    cells = [
        f'<td class="number rate">{_rate(row)}</td>',
        f'<td class="plot">{rate_bar(row)}{_small(floor)}</td>',
        _measure("n", notation.count(row.tasks), []),
        _measure("passed", f"{notation.count(row.passed)}/{notation.count(row.graded)}", ungraded),
        *(_usage(name, usages[name], figures[name], row) for name in measures),
    ]
    return SafeString("".join(cells))


@register.simple_tag
def task_cells(
    cells: list[tuple[Cell, str | None]],
    rules: PublicRules,
    tokens: bool,
    time: bool,
    is_packed: bool,
) -> SafeString:
    """One line of the per-task table. A measure that the whole board lacks is not mentioned."""
    unit = ("tok" if is_packed else "tokens") * tokens
    return SafeString("\n".join(_task_cell(*each, rules, unit, time) for each in cells))


def _ranking_row(row: Row, ranking: Ranking, says_source: bool) -> str:
    profile, board = row.profile, ranking.board
    tick = ""
    if ranking.can_tick:
        label = escape(wording.short_names(board)[profile.id])
        tick = (
            f'<td class="tick"><input type="checkbox" name="ticked" value="{profile.id}" '
            f'aria-label="{label}"{" checked" * (profile.id in ranking.ticked)}></td>'
        )
    notes = [
        f'<a class="tag {style}" href="{escape(url)}" rel="nofollow">{escape(label)}</a> '
        for label, style, url in ranking.marks.get(profile.id, ())
    ]
    if row.provenance.mixed_conditions:
        url = f"{reverse('methodology')}#mixed-conditions"
        notes.append(f'<a class="tag" href="{url}">Mixed conditions</a> ')
    if says_source:
        notes.append(f'<small class="provenance">{escape(source_of(row.provenance))}</small>')
    link = linked_name(profile, wording.lookalikes(board), colours(board), with_organisation=True)
    marks = f' <span class="marks">{"".join(notes)}</span>' if notes else ""
    return (
        f'<tr class="c{colours(board)[profile.id]}{" unranked" * (row.rank is None)}">{tick}'
        f'{rank_cell(row)}<th scope="row" class="subject">{link}{marks}</th>'
        f"{result_cells(row, ranking.cost_places, ranking.measures)}</tr>\n"
    )


def _rate(row: Row) -> str:
    if row.rate is None:
        return f'<span class="unknown">{"ungraded" if row.attempts else "not run"}</span>'
    return (
        f"<strong>{notation.percent(row.rate)}</strong>{_small([notation.interval(row.interval)])}"
    )


def _usage(name: str, usage: Usage, figure: str, row: Row) -> str:
    if usage.total is None:
        return f'<td class="number measure {name} unknown"><span title="Not captured">–</span></td>'
    notes = [_share(usage)] if usage.is_partial else []
    if name == "cost" and row.price:
        title = escape(f"Estimated from tokens at {wording.price_of(row.price)}")
        return _measure(name, f'{escape(figure)} <abbr title="{title}">est.</abbr>', notes)
    return _measure(name, escape(figure), notes)


def _measure(name: str, content: str, notes: list[str]) -> str:
    return f'<td class="number measure {name}">{content}{_small(notes)}</td>'


def _task_cell(cell: Cell, url: str | None, rules: PublicRules, token_unit: str, time: bool) -> str:
    penalty = ["counts as failed"] if cell.n or rules.missing == "fail" else []
    if not cell.attempts:
        return f'<td class="unknown">not run{_small(penalty, PAUSE)}</td>'
    if cell.graded and cell.rate is not None:
        style, rate = f"shade-{shade(cell.rate)}", notation.percent(cell.rate, 0)
        result = f"<strong>{rate}</strong>{PAUSE}<span>n={notation.count(cell.n)}</span>"
        notes = [f"{notation.count(cell.ungraded)} ungraded"] if cell.ungraded else []
    else:
        style, result, notes = "unknown", "ungraded", penalty
    if token_unit:
        amount = f"{notation.count(cell.tokens.total)} {token_unit}"
        notes.append(_captured("tokens", cell.tokens, amount))
    if time:
        notes.append(
            _captured("time", cell.wall_seconds, notation.seconds(cell.wall_seconds.per_attempt))
        )
    # The row's heading leads to the same place for a visitor, so the keyboard skips these.
    link = f'<a href="{escape(url)}" rel="nofollow" tabindex="-1">{result}</a>' if url else result
    return f'<td class="{style}">{link}{_small(notes, PAUSE)}</td>'


def _captured(name: str, usage: Usage, figure: str) -> str:
    if not usage.captured:
        return f"{name} {notation.NOT_CAPTURED}"
    return f"{figure} ({_share(usage)})" if usage.is_partial else figure


def _share(usage: Usage) -> str:
    return f"from {notation.count(usage.captured)} of {notation.count(usage.attempts)}"


def _small(notes: Iterable[str], pause: str = " ") -> str:
    return "".join(f"<small>{pause}{escape(note)}</small>" for note in notes)
