"""`heldout notify`, and the same sweep at the end of other commands."""

import os
from typing import TYPE_CHECKING

import click

from heldout.cli.common import warn
from heldout.faults import Refused, Unavailable, counted
from leaderboard.cli.bootstrap import start_django

if TYPE_CHECKING:
    from leaderboard.notifications.addresses import Address

# How long addresses may keep a command from ending: one that had other work, and `notify`.
SECONDS_AFTER_WORK, SECONDS = 5, 60


@click.command()
@click.option("--test", is_flag=True, help="Send a test message to each address instead.")
def notify(test: bool) -> None:
    """Send the notifications that are due to the addresses in HELDOUT_NOTIFY."""
    start_django()
    if not (addresses := enrolled_addresses()):
        raise Refused("HELDOUT_NOTIFY is not set, so there is no address to notify.")
    if test:
        _send_tests(addresses)
        return
    from leaderboard.notifications.outbox import OUTBOX

    _sweep(addresses, SECONDS)
    if left := OUTBOX.unfinished().filter(recipient__in=[it.digest for it in addresses]).count():
        raise Unavailable(f"{counted(left, 'notification')} must still be sent. Try again later.")
    click.echo("No notification is left to send.")


def enrolled_addresses() -> "list[Address]":
    """Refuses a bad address. A new one is told of what happens from this moment on."""
    from leaderboard.notifications.addresses import read_addresses

    addresses = read_addresses()
    if addresses:
        from leaderboard.notifications.outbox import enrol

        for address in addresses:
            enrol(address)
    return addresses


def notify_afterwards() -> None:
    """For an owner with no server: sweeps once the command has done and said all else."""
    if addresses := enrolled_addresses():
        click.get_current_context().call_on_close(lambda: _sweep(addresses, SECONDS_AFTER_WORK))


def _sweep(addresses: "list[Address]", seconds: float) -> None:
    from leaderboard.notifications.sweep import sweep_once

    for address in sweep_once(addresses, seconds):
        warn(f"Stopped waiting for {address.name}. `heldout notify` sends what is left.")


def _send_tests(addresses: "list[Address]") -> None:
    from leaderboard.notifications.messages import trial_message

    failed = 0
    for address in addresses:
        is_sent = address.send(trial_message())
        failed += not is_sent
        click.echo(f"{'Sent a test to' if is_sent else 'Could not send to'} {address.name}.")
    if not os.environ.get("HELDOUT_URL"):
        warn("HELDOUT_URL is not set, so a message's link has only its path.")
    if failed:
        raise Unavailable("The cause may quote the address. See it with: apprise -vv -b test URL")
