"""What an attempt costs with a workspace of 20,000 files, against one with a single file.

python -m benchmarks.workspaces [--files 20000] [--attempts 100] [--sandbox bubblewrap]
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import processes
from benchmarks.running import PARALLEL, PROFILE, SCRIPT, SCRIPT_TURNS, measure
from heldout.running.sandboxes.bubblewrap.overlays import memory_takes_overlays

TARGET = 2
FEW = 4
# Under bubblewrap an attempt's files are in memory. It fails if they take more than a megabyte.
IN_MEMORY = "{ test -e /.dockerenv || test $(df -k --output=used . | tail -1) -lt 1024; }"


def write_suite(folder: Path, files: int) -> None:
    check = IN_MEMORY if memory_takes_overlays() else "true"
    texts = {
        "suite.toml": 'slug = "made-up"\ntitle = "Made up"\n[[tasks]]\nkey = "a"\nprompt = "Go."\n',
        "profiles.toml": PROFILE,
        "scripted.py": SCRIPT,
        "tasks/a/grader/test.sh": f"grep -q 42 a.txt && {check}",
        "tasks/a/solution/a.txt": "42",
    }
    for number in range(files):
        path = f"tasks/a/environment/node_modules/package-{number // 20}/{number % 20}.js"
        texts[path] = f"// made up, number {number}\n" * 200
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--attempts", type=int, default=100)
    parser.add_argument("--sandbox", default="bubblewrap")
    options = parser.parse_args()
    each = []
    with tempfile.TemporaryDirectory(prefix="heldout-") as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        for files in (1, options.files):
            write_suite(suite := Path(scratch, str(files)), files)
            run: processes.Command = [processes.HELDOUT, "run", suite, "--sandbox", options.sandbox]
            processes.run([*run, "--calibrate"], os.environ)
            costs = []
            # The difference leaves out what a command costs whatever it runs.
            for count in (FEW, FEW + options.attempts):
                out = Path(scratch, f"out-{files}-{count}")
                more = ["--profiles", "profiles.toml", "--out", out, "--repeats", count]
                command = [*run, *more, "--parallel", PARALLEL]
                costs.append(measure(command, out, count, SCRIPT_TURNS))
            seconds, spent = (
                (many - few) / options.attempts for few, many in zip(*costs, strict=True)
            )
            each.append(spent)
            print(
                f"{files:,} files: {seconds:.3f} s and {spent:.3f} s of processor time for each "
                f"attempt; {costs[0][0]:.1f} s for a command with {FEW}."
            )
        processes.run([processes.HELDOUT, "cache", "clear"], os.environ)
    print(f"Ratio in processor time: {(ratio := each[1] / each[0]):.2f}.")
    if ratio > TARGET:
        raise SystemExit(f"The target of {TARGET} is missed.")


if __name__ == "__main__":
    main()
