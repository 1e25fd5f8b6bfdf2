"""`heldout runner`."""

import signal
import socket
from contextlib import closing
from pathlib import Path

import click

from heldout.cli import common
from heldout.cli.run import found_file, need_runner
from heldout.faults import Refused


def _check_name(_context: click.Context, _option: object, name: str) -> str:
    if not (0 < len(name.strip()) <= 200 and name.isprintable()):
        raise click.BadParameter("should be 1 to 200 printable characters")
    return name


@click.command()
@click.argument("suite", metavar="SUITE_DIR", type=common.ANY_PATH)
@common.url_option
@click.option("--once", is_flag=True, help="Exit when no evaluation is left.")
@click.option(
    "--profiles",
    type=common.ANY_PATH,
    metavar="FILE",
    help="The runner's own profiles: SUITE_DIR/profiles.toml.",
)
@click.option("--models", type=common.ANY_PATH, metavar="FILE", help="Models' prices.")
@click.option(
    "--sandbox",
    type=click.Choice(["bubblewrap", "docker", "k8s"]),
    metavar="NAME",
    help="bubblewrap (the default), docker or k8s.",
)
@click.option(
    "--parallel", type=click.IntRange(1, 1000), default=4, metavar="N", help="Attempts at once: 4."
)
@click.option(
    "--name",
    default=socket.gethostname,
    callback=_check_name,
    metavar="NAME",
    help="What the site calls it: this machine's name.",
)
@click.option(
    "--out",
    type=common.ANY_PATH,
    metavar="DIR",
    help="Its own folder: one in ~/.local/state/heldout.",
)
def runner(
    suite: Path,
    url: str,
    once: bool,
    profiles: Path | None,
    models: Path | None,
    sandbox: str | None,
    parallel: int,
    name: str,
    out: Path | None,
) -> None:
    """Run a site's approved evaluations of a suite, with HELDOUT_TOKEN.

    A FILE that is not found is looked for in SUITE_DIR.
    """
    need_runner()
    from heldout.cli.runner.loop import Loop, log
    from heldout.cli.runner.site import Site
    from heldout.evaluations.child import Setup
    from heldout.evaluations.protocol import Claim
    from heldout.evaluations.runner_folder import open_folder, usual_folder
    from heldout.suites.folder import manifest_file

    token = common.site_token("Make one with: heldout token create USER --suite SLUG --runner")
    manifest = manifest_file(suite)
    slug, root = _slug_in(manifest), manifest.parent
    if not profiles and (root / "profiles.toml").exists():
        profiles = root / "profiles.toml"
    setup = Setup(
        suite=suite.absolute(),
        profiles=profiles and _existing(profiles, root),
        models=models and _existing(models, root),
        sandbox=sandbox,
        parallel=parallel,
    )
    if (out := out or usual_folder(url, slug)).resolve().is_relative_to(root.resolve()):
        raise Refused(f"{out} is inside the suite's folder. Give --out another.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_folder(out) as folder, closing(Site(url, token)) as site:
        log(f"Running the evaluations of {slug}. This runner's folder is {folder.path}.")
        loop = Loop(site, folder, setup, Claim(runner=folder.id, name=name, suite=slug), once=once)
        try:
            loop.run()
        except KeyboardInterrupt:
            log("Stopped. The same command goes on from here.")
            return
    if loop.given_back:
        raise click.exceptions.Exit(1)


def _slug_in(manifest: Path) -> str:
    from heldout.suites.manifest import manifest_at

    if not manifest.is_file():
        raise Refused(f"There is no {manifest}.")
    try:
        return manifest_at(manifest).slug
    except Refused:
        raise Refused(
            f"{manifest} has faults, which may name tasks and so are not for a log. "
            "`heldout run SUITE_DIR --calibrate` lists them."
        ) from None


def _existing(file: Path, root: Path) -> Path:
    if not (found := found_file(file, root)).is_file():
        raise Refused(f"There is no file {file}.")
    return found.absolute()
