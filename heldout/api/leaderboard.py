"""`heldout.board`, and the `Leaderboard` that it returns."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from heldout.api.attempts import AnyPath, Columns, reading_options, warn_caller
from heldout.api.remote import RemoteBoard
from heldout.boards import notation, wording
from heldout.boards.analysis.change import check_coverage
from heldout.boards.analysis.compare import Comparison, compare_profiles
from heldout.boards.assemble import BoardParts, assemble_board
from heldout.boards.document import ROW_COLUMNS, BoardDocument, BoardRow, board_document, flattened
from heldout.boards.model_cards import price_for, with_details
from heldout.faults import Refused, escaped, read_file
from heldout.ingest.local import LocalSuite
from heldout.suites.manifest import ATTEMPT_RULES, AttemptRule, manifest_at
from heldout.suites.model_cards import ModelSpec, load_models
from heldout.suites.profiles import read_profiles

if TYPE_CHECKING:
    import pandas

__all__ = ["Leaderboard", "board"]


class Leaderboard:
    """A ranking, as `heldout.board` returns it. It prints as a table, in a notebook too.

    Attributes:
        rows: A `BoardRow` for each profile.
        document: All that `GET /api/v1/boards/SLUG` returns, such as `title` and `verdict.text`.
    """

    def __init__(self, document: BoardDocument, compare: Callable[[str, str], Comparison]) -> None:
        self.document = document
        self._compare = compare

    @property
    def rows(self) -> list[BoardRow]:
        """Each profile's rate, interval, rank and usage: in rank order, then the unranked."""
        return self.document.rows

    def compare(self, a: str, b: str) -> Comparison:
        """Compares two profiles on the tasks that both ran.

        Args:
            a: A profile's ID, as in `row.profile`. The result is from its side: its `verdict` is
                "ahead", "behind", "borderline" or "undecided", and `difference` is a minus b.
            b: The other profile's ID.

        Raises:
            Refused: The board lacks either, or has graded results of it for less than the
                suite's `min_coverage` of the tasks.
        """
        document = self.document
        for row in (row for row in self.rows if row.profile in (a, b)):
            check_coverage(f"{row.profile!r} has", row.tasks, document.tasks, document.rules)
        return self._compare(a, b)

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows, with the columns of `heldout export --format csv`. Unknown is NaN.

        Raises:
            ImportError: pandas is not installed.
        """
        try:
            import pandas
        except ImportError:
            raise ImportError("to_pandas needs pandas: pip install pandas") from None
        return pandas.DataFrame(map(flattened, self.rows), columns=ROW_COLUMNS)

    def __repr__(self) -> str:
        table = [list(map(escaped, row)) for row in self._table()]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = (
            "  ".join(
                text.ljust(width) if index == 1 else text.rjust(width)
                for index, (text, width) in enumerate(zip(row, widths, strict=True))
            )
            for row in table
        )
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        headings, *rows = self._table()
        body = "".join(_html_row("td", row) for row in rows)
        caption = escape(f"{self.document.title}. {self.document.verdict.text}")
        # These classes keep a notebook from reading the text between two prices as a formula.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><caption>{caption}</caption>'
            f"<thead>{_html_row('th', headings)}</thead><tbody>{body}</tbody></table>"
        )

    def _table(self) -> list[list[str]]:
        metric = wording.metric_name(self.document.rules)
        headings = ["Rank", "Profile", metric, "95% interval", "Passed", "Ungraded"]
        usage = ["Tokens/attempt", "Time/attempt", "Cost/attempt"]
        places = notation.money_places(row.cost_per_attempt for row in self.rows)
        return [[*headings, *usage], *(_table_row(row, places) for row in self.rows)]


def board(
    source: AnyPath | Iterable[AnyPath],
    *,
    suite: AnyPath | None = None,
    profiles: AnyPath | None = None,
    category: str | None = None,
    attempts: AttemptRule | None = None,
    profile: str = "",
    mapping: Mapping[str, str] | None = None,
    task: str = "",
    scorer: str = "",
    scale: float | str = "",
    columns: Columns | None = None,
    models: AnyPath | None = None,
    token: str = "",
    same_run: bool | None = None,
) -> Leaderboard:
    """Ranks the configurations in some result files, or fetches a site's board.

        mine = heldout.board(["monday.csv", "tuesday.csv"], suite="suite.toml")
        theirs = heldout.board("https://board.example.org/boards/billing/")

    From files, the rows are those that a site would show after `heldout ingest` of each in turn.

    Args:
        source: A result file, archive or folder; a list of them; or the address of a board.
            With an address, only `category`, `attempts` and `token` may be given.
        suite: The path of a manifest. Without it, the tasks are those in the files.
        profiles: The path of a profiles file. Without it, each configuration becomes a profile.
        category: Count only this category's tasks.
        attempts: Which attempts count: "all", "latest" or "best". By default, the suite's rule.
        profile: The profile's ID, for files that hold one configuration.
        mapping: A profile's ID for each name of a configuration in the files.
        task: The key of the task, for a file that names none.
        scorer: The scorer that counts, where a file has several.
        scale: The highest score, if it is not 1. Or the range, such as "1..5".
        columns: A table's column for each field, such as {"outcome": "Did it work"}.
        models: The path of a models file, which gives models their names and prices.
        token: An API token, for the address of a private board.
        same_run: For a file that could be either: True if it copies or continues an earlier one,
            and False if it is a new run.

    Raises:
        Refused: The input is bad, as a site would say of it.
        Unavailable: The site is down.
    """
    if attempts not in (None, *ATTEMPT_RULES):
        raise Refused(f"`attempts` should be one of {', '.join(map(repr, ATTEMPT_RULES))}.")
    options = reading_options(task, scorer, scale, columns)
    options = replace(options, profile=profile, mapping=dict(mapping or {}))
    if isinstance(source, str) and source.lower().startswith(("http://", "https://")):
        if suite or profiles or models or options.given():
            raise Refused("With a board's address, give only `category`, `attempts` or `token`.")
        chosen = {"category": category, "attempts": attempts}
        query = {name: value for name, value in chosen.items() if value}
        remote = RemoteBoard(source, query, token)
        return Leaderboard(remote.document, remote.compare)

    paths = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not paths:
        raise Refused("Give at least one result file.")
    local = LocalSuite(
        None if suite is None else manifest_at(suite),
        None if profiles is None else read_profiles(Path(profiles)),
    )
    for path in paths:
        warn_caller(local.add(Path(path), options, same_run))
    known = {} if models is None else load_models(read_file(Path(models)), str(models))
    parts = _with_models(local.parts(), known, datetime.now(UTC).date())
    (built, _), details = assemble_board(parts, category, attempts), local.details()
    return Leaderboard(
        board_document(built),
        lambda a, b: compare_profiles(built, a, b, lambda _: details),
    )


def _with_models(parts: BoardParts, models: Mapping[str, ModelSpec], day: date) -> BoardParts:
    """Adds model details and current prices to a board that was made from files."""
    profiles, prices = {}, {}
    for profile in parts.profiles.values():
        spec = models.get(profile.model)
        profiles[profile.id] = with_details(profile, spec)
        own = spec.price if spec else None
        needs_price = parts.totals[profile.id]["unpriced"].any()
        if needs_price and (price := price_for(profile.model, profile.provider, own, day)):
            prices[profile.id] = price
    return replace(parts, profiles=profiles, prices=prices)


def _table_row(row: BoardRow, cost_places: int) -> list[str]:
    return [
        str(row.rank or notation.NO_RATE),
        row.profile,
        notation.percent(row.rate),
        notation.interval(row.interval),
        f"{row.passed:,} of {row.graded:,}",
        notation.count(row.ungraded),
        notation.count(row.tokens_per_attempt),
        notation.seconds(row.mean_wall_seconds),
        notation.dollars(row.cost_per_attempt, cost_places)
        + " est." * bool(row.attempts_with_estimate),
    ]


def _html_row(tag: str, cells: list[str]) -> str:
    aligned = (
        f'<{tag} style="text-align: {"left" if index == 1 else "right"}">{escape(text)}</{tag}>'
        for index, text in enumerate(cells)
    )
    return f"<tr>{''.join(aligned)}</tr>"
