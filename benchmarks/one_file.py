"""Processor time of `heldout trace` for one task, and `heldout.board`, on made-up attempts."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from benchmarks.failures import PROFILES, REPEATS, made_up

# Of 80,000 attempts.
TARGET_SECONDS = 4
Rows = list[dict[str, Any]]


def write_lines(path: Path, rows: Rows) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def write_logs(folder: Path, rows: Rows) -> None:
    folder.mkdir()
    for number in range(PROFILES):
        own = rows[number::PROFILES]
        run = {"task": "made-up", "run_id": str(number), "model": own[0]["profile"]}
        header = {"status": "success", "eval": run, "results": {"scores": [{"name": "match"}]}}
        with zipfile.ZipFile(folder / f"{number}.eval", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("header.json", json.dumps(header))
            for at, row in enumerate(own):
                task, epoch = row["task"], at % REPEATS + 1
                sample = {"id": task, "epoch": epoch, "scores": {"match": {"value": "I"}}}
                text = json.dumps(sample | row["trace"])
                archive.writestr(f"samples/{task}_epoch_{epoch}.json", text)


def processor_seconds(command: list[str], wanted: str, times: int) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if printed.count(wanted) != times:
        raise SystemExit(f"{command} did not print {wanted!r} {times} times.")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=80_000)
    count = parser.parse_args().attempts
    rows = made_up(count)
    for row in rows:
        del row["trace"]["messages"][4:]
    heldout = str(Path(sys.executable).with_name("heldout"))
    board = "import heldout, sys; print(*(row.profile for row in heldout.board(sys.argv[1]).rows))"
    slowest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for name, write in (("traces.jsonl", write_lines), ("inspect-logs", write_logs)):
            write(path := Path(folder, name), rows)
            one = [heldout, "trace", str(path), "--task", "t7"]
            traced = processor_seconds(one, "Grader", PROFILES * REPEATS)
            whole = [sys.executable, "-P", "-c", board, str(path)]
            ranked = processor_seconds(whole, "made-up-", PROFILES)
            print(f"{name:14} trace {traced:5.1f} s   board {ranked:5.1f} s", flush=True)
            slowest = max(slowest, traced, ranked)
    return int(slowest > TARGET_SECONDS * count / 80_000)


if __name__ == "__main__":
    sys.exit(main())
