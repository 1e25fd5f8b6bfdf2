"""`heldout correct`: changes to what is published, each shown before it is confirmed."""

import sys
from collections.abc import Callable, Iterator
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from heldout.boards import notation
from heldout.cli.common import artifact_argument, file_argument, version_option, warn
from heldout.faults import Refused, counted, quoted, read_file
from leaderboard.cli.bootstrap import start_django

if TYPE_CHECKING:
    from heldout.boards.values import Row
    from leaderboard.actions.consequences import Consequence
    from runs.models import Attempt, JournalLine
    from tasks.models import SuiteVersion

# The version, and the service with all its arguments but `actor` and `reason`.
Plan = tuple["SuiteVersion", Callable[..., "JournalLine"]]

slug_argument = click.argument("slug")
task_argument = click.argument("task_id", metavar="TASK_ID")
attempt_argument = click.argument("attempt", type=click.IntRange(1, 2**62))
upload_argument = click.argument("upload")


@click.group()
def correct() -> None:
    """Correct published results, with a public reason. Each correction is one revision."""


def correction(plan: Callable[..., Plan]) -> Callable[..., None]:
    @click.option("--reason", required=True, help="Shown in the board's history.")
    @click.option("--yes", is_flag=True, help="Confirm without being asked.")
    @click.option("--dry-run", is_flag=True, help="Only show the effect.")
    @wraps(plan)
    def command(reason: str, yes: bool, dry_run: bool, **arguments: Any) -> None:
        start_django()
        from leaderboard.actions.consequences import carry_out, try_out

        version, service = plan(**arguments)
        change = partial(service, actor=None, reason=reason)
        consequence = try_out(version, change)
        # Without --suite-version it is the newest, which may be a draft.
        if version.suite.versions.count() > 1:
            click.echo("\n  ".join([f"In version {version.label}:", *described(consequence)]))
        else:
            click.echo("\n".join(described(consequence)))
        for other in consequence.elsewhere:
            click.echo("\n  ".join([f"Also in version {other.after.version}:", *described(other)]))
        for warning in consequence.warnings:
            warn(warning)
        if dry_run:
            return
        if not yes and not (sys.stdin.isatty() and click.confirm("Go ahead?", err=True)):
            raise Refused("Nothing was changed. Add --yes to confirm.")
        click.echo(f"Done, as revision {carry_out(version, change).after.revision}.")

    return command


@correct.command()
@slug_argument
@click.argument("name")
@version_option
@correction
def key(slug: str, name: str, version: str | None) -> Plan:
    """Make the answers of this name the ones that count, and regrade."""
    from runs.corrections.keys import change_keys
    from tasks.lookup import find_version

    found = find_version(slug, version)
    return found, partial(change_keys, found, counting=name)


@correct.command()
@file_argument
@click.option(
    "--task", "keys", metavar="KEY", multiple=True, help="Take its answers even if they are old."
)
@correction
def answers(file: Path, keys: tuple[str, ...]) -> Plan:
    """Take the answers and answer_key of a manifest, and regrade.

    Values that an earlier correction replaced are not taken back.
    """
    from heldout.suites.manifest import load_manifest
    from runs.corrections.keys import change_keys, match_ahead
    from runs.suites.keeping import Kept
    from tasks.lookup import find_version

    manifest = load_manifest(read_file(file), str(file))
    found = find_version(manifest.slug, manifest.version)
    if unknown := set(keys) - {task.key for task in manifest.tasks}:
        raise Refused(f"{file} has no task {quoted(min(unknown))}.")
    kept = Kept(found.suite, manifest, but=keys)
    for warning in kept.grading_warnings:
        warn(warning)
    manifest = kept.manifest
    given = {task.key: task.answers for task in manifest.tasks}
    counting, matches = manifest.rules.answer_key or "", match_ahead(found, given)
    return found, partial(change_keys, found, answers=given, counting=counting, matches=matches)


@correct.command()
@slug_argument
@version_option
@correction
def replies(slug: str, version: str | None) -> Plan:
    """Grade again the stored replies whose verdict would now differ. Rulings are kept."""
    from runs.corrections.replies import outdated_verdicts, regrade_replies
    from tasks.lookup import find_version

    found = find_version(slug, version)
    return found, partial(regrade_replies, found, outdated_verdicts(found))


@correct.command()
@upload_argument
@artifact_argument
@click.option("--scorer", default="", metavar="NAME", help="The scorer that now counts.")
@click.option("--scale", default="", metavar="MAX", help="Its highest score, if that is not 1.")
@correction
def regrade(upload: str, path: Path, scorer: str, scale: str) -> Plan:
    """Give an upload's attempts the verdicts of a replacement artifact."""
    from runs.corrections.lookup import find_upload
    from runs.corrections.replacement import read_replacement, regrade_upload

    found = find_upload(upload)
    replacement = read_replacement(found, path, scorer, scale)
    source = click.get_current_context().with_resource(replacement)
    return found.version, partial(regrade_upload, found, source)


@correct.command()
@upload_argument
@correction
def withdraw(upload: str) -> Plan:
    """Take off the board an upload's attempts that no other upload holds."""
    from runs.corrections.lookup import find_upload
    from runs.uploads import review

    found = find_upload(upload)
    return found.version, partial(review.withdraw, found)


@correct.command()
@attempt_argument
@correction
def void(attempt: int) -> Plan:
    """Take one attempt off the board."""
    from runs.corrections.attempts import void_attempt

    found = _named_attempt(attempt)
    return found.entry.version, partial(void_attempt, found)


@correct.command()
@attempt_argument
@click.option("--undo", is_flag=True, help="Clear it of cheating, and give its verdict back.")
@correction
def cheat(attempt: int, undo: bool) -> Plan:
    """Fail one attempt, with the cause "cheated"."""
    from runs.corrections.attempts import fail_as_cheat, lift_cheat

    found = _named_attempt(attempt)
    return found.entry.version, partial(lift_cheat if undo else fail_as_cheat, found)


@correct.command()
@attempt_argument
@click.option("--gives", metavar="NAME", help="The named answer that it gives.")
@click.option("--none", is_flag=True, help="It gives none of the task's answers.")
@correction
def rule(attempt: int, gives: str | None, none: bool) -> Plan:
    """Decide which answer an attempt gives."""
    from runs.corrections.attempts import rule_on_answer

    if none == bool(gives):
        raise click.UsageError("Give either --gives NAME or --none.")
    found = _named_attempt(attempt)
    return found.entry.version, partial(rule_on_answer, found, gives)


@correct.command()
@slug_argument
@task_argument
@version_option
@click.option("--undo", is_flag=True, help="Bring a retired task back.")
@correction
def retire(slug: str, task_id: str, version: str | None, undo: bool) -> Plan:
    """Take a leaked or broken task off the board, by its public ID."""
    from runs.corrections.terms import restore_task, retire_task
    from tasks.lookup import find_version

    found = find_version(slug, version)
    return found, partial(restore_task if undo else retire_task, found, task_id)


@correct.command()
@slug_argument
@click.argument("per_task", metavar="public|hidden|DATE")
@version_option
@correction
def embargo(slug: str, per_task: str, version: str | None) -> Plan:
    """Withhold per-task results, or release them, now or on a date."""
    from runs.corrections.terms import change_embargo
    from tasks.lookup import find_version

    found = find_version(slug, version)
    return found, partial(change_embargo, found, per_task)


@correct.command()
@slug_argument
@task_argument
@click.argument("kind")
@version_option
@correction
def dismiss(slug: str, task_id: str, kind: str, version: str | None) -> Plan:
    """Dismiss a flag that `heldout suite suspects` lists."""
    from leaderboard.diagnostics.suspect_graders import suspects_of
    from runs.corrections.terms import dismiss_flag
    from tasks.lookup import find_version

    found = find_version(slug, version)
    if (task_id, kind) not in {
        (each.flag.task, each.flag.kind) for each in suspects_of(found).flagged
    }:
        raise Refused(f"Task {quoted(task_id)} has no open flag {quoted(kind)}.")
    return found, partial(dismiss_flag, found, task_id, kind)


def _named_attempt(number: int) -> "Attempt":
    """Says which one it is, since a wrong number most likely names another."""
    from heldout.formats.records import Outcome
    from runs.corrections.lookup import find_attempt

    found = find_attempt(number)
    task = f"task {found.task.public_id} ({quoted(found.task.key)}) of {found.entry.version}"
    outcome = Outcome(found.outcome).word
    click.echo(f"Attempt {number} is by {found.entry.profile_id} at {task}: {outcome}.", err=True)
    return found


def described(consequence: "Consequence") -> Iterator[str]:
    before, after = consequence.before, consequence.after
    if len(before.tasks) != len(after.tasks):
        yield f"The board goes from {len(before.tasks):,} to {counted(len(after.tasks), 'task')}."
    if before.embargo != after.embargo:
        until = f" until {after.embargo_ends}" if after.embargo_ends else ""
        yield f"Per-task results become {'withheld' if after.embargo else 'public'}{until}."
    for shift in consequence.shifts:
        yield f"{shift.profile.id}: {_standing(shift.before)} -> {_standing(shift.after)}"
    if not consequence.shifts:
        yield "No rate or rank changes."


def _standing(row: "Row | None") -> str:
    if row is None:
        return "off the board"
    rank = f"rank {row.rank}" if row.rank else "unranked"
    return f"{notation.percent(row.rate)} ({row.passed:,} of {row.graded:,}, {rank})"
