"""How profiles, counting rules and outcomes are put into words."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import takewhile

from heldout.boards import notation
from heldout.boards.memo import once_per_board
from heldout.boards.values import (
    AttemptTotals,
    Board,
    Provenance,
    PublicPrice,
    PublicProfile,
    PublicRules,
)
from heldout.faults import counted

NOT_GIVEN = "not_given"

# Each word of the vocabulary: its name on the page, and what it means.
CAUSES = {
    "wrong_result": ("wrong result", "The work was finished, but it was not right."),
    "stale_knowledge": ("out-of-date knowledge", "It relied on something that has since changed."),
    "asked_first": ("asked first", "It stopped to ask a question instead of doing the task."),
    "timeout": ("ran out of time", "It had not finished within the task’s limit."),
    "tool_use": ("misused a tool", "It called a tool wrongly, or not at all."),
    "grader_mismatch": (
        "grader mismatch",
        "The submitter holds that the work was right, and the grader wrong.",
    ),
    "cheated": ("cheated", "It used the grader, the solution or the answers to pass."),
    "other": ("another cause", ""),
    NOT_GIVEN: ("no cause given", ""),
}
# What stands for the meaning of any other cause.
OWN_CAUSE = "Named by the board’s owner."

REASONS = {
    "budget": ("budget ran out", "The run reached a limit on its spending."),
    "provider": ("provider refused", "The model’s provider gave an error or no answer."),
    "infrastructure": ("infrastructure broke", "The machinery around the agent failed."),
    "grader": ("grader broke", "The grader could not reach a verdict."),
    "other": ("another reason", ""),
    NOT_GIVEN: ("no reason given", ""),
}


def setup(profile: PublicProfile) -> list[str]:
    """What follows the model's name, such as "via OpenCode" and "Default reviewer"."""
    parts = []
    if profile.harness:
        parts.append("Direct call" if profile.harness == "direct" else f"via {profile.harness}")
    if profile.reviewer:
        usual = {"default": "Default reviewer", "none": "No reviewer"}
        parts.append(usual.get(profile.reviewer, f"Reviewed by {profile.reviewer}"))
    return [*parts, profile.label] if profile.label else parts


def full_name(profile: PublicProfile) -> str:
    return " / ".join([profile.model_name, *setup(profile)])


def metric_name(rules: PublicRules) -> str:
    return "Mean score" if rules.metric == "score" else "Pass rate"


def attempts_name(rule: str, best_of: int) -> str:
    return {"all": "all attempts", "latest": "latest attempt", "best": f"best of {best_of}"}[rule]


def scope_of(board: Board) -> str:
    """How a headline begins when it is about only part of the board. Otherwise empty."""
    parts = [f"in the category {board.category}"] if board.category else []
    if board.hides_rows:
        several = f"among the {len(board.rows):,} configurations shown"
        parts.append("with only one configuration shown" if len(board.rows) == 1 else several)
    scope = ", ".join(parts)
    return scope[:1].upper() + scope[1:]


def lower_first(text: str) -> str:
    return text[:1].lower() + text[1:]


def filter_of(board: Board) -> str:
    """Such as "harness Loom and reviewer none". Empty without a filter."""
    models = {row.profile.model: row.profile.model_name for row in board.whole.rows}

    def part(name: str, value: str) -> str:
        if name == "verification":
            return "results that the owner ran or verified"
        if name == "only":
            return counted(len(set(value.split(","))), "chosen configuration")
        return f"{name} {clipped(models[value] if name == 'model' else value, 60)}"

    return " and ".join(part(*each) for each in board.filters.items())


@once_per_board
def short_names(board: Board) -> Mapping[str, str]:
    """By ID: the model, with only as much of the setup as tells a profile from the others."""
    by_model = defaultdict(list)
    for row in board.rows:
        by_model[row.profile.model_name].append(row.profile)
    names, models = {}, shortened({model: model for model in by_model}, 40)
    for model, alike in by_model.items():
        common = set.intersection(*(set(setup(profile)) for profile in alike))
        for profile in alike:
            own = ", ".join(part for part in setup(profile) if part not in common)
            names[profile.id] = f"{models[model]} ({own})" if own else models[model]
    names = shortened(names, 64)
    uses = Counter(names.values())
    return {profile: name if uses[name] == 1 else profile for profile, name in names.items()}


@once_per_board
def lookalikes(board: Board) -> set[str]:
    """Profiles that only their IDs tell apart."""
    names = {row.profile.id: full_name(row.profile) for row in board.rows}
    uses = Counter(names.values())
    return {profile for profile, name in names.items() if uses[name] > 1}


def price_of(price: PublicPrice) -> str:
    kinds = {"input": price.input, "cached": price.cached, "cache write": price.cache_write}
    amounts = [
        f"${n:g} {kind}" for kind, n in (kinds | {"output": price.output}).items() if n is not None
    ]
    source = "the owner’s price" if price.source == "owner" else "genai-prices"
    return f"{', '.join(amounts)} per million tokens ({source}, {notation.day(price.date)})"


def clipped(text: str, longest: int) -> str:
    """Shortened in the middle, since long names tend to differ at their ends."""
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def shortened(names: Mapping[str, str], longest: int) -> dict[str, str]:
    """Names that differ still differ: where clipping would hide how, that part is kept."""
    if all(len(name) <= longest for name in names.values()):
        return dict(names)
    alike = defaultdict(set)
    for name in names.values():
        alike[clipped(name, longest)].add(name)
    short = {}
    for plain, group in alike.items():
        start = max(_shared_start(group) - 4, 0)
        after = max(_shared_start([name[::-1] for name in group]) - 4, 0)
        for name in group:
            own = clipped(name[start : max(len(name) - after, start + 8)], longest * 2 // 3)
            head = name[: min(start, longest - len(own) - 2)]
            kept = f"{head}{'…' * (len(head) < start)}{own}{'…' * bool(after)}"
            short[name] = kept if len(group) > 1 and len(name) > longest else plain
    # Some differ in two places, of which the last is usually the end.
    uses = Counter(short.values())
    for name in [name for name in short if uses[short[name]] > 1]:
        short[name] = short[name][-(longest // 2) :] + name[-(longest // 2) :]
    return {key: short[name] for key, name in names.items()}


def _shared_start(texts: Collection[str]) -> int:
    columns = zip(*texts, strict=False)
    return sum(1 for _ in takewhile(lambda signs: len(set(signs)) == 1, columns))


def provenance_of(source: Provenance) -> str:
    if source.reported_values and not source.reported_runs:
        runs = provenance_of(replace(source, reported_values=False))
        return f"{runs}, with some self-reported values"
    if source.owner_runs == source.runs:
        return "run by the owner"
    if source.verification == "verified":
        return "verified"
    partly = "partly verified" if source.verification == "partly_verified" else "self-reported"
    others = "verified" if source.is_checked else partly
    return f"partly run by the owner, else {others}" if source.owner_runs else others


def reported(source: Provenance) -> str:
    """Empty if the owner ran or verified the row's runs."""
    if source.is_checked:
        return ""
    is_partly = source.owner_runs or source.verification == "partly_verified"
    return "partly self-reported" if is_partly else "self-reported"


def why_unranked(board: Board) -> str:
    """For a caption. Empty if every row has a rank."""
    reasons = {
        "covers too few tasks to be compared": board.incomplete,
        "has results that the owner has not run or verified": board.apart,
    }
    why = ", or ".join(reason for reason, rows in reasons.items() if rows)
    return why and f"A row with no rank {why}."


def cost_of(totals: AttemptTotals, places: int | None = None) -> str:
    """For one attempt."""
    amount = notation.dollars(totals.cost_with_estimates.per_attempt, places)
    return amount + " est." * totals.is_estimated


def cost_places(rows: Iterable[AttemptTotals]) -> int:
    """For a column of these rows' costs per attempt."""
    return notation.money_places(row.cost_with_estimates.per_attempt for row in rows)
