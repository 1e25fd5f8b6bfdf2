"""`heldout correct`: changes to what is published, each shown before it is confirmed."""

import sys
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from heldout.boards import notation
from heldout.cli.common import artifact_argument, file_argument, version_option, warn
from heldout.faults import Refused, counted, quoted, read_file
from heldout.formats.records import Cause, Outcome
from leaderboard.cli.bootstrap import start_django
from leaderboard.cli.notify import notify_afterwards

if TYPE_CHECKING:
    from django.db.models import Model

    from heldout.boards.values import Row
    from leaderboard.actions.action import Action
    from leaderboard.actions.consequences import Consequence
    from runs.models import Attempt, Upload
    from tasks.models import SuiteVersion

# An action, its subject, and its values other than the reason.
Plan = tuple["Action", "Model", dict[str, Any]]

_CAUSES = [each.word for each in Cause if each is not Cause.CHEATED]

slug_argument = click.argument("slug")
task_argument = click.argument("task_id", metavar="TASK_ID")
attempt_argument = click.argument("attempt", type=click.IntRange(1, 2**62))
upload_argument = click.argument("upload")


@click.group()
def correct() -> None:
    """Correct published results, with a public reason. Each correction is one revision."""


def correction(plan: Callable[..., Plan]) -> Callable[..., None]:
    """Makes a command of a function that finds the subject and names the action."""

    @click.option("--reason", required=True, help="Shown in the board's history.")
    @click.option("--yes", is_flag=True, help="Confirm without being asked.")
    @click.option("--dry-run", is_flag=True, help="Only show the effect.")
    @wraps(plan)
    def command(reason: str, yes: bool, dry_run: bool, **arguments: Any) -> None:
        start_django()
        if not dry_run:
            notify_afterwards()
        from leaderboard.actions.action import Call, Preview, perform

        action, subject, values = plan(**arguments)
        values["reason"] = reason
        call = Call(None, skips_preview=True)
        if dry_run or not yes:
            if action.is_previewed:
                preview = perform(action, Call(None), subject, **values)
                assert isinstance(preview, Preview)
                _show(preview.effect)
                call = Call(None, shown=preview.token)
            else:
                click.echo("\n".join(action.effect))
            if dry_run:
                return
            if not (sys.stdin.isatty() and click.confirm("Go ahead?", err=True)):
                raise Refused("Nothing was changed. Add --yes to confirm.")
        done = perform(action, call, subject, **values)
        if isinstance(done, Preview):
            raise Refused(done.refusal)
        if not done.consequence:
            for warning in done.warnings:
                warn(warning)
            click.echo(done.message)
            return
        if call.skips_preview:
            _show(done.consequence)
        click.echo(f"Done, as revision {done.consequence.after.revision}.")

    return command


@correct.command()
@slug_argument
@click.argument("name")
@version_option
@correction
def key(slug: str, name: str, version: str | None) -> Plan:
    """Make the answers of this name the ones that count, and regrade."""
    from leaderboard.actions.grading_actions import switch_key

    return switch_key, _version(slug, version), {"counting": name}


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
    from leaderboard.actions.grading_actions import take_answers
    from runs.suites.keeping import Kept

    manifest = load_manifest(read_file(file), str(file))
    found = _version(manifest.slug, manifest.version)
    if unknown := set(keys) - {task.key for task in manifest.tasks}:
        raise Refused(f"{file} has no task {quoted(min(unknown))}.")
    kept = Kept(found.suite, manifest, but=keys)
    for warning in kept.grading_warnings:
        warn(warning)
    given = {task.key: task.answers for task in kept.manifest.tasks}
    return take_answers, found, {"answers": given, "counting": kept.manifest.rules.answer_key or ""}


@correct.command()
@slug_argument
@version_option
@correction
def replies(slug: str, version: str | None) -> Plan:
    """Grade again the stored replies whose verdict would now differ. Rulings are kept."""
    from leaderboard.actions.grading_actions import grade_replies_again

    return grade_replies_again, _version(slug, version), {}


@correct.command()
@slug_argument
@click.argument("per_task", metavar="public|hidden|DATE")
@version_option
@correction
def embargo(slug: str, per_task: str, version: str | None) -> Plan:
    """Withhold per-task results, or release them, now or on a date."""
    from leaderboard.actions.grading_actions import set_embargo

    return set_embargo, _version(slug, version), {"per_task": per_task}


@correct.command()
@slug_argument
@task_argument
@click.argument("kind")
@version_option
@correction
def dismiss(slug: str, task_id: str, kind: str, version: str | None) -> Plan:
    """Dismiss a flag that `heldout suite suspects` lists."""
    from leaderboard.actions import grading_actions

    return grading_actions.dismiss, _version(slug, version), {"flag": (task_id, kind)}


@correct.command()
@slug_argument
@task_argument
@version_option
@click.option("--undo", is_flag=True, help="Bring a retired task back.")
@correction
def retire(slug: str, task_id: str, version: str | None, undo: bool) -> Plan:
    """Take a leaked or broken task off the board, by its public ID."""
    from leaderboard.actions import task_actions
    from tasks.version_tasks import find_task

    action = task_actions.bring_back if undo else task_actions.retire
    return action, find_task(_version(slug, version), task_id), {}


@correct.command()
@upload_argument
@artifact_argument
@click.option("--scorer", default="", metavar="NAME", help="The scorer that now counts.")
@click.option("--scale", default="", metavar="MAX", help="Its highest score, if that is not 1.")
@correction
def regrade(upload: str, path: Path, scorer: str, scale: str) -> Plan:
    """Give an upload's attempts the verdicts of a replacement artifact."""
    from leaderboard.actions import upload_actions
    from runs.corrections.replacement import read_replacement

    found = _upload(upload)
    file = click.get_current_context().with_resource(read_replacement(found, path, scorer, scale))
    return upload_actions.regrade, found, {"file": file}


@correct.command()
@upload_argument
@correction
def withdraw(upload: str) -> Plan:
    """Take off the board an upload's attempts that no other upload holds."""
    from leaderboard.actions.upload_actions import withdraw_upload

    return withdraw_upload, _upload(upload), {}


@correct.command()
@upload_argument
@correction
def purge(upload: str) -> Plan:
    """Delete an upload's file for good, because it holds a secret. Its attempts stay."""
    from leaderboard.actions import upload_actions

    return upload_actions.purge, _upload(upload), {}


@correct.command()
@attempt_argument
@correction
def void(attempt: int) -> Plan:
    """Take one attempt off the board."""
    from leaderboard.actions import attempt_actions

    return attempt_actions.void, _named_attempt(attempt), {}


@correct.command()
@attempt_argument
@click.option("--undo", is_flag=True, help="Clear it of cheating, and give its verdict back.")
@correction
def cheat(attempt: int, undo: bool) -> Plan:
    """Fail one attempt, with the cause "cheated"."""
    from leaderboard.actions.attempt_actions import clear_of_cheating, fail_for_cheating

    return clear_of_cheating if undo else fail_for_cheating, _named_attempt(attempt), {}


@correct.command()
@attempt_argument
@click.option("--undo", is_flag=True, help="Reopen its dismissed flags.")
@correction
def unflag(attempt: int, undo: bool) -> Plan:
    """Dismiss an attempt's signs of cheating as a false alarm. Its verdict stays."""
    from leaderboard.actions import flag_actions

    return flag_actions.reopen if undo else flag_actions.dismiss, _named_attempt(attempt), {}


@correct.command()
@slug_argument
@click.argument("old")
@click.argument("new")
@correction
def cause(slug: str, old: str, new: str) -> Plan:
    """Rename one of the suite's own causes of failure, in every version and revision."""
    from leaderboard.actions.cause_actions import rename

    return rename, _version(slug, None), {"old": old, "new": new}


@correct.command()
@attempt_argument
@click.option("--gives", metavar="NAME", help="The named answer that it gives.")
@click.option("--none", is_flag=True, help="It gives none of the task's answers.")
@correction
def rule(attempt: int, gives: str | None, none: bool) -> Plan:
    """Decide which answer an attempt gives."""
    from leaderboard.actions import attempt_actions

    if none == bool(gives):
        raise click.UsageError("Give either --gives NAME or --none.")
    return attempt_actions.rule, _named_attempt(attempt), {"gives": gives}


@correct.command()
@attempt_argument
@click.option(
    "--cause",
    metavar="CAUSE",
    help=f"Why it failed: {', '.join(_CAUSES)}, one of the suite's own causes, or unknown.",
)
@click.option("--new-cause", metavar="NAME", help="Adds a cause to the suite. Its name is public.")
@click.option(
    "--summary",
    type=click.Choice(["true", "untrue", "unknown"]),
    help="Whether its summary is true.",
)
@correction
def label(attempt: int, new_cause: str | None, **given: str | None) -> Plan:
    """Say why an attempt failed, or whether its summary is true. No rate changes."""
    from leaderboard.actions import attempt_actions
    from runs.causes import own_causes
    from runs.corrections.causes import find_cause

    chosen = {name: "" if word == "unknown" else word for name, word in given.items() if word}
    if new_cause and "cause" in chosen:
        raise click.UsageError("Give either --cause or --new-cause.")
    if not (chosen or new_cause):
        raise click.UsageError("Give --cause, --summary or both.")
    found = _named_attempt(attempt)
    suite = found.entry.version.suite_id
    if new_cause:
        chosen["cause"] = new_cause
    elif (word := chosen.get("cause")) and not find_cause(suite, word):
        known = ", ".join([*_CAUSES, *map(quoted, own_causes(suite).values())])
        raise click.UsageError(
            f"This suite has no cause {quoted(word)}. It has {known}. --new-cause adds one."
        )
    return attempt_actions.label, found, attempt_actions.labels_of(found) | chosen


@correct.command()
@attempt_argument
@correction
def redact(attempt: int) -> Plan:
    """Erase an attempt's answer for good, because it holds a secret. Its verdict stays."""
    from leaderboard.actions import attempt_actions

    return attempt_actions.redact, _named_attempt(attempt), {}


def _version(slug: str, label: str | None) -> "SuiteVersion":
    from tasks.lookup import find_version

    return find_version(slug, label)


def _upload(public_id: str) -> "Upload":
    from runs.corrections.lookup import find_upload

    return find_upload(public_id)


def _named_attempt(number: int) -> "Attempt":
    """Says which one it is, since a wrong number most likely names another."""
    from runs.corrections.lookup import find_attempt

    found = find_attempt(number)
    task = f"task {found.task.public_id} ({quoted(found.task.key)}) of {found.entry.version}"
    outcome = Outcome(found.outcome).word
    click.echo(f"Attempt {number} is by {found.entry.profile_id} at {task}: {outcome}.", err=True)
    return found


def _show(consequence: "Consequence") -> None:
    from tasks.models import SuiteVersion

    board = consequence.after
    # Without --suite-version it is the newest, which may be a draft.
    if SuiteVersion.objects.filter(suite__slug=board.slug).count() > 1:
        click.echo("\n  ".join([f"In version {board.version}:", *described(consequence)]))
    else:
        click.echo("\n".join(described(consequence)))
    for other in consequence.elsewhere:
        click.echo("\n  ".join([f"Also in version {other.after.version}:", *described(other)]))
    for warning in consequence.warnings:
        warn(warning)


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
