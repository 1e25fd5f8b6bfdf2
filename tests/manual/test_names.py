"""What the manual names exists: links, commands, options and settings. And the reverse."""

import re
import shlex

import click
import pytest
from django.core.management import get_commands

from heldout.cli import heldout
from heldout.limits import Limits, variable_for
from tests.manual.pages import MANUAL, ROOT, blocks_of, inline_tokens_of, tokens_of

PAGES = sorted({*MANUAL, *ROOT.glob("*.md"), *ROOT.glob("examples/*/README.md")})
TEXT = "\n".join(path.read_text() for path in MANUAL)
each_page = pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))


def anchors_of(path):
    tokens = tokens_of(path)
    titles = (tokens[n + 1].content for n, each in enumerate(tokens) if each.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@each_page
def test_every_link_leads_to_a_file_and_a_heading(path):
    targets = (each.attrGet("href") or each.attrGet("src") for each in inline_tokens_of(path))
    for target in (each for each in targets if each and "://" not in each):
        name, _, anchor = target.partition("#")
        file = path.parent / name if name else path
        assert file.exists(), target
        assert not anchor or anchor in anchors_of(file), target


def test_the_manual_stays_short():
    assert len(TEXT.split()) < 30_000


def test_the_sites_links_to_the_methodology_lead_to_a_heading():
    templates = "".join(path.read_text() for path in ROOT.glob("templates/**/*.html"))
    anchors = set(re.findall(r"{% url 'methodology' %}#([\w-]+)", templates))
    assert anchors
    assert anchors <= anchors_of(ROOT / "docs/methodology.md")


def subcommands(group):
    return {**heldout.site.commands, **heldout.commands} if group is heldout else group.commands


def all_commands(command=heldout, name="heldout"):
    if not isinstance(command, click.Group):
        return {name: command}
    nested = (all_commands(each, f"{name} {word}") for word, each in subcommands(command).items())
    return {name: each for commands in nested for name, each in commands.items()}


def parse(line):
    """Raises unless `heldout LINE` has only words that the command takes. Some may be missing.

    A synopsis will do: brackets are dropped, and COMMAND or "..." stands for any subcommand.
    """
    line = re.split(r" (?:\|\|?|&&|>) ", line)[0]
    words = shlex.split(re.sub(r"[][]", "", line), comments=True)
    command = heldout
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        name = words.pop(0)
        if command is heldout and name in {*get_commands(), "help"} - set(subcommands(heldout)):
            return
        if name in ("COMMAND", "..."):
            name = next(iter(subcommands(command)))
        if name not in subcommands(command):
            raise click.UsageError(f"No such command: {name}")
        command = subcommands(command)[name]
    given, extra, _ = command.make_parser(click.Context(command)).parse_args(words)
    if extra:
        raise click.UsageError(f"Too many arguments: {extra}")
    for option in command.params:
        value = given.get(option.name)
        if isinstance(option.type, click.Choice) and isinstance(value, str) and value.islower():
            for choice in value.split("|"):
                option.type.convert(choice, option, None)


def command_lines_of(path):
    code = [each.content for each in inline_tokens_of(path) if each.type == "code_inline"]
    code += [block.text.replace("\\\n", "") for block in blocks_of(path)]
    before = r"(?:^\s*|\$ |run: |&& | web |^\w+=\S+ )"
    return re.findall(rf"{before}heldout +([^&\n]+)", "\n".join(code), re.M)


@each_page
def test_every_command_line_parses(path):
    for line in command_lines_of(path):
        try:
            parse(line)
        except click.UsageError as error:
            pytest.fail(f"heldout {line}: {error.format_message()}")


@pytest.mark.parametrize(
    "line", ["injest a", "suite old", "check a --jsn", "check a b", "export a --format json|xml"]
)
def test_a_wrong_line_does_not_parse(line):
    with pytest.raises(click.UsageError):
        parse(line)


def options_of(command):
    shown = (option for option in command.params if not getattr(option, "hidden", False))
    return {name for option in shown for name in option.opts if name.startswith("--")}


def test_the_table_of_options_names_commands_that_take_them():
    page = (ROOT / "docs/commands.md").read_text()
    table = page.partition("## Options for result files")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(--[a-z-]+)[^|]*\|([^|]*)\|", table, re.M)
    assert rows
    for option, names in rows:
        for name in re.findall(r"`([a-z]+)", names):
            assert option in options_of(all_commands()[f"heldout {name}"]), name


def test_the_table_of_corrections_has_each_one_as_it_is_typed():
    table = (ROOT / "docs/trust.md").read_text().partition("| `heldout correct` |")[2]
    lines = re.findall(r"^\| `([^`]+)`", table.partition("\n\n")[0], re.M)
    for line in lines:
        parse(f"correct {line}")
    assert {line.split()[0] for line in lines} == set(subcommands(heldout)["correct"].commands)


def test_every_command_and_option_is_in_the_manual():
    commands = all_commands()
    words = set(re.findall(r"(?:`|heldout (?:\w+ )?)([a-z]+)\b(?= [A-Z[]|`)", TEXT))
    assert [name for name in commands if name.split()[-1] not in words] == []

    options = set().union(*map(options_of, commands.values()))
    assert options - {"--output"} - set(re.findall(r"--[a-z-]+", TEXT)) == set()


def test_the_manual_and_the_code_have_the_same_settings():
    def settings_in(text):
        return set(re.findall(r"\bHELDOUT_[A-Z0-9_]*[A-Z0-9]\b", text))

    folders = ("heldout", "leaderboard", "runs", "tasks")
    code = "\n".join(path.read_text() for name in folders for path in ROOT.glob(f"{name}/**/*.py"))
    in_code = settings_in(code) | set(map(variable_for, vars(Limits())))
    assert settings_in(TEXT) == in_code

    rows = re.findall(r"^\| `[^|]*", (ROOT / "docs/operating.md").read_text(), re.M)
    # The token is a submitter's, and the other a setup.sh's. Neither is a setting of the site.
    assert settings_in("".join(rows)) == in_code - {"HELDOUT_TOKEN", "HELDOUT_ENV"}
