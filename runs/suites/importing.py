"""Changes to a suite: importing a manifest, editing descriptions, opening and closing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from heldout.faults import Refused, counted, quoted
from heldout.suites.documents import Label, Text, TomlTable, check_document
from heldout.suites.manifest import Manifest
from heldout.suites.missing import listed_keys, prompt_to_mark
from runs import journal
from runs.access.visibility import asked_visibility, set_visibility
from runs.ledger.carrying import carry_into, carry_on
from runs.ledger.comparability import carried_digests, marked_keys
from runs.ledger.marking import relink_uploads, set_marks
from runs.models import Dismissal
from runs.suites.keeping import Kept, digest_of, tidy
from tasks import versions
from tasks.embargo import embargo_on, embargo_warnings
from tasks.lineage import Lineage, task_changes
from tasks.models import Suite, SuiteVersion, VersionTask
from tasks.version_tasks import tasks_by_key

Action = journal.Action


@dataclass
class Imported:
    version: SuiteVersion
    change: Literal["created", "updated", "unchanged"]
    # Both may name task keys.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Description(TomlTable):
    title: Label
    summary: Text
    about: Text
    grading: Text
    contract: Text
    source: Text


@transaction.atomic
def import_manifest(
    manifest: Manifest,
    actor: User | None = None,
    digests: Mapping[str, str] | None = None,
    *,
    only_new: bool = False,
) -> Imported:
    """`digests` are those of the tasks' files, by key, if the manifest came with them."""
    suite = journal.lock_suite(Suite.objects.get_or_create(slug=manifest.slug)[0].pk)
    if (first := suite.versions.first()) is None or first.label == manifest.version:
        # The site's first version has nothing to carry, whatever came before it elsewhere.
        manifest = manifest.model_copy(update={"carry_from": None})
    kept = Kept(suite, manifest)
    manifest, asked, notes = kept.manifest, None, []
    if version := suite.versions.filter(label=manifest.version).first():
        if only_new:
            raise Refused(f"{suite} has a version {quoted(version.label)} already.")
        asked = asked_visibility(version, manifest)
        # Hiding comes first and a launch last, so that this import's other revisions stay private.
        if asked == "private":
            notes.append(set_visibility(version, asked, actor))
        version, was_marked = journal.lock_version(version.pk), marked_keys(version)
        done = _mend(version, manifest, actor)
        _drop_carried_dismissals(version)
        unmarked = was_marked - marked_keys(version)
    else:
        done, unmarked = _create(suite, manifest, actor), set()
        version = done.version
    SuiteVersion.objects.filter(pk=version.pk).update(edited=kept.edited)
    done.warnings += kept.warnings
    if done.change != "unchanged":
        _carry(done, actor)
        done.warnings += relink_uploads(version, unmarked, actor)
        done.warnings += embargo_warnings(version, timezone.now().date())
        done.warnings += _doubtful_marks(version, digests or {})
    if asked and asked != "private":
        notes.append(set_visibility(version, asked, actor))
    if asked:
        done.change, done.notes = "updated", done.notes + notes
    elif version.visibility != manifest.visibility:
        how = "" if version.visibility == "public" else " `heldout suite launch` opens it."
        done.warnings.append(f"It stays {version.visibility}, as was decided earlier.{how}")
    done.version = journal.lock_version(version.pk)
    return done


def _create(suite: Suite, manifest: Manifest, actor: User | None) -> Imported:
    version = versions.create_version(suite, manifest, journal.next_revision(suite))
    _carry_dismissals(version)
    rows = version.tasks.filter(status=VersionTask.Status.RETIRED)
    retired = set(rows.values_list("task__key", flat=True))
    details: dict[str, Any] = {"tasks": len(manifest.tasks) - len(retired), **task_changes(version)}
    journal.record(version, Action.VERSION_CREATED, actor=actor, **details)
    done = Imported(version, "created")
    if retired:
        done.warnings.append(
            f"Kept {listed_keys(retired)} retired. To bring one back, use "
            "`heldout correct retire SLUG TASK_ID --undo`."
        )
    return done


def _mend(version: SuiteVersion, manifest: Manifest, actor: User | None) -> Imported:
    done, has_results = Imported(version, "updated"), version.entries.exists()
    difference = versions.compare(version, manifest)
    counting, revision = difference.counting, journal.next_revision(version.suite)
    if counting.count and has_results:
        raise Refused(
            f"Version {quoted(version.label)} of {version.suite} has published results, so its "
            "tasks and rules are frozen. Give the manifest a new `version` to make these changes:",
            counting.shown,
            counting.not_shown,
        )
    starts_carrying = manifest.carry_from is not None and version.carry_from is None
    if counting.count:
        versions.replace_version(version, manifest, revision)
    elif difference.descriptions or starts_carrying:
        version.carry_from = versions.source_for(version, manifest)
        versions.update_version(version, manifest, revision)
    elif not difference.marks:
        done.change = "unchanged"
    changed = [name for name in difference.descriptions if name not in versions.PRIVATE_TEXTS]
    changed += ["tasks or rules"] if counting.count else []
    changed += ["source of carried attempts"] if starts_carrying else []
    if changed:
        details: dict[str, Any] = {
            "changed": changed,
            **(task_changes(version) if counting.count else {}),
        }
        journal.record(version, Action.VERSION_MENDED, actor=actor, **details)
    if (
        difference.marks
        and not counting.count
        and (gone := set_marks(version, difference.marks, actor))
    ):
        done.notes.append(
            f"Took {counted(gone, 'earlier attempt')} at changed tasks off the board."
        )
    return done


def _carry(done: Imported, actor: User | None) -> None:
    version = done.version
    carried = [carry_into(version, actor), *carry_on(version, actor)]
    done.warnings += [warning for each in carried for warning in each.warnings]
    base = Lineage(version.suite_id).base_of(version)
    if base and (added := carried[0].added):
        what = f"{counted(sum(added.values()), 'attempt')} of {counted(len(added), 'profile')}"
        done.notes.append(f"Carried {what} from version {quoted(base.label)}.")
        if embargo_on(version, timezone.now().date()):
            done.warnings.append(
                "Under the embargo, a new upload must still cover every task. The two versions' "
                "rates together give away the results at the tasks that were not carried."
            )
    elif base and not version.carry_from and base.entries.exists() and not version.entries.exists():
        done.notes.append(
            f"It has no results. To count those of version {quoted(base.label)} here too, set "
            f'`carry_from = "{base.label}"`, and `changed = true` for each task that you changed.'
        )


@transaction.atomic
def update_description(
    version: SuiteVersion, texts: Mapping[str, str], actor: User | None, reason: str = ""
) -> list[str]:
    """Returns the names of the changed fields. The old text, which may be a secret, is not kept."""
    reason = reason and journal.required_reason(reason)
    version = journal.lock_version(version.pk)
    stored = {name: getattr(version, name) for name in versions.DESCRIPTION}
    wanted = check_document({**stored, **texts}, Description, "The description").model_dump()
    changed = sorted(name for name in stored if tidy(stored[name]) != tidy(wanted[name]))
    if not changed:
        raise Refused("Nothing differs from the present text.")
    for name in changed:
        setattr(version, name, tidy(wanted[name]))
        version.edited.setdefault(name, []).append(digest_of(stored[name]))
    version.save(update_fields=[*changed, "edited"])
    journal.record(version, Action.VERSION_MENDED, actor=actor, reason=reason, changed=changed)
    return changed


@transaction.atomic
def set_open(version: SuiteVersion, *, is_open: bool) -> None:
    """No board shows this, so it makes no revision. The lock lets a publication finish first."""
    version = journal.lock_version(version.pk)
    version.is_open = is_open
    version.save(update_fields=["is_open"])


def _carry_dismissals(version: SuiteVersion) -> None:
    """A false alarm stays one while the task and its answers are the same."""
    base = Lineage(version.suite_id).base_of(version)
    if base is None or not base.dismissals.exists():
        return
    now, then = tasks_by_key(version), tasks_by_key(base)
    same = {
        use.task_id
        for key, use in now.items()
        if key in then and not use.changed and use.answers == then[key].answers
    }
    Dismissal.objects.bulk_create(
        Dismissal(version=version, task_id=task, kind=kind, since=version.since)
        for task, kind in base.dismissals.values_list("task", "kind")
        if task in same
    )


def _drop_carried_dismissals(version: SuiteVersion) -> None:
    """Those at tasks that turn out to have changed, whose flags nobody has looked at."""
    changed = version.tasks.current().filter(changed=True).values("task")
    version.dismissals.filter(since=version.since, task__in=changed).delete()


def _doubtful_marks(version: SuiteVersion, digests: Mapping[str, str]) -> Iterator[str]:
    """`digests` are those of the tasks' files, if the manifest came with them."""
    if (base := Lineage(version.suite_id).base_of(version)) is None:
        return
    now, then = tasks_by_key(version), tasks_by_key(base)
    unmarked = {key for key in now.keys() & then.keys() if not now[key].changed}
    if again := {key for key in now.keys() - unmarked if key in then and then[key].changed}:
        yield (
            f"Version {quoted(base.label)} marked {listed_keys(again)} as changed too. If there "
            "has been no change since then, remove `changed` and import the manifest again."
        )
    if version.carry_from:
        ran = carried_digests(version, unmarked & digests.keys())
        differ = {key for key in ran if ran[key] != [digests[key]]}
        differ |= {key for key in unmarked if then[key].prompt not in ("", now[key].prompt)}
        if differ:
            yield prompt_to_mark(differ, base.label)
