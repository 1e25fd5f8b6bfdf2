"""The `heldout suite` commands that decide who sees a board."""

from typing import TYPE_CHECKING

import click

from heldout.cli.common import version_option, warn
from heldout.faults import Refused, counted
from leaderboard.cli.bootstrap import load_version

if TYPE_CHECKING:
    from tasks.models import SuiteVersion

DEFAULT_ADDRESS = "http://127.0.0.1:8000"


def say_if_private(version: "SuiteVersion") -> None:
    """No list shows a private board, so nothing else would lead its owner there."""
    from django.conf import settings

    from leaderboard.boards.links import board_url
    from leaderboard.boards.selection import Selection

    if version.visibility == "private":
        slug = version.suite.slug
        address = (settings.SITE_URL or DEFAULT_ADDRESS) + board_url(Selection(slug, version.label))
        click.echo(
            f"This version is private. Sign in to see it at {address}\n"
            f"`heldout suite share {slug}` prints a secret link, and "
            f"`heldout suite launch {slug}` makes it public.",
            err=True,
        )


@click.command()
@click.argument("slug")
@version_option
@click.option("--with-history", is_flag=True, help="Also open the revisions made in private.")
@click.option("--unlisted", is_flag=True, help="Open it to anyone with its address, in no list.")
def launch(slug: str, version: str | None, with_history: bool, unlisted: bool) -> None:
    """Make a board public. Revisions that were never public stay private."""
    found = load_version(slug, version)
    from runs.access.visibility import set_visibility

    click.echo(
        set_visibility(found, "unlisted" if unlisted else "public", with_history=with_history)
    )


@click.command()
@click.argument("slug")
@click.option(
    "--suite-version", "--version", "version", metavar="V", help="Only this one, and not all."
)
def hide(slug: str, version: str | None) -> None:
    """Make a board private. Copies that others have made stay where they are."""
    found = load_version(slug, version)
    from django.db import transaction

    from runs.access.visibility import set_visibility

    others = [] if version else list(found.suite.versions.exclude(visibility="private"))
    with transaction.atomic():
        said = [set_visibility(each, "private") for each in others or [found]]
    click.echo("\n".join(said))


@click.command()
@click.argument("slug")
@click.option("--note", default="", help="For whom, to tell it from others later.")
@click.option("--list", "lists", is_flag=True, help="List its links, without their secrets.")
@click.option("--revoke", metavar="LINK", help="End one by its address or number, or 'all'.")
def share(slug: str, note: str, lists: bool, revoke: str | None) -> None:
    """Print a secret link to a private board."""
    if lists + (revoke is not None) + bool(note) > 1:
        raise click.UsageError("Give one of --note, --list and --revoke.")
    if len(note) > 200 or not note.isprintable():
        raise click.BadParameter("should be one line of up to 200 characters", param_hint="--note")
    suite = load_version(slug).suite
    from django.conf import settings

    from runs.access import visibility
    from runs.access.grants import digest_of

    links = suite.links.order_by("pk")
    if lists:
        for link in links:
            state = "revoked" if link.revoked_at else "open"
            click.echo(f"{link.pk}\t{state}\t{link.created_at:%Y-%m-%d}\t{link.note}")
    elif revoke is not None:
        digest = digest_of(revoke.rstrip("/").rpartition("/")[2])
        chosen = [
            each.pk for each in links if revoke in ("all", str(each.pk)) or each.digest == digest
        ]
        if not (ended := visibility.revoke_links(links.filter(pk__in=chosen))):
            raise Refused(f"{suite} has no such open link. --list shows those that it has.")
        click.echo(f"Revoked {counted(ended, 'link')}.")
    else:
        secret = visibility.share(suite, note)
        if not settings.SITE_URL:
            warn(f"HELDOUT_URL is not set, so this link assumes {DEFAULT_ADDRESS}.")
        click.echo(f"{settings.SITE_URL or DEFAULT_ADDRESS}/shared/{secret}/")
