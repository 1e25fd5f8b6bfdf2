"""The work of `heldout suite mine`, `export` and `new --from-harbor`, and what they print."""

import shlex
from pathlib import Path
from typing import Any

import click

from heldout.cli.run import start_runner
from heldout.faults import counted
from heldout.suites.folder import MANIFEST, load_suite


def mine_repository(repository: Path, out: Path, **options: Any) -> None:
    start_runner()
    from heldout.cli.run_output import resumable, showing_events
    from heldout.running.mining.miner import MiningRequest, mine

    request = MiningRequest(repository, out, **options)
    # In a log, the passes and failures of the changes that are tried would only confuse.
    with resumable(), showing_events(counts_in_logs=False) as on_event:
        result = mine(request, on_event)
    total = counted(result.total, "task")
    click.echo(f"Added {counted(result.added, 'calibrated task')}. {out} now has {total}.")
    for line in result.dropped:
        click.echo(line)
    if result.to_review:
        click.echo(
            f"\nEdit these prompts, and then remove `review` from their tasks in {MANIFEST}:"
        )
    for key, doubts in result.to_review.items():
        click.echo(f"  {out}/tasks/{key}/prompt.md\n      {doubts}")
    _say_how_to_run("models", out, request.sandbox, "--repeats", "3")


def import_from_harbor(source: Path, folder: Path, sandbox: str | None) -> None:
    start_runner()
    from heldout.cli.run_output import showing_events
    from heldout.running.harbor.import_tasks import ImportRequest, import_tasks

    with showing_events() as on_event:
        result = import_tasks(ImportRequest(source, folder, sandbox), on_event)
    click.echo(f"Wrote a private suite of {counted(result.written, 'task')} to {folder}.")
    for note in result.notes:
        click.echo(f"\n{note}")
    _list_left_out(f"Left out of {MANIFEST}:", result.left_out)
    _say_how_to_run("model", folder, sandbox)


def export_to_harbor(suite: Path, folder: Path, sandbox: str | None) -> None:
    start_runner()
    from heldout.cli.run_output import showing_events
    from heldout.running.harbor.export_tasks import ExportRequest, export_tasks

    with showing_events() as on_event:
        result = export_tasks(ExportRequest(load_suite(suite), folder, sandbox), on_event)
    count = counted(result.written, "task")
    click.echo(f"Wrote {count} to {folder}, with the graders and solutions.")
    _list_left_out("Left out:", result.left_out)
    command = ["harbor", "run", "--path", str(folder), "--agent", "oracle"]
    click.echo(f"\nTo check that they build and pass there:\n\n    {shlex.join(command)}")


def _list_left_out(heading: str, left_out: dict[str, str]) -> None:
    if left_out:
        lines = (f"{key}: {why}" for key, why in left_out.items())
        click.echo("\n  ".join([f"\n{heading}", *lines]))


def _say_how_to_run(what: str, folder: Path, sandbox: str | None, *options: str) -> None:
    command = ["heldout", "run", str(folder), "--profiles", "profiles.toml", *options]
    command += ["--out", "results", *(["--sandbox", sandbox] if sandbox else [])]
    click.echo(f"\nPut your {what} in {folder}/profiles.toml. Then:\n\n    {shlex.join(command)}")
