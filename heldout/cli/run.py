"""`heldout run`."""

import math
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from heldout.cli.common import ANY_PATH
from heldout.faults import Refused
from heldout.running.host.garbage import collected_late

_EXTRA = ("inspect_ai", "mcp")


def need_runner() -> None:
    if not all(map(find_spec, _EXTRA)):
        raise Refused("Running tasks needs Inspect AI. Install it with: pip install 'heldout[run]'")


def start_runner() -> None:
    """For a command that runs tasks. Call this before it imports Inspect."""
    need_runner()
    click.get_current_context().with_resource(collected_late())


def _dollars(_context: click.Context, _option: object, value: float | None) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise click.BadParameter("should be 0 or more dollars")
    return value


@click.command()
@click.argument("suite", metavar="SUITE_DIR", type=ANY_PATH)
@click.option("--calibrate", is_flag=True, help="Run the empty, reference and stale solutions.")
@click.option("--profiles", type=ANY_PATH, metavar="FILE", help="The profiles to run.")
@click.option("--out", type=ANY_PATH, metavar="DIR", help="The folder for the logs.")
@click.option("--profile", "only", multiple=True, metavar="ID", help="Only this one. Repeatable.")
@click.option("--task", "keys", multiple=True, metavar="KEY", help="Only this task. Repeatable.")
@click.option(
    "--missing",
    type=ANY_PATH,
    metavar="FILE",
    help="Only what `heldout suite missing --json` lists.",
)
@click.option(
    "--repeats",
    type=click.IntRange(1, 10_000),
    metavar="N",
    help="Attempts at each task: 1. With --calibrate, runs of each solution: 3.",
)
@click.option(
    "--parallel", type=click.IntRange(1, 1000), default=4, metavar="N", help="Attempts at once: 4."
)
@click.option(
    "--budget", type=float, callback=_dollars, metavar="USD", help="The most for each profile."
)
@click.option("--models", type=ANY_PATH, metavar="FILE", help="Models' prices.")
@click.option("--sandbox", metavar="NAME", help="bubblewrap (the default), docker or k8s.")
def run(
    suite: Path,
    calibrate: bool,
    profiles: Path | None,
    out: Path | None,
    only: tuple[str, ...],
    keys: tuple[str, ...],
    missing: Path | None,
    repeats: int | None,
    parallel: int,
    budget: float | None,
    models: Path | None,
    sandbox: str | None,
) -> None:
    """Run agents against a suite's hidden graders.

    The same command again does only what is missing or ungraded. A FILE that is not found is
    looked for in SUITE_DIR.
    """
    if calibrate and (profiles or only or models or missing or budget is not None):
        raise click.UsageError("--calibrate runs no model, so it takes no profiles or budget.")
    if not calibrate and not (profiles and out):
        raise click.UsageError("Give --profiles FILE and --out DIR, or --calibrate.")
    start_runner()
    from heldout.suites.folder import load_suite

    folder = load_suite(suite)
    # Refuses an unknown key before the slow imports.
    folder.chosen(keys)
    from heldout.cli import run_output
    from heldout.running import runner

    common: dict[str, Any] = {"tasks": keys, "sandbox": sandbox, "parallel": parallel}
    common |= {"repeats": repeats} if repeats else {}
    if profiles and out:
        request = runner.RunRequest(
            suite=folder,
            profiles=found_file(profiles, folder.root),
            only=only,
            out=out,
            budget=budget,
            models=models and found_file(models, folder.root),
            missing=missing,
            **common,
        )
        with run_output.resumable(), run_output.showing_events() as on_event:
            result = runner.run_profiles(request, on_event)
        run_output.print_run(result, folder.manifest.slug, out)
    else:
        calibration = runner.CalibrationRequest(suite=folder, out=out, **common)
        with run_output.resumable(), run_output.showing_events() as on_event:
            found = runner.calibrate_suite(calibration, on_event)
        run_output.print_calibration(found, folder.manifest.slug, out)


def found_file(file: Path, root: Path) -> Path:
    return root / file if not file.exists() and (root / file).exists() else file
