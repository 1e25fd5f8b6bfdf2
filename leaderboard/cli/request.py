"""`heldout request`."""

import click

from heldout.cli.common import version_option, warn
from heldout.faults import counted
from leaderboard.cli.bootstrap import start_django


@click.command()
@click.argument("slug")
@click.option("--profile", required=True, metavar="ID", help="A registered profile.")
@click.option("--repeats", type=int, default=1, metavar="N", help="Attempts at each task: 1.")
@click.option("--budget", type=float, metavar="USD", help="The most to spend.")
@click.option("--missing", is_flag=True, help="Only the tasks at which it has no result.")
@click.option("--every", type=click.IntRange(1, 365), metavar="DAYS", help="Repeat it this often.")
@version_option
def request(
    slug: str,
    profile: str,
    repeats: int,
    budget: float | None,
    missing: bool,
    every: int | None,
    version: str | None,
) -> None:
    """Queue an evaluation for `heldout runner`, already approved."""
    start_django()
    from django.urls import reverse

    from runs.evaluations.requests import start
    from runs.evaluations.standing import live_runners, plan_of
    from runs.profiles.registry import find_profile
    from tasks.lookup import version_for_upload

    found = version_for_upload(slug, version)
    terms = {"repeats": repeats, "budget": budget, "only_missing": missing, "every_days": every}
    evaluation = start(None, found, find_profile(profile), **terms)
    attempts = counted(len(plan_of(evaluation).keys) * repeats, "attempt")
    click.echo(f"Queued {evaluation}: {attempts} of {profile} on {found}.")
    click.echo(f"Follow it at {reverse('evaluation', args=[evaluation.public_id])}")
    if not live_runners(found.suite).exists():
        warn("No runner of this suite is in touch. It waits until `heldout runner` is started.")
