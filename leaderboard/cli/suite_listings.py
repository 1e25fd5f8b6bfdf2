"""The `heldout suite` commands that list what a version holds, and change nothing."""

import json
import shlex

import click

from heldout.cli.common import version_option
from heldout.faults import counted, quoted
from leaderboard.cli.bootstrap import load_version


@click.command()
@click.argument("slug")
@version_option
@click.option("--json", "as_json", is_flag=True, help="As `heldout run --missing` takes it.")
def missing(slug: str, version: str | None, as_json: bool) -> None:
    """List the tasks that each profile still has to run, by their private keys."""
    chosen = load_version(slug, version)
    from runs.suites.still_to_run import still_to_run

    found = still_to_run(chosen)
    if as_json:
        click.echo(found.model_dump_json(indent=1))
        return
    for profile, keys in found.profiles.items():
        for key in keys:
            click.echo(f"{profile}\t{key}")
    if left := sum(map(bool, found.profiles.values())):
        advice = (
            "To run just these, save the list with --json, and give it to `heldout run --missing`."
        )
        whose = f"{left:,} of {counted(len(found.profiles), 'profile')}"
        click.echo(f"Tasks are missing for {whose}. {advice}", err=True)
    else:
        click.echo("No profile of this version lacks a task.", err=True)


@click.command()
@click.argument("slug")
@version_option
def suspects(slug: str, version: str | None) -> None:
    """List open flags on graders, signs of cheating, and answers to rule on or to grade again."""
    chosen = load_version(slug, version)
    from leaderboard.diagnostics.cheats import flagged_attempts
    from leaderboard.diagnostics.suspect_graders import suspects_of
    from runs.corrections.replies import outdated_verdicts

    found = suspects_of(chosen)
    for each in found.flagged:
        example = f", such as {quoted(each.example)}" if each.example else ""
        profiles = counted(len(each.flag.profiles), "profile")
        click.echo(f"task {each.flag.task}  {each.flag.kind}: {each.sign} ({profiles}){example}")
    unruled = found.unruled.values_list("pk", "task__public_id", "answer")
    for number, task_id, answer in unruled:
        said = "its answer is redacted, or was never sent" if answer is None else quoted(answer)
        click.echo(f"task {task_id}  attempt {number} needs a ruling: {said}")
    outdated = outdated_verdicts(chosen)
    for old in outdated:
        click.echo(
            f"task {old.task}  attempt {old.attempt} of {old.profile}  {old.change}: "
            f"{quoted(old.answer)}"
        )
    if outdated:
        option = f" --suite-version {shlex.quote(chosen.label)}" if version else ""
        click.echo(
            f"{counted(len(outdated), 'stored verdict')} would now differ. To keep one, rule on "
            f"it. To grade the rest again: heldout correct replies {slug}{option} --reason TEXT",
            err=True,
        )
    cheats = flagged_attempts(chosen)
    for attempt, own in cheats:
        for flag in own:
            step = f", in step {flag.step}" if flag.step else ""
            detail = f": {quoted(flag.detail)}" if flag.detail else ""
            click.echo(
                f"task {attempt.task.public_id}  attempt {attempt.pk} of {attempt.entry.profile_id}"
                f"  {flag.kind}{step}{detail}"
            )
    if cheats:
        click.echo(f"{counted(len(cheats), 'attempt')} may have cheated.", err=True)
    flags = counted(len(found.flagged) + found.more, "open flag")
    click.echo(f"{flags}; {counted(len(unruled), 'answer')} to rule on.", err=True)


@click.command()
@click.argument("slug")
@version_option
@click.option("--json", "as_json", is_flag=True, help="Print a list with an object for each task.")
def quality(slug: str, version: str | None, as_json: bool) -> None:
    """List how hard, telling and flaky each task is, the most doubtful first."""
    chosen = load_version(slug, version)
    from heldout.boards.analysis.quality import FINDINGS
    from heldout.boards.notation import correlation, percent
    from heldout.boards.tasks import natural_order
    from leaderboard.diagnostics.task_quality import (
        context_reading,
        exposure_of,
        origins_of,
        quality_of,
    )

    found = quality_of(chosen)
    models = exposure_of(chosen, origins := origins_of(chosen))
    if as_json:
        rows = [
            it._asdict()
            | {
                "flaky": it.is_flaky,
                "date": origins[it.task].date,
                "older_than": [each.model for each in models if it.task in each.older],
                "may_be_older_than": [each.model for each in models if it.task in each.unknown],
                "prompt_by": origins[it.task].prompt_by or None,
                "review": origins[it.task].review or None,
            }
            for it in found
        ]
        click.echo(json.dumps(rows, indent=2, default=str))
        return
    width = max((len(it.task) for it in found), default=0)
    line = f"{{:<{max(width, 4)}}}  {{:>10}}  {{:>10}}  {{:>9}}  {{:>8}}  {{:<33}}  {{}}".format
    click.echo(line("Task", "Difficulty", "Separation", "Flakiness", "Profiles", "Finding", "Key"))
    for it in found:
        figures = (
            percent(it.difficulty, 0),
            correlation(it.discrimination),
            percent(it.flakiness, 0),
        )
        finding = FINDINGS[it.finding] + ", flaky" * it.is_flaky
        click.echo(line(it.task, *figures, it.profiles, finding, _printable(it.key)))
    dates = [
        each.text
        + f" Older: {', '.join(sorted(each.older, key=natural_order))}." * bool(each.older)
        for each in models
    ]
    prompts = [
        f"task {each.task}  {each.key}  {why}{text}"
        for each in origins.values()
        for why, text in (("to review: ", each.review), ("prompt written by ", each.prompt_by))
        if text
    ]
    reading = [f"{profile}: {text}" for profile, text in context_reading(chosen).items()]
    for notes in filter(None, (dates, prompts, reading)):
        click.echo("\n".join(["", *map(_printable, notes)]))


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)


@click.command()
@click.argument("slug")
@version_option
def tasks(slug: str, version: str | None) -> None:
    """List each task's public ID, status and private key."""
    chosen = load_version(slug, version)
    from tasks.version_tasks import tasks_by_key

    for key, use in sorted(tasks_by_key(chosen).items()):
        click.echo(f"{use.task.public_id}\t{use.status}\t{key}")


@click.command()
@click.argument("slug")
@version_option
def uploads(slug: str, version: str | None) -> None:
    """List a version's uploads, with the IDs that `heldout correct` takes."""
    chosen = load_version(slug, version)
    from heldout.boards.values import OPERATOR

    for upload in chosen.uploads.select_related("submitter").order_by("pk"):
        facts = (upload.status, f"{upload.created_at:%Y-%m-%d}", upload.submitter or OPERATOR)
        click.echo("\t".join(map(str, (upload.public_id, *facts, upload.added, upload.filename))))


@click.command()
@click.argument("slug")
@click.argument("task_id", metavar="TASK_ID")
@version_option
def attempts(slug: str, task_id: str, version: str | None) -> None:
    """List the attempts at a task, with the numbers that `heldout correct` takes."""
    chosen = load_version(slug, version)
    from heldout.formats.records import Outcome
    from runs.models import Attempt
    from tasks.version_tasks import find_task

    use = find_task(chosen, task_id)
    found = Attempt.objects.filter(entry__version=use.version, task=use.task).current()
    columns = ("pk", "entry__profile", "outcome", "source_id", "answer")
    for number, profile, outcome, *texts in found.order_by("entry__profile", "pk").values_list(
        *columns
    ):
        shown = ("" if text is None else quoted(text) for text in texts)
        click.echo("\t".join([str(number), profile, Outcome(outcome).word, *shown]))
