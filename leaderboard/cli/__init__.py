"""The site's subcommands of `heldout`. Nothing here imports Django until a command runs."""

from difflib import get_close_matches
from typing import cast

import click

from leaderboard.cli import bootstrap
from leaderboard.cli.build import build
from leaderboard.cli.correct import correct
from leaderboard.cli.export import export
from leaderboard.cli.ingest import ingest
from leaderboard.cli.notify import notify
from leaderboard.cli.profiles_and_models import model, profile
from leaderboard.cli.request import request
from leaderboard.cli.serve import demo, serve, worker
from leaderboard.cli.suites import suite
from leaderboard.cli.tokens import token
from leaderboard.cli.upkeep import backup, restore, verify


class SiteCommands(click.Group):
    """Passes any other name on to Django."""

    def get_command(self, context: click.Context, name: str) -> click.Command:
        return self.commands.get(name) or _django_command(name)


def _django_command(name: str) -> click.Command:
    @click.command(name, add_help_option=False, context_settings={"ignore_unknown_options": True})
    @click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
    @click.pass_context
    def passed_on(context: click.Context, arguments: tuple[str, ...]) -> None:
        if not bootstrap.is_django_command(name):
            root = context.find_root()
            known = cast(click.Group, root.command).list_commands(root)
            hint = "".join(f" Did you mean {it!r}?" for it in get_close_matches(name, known, n=1))
            raise click.UsageError(f"No such command {name!r}.{hint}", context.parent)
        bootstrap.run_django_command(["heldout", name, *arguments])

    return passed_on


commands = SiteCommands(
    commands=[
        backup,
        build,
        correct,
        demo,
        export,
        ingest,
        model,
        notify,
        profile,
        request,
        restore,
        serve,
        suite,
        token,
        verify,
        worker,
    ]
)
