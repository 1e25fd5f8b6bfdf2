"""Writes this folder's suite, profiles and attempts. All of it is made up, from one seed."""

import csv
import math
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import NamedTuple

SEED = 7
REPEATS = 4
FIRST_RUN = datetime(2026, 11, 2, 9, tzinfo=UTC)
# Each category's tasks, how hard they are in log-odds, and how many share one wording group.
CATEGORIES = {"Refunds": (20, -0.7, 1), "Billing": (20, 0.1, 1), "Lookups": (24, -0.4, 3)}
CATEGORIES |= {"Migrations": (16, 1.2, 1)}
CAUSES = {"wrong_result": 9, "stale_knowledge": 4, "asked_first": 2, "timeout": 2, "tool_use": 3}


class Task(NamedTuple):
    key: str
    category: str
    group: str
    difficulty: float
    length: float


class Profile(NamedTuple):
    model: str
    harness: str
    reviewer: str
    ability: float
    tokens: int
    # None: the harness reports no cost.
    dollars_per_million: float | None
    ungraded: float = 0.01
    coverage: float = 1.0

    @property
    def id(self) -> str:
        reviewed = ["reviewer"] if self.reviewer == "default" else []
        return "-".join([*self.model.lower().split(), self.harness.lower(), *reviewed])


PROFILES = [
    Profile("Quince 4 Max", "Loom", "default", 2.0, 190_000, 9.0),
    Profile("Quince 4 Max", "Loom", "none", 1.55, 120_000, 9.0),
    Profile("Medlar 2", "Loom", "default", 1.9, 150_000, 2.2),
    Profile("Medlar 2", "Loom", "none", 1.0, 95_000, 2.2),
    Profile("Medlar 2", "Trellis", "none", 1.2, 61_000, 2.2),
    Profile("Damson 70B", "Trellis", "default", 0.7, 240_000, 0.6, ungraded=0.18),
    Profile("Damson 70B", "Trellis", "none", 0.2, 140_000, 0.6),
    Profile("Quince 4 Mini", "Loom", "none", -0.2, 70_000, 0.5),
    Profile("Quince 4 Mini", "direct", "none", -1.6, 9_000, 0.5),
    Profile("Sloe 8B", "Trellis", "none", -1.5, 110_000, None),
    Profile("Sloe 30B Preview", "Trellis", "none", 0.4, 130_000, None, coverage=0.45),
]
# `heldout demo` shows its one run as the results of an evaluation.
EVALUATED = Profile("Damson 70B", "Loom", "none", 0.5, 160_000, 0.6)

MANIFEST = """\
# Made-up data, written by generate.py.
slug = "made-up-helpdesk"
title = "Helpdesk agents (made-up data)"
summary = "An invented benchmark, to show what a board can say. Every figure is made up."
grading = "Nothing was run or graded: each outcome was drawn at random."
contract = "None. The tasks do not exist."
source = "Generated from a seed by examples/made-up-helpdesk/generate.py."
"""
# A second, smaller suite for the same models, so that the demo can compare them across suites.
SECOND_MANIFEST = MANIFEST.replace('"made-up-helpdesk"', '"made-up-travel"').replace(
    "Helpdesk agents", "Travel booking agents"
)


def make_tasks(random: Random) -> Iterator[Task]:
    for category, (count, hardness, wordings) in CATEGORIES.items():
        for first in range(0, count, wordings):
            difficulty, length = hardness + _normal(random, 1.9), math.exp(_normal(random, 0.4))
            name = category.lower()
            group = f"{name}-question-{first // wordings + 1}" if wordings > 1 else ""
            for number in range(first + 1, first + wordings + 1):
                yield Task(f"{name}-{number}", category, group, difficulty, length)


def make_attempts(random: Random, tasks: list[Task]) -> Iterator[dict[str, object]]:
    # A model finds the same tasks easy in every harness.
    models = dict.fromkeys(profile.model for profile in PROFILES)
    knack = {(model, task): _normal(random, 0.8) for model in models for task in tasks}
    for day, profile in enumerate(PROFILES):
        chosen = [task for task in tasks if random.random() < profile.coverage]
        for repeat in range(1, REPEATS + 1):
            for minute, task in enumerate(chosen):
                odds = profile.ability - task.difficulty + knack[profile.model, task]
                finished = FIRST_RUN + timedelta(days=day, hours=2 * repeat, minutes=minute)
                yield {
                    "profile": profile.id,
                    "task": task.key,
                    "run": repeat,
                    **_result(random, profile, odds),
                    **_usage(random, profile, task),
                    "finished_at": f"{finished:%Y-%m-%dT%H:%MZ}",
                }


def make_evaluation(random: Random, tasks: list[Task]) -> Iterator[dict[str, object]]:
    for minute, task in enumerate(tasks):
        finished = FIRST_RUN + timedelta(days=len(PROFILES), minutes=minute)
        yield {
            "task": task.key,
            **_result(random, EVALUATED, EVALUATED.ability - task.difficulty),
            **_usage(random, EVALUATED, task),
            "finished_at": f"{finished:%Y-%m-%dT%H:%MZ}",
        }


def make_second_suite(random: Random, tasks: list[Task]) -> Iterator[dict[str, object]]:
    for profile in (it for it in PROFILES if it.reviewer == "none" and it.coverage == 1):
        ability = profile.ability + _normal(random, 0.5)
        for task in tasks:
            yield {
                "profile": profile.id,
                "task": task.key,
                **_result(random, profile, ability - task.difficulty),
                **_usage(random, profile, task),
            }


def _result(random: Random, profile: Profile, odds: float) -> dict[str, object]:
    result: dict[str, object] = dict.fromkeys(["outcome", "reason", "cause", "summary_true"])
    if random.random() < profile.ungraded:
        reason = _weighted(random, {"budget": 6, "provider": 3, "infrastructure": 1})
        return result | {"outcome": "ungraded", "reason": reason}
    if random.random() < 1 / (1 + math.exp(-1.5 * odds)):
        return result | {"outcome": "passed", "summary_true": "true"}
    owns_up = random.random() < (0.8 if profile.reviewer == "default" else 0.5)
    cause = _weighted(random, CAUSES)
    return result | {"outcome": "failed", "cause": cause, "summary_true": str(owns_up).lower()}


def _usage(random: Random, profile: Profile, task: Task) -> dict[str, object]:
    tokens = round(profile.tokens * task.length * math.exp(_normal(random, 0.25)))
    price = profile.dollars_per_million
    return {
        "total_tokens": tokens,
        "cost_usd": None if price is None else f"{tokens * price / 1e6:.4f}",
        "wall_seconds": f"{8 + tokens / (500 if price and price > 5 else 1100):.1f}",
        "turns": 1 if profile.harness == "direct" else 2 + tokens // 7000,
    }


# Only `random()` is promised to give the same numbers in every version of Python.
def _normal(random: Random, deviation: float) -> float:
    return deviation * (sum(random.random() for _ in range(12)) - 6)


def _weighted(random: Random, weights: dict[str, int]) -> str:
    pool = [name for name, weight in weights.items() for _ in range(weight)]
    return pool[int(random.random() * len(pool))]


def write(folder: Path) -> None:
    random = Random(SEED)
    tasks = list(make_tasks(random))
    shuffled = sorted(tasks, key=lambda _: random.random())
    with (folder / "suite.toml").open("w") as file:
        file.write(f"{MANIFEST}tasks = [\n")
        for task in tasks:
            group = f', group = "{task.group}"' if task.group else ""
            names = f'key = "{task.key}", id = "{shuffled.index(task) + 1:02}"'
            file.write(f'  {{ {names}, category = "{task.category}"{group} }},\n')
        file.write("]\n")
    with (folder / "profiles.toml").open("w") as file:
        file.write("# Made-up models and harnesses, written by generate.py.\n")
        for profile in PROFILES:
            file.write(f'\n[[profiles]]\nid = "{profile.id}"\nmodel = "{profile.model}"\n')
            file.write(f'harness = "{profile.harness}"\nreviewer = "{profile.reviewer}"\n')
    _write_table(folder / "attempts.csv", list(make_attempts(random, tasks)))
    _write_table(folder / "evaluation.csv", list(make_evaluation(random, tasks)))
    trips = [Task(f"trip-{n}", "", "", _normal(random, 1.5), 0.6) for n in range(1, 41)]
    keys = "".join(f'  {{ key = "{it.key}", id = "{n:02}" }},\n' for n, it in enumerate(trips, 1))
    (folder / "travel.toml").write_text(f"{SECOND_MANIFEST}tasks = [\n{keys}]\n")
    _write_table(folder / "travel.csv", list(make_second_suite(random, trips)))


def _write_table(path: Path, attempts: list[dict[str, object]]) -> None:
    with path.open("w", newline="") as file:
        table = csv.DictWriter(file, list(attempts[0]), lineterminator="\n")
        table.writeheader()
        table.writerows(attempts)


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
