"""What an agent finds in its workspace, and what the diff says of it afterwards."""

import subprocess

import pytest

from tests.running.small_suites import HEADER, RUN, SCRIPTS, samples, scripted, task, write

pytestmark = pytest.mark.slow

BROKEN, FIXED = (f"def double(n):\n    return {value}\n" for value in ("n", "2 * n  # made-up fix"))
AGENT = """
def agent(turn):
    return turn.results[-1] if turn.results else Call("terminal", command=COMMAND)
"""
SEARCH = """
    git status --short; git log --format=%s; git tag
    git log --all --reflog -p; git stash list; git fsck --lost-found --unreachable
    git cat-file --batch-all-objects --batch | tr -d '\\0'; grep -ra made-up .git
    git commit --quiet --allow-empty -m mine && echo committed
"""


def git(folder, script):
    settings = "git init -q -b main; git config user.name T; git config user.email t@example.org"
    save = 'save() { printf %s "$1" > pots.py; git add .; git commit -qm "$2"; }'
    command = ["bash", "-ec", f"{settings}; {save}; {script}", "-", BROKEN, FIXED]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def suite_with(site, command, tasks):
    files = {
        "suite.toml": HEADER + "".join(task(key, more) for key, more in tasks.items()),
        "profiles.toml": scripted("agent"),
        "scripted.py": f"{SCRIPTS}COMMAND = {command!r}\n{AGENT}",
    }
    for key in tasks:
        files |= {
            f"tasks/{key}/environment/pots.py": BROKEN,
            f"tasks/{key}/solution/pots.py": FIXED,
            f"tasks/{key}/grader/test.sh": "python3 -c 'import pots; assert pots.double(2) == 4'",
        }
    folder = write(site.folder / "small", files)
    return {key: folder / "tasks" / key / "environment" for key in tasks}


def scores(site):
    site.run(*RUN, check=True)
    return {key: each.scores["heldout"] for (_, key), each in samples(site.folder / "out").items()}


def test_the_agent_gets_the_past_and_nothing_that_came_later(bubblewrap, site):
    workspaces = suite_with(site, SEARCH, {"fix": "", "about-git": "whole_history = true"})
    for workspace in workspaces.values():
        git(
            workspace,
            'save "$1" first; git tag -a v1 -m old; git checkout -qb fix; save "$2" "made-up fix"; '
            "git tag v2; git update-ref refs/remotes/origin/main HEAD; git checkout -q main; "
            'save "$2#" lost; git reset -q --hard HEAD~; printf %s "$2##" > pots.py; git stash -q; '
            'git pack-refs --all; printf %s "$2###" | git hash-object -w --stdin',
        )
    found = scores(site)
    assert "made-up" not in found["fix"].answer
    assert found["fix"].answer.split()[:2] == ["first", "v1"]
    assert ("committed" in found["fix"].answer, found["fix"].metadata["diff"]) == (True, "")
    assert "made-up fix" in found["about-git"].answer


def test_a_task_whose_fix_is_in_its_past_is_refused(bubblewrap, site):
    workspaces = suite_with(site, "true", dict.fromkeys(("reverted", "told", "clean"), ""))
    git(workspaces["reverted"], 'save "$2" first; save "$1" second')
    git(workspaces["told"], 'save "$1" "To do: $2"')
    git(workspaces["clean"], 'save "" first; save "$1" second')
    refused = site.run("run", "small", "--calibrate", "--repeats", "1")
    faults = [line.strip() for line in refused.stderr.splitlines() if "  task" in line]
    assert refused.returncode == 1
    assert "can be read in the workspace's git history, in 'pots.py'" in faults[0]
    assert "(2 times, also at task 'told')" in faults[0]
    assert len(faults) == 1


def test_the_diff_has_the_real_change_and_files_keep_their_modes(bubblewrap, site):
    command = (
        "stat -c '%n %a' key run shared; rm -rf node_modules vendor; mkdir build; "
        "(cd build; touch $(seq 600)); sed -i 's/return n/return n + n/' pots.py"
    )
    (workspace,) = suite_with(site, command, {"fix": ""}).values()
    many = {
        f"{top}/p{n}/a.js": "x\n" * 500 for top in ("node_modules", "vendor") for n in range(600)
    }
    write(workspace, many)
    for name, mode in (("key", 0o600), ("run", 0o750), ("shared", 0o444)):
        (workspace / name).touch()
        (workspace / name).chmod(mode)
    (score,) = scores(site).values()
    assert score.answer.split() == ["key", "600", "run", "750", "shared", "444"]
    diff = score.metadata["diff"]
    assert diff.startswith("--- a/pots.py\n")
    assert "+    return n + n\n" in diff
    assert "# node_modules/: 600 removed\n# vendor/: 600 removed\n" in diff
    assert len(diff) < 20_000
