"""The files of a made-up site with traces, answers, categories and prices, from a seed."""

from itertools import product
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import orjson
import tomlkit


class Shape(NamedTuple):
    profiles: int = 25
    tasks: int = 500
    repeats: int = 1
    uploads: int = 5


SHAPES = {
    "usual": Shape(),
    "profiles": Shape(profiles=250, uploads=50),
    "tasks": Shape(tasks=5000),
    "repeats": Shape(repeats=10, uploads=50),
    "uploads": Shape(uploads=50),
}
ERRORS = ("AssertionError: {} != 0", "TimeoutError after {} s", "KeyError: 'line_{}'")


def write_files(folder: Path, shape: Shape) -> None:
    _write_manifests(folder, shape)
    chance = Random(0)
    places = product(range(shape.repeats), range(shape.profiles), range(shape.tasks))
    rows = [_row(chance, *place) for place in places]
    size = len(rows) // shape.uploads
    files = {str(n): rows[n * size : (n + 1) * size] for n in range(shape.uploads)}
    files["all"] = rows
    files["new"] = [_row(chance, shape.repeats, 0, task) for task in range(shape.tasks)]
    files["regraded"] = [
        row | {"outcome": "failed"} if "outcome" in row and chance.random() < 0.1 else row
        for row in files["0"]
    ]
    for name, held in files.items():
        (folder / f"{name}.jsonl").write_bytes(b"\n".join(map(orjson.dumps, held)))


def _write_manifests(folder: Path, shape: Shape) -> None:
    def suite(first_answer: int) -> dict[str, Any]:
        """The site grades every fourth task."""
        tasks: list[dict[str, Any]] = [
            {"key": f"task-{n}", "category": f"Area {n % 8}", "prompt": f"Made-up job {n}."}
            for n in range(shape.tasks)
        ]
        for n in range(0, shape.tasks, 4):
            tasks[n]["answers"] = {"new": str(n + 100 if n else first_answer), "old": str(n + 200)}
        return {"slug": "s", "title": "Made-up", "rules": {"max_attempts": 20}, "tasks": tasks}

    profiles = [
        {"id": f"made-up-{n}", "model": f"Made-up {n // 5}", "harness": f"Loop {n % 5}"}
        for n in range(shape.profiles)
    ]
    models = [
        {
            "model": f"Made-up {n}",
            "organisation": f"Maker {n % 7}",
            "released": f"{2020 + n // 12}-{n % 12 + 1:02}-01",
            "price": {"input": 1 + n % 9, "output": 10},
        }
        for n in range(shape.profiles // 5)
    ]
    documents = {
        "suite": suite(100),
        "answers": suite(300),
        "next": suite(100) | {"version": "2", "carry_from": "1"},
        "profiles": {"profiles": profiles},
        "models": {"models": models},
    }
    for name, document in documents.items():
        (folder / f"{name}.toml").write_text(tomlkit.dumps(document))


def _row(chance: Random, repeat: int, profile: int, task: int) -> dict[str, Any]:
    passed = chance.gauss(profile * 37 % 101 / 50, 1) > task * 53 % 97 / 40
    tokens = chance.randrange(1000, 10**5)
    value = task + (100 if passed else chance.choice([200, chance.randrange(300, 900)]))
    reply = f"I went through {chance.randrange(2, 40)} records. The total is {value}."
    call = {"id": "1", "function": {"name": "bash", "arguments": f'{{"cmd": "cat {task}.py"}}'}}
    messages = [
        {"role": "user", "content": f"Made-up job {task}."},
        {"role": "assistant", "content": "I will look first.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": f"total = {tokens}\n" * 5},
        {"role": "assistant", "content": reply},
    ]
    said = "ok" if passed else chance.choice(ERRORS).format(tokens)
    return {
        "id": f"{repeat}-{profile}-{task}",
        "profile": f"made-up-{profile}",
        "task": f"task-{task}",
        **({"outcome": "passed" if passed else "failed"} if task % 4 else {"answer": reply}),
        "input_tokens": tokens,
        "output_tokens": tokens // 20,
        "wall_seconds": tokens / 500,
        "trace": {"messages": messages, "grader_output": said},
    }
