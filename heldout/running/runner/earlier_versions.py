"""Runs only what a version with `carry_from` lacks, by the site's list or by the folder's logs."""

import shlex
import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from heldout.faults import Refused, quoted
from heldout.running.attempts.runnable_profiles import RunnableProfile
from heldout.running.bookkeeping.output_folder import read_logs
from heldout.running.events import Notice, OnEvent
from heldout.suites.conditions import OTHER_CODE
from heldout.suites.folder import SuiteFolder
from heldout.suites.manifest import Manifest
from heldout.suites.missing import Missing, prompt_to_mark, read_missing
from heldout.suites.results_folder import (
    CALIBRATION,
    EARLIER,
    PRIVATE,
    earlier_versions,
    read_description,
    write_description,
)


def move_to_version(out: Path, now: Manifest, on_event: OnEvent) -> None:
    """Makes the folder this version's, or refuses. Call this under its lock."""
    ran = read_description(out)
    if ran is None or (ran.suite.slug, ran.suite.version) == (now.slug, now.version):
        return
    then = ran.suite
    if (then.slug, then.version) != (now.slug, now.carry_from):
        carry = f', or set `carry_from = "{then.version}"` to run only what has changed since'
        raise Refused(
            f"{out} holds results of version {quoted(then.version)} of {then.slug}. "
            f"Give --out a new folder{carry if then.slug == now.slug else ''}."
        )
    # Recovers the logs of a run that was killed, which can be done only where they were written.
    read_logs(out)
    # The same folder again, if an earlier move was cut short.
    number = 1 + sum(each.version != then.version for each in earlier_versions(out).values())
    target = out / PRIVATE / EARLIER / str(number)
    (target / PRIVATE).mkdir(parents=True, exist_ok=True)
    write_description(target, then, ran.profiles)
    for path in (*out.glob("*.eval"), *out.glob(CALIBRATION)):
        shutil.move(path, target)
    write_description(out, now, [])
    command = shlex.join(["heldout", "ingest", str(target), "--suite", then.slug])
    on_event(
        Notice(
            f"The logs of version {quoted(then.version)} are now in {target}. "
            f"If no board has them yet: {command}"
        )
    )


def lacking_tasks(
    suite: SuiteFolder,
    out: Path,
    file: Path | None,
    profiles: Mapping[str, RunnableProfile],
    on_event: OnEvent,
) -> dict[str, list[str]]:
    """The keys to run, by profile. One that is not there runs every task."""
    manifest = suite.manifest
    missing = _from_file(file, manifest) if file else _from_logs(out, manifest, profiles)
    changed = {
        key
        for key, digests in missing.digests.items()
        if (task := suite.tasks.get(key))
        and not task.spec.changed
        and digests != [suite.digest(task)]
    }
    if changed and manifest.carry_from:
        on_event(Notice(prompt_to_mark(changed, manifest.carry_from), is_warning=True))
    if manifest.carry_from and not (file or missing.profiles):
        on_event(
            Notice(
                f"Every task will run, since {out} has no logs of version "
                f"{quoted(manifest.carry_from)}. To run only what the board lacks, give --missing."
            )
        )
    return missing.profiles


def _from_file(file: Path, manifest: Manifest) -> Missing:
    missing = read_missing(file)
    if (missing.suite, missing.version) != (manifest.slug, manifest.version):
        raise Refused(
            f"{file} is of version {quoted(missing.version)} of {missing.suite}, and the manifest "
            f"is of version {quoted(manifest.version)} of {manifest.slug}. Import the manifest, "
            "and save the list again."
        )
    return missing


def _from_logs(out: Path, now: Manifest, profiles: Mapping[str, RunnableProfile]) -> Missing:
    # By profile and key, the digest with which it ran.
    done: dict[str, dict[str, str | None]] = {}
    for folder, manifest in (*earlier_versions(out).items(), (None, now)):
        same = {task.key for task in manifest.tasks if manifest.carry_from and not task.changed}
        done = {name: {key: own[key] for key in own.keys() & same} for name, own in done.items()}
        for name, history in read_logs(folder).histories.items() if folder else ():
            if (
                name in profiles
                and history.note.get("fingerprint") == profiles[name].spec.fingerprint
            ):
                if not profiles[name].has_code_of(history.ran_with):
                    raise Refused(f"The profile {quoted(name)} {OTHER_CODE}.")
                final = {
                    key: each.digest for (key, _), each in history.attempts.items() if each.is_final
                }
                done[name] = done.get(name, {}) | final
    keys = [task.key for task in now.tasks]
    lacking = {name: [key for key in keys if key not in own] for name, own in done.items()}
    if now.rules.under_embargo(datetime.now(UTC).date()):
        # A board then takes only an upload that covers every task.
        lacking = {name: own and keys for name, own in lacking.items()}
    digests = {key: sorted({own.get(key) or "" for own in done.values()} - {""}) for key in keys}
    digests = {key: found for key, found in digests.items() if found}
    return Missing(suite=now.slug, version=now.version, profiles=lacking, digests=digests)
