"""A board's opening sentence."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel, Field

from heldout.boards import notation, wording
from heldout.boards.analysis.leaders import Cheapest, Finding, Leaders, leaders_of
from heldout.boards.analysis.memo import once_per_view
from heldout.boards.values import Board, Row
from heldout.faults import counted

# More profiles than this are counted instead of named.
MOST_NAMED = 2


class Name(str):
    """A part of a sentence that names a profile, which a page sets apart."""

    is_name = True


Sentence = list[str]


class BoardVerdict(BaseModel):
    """About the rows in view, as if the board had no others."""

    finding: Finding = Field(
        description="`unordered`: every rank range spans them all. `contested`: the leader has "
        "peers or is tied. `clear`: it is ahead of every other."
    )
    text: str = Field(description="The opening sentence. Its wording may change.")
    leaders: list[str] = Field(description="Those that rank highest.")
    peers: list[str] = Field(description="The other ranked profiles that a leader is not ahead of.")
    cheapest: Cheapest | None = Field(description="Only when contested, and usage allows.")


def verdict_of(board: Board) -> BoardVerdict:
    return BoardVerdict(text="".join(sentence_of(board)), **vars(leaders_of(board)))


@once_per_view
def sentence_of(board: Board) -> Sentence:
    if board.hides_rows and not board.rows:
        return ["No configuration matches all of these filters."]
    if not board.rows:
        return ["No results yet: the ranking appears once attempts are published."]
    first, *rest = _finding(board)
    if not (scope := wording.scope_of(board)):
        return [first, *rest]
    return [f"{scope}, ", first if isinstance(first, Name) else wording.lower_first(first), *rest]


def _finding(board: Board) -> Sentence:
    top, ranked, names = leaders_of(board), len(board.ranked), wording.short_names(board)
    if top.finding == "none_ranked":
        return ["No configuration has graded attempts on enough tasks to be ranked."]
    if top.finding == "unordered":
        return [
            *_lead(board, top),
            f", but {counted(len(board.tasks), 'task')} cannot order these {ranked:,} "
            "configurations: any of them could rank first or last.",
        ]
    leader, metric = Name(names[top.leaders[0]]), wording.metric_name(board.rules).lower()
    rate = f"a {metric} of {notation.percent(board.rows[0].rate)}{_reported(board.leaders, names)}"
    if top.finding == "one_ranked" and board.hides_rows and len(board.rows) == 1:
        return [leader, f" has {rate}."]
    if top.finding == "one_ranked":
        return ["Only one configuration is ranked: ", leader, f", with {rate}."]
    if top.finding == "clear":
        rest = "the other ranked one" if ranked == 2 else f"each of the other {ranked - 1:,}"
        return [leader, f" leads with {rate}, and is ahead of {rest} head to head."]
    peers = _named(top.peers, names, "others", " or ")
    doubt = [", but cannot be told apart from ", *peers] if peers else []
    # What is said of a sole leader is not said twice.
    cheapest = [
        row for row in board.ranked if top.cheapest and top.cheapest.profile == row.profile.id
    ]
    reported = "" if cheapest == board.leaders else _reported(cheapest, names)
    return [*_lead(board, top), *doubt, *_cheapest_clause(top, names), f"{reported}."]


def _lead(board: Board, top: Leaders) -> Sentence:
    """Who is first, and by how much."""
    names = wording.short_names(board)
    leaders = _named(top.leaders, names, "configurations", " and ")
    first, behind = board.rows[0].rate or 0, board.ranked[len(top.leaders) :]
    verb = "share the lead" if len(top.leaders) > 1 else "leads"
    margin = f" by {notation.gap(first - (behind[0].rate or 0))} points" if behind else ""
    rate = notation.percent(first) + _reported(board.leaders, names)
    return [*leaders, f" {verb}{margin}, at {rate}"]


def _reported(rows: Sequence[Row], names: Mapping[str, str]) -> str:
    """Such as " (self-reported)", to follow a figure that these rows share."""
    unchecked = [row for row in rows if not row.provenance.is_checked]
    labels = {wording.reported(row.provenance) for row in unchecked}
    if not labels:
        return ""
    label = labels.pop() if len(labels) == 1 else "wholly or partly self-reported"
    if len(unchecked) == len(rows):
        return f" ({label})"
    whose = names[unchecked[0].profile.id] if len(unchecked) == 1 else f"{len(unchecked):,} of them"
    return f" ({label} for {whose})"


def _cheapest_clause(top: Leaders, names: Mapping[str, str]) -> Sentence:
    cheapest = top.cheapest
    if cheapest is None:
        return []
    name = Name(names[cheapest.profile])
    compared = len(top.leaders) + len(top.peers) - len(cheapest.left_out)
    by_cost, amount = cheapest.measure != "total_tokens", cheapest.per_attempt
    price = notation.dollars(amount) if by_cost else f"{notation.count(amount)} tokens"
    if cheapest.measure == "cost_with_estimates":
        price = f"an estimated {price}" if compared == 1 else f"about {price}"
    if compared == 1:
        return ["; only ", name, f" has usage to rely on, at {price} an attempt"]
    among = f"the {compared:,} with usage to rely on" if cheapest.left_out else "these"
    superlative = "cheapest" if by_cost else "cheapest by tokens"
    if cheapest.measure == "cost_with_estimates":
        superlative = "cheapest by estimate"
    if top.leaders == (cheapest.profile,):
        return [f"; of {among}, it is also the {superlative}, at {price} an attempt"]
    return [f"; of {among}, ", name, f" is {superlative}, at {price} an attempt"]


def _named(profiles: Sequence[str], names: Mapping[str, str], noun: str, joint: str) -> Sentence:
    if len(profiles) > MOST_NAMED:
        return [f"{len(profiles):,} {noun}"]
    return [part for profile in profiles for part in (joint, Name(names[profile]))][1:]
