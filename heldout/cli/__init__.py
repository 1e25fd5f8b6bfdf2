"""The `heldout` command. Its modules import NumPy, SciPy and Django only once a command runs."""

import os
import sys
from functools import cached_property
from importlib.metadata import entry_points

import click

from heldout.cli.cache import cache
from heldout.cli.check import check
from heldout.cli.compare import compare
from heldout.cli.convert import convert
from heldout.cli.failures import failures
from heldout.cli.run import run
from heldout.cli.runner import runner
from heldout.cli.submit import submit
from heldout.cli.trace import trace
from heldout.disk import DiskFull, writing_to
from heldout.faults import Refused, Unavailable
from heldout.formats.options import storable

JOBS = {
    "Try it": ("demo",),
    "Read result files, with no site": ("check", "failures", "trace", "compare", "convert"),
    "Make and run a suite": ("suite", "run", "runner", "cache"),
    "Publish results": ("ingest", "submit", "request", "profile", "model", "correct"),
    "Show the boards": ("serve", "build", "export"),
    "Operate a site": ("token", "worker", "notify", "backup", "restore", "verify"),
}


class Heldout(click.Group):
    """The library's commands, and the site's, which are loaded only when they are asked for."""

    @cached_property
    def site(self) -> click.Group:
        group: click.Group = entry_points(group="heldout.site")["commands"].load()
        return group

    def list_commands(self, context: click.Context) -> list[str]:
        return sorted({*self.commands, *self.site.commands})

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return self.commands.get(name) or self.site.get_command(context, name)

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        commands = {**self.site.commands, **self.commands}
        width = max(map(len, commands))
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(width), commands[name].get_short_help_str(200)) for name in names]
                )

    def invoke(self, context: click.Context) -> object:
        try:
            with writing_to("The disk"):
                return super().invoke(context)
        except (Refused, Unavailable) as problem:
            if isinstance(problem, DiskFull):
                _drop_unwritten_output()
            raise click.ClickException(str(problem)) from None
        except UnicodeEncodeError:
            if all(map(storable, sys.argv)):
                raise
            raise click.ClickException("An argument is not UTF-8 text.") from None


def _drop_unwritten_output() -> None:
    """Otherwise Python flushes again at exit, prints an error and changes the exit status."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    "heldout",
    cls=Heldout,
    commands=[cache, check, compare, convert, failures, run, runner, submit, trace],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="`heldout COMMAND --help` lists a command's options. Other commands, such as migrate "
    "and createsuperuser, go to Django: see `heldout help`.",
)
@click.version_option(package_name="heldout")
def heldout() -> None:
    """A public leaderboard for AI agents on private tasks."""


def main() -> None:
    heldout(sys.argv[1:], prog_name="heldout")
