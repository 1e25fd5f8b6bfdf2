"""`heldout profile` and `heldout model`."""

from pathlib import Path

import click

from heldout.cli.common import file_argument, warn
from heldout.faults import counted, read_file
from leaderboard.cli.bootstrap import start_django


@click.group()
def profile() -> None:
    """Register and retire profiles."""


@profile.command("import")
@file_argument
@click.option(
    "--owner", metavar="USER", help="Owns them all: anyone else's uploads to them go to review."
)
def import_profiles(file: Path, owner: str | None) -> None:
    """Register the profiles of a TOML file."""
    from heldout.suites.profiles import read_profiles

    specs = read_profiles(file)
    start_django(may_create=True)
    from django.db import transaction

    from runs.access.grants import find_user
    from runs.profiles.registry import find_profile, register_profiles, set_owner

    user = None if owner is None else find_user(owner)
    with transaction.atomic():
        new = len(register_profiles(specs))
        if user:
            for spec in specs:
                set_owner(find_profile(spec.id), user)
    click.echo(f"Registered {counted(new, 'profile')}; {len(specs) - new:,} unchanged.")
    if user:
        click.echo(f"{user} owns {counted(len(specs), 'profile')} of this file.")


@profile.command()
@click.argument("profile_id", metavar="ID")
@click.option("--reason", default="", help="Kept with it, and shown in its boards' history.")
def retire(profile_id: str, reason: str) -> None:
    """Take no more attempts for a profile. Its results and its ID stay."""
    start_django()
    from runs.profiles.registry import retire_profile

    retired = retire_profile(profile_id, reason)
    click.echo(f"{profile_id} {'is now' if retired else 'was already'} retired.")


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
    from runs.model_cards import set_models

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
    from runs import model_cards

    click.echo(f"Prices changed on {counted(model_cards.reprice(), 'board')}.")
