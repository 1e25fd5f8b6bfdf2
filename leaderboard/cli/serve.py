"""`heldout serve`, `heldout worker` and `heldout demo`."""

import os
import secrets
import shutil
import socket
import tempfile

import click

from heldout.faults import Refused, Unavailable
from leaderboard.cli.bootstrap import start_django
from leaderboard.cli.notify import enrolled_addresses

# Example data must never reach a real site's stores, nor the demo's visitors its address.
_OF_A_REAL_SITE = (
    *("DATABASE_URL", "REDIS_URL", "HELDOUT_S3_BUCKET", "HELDOUT_S3_ENDPOINT"),
    *("HELDOUT_URL", "HELDOUT_HOSTS", "HELDOUT_NOTIFY"),
)

host_option = click.option("--host", default="127.0.0.1", show_default=True)
port_option = click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)


@click.command()
@host_option
@port_option
@click.option("--workers", type=click.IntRange(min=1), default=2, show_default=True)
def serve(host: str, port: int, workers: int) -> None:
    """Serve the site."""
    start_django(may_create=True)
    _serve(_listen(host, port), workers)


@click.command()
@click.option("--concurrency", type=click.IntRange(min=1), default=2, show_default=True)
def worker(concurrency: int) -> None:
    """Read uploads as they arrive, and sweep for any that were left unfinished."""
    if not os.environ.get("REDIS_URL"):
        raise Refused("REDIS_URL is not set. Without it, `heldout serve` does this work itself.")
    start_django(may_create=True)
    from leaderboard.site.celery import run_worker

    run_worker(concurrency, lambda: click.echo("The worker is waiting for uploads."))


@click.command()
@host_option
@port_option
def demo(host: str, port: int) -> None:
    """Serve example boards, traces and evaluations from a temporary data folder."""
    listener = _listen(host, port)
    folder, owner = tempfile.mkdtemp(prefix="heldout-demo-"), os.getpid()
    os.environ.update(dict.fromkeys(_OF_A_REAL_SITE, ""), HELDOUT_DATA=folder)
    try:
        start_django()
        from django.contrib.auth.models import User

        from leaderboard.cli.example_boards import (
            load_example_run,
            load_examples,
            load_second_suite,
        )
        from leaderboard.cli.example_evaluations import load_example_evaluations

        load_examples()
        load_second_suite()
        slug = load_example_run()
        password = secrets.token_hex(8)
        load_example_evaluations(User.objects.create_superuser("demo", password=password))
        sign_in = f"{_address(listener)}accounts/login/?next=/boards/{slug}/"
        tour = (
            f"To read a trace, sign in at {sign_in}",
            f"as demo, with the password {password}, and click a cell under 'Task by task'.",
            "That account has two made-up evaluations, one finished and one waiting, at",
            f"{_address(listener)}submit/evaluations/",
            f"It is also the admin, and can approve the second at {_address(listener)}admin/",
            "All of the demo's data is deleted when it stops.",
        )
        _serve(listener, 1, *tour)
    finally:
        # gunicorn's workers leave through here too.
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)


def _listen(host: str, port: int) -> socket.socket:
    """Bound here, since gunicorn would retry a busy port for seconds before it said so."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
        raise Unavailable(f"Cannot listen on {host}, port {port}: {cause}.") from None


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def _serve(listener: socket.socket, workers: int, *notes: str) -> None:
    from leaderboard.site.server import Server

    greeting = "\n".join([f"Heldout is at {_address(listener)}", *notes])
    Server(listener, workers, lambda: click.echo(greeting), enrolled_addresses()).run()
