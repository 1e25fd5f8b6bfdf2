"""`heldout build`."""

import re
from pathlib import Path

import click

from heldout.cli.common import ANY_PATH, warn
from heldout.faults import counted
from leaderboard.cli.bootstrap import start_django


@click.command()
@click.argument("folder", metavar="DIR", type=ANY_PATH)
@click.option("--url", help="Where it will be served, such as https://example.org/evals.")
def build(folder: Path, url: str | None) -> None:
    """Write the public boards as a static site."""
    if url and not re.fullmatch(r"https?://[^\s/?#]+[\w./~%-]*", url):
        raise click.BadParameter("should be such as https://example.org/evals", param_hint="--url")
    start_django()
    from leaderboard.static_copy.crawling import Crawl
    from leaderboard.static_copy.folder import write_copy

    crawl = Crawl(url or "", folder)
    files, size = write_copy(folder, crawl.files())
    if not crawl.boards:
        warn("No board is public. `heldout suite launch SLUG` makes one so.")
    if not url:
        warn("Without --url there is no sitemap, and link previews and the feed lack addresses.")
    written = f"{counted(crawl.boards, 'board')} as {counted(files, 'file')} ({size / 1e6:,.1f} MB)"
    same = f" {counted(crawl.unchanged_boards, 'board')} had not changed."
    click.echo(
        f"Wrote {written}.{same * bool(crawl.unchanged_boards)} Open {folder / 'index.html'}."
    )
