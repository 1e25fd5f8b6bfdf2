"""The ranking as Markdown and LaTeX, and a citation. A name stays text in each."""

import re

from django.conf import settings

from heldout.boards import notation, wording
from heldout.boards.values import Board, Row
from leaderboard.pages.excerpt import Excerpt
from leaderboard.pages.ranking import Ranking

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "–": "--"},
}


def as_markdown(excerpt: Excerpt, url: str) -> str:
    headings, *rows = ([_in_markdown(cell) for cell in line] for line in _table(excerpt))
    rule = ["--:", ":--", *["--:"] * (len(headings) - 2)]
    lines = [f"| {' | '.join(cells)} |" for cells in (headings, rule, *rows)]
    return "\n".join([*lines, "", f"{_in_markdown(_caption(excerpt))} Source: <{url}>", ""])


def as_latex(excerpt: Excerpt, url: str) -> str:
    headings, *rows = (" & ".join(map(_in_latex, line)) + r" \\" for line in _table(excerpt))
    columns = "rl" + "r" * (len(_table(excerpt)[0]) - 2)
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", headings, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        rf"\caption{{{_in_latex(_caption(excerpt))} Source: \texttt{{{_in_latex(url)}}}}}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


def as_bibtex(board: Board, url: str) -> str:
    edition = (
        f"Version {board.version}, revision {board.revision}, {notation.day(board.revised_at)}"
    )
    fields = {
        # BibTeX counts braces, escaped or not.
        name: _in_latex(text).replace(r"\{", "(").replace(r"\}", ")")
        for name, text in {
            "title": board.title,
            "author": settings.SITE_NAME,
            "note": edition,
        }.items()
    }
    return (
        f"@misc{{{board.slug}-r{board.revision},\n"
        f"  title  = {{{{{fields['title']}}}}},\n"
        f"  author = {{{{{fields['author']}}}}},\n"
        f"  year   = {{{board.revised_at:%Y}}},\n"
        f"  note   = {{{fields['note']}}},\n"
        f"  url    = {{{url}}}\n}}\n"
    )


def _table(excerpt: Excerpt) -> list[list[str]]:
    board = excerpt.board
    has_cost, alike = "cost" in Ranking(board, board.rows).measures, wording.lookalikes(board)

    def line(row: Row) -> list[str]:
        name = wording.full_name(row.profile) + f" ({row.profile.id})" * (row.profile.id in alike)
        if reported := excerpt.reported(row):
            name += f" ({reported})"
        tasks = f"only {fewer}" if (fewer := excerpt.fewer_tasks(row)) else f"{row.tasks:,}"
        figures = [notation.percent(row.rate), notation.interval(row.interval), tasks]
        return [
            str(row.rank or notation.NO_RATE),
            name,
            *figures,
            *[wording.cost_of(row)] * has_cost,
        ]

    headings = ["Rank", "Configuration", wording.metric_name(board.rules), "95% interval", "Tasks"]
    return [[*headings, *["Cost per attempt"] * has_cost], *map(line, board.rows)]


def _caption(excerpt: Excerpt) -> str:
    board = excerpt.board
    title = f"{board.title}: {board.category}" if board.category else board.title
    prices = [row.price.date for row in board.rows if row.price]
    estimate = (
        f"Est. is from tokens, at prices up to {notation.day(max(prices))}." if prices else ""
    )
    day = notation.day(board.revised_at)
    edition = f"Version {board.version}, revision {board.revision}, {day}"
    unranked = "A row with no rank covers too few tasks to be compared." * bool(board.unranked)
    notes = [excerpt.choice, excerpt.all_reported, unranked, estimate]
    parts = [f"{title}, {excerpt.counting}.", *notes, f"{edition}.", excerpt.correction]
    return " ".join(filter(None, parts))


def _in_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#@!:])", r"\\\1", " ".join(text.split()))


def _in_latex(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in " ".join(text.split()))
