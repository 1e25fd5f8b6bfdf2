"""`heldout token`."""

import click

from heldout.cli.common import warn
from heldout.faults import Refused, quoted
from heldout.formats.options import storable
from leaderboard.cli.bootstrap import start_django


@click.group()
def token() -> None:
    """Create and revoke API tokens."""


@token.command()
@click.argument("username", metavar="USER")
@click.option(
    "--suite", "slugs", required=True, multiple=True, metavar="SLUG", help="A suite. Repeatable."
)
@click.option("--trusted", is_flag=True, help="Uploads to the user's own profiles skip review.")
@click.option(
    "--owns", "profiles", multiple=True, metavar="ID", help="Give the user a profile. Repeatable."
)
@click.option(
    "--days", type=click.IntRange(1, 3650), default=365, show_default=True, help="Until it expires."
)
@click.option("--runner", is_flag=True, help="For `heldout runner`, and good for nothing else.")
def create(
    username: str,
    slugs: tuple[str, ...],
    trusted: bool,
    profiles: tuple[str, ...],
    days: int,
    runner: bool,
) -> None:
    """Grant USER the right to upload, and print a token. A missing user is created."""
    if runner and (trusted or profiles):
        raise click.UsageError(
            "--runner gives no right to upload, so it takes no --trusted or --owns."
        )
    if not storable(username + "".join(slugs + profiles)):
        raise Refused("The user, a suite or a profile holds a character that is not text.")
    start_django()
    from django.db import transaction

    from runs.access.grants import find_user, grant_access
    from runs.access.tokens import create_token
    from runs.profiles.registry import find_profile, set_owner
    from tasks.lookup import find_version

    with transaction.atomic():
        suites = [find_version(slug).suite for slug in slugs]
        user = find_user(username, create=True)
        for suite in () if runner else suites:
            grant_access(user, suite, trusted=trusted)
        for profile in profiles:
            set_owner(find_profile(profile), user)
        text = create_token(user, suites, "Made by the operator", days, is_runner=runner)
    # Anyone may sign up under the name that the operator had in mind for a script.
    if not runner and (user.has_usable_password() or user.last_login):
        warn(
            f"{quoted(user.username)} is an account that someone signed up for. Whoever signs in "
            "to it now has this right too. If you meant another, end the right in the admin."
        )
    click.echo(text)


@token.command()
@click.argument("prefix")
def revoke(prefix: str) -> None:
    """End a token, given its start as the site lists it, or the whole of it."""
    start_django()
    from runs.access.grants import digest_of
    from runs.access.tokens import revoke_token
    from runs.models import Token

    matches = Token.objects.filter(digest=digest_of(prefix))
    if storable(prefix):
        matches |= Token.objects.filter(prefix=prefix.rstrip("…."))
    if not matches:
        raise Refused("No token matches. Give its first 14 characters, or the whole token.")
    if len(matches) > 1:
        raise Refused("Several tokens start like that. Give the whole token, or use the admin.")
    found = matches[0]
    revoke_token(found)
    state = "was already" if found.revoked_at else "is now"
    click.echo(f"The token {found} of {found.user} {state} revoked.")
