"""Follows the manual as a reader would: saves its files, runs its commands, and compares output.

Every fenced block is either followed here or listed in NOT_FOLLOWED, with the reason.
An sh, console or python block is run. A block is saved instead if the sentence before it ends in
a file's name and a colon. Output that a console block shows must really be printed.
"""

import ast
import json
import re
import shlex
import sys
import tomllib

import pytest
import yaml

from tests.fixtures.sandboxes import need_program
from tests.manual.pages import MANUAL, blocks_of

# Pages in reading order. Those of one walk share a folder and a site.
WALKS = {
    "readme": ["README.md"],
    "results": [
        "hosting.md",
        "trust.md",
        "counting.md",
        "launching.md",
        "static.md",
        "commands.md",
    ],
    "senders": ["submitting.md", "gating.md", "api.md", "python.md", "operating.md"],
    "tables": ["formats.md", "native-format.md"],
    "suite": ["running.md", "traces.md", "sandboxes.md", "versions.md", "environments.md"],
}
THE_SITE = "https://board.example.org"

DOCKER = "Needs Docker"
HARNESS = "Needs the output of another harness: tests/formats has samples"
FRAGMENT = "A part of a file, which does nothing by itself"
PICTURE = "Shows a layout or a formula"
MADE_UP = "Output for data that the page does not give"
MINED = "Needs a clone and an API key: tests/running/mining takes the same steps"
BENCHMARK = "Takes many minutes"
# For each page: how a block begins, and why it is not followed.
NOT_FOLLOWED = {
    "README.md": {
        "bin/start": "Installs packages, and runs these tests",
        "heldout suite mine": MINED,
    },
    "administering.md": {"heldout createsuperuser": "Asks for a password"},
    "architecture.md": {"file ─▶": PICTURE},
    "context.md": {
        "our-docs/": PICTURE,
        '[[profiles]]\nid = "sonnet': "Needs an API key",
        "Context helped": MADE_UP,
    },
    "environments.md": {'echo "PATH=': FRAGMENT, 'test -e "$PGDATA"': FRAGMENT},
    "evaluations.md": dict.fromkeys(
        ["heldout request", "curl"],
        "Needs a second machine and an API key: tests/evaluations takes the same steps",
    ),
    "gating.md": {"name: Evaluate": "Needs GitHub Actions"},
    "graders.md": {
        "python3 -m pytest": FRAGMENT,
        "must_pass": FRAGMENT,
        "from heldout.running.grading": FRAGMENT,
        "def solve": FRAGMENT,
    },
    "harbor.md": {
        "$ heldout suite new": MADE_UP,
        "$ heldout suite export": "Needs Harbor: tests/running/harbor takes the same steps",
    },
    "hosting.md": {"heldout suite import examples/stripe-benchmark": "Needs a download"},
    "methodology.md": {"(p + z²": PICTURE, "n = min(": PICTURE},
    "mining.md": {
        "sudo apt install": "Installs packages",
        "$ heldout suite mine": MINED,
        "heldout suite mine": MINED,
        "heldout run": MINED,
    },
    "operating.md": {
        "HELDOUT_NOTIFY=": "Needs accounts: tests/notifications takes the same steps",
        "cat > .env": "Needs Docker: tests/operating checks its settings",
        "server {": "Needs nginx",
        "docker ": DOCKER,
        "git pull": DOCKER,
        '{"status"': MADE_UP,
    },
    "performance.md": {"python -m benchmarks": BENCHMARK},
    "python.md": {"[project.entry-points": "Needs pip: tests/library installs it"},
    "runners.md": {
        "heldout token create": "Needs two machines: tests/evaluations takes the same steps",
        "[Unit]": "Needs systemd",
        "name: Runner": "Needs GitHub Actions",
    },
    "running.md": {
        "sudo apt install": "Installs packages",
        "suite.toml  ": PICTURE,
        "[services.payments]": FRAGMENT,
        '[[profiles]]\nid = "sonnet': "Needs an API key",
        'slug = "arithmetic"': "Needs an Inspect task of the reader's",
    },
    "sandboxes.md": {
        '[[profiles]]\nid = "goose': "Needs Goose",
    },
    "static.md": {"name: Board": "Needs GitHub Actions: tests/launch runs its steps"},
    "trust.md": {"heldout suite calibrate SLUG": HARNESS},
    "versions.md": {'version = "2"': "An edit to a file, which the walk makes"},
}
BLOCKS = [block for path in MANUAL for block in blocks_of(path)]
PARSERS = {"json": json.loads, "python": ast.parse, "toml": tomllib.loads, "yaml": yaml.safe_load}


def is_listed(block):
    return block.text.startswith(tuple(NOT_FOLLOWED.get(block.page, ())))


def shows(shown, output):
    """Whether these whole lines are in the output. "..." is anything, and an ID is any ID."""
    pattern = re.sub(r"\s*\.\.\.\s*", "\0", shown.strip("\n"))
    pattern = re.sub(r"\b[0-9a-f]{8}\b", "[0-9a-f]{8}", re.escape(pattern)).replace("\0", ".*?")
    return re.search(f"^{pattern}$", output, re.S | re.M) is not None


class Reader:
    def __init__(self, site):
        self.site = site
        self.url = None
        site.env["NO_PROXY"] = site.env["no_proxy"] = "127.0.0.1"

    def follow(self, pages):
        for page in pages:
            blocks = [block for block in BLOCKS if block.page == page and not is_listed(block)]
            assert blocks, page
            for block in blocks:
                if block.file:
                    (self.site.folder / block.file).write_text(block.text)
                elif block.language == "python":
                    self.run(shlex.join([sys.executable, "-c", block.text]))
                else:
                    for command, shown in block.commands():
                        self.run(command, shown)

    def run(self, command, shown=""):
        if command.startswith(". .venv/bin/activate"):
            return  # Site.shell puts the command on the PATH.
        if command.startswith("heldout serve"):
            self.url = self.site.serve()  # On a free port, and in the background.
            return
        if THE_SITE in command:
            command = command.replace(THE_SITE, self.url)
        # Without --fail, curl succeeds whatever the site answers.
        command = re.sub("^curl ", "curl --fail --silent --show-error ", command)
        output = self.site.shell(f"exec 2>&1\n{command}").stdout
        assert not shown or shows(shown, output), f"$ {command}\n{output}"


def test_every_block_is_followed_or_listed():
    walked = {page for pages in WALKS.values() for page in pages}

    def is_followed(block):
        return block.page in walked and (
            block.file or block.language in ("sh", "console", "python")
        )

    assert [block for block in BLOCKS if not is_listed(block) and not is_followed(block)] == []


def test_the_list_names_only_blocks_that_exist():
    for page, reasons in NOT_FOLLOWED.items():
        for start in reasons:
            assert any(b.page == page and b.text.startswith(start) for b in BLOCKS), (page, start)


@pytest.mark.parametrize("language", PARSERS)
def test_blocks_are_well_formed(language):
    texts = [block.text for block in BLOCKS if block.language == language]
    assert texts
    assert all(map(PARSERS[language], texts))


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("two\nupload 4f1c9a02\n", True),
        ("one\n...\nupload ...\n", True),
        ("one\nupload 4f1c9a02\n", False),
        ("two\none\n", False),
        ("tw\n", False),
    ],
)
def test_output_is_compared_by_whole_lines_in_order(shown, expected):
    assert shows(shown, "one\ntwo\nupload 7be03d11\n") == expected


@pytest.mark.slow
def test_the_readme(site, bubblewrap):
    Reader(site).follow(WALKS["readme"])
    assert "scripted-careful" in site.run("export", "my-suite", check=True).stdout


@pytest.mark.slow
def test_the_guides_to_publishing_and_then_sending_results(site):
    need_program("curl")
    reader = Reader(site)
    reader.follow(WALKS["results"])
    assert "Plum 2" in (site.folder / "site/boards/spring/index.html").read_text()

    rights = ("--suite", "billing", "--trusted", "--owns", "my-agent")
    token = site.run("token", "create", "ci-bot", *rights, check=True)
    site.env["HELDOUT_TOKEN"] = token.stdout.strip()
    reader.follow(WALKS["senders"])
    assert "my-agent" in site.run("export", "billing", check=True).stdout


@pytest.mark.slow
def test_the_pages_on_formats(site):
    Reader(site).follow(WALKS["tables"])
    assert not site.data.exists()


@pytest.mark.slow
def test_the_guides_to_a_suite_of_your_own(site, bubblewrap):
    *first, versions, environments = WALKS["suite"]
    reader = Reader(site)
    reader.follow(first)

    manifest = site.folder / "my-suite/suite.toml"
    (edit,) = (block.text for block in BLOCKS if block.page == versions and is_listed(block))
    top, task = edit.split("\n\n")
    text = manifest.read_text().replace('version = "1"', top)
    manifest.write_text(text.replace('[[tasks]]\nkey = "refund-order"\n', task))
    reader.follow([versions])
    assert json.loads(site.run("export", "my-suite", check=True).stdout)["version"] == "2"
    reader.follow([environments])
