"""`heldout cache`."""

import subprocess
from contextlib import suppress
from datetime import datetime

import click

from heldout.cli.run import need_runner
from heldout.faults import Unavailable, counted


@click.group()
def cache() -> None:
    """List or clear the built environments of tasks."""
    need_runner()


@cache.command("list")
def list_cache() -> None:
    """Show each build, with its size and last use."""
    from heldout.cli.run_output import columns
    from heldout.running.host.build_cache import LABEL, builds_folder, entries

    rows, total = [["Build", "Size", "Last used"]], 0
    for entry in entries():
        measured = subprocess.run(["du", "-sk", entry], capture_output=True, text=True).stdout
        total += (size := int(measured.split()[0]))
        used = datetime.fromtimestamp((entry / LABEL).stat().st_mtime).astimezone()
        rows.append([(entry / LABEL).read_text("utf-8"), _megabytes(size), f"{used:%Y-%m-%d}"])
    if rows[1:]:
        click.echo(columns(rows) + "\n")
    click.echo(f"{builds_folder()} holds {counted(len(rows) - 1, 'build')}, {_megabytes(total)}.")
    if in_docker := _in_docker():
        click.echo("Docker holds:\n  " + "\n  ".join(in_docker))


@cache.command()
def clear() -> None:
    """Remove every build, so that the next run builds and calibrates again."""
    from heldout.running.host.build_cache import cleared, entries
    from heldout.running.sandboxes.docker.images import remove_images
    from heldout.running.sandboxes.toolkit import remove_volumes

    count = len(entries())
    with cleared():
        if in_docker := _in_docker():
            remove_images()
            remove_volumes()
    more = f", and {len(in_docker):,} from Docker" if in_docker else ""
    click.echo(f"Removed {counted(count, 'build')}{more}.")


def _megabytes(kilobytes: int) -> str:
    return f"{kilobytes / 1024:,.1f} MB"


def _in_docker() -> list[str]:
    from heldout.running.sandboxes.docker.images import own_images
    from heldout.running.sandboxes.toolkit import own_volumes

    # With no engine running, there is nothing to be seen or removed.
    with suppress(Unavailable):
        images = [f"the image {name}, {size}" for name, size in own_images()]
        return [*images, *(f"the volume {name}" for name in own_volumes())]
    return []
