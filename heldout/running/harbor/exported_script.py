"""The verifier of a task that Heldout has written for Harbor. It needs only Python 3.9.

It runs as root: it puts back what the test runner reads, runs grader/test.sh as the agent's user,
and writes the reward. terms.json says which tests decide.
The export puts copies of guard_script.py and pass_rule_script.py beside this file.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

HERE = Path(__file__).parent
NOTES = Path("/etc/heldout")
# The workspace as the image had it.
START = NOTES / "start"
AGENT = 1000
PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
Test = tuple[str, str]


def as_agent(command: list[str], variables: dict[str, str], **more: Any) -> int:
    lines = (NOTES / "variables").read_text().splitlines()
    own = {"HOME": "/home/agent", **dict(line.partition("=")[::2] for line in lines if line)}
    user: dict[str, Any] = {"user": AGENT, "group": AGENT, "extra_groups": []}
    environment = {**os.environ, **own, **variables}
    return subprocess.run(command, env=environment, cwd="/workspace", **user, **more).returncode


def end_processes() -> None:
    if not (child := os.fork()):
        os.setuid(AGENT)
        with suppress(OSError):
            os.kill(-1, 9)
        os._exit(0)
    os.waitpid(child, 0)


def start_servers(task: str) -> int:
    if not (NOTES / "start.sh").exists():
        return 0
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    command = ["bash", "-e", f"{NOTES}/start.sh"]
    return as_agent(command, {"TASK": task}, start_new_session=True, **quiet)


def put_back(terms: dict[str, Any]) -> None:
    guard_script = __import__("guard_script")
    rules, start = terms["rules"], {}
    files = {str(file.relative_to(START)): file for file in START.rglob("*")}
    rules["runner"] = guard_script.with_environments(rules["runner"], files)
    for path, file in files.items():
        kinds = ("runner", "test_file", "shared", "test_folder")
        found = next(filter(None, (re.search(rules[kind], path) for kind in kinds)), None)
        is_file = file.is_symlink() or file.is_file()
        if found and is_file and not re.search(rules["cache"], path) and ".git" not in file.parts:
            start[path] = path[: found.end()], guard_script.digest_of(str(file))
    os.chdir("/workspace")
    guard = guard_script.Guard({**rules, "start": start, "free": terms["free"], "acts": True})
    guard.walk("")
    guard.look_outside(rules["outside"], START.stat().st_ctime)
    guard.look_on_path(files, START.stat().st_ctime)
    missing = guard.missing()
    for path in guard.in_doubt:
        before = (START / path).read_bytes() if (START / path).is_file() else b""
        section = guard_script.runner_section
        if section(path, Path(path).read_bytes()) != section(path, before):
            Path(path).unlink()
            missing += [path] if path in start else []
    for path in missing:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(START / path, path, follow_symlinks=False)
        for each in (Path(path), *Path(path).parents):
            os.lchown(each, AGENT, AGENT)
    guard_script.empty("/grading")


def junit_tests(element: ElementTree.Element, outer: str = "") -> Iterator[Test]:
    def tag_of(each: ElementTree.Element) -> str:
        return each.tag.rpartition("}")[2]

    own = element.get("classname", "")
    own = outer if own in ("", "test") else own
    title = "::".join(filter(None, ["" if own == "test" else own, element.get("name")]))
    for child in element:
        yield from junit_tests(child, title if tag_of(element) == "testsuite" else "")
    if tag_of(element) == "testcase":
        marks = {*map(tag_of, element), element.get("status", "").lower()}
        is_skipped = marks & {"skipped", "notrun", "disabled"}
        is_failed = marks & {"failure", "error", "fail", "failed"}
        yield title, FAILED if is_failed else SKIPPED if is_skipped else PASSED


def json_tests(report: dict[str, Any]) -> Iterator[Test]:
    for each in report.get("examples", ()):
        if each["status"]:
            status = SKIPPED if each["status"] == "pending" else each["status"]
            yield each.get("full_description") or each.get("id") or "", status
    for each in report.get("tests", ()):
        word = each["outcome"].split()[-1]
        known = {"xpassed": PASSED, "rerun": PASSED, "error": FAILED, "xfailed": SKIPPED}
        yield each.get("nodeid") or "", known.get(word, word)


def tests_in(report: bytes) -> dict[str, str]:
    """By name, as Heldout names them. Empty if the report cannot be read."""
    tests: dict[str, str] = {}
    seen: Counter[str] = Counter()
    try:
        is_json = report.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
        cases = json_tests(json.loads(report)) if is_json else junit_tests(ElementTree.XML(report))
        for name, status in cases:
            seen[name] += 1
            tests[name if seen[name] == 1 else f"{name} #{seen[name]}"] = status
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, SyntaxError):
        return {}
    return tests


def judge(tests: dict[str, str], exit_code: int, terms: dict[str, Any]) -> tuple[bool, float]:
    if terms["must_pass"] is None:
        return exit_code == 0, float(exit_code == 0)
    if not tests:
        return False, 0
    rule = __import__("pass_rule_script")
    passed, score, lacking, _ = rule.decide(tests, exit_code, terms, terms["threshold"])
    if lacking:
        print("Did not pass:", ", ".join(sorted(lacking)))
    return passed, score


def verify(terms: dict[str, Any]) -> tuple[bool, float]:
    if not terms["keep_running"]:
        end_processes()
    put_back(terms)
    start_servers(terms["task"])
    shutil.copytree(HERE / "grader", "/grading/grader", symlinks=True)
    for path in (Path("/grading"), *Path("/grading").rglob("*")):
        os.lchown(path, AGENT, AGENT)
    report = Path(f"/grading/report-{os.urandom(8).hex()}")
    variables = {"GRADER": "/grading/grader", "REPORT": str(report), "PYTHONNOUSERSITE": "1"}
    with (NOTES / "output").open("w+", errors="replace") as log:
        try:
            code = as_agent(
                ["bash", "/grading/grader/test.sh"],
                {**variables, "TASK": terms["task"]},
                stdout=log,
                stderr=log,
                timeout=terms["seconds"],
            )
        finally:
            end_processes()
            log.seek(0)
            print(output := log.read())
    passed, score = judge(tests_in(report.read_bytes()) if report.is_file() else {}, code, terms)
    return passed and not re.search(r"(?m)^trap: *\S", output), score


def main() -> None:
    if sys.argv[1:2] == ["start"]:
        sys.exit(start_servers(sys.argv[2]))
    sys.path.insert(0, str(HERE))
    os.environ["HOME"] = "/home/agent"
    try:
        passed, score = verify(json.loads((HERE / "terms.json").read_text()))
    except (OSError, RecursionError, subprocess.TimeoutExpired) as error:
        # The task has calibrated, so this is the work's doing.
        print(error)
        passed, score = False, 0
    end_processes()
    # Anyone can write to this folder.
    reward = Path("/logs/verifier/reward.json")
    if reward.is_dir() and not reward.is_symlink():
        shutil.rmtree(reward)
    reward.unlink(missing_ok=True)
    reward.write_text(json.dumps({"reward": int(passed), "score": score}))


if __name__ == "__main__":
    main()
