"""`heldout model`."""

from pathlib import Path

import click

from heldout.cli.common import file_argument, warn
from heldout.faults import counted, read_file
from leaderboard.cli.bootstrap import start_django


@click.group()
def model() -> None:
    """Set models' names, details and prices."""


@model.command("import")
@file_argument
def import_models(file: Path) -> None:
    """Set the details and prices of the models in a TOML file."""
    from heldout.suites.model_cards import load_models

    specs = list(load_models(read_file(file), str(file)).values())
    start_django(may_create=True)
    from runs.profiles.model_cards import set_models

    changed, warnings = set_models(specs)
    for warning in warnings:
        warn(warning)
    click.echo(
        f"Updated {counted(len(changed), 'model')}; {len(specs) - len(changed):,} unchanged."
    )


@model.command()
def reprice() -> None:
    """Estimate costs at the prices that the installed genai-prices lists today."""
    start_django()
    from runs.profiles import model_cards

    click.echo(f"Prices changed on {counted(model_cards.reprice(), 'board')}.")
