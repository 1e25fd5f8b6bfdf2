"""`heldout export`."""

from typing import Any

import click

from heldout.cli.common import print_bytes, version_option
from leaderboard.cli.bootstrap import start_django


@click.command(context_settings={"show_default": True})
@click.argument("slug")
@click.option("--what", type=click.Choice(["board", "cells", "attempts"]), default="board")
@click.option("--format", type=click.Choice(["json", "csv"]), default="json")
@version_option
@click.option("--category", help="Count only this category's tasks.")
@click.option(
    "--attempts", type=click.Choice(["all", "latest", "best"]), help="Which attempts count."
)
@click.option("--revision", type=click.IntRange(min=0), help="The board as it stood then.")
def export(slug: str, **choices: Any) -> None:
    """Print what the public API returns for a board."""
    start_django()
    from leaderboard import exports

    print_bytes(exports.export(slug, **choices))
