from contextlib import nullcontext

from django.db import connection
from django.utils import timezone

from runs.artifacts.storage import stored_name
from runs.backup import verification
from runs.corrections.redaction import purge_artifact
from runs.ledger.totals import LAYOUT
from runs.models import Artifact, Attempt, Entry, JournalLine, Profile
from tasks.models import Suite
from tests.factories import make_suite, outcomes, publish
from tests.fixtures.guards import triggers_lifted
from tests.upkeep.conftest import elsewhere, run, succeed


def publish_each(*profiles):
    version = make_suite()
    for profile in profiles:
        publish(outcomes(profile, "PPF", cost_usd=0.5))
    return version


def problems():
    result = run("verify")
    assert result.exit_code == 1
    return set(result.stdout.splitlines())


def test_damage_to_artifacts_is_found(store):
    publish_each(*"abcde")
    lost, cut, changed, kept, purged = Artifact.objects.all()
    purge_artifact(purged, None, "It held a secret.")
    assert "5 artifacts and 5 board rows: no problems" in succeed("verify").stdout

    (store / stored_name(lost)).unlink()
    (store / stored_name(cut)).write_bytes(b"{}")
    (store / stored_name(changed)).write_bytes(bytes(changed.size))
    Artifact.objects.filter(pk=kept.pk).update(purged_at=timezone.now())
    assert problems() == {
        f"artifact {lost.pk}: is missing from the store",
        f"artifact {cut.pk}: has 2 bytes, not {cut.size}",
        f"artifact {changed.pk}: does not match its hash",
        f"artifact {kept.pk}: was purged, but is still in the store",
    }


def test_wrong_totals_are_found_and_repaired(store):
    version = publish_each(*"abcd")
    Attempt.objects.filter(entry__profile="a").update(cost_usd=0.5001)
    Attempt.objects.filter(entry__profile="b", position=0).delete()
    Entry.objects.filter(profile="c").update(totals=LAYOUT + b"noise")
    assert problems() == {
        f"{version}, profile a: its stored totals differ from its attempts in sums",
        f"{version}, profile b: its stored totals count 3 attempts, but it has 2",
        f"{version}, profile c: its stored totals cannot be read",
    }
    repair = succeed("verify", "--repair")
    assert repair.stdout.count("Repaired") == 3
    assert "Restart" in repair.stderr
    succeed("verify")

    Attempt.objects.filter(entry__profile="d").update(run=999_999)
    assert problems() == {f"{version}, profile d: has attempts of run 999999, which it lacks"}


def test_damage_past_the_triggers_is_found(store):
    publish_each("a", "b")
    Suite.objects.update(revision=1)
    with connection.cursor() as cursor, triggers_lifted(cursor):
        Profile.objects.filter(pk="a").update(model="Another")
        JournalLine.objects.filter(revision=1).delete()
        found = problems()
    assert found >= {
        *(f"trigger {n}: is missing or disabled" for n in verification.TRIGGERS[connection.vendor]),
        "profile a: does not match its fingerprint",
        "demo, revision 1: has 0 lines in the journal",
        "demo, revision 2: is in the journal, but the suite is at 1",
    }


def test_changes_meanwhile_raise_no_alarm(store):
    publish_each("a", "b")
    last, labels = Artifact.objects.latest("pk"), []

    def publish_after_each_read(execute, sql, *arguments):
        result = execute(sql, *arguments)
        if sql.startswith("SELECT") and ('FROM "tasks_suite"' in sql or 'FROM "runs_entry"' in sql):
            labels.append(f"run {len(labels)}")
            elsewhere(lambda: publish(outcomes("a", "FFP", run=labels[-1]))).result(60)
        return result

    def purge_once(*_):
        if not last.purged_at:
            elsewhere(lambda: purge_artifact(last, None, "It held a secret.")).result(60)
            last.purged_at = timezone.now()

    with connection.execute_wrapper(publish_after_each_read):
        found = verification.verify(lambda _: nullcontext(purge_once))
    assert len(labels) >= 3
    assert found.problems == []
