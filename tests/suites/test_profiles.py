import pytest
from django.db import IntegrityError, connection, transaction

from heldout.faults import Refused
from heldout.suites.profiles import ProfileSpec, load_profiles
from runs.models import JournalLine, Profile
from runs.profiles.registry import register_profiles, retire_profile
from tests.factories import make_profile, make_suite, outcomes, publish

pytestmark = pytest.mark.django_db


def execute(sql):
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        cursor.execute(sql)


def wholesale(table):
    """Each database's way to be rid of rows without a DELETE."""
    if connection.vendor == "sqlite":
        return f"INSERT OR REPLACE INTO {table} SELECT * FROM {table}"
    return f"TRUNCATE {table} CASCADE"


@pytest.mark.parametrize(
    "change",
    [
        lambda: Profile.objects.get().save(),
        lambda: Profile.objects.update(model="Other"),
        lambda: Profile.objects.all().delete(),
        lambda: execute("UPDATE runs_profile SET instructions = 'other'"),
        lambda: execute("UPDATE runs_profile SET id = 'other'"),
        lambda: execute("DELETE FROM runs_profile"),
        lambda: execute(wholesale("runs_profile")),
    ],
    ids=["save", "update", "delete", "sql-update", "sql-rename", "sql-delete", "sql-wholesale"],
)
def test_the_database_refuses_to_change_a_profile(change):
    # Nothing refers to this row, so only the triggers protect it.
    Profile.objects.create(id="alpha", model="Model")
    with pytest.raises(IntegrityError, match="cannot be changed or deleted"), transaction.atomic():
        change()
    assert list(Profile.objects.values_list("id", "model", "instructions")) == [
        ("alpha", "Model", "")
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE runs_journalline SET reason = 'rewritten'",
        "UPDATE runs_journalline SET reason = '[redacted]', revision = 7",
        "DELETE FROM runs_journalline",
        None,
    ],
)
def test_the_journal_is_append_only(sql):
    make_suite()
    with pytest.raises(IntegrityError, match="append-only"):
        execute(sql or wholesale("runs_journalline"))
    assert JournalLine.objects.update(reason=JournalLine.REDACTED) == 1


def test_registering_again_changes_nothing():
    first = ProfileSpec(id="a", model="M", settings={"temperature": 1, "top_p": 0.9})
    again = ProfileSpec(id="a", model="M", settings={"top_p": 0.9, "temperature": 1.0})
    assert len(register_profiles([first])) == 1
    assert register_profiles([again]) == []


def test_other_settings_under_a_used_id_refuse_the_whole_list():
    make_profile("beta", model="M", instructions="secret one")
    specs = [
        ProfileSpec(id="alpha", model="M"),
        ProfileSpec(id="beta", model="M", instructions="secret two"),
    ]
    with pytest.raises(Refused, match=r"entry 2, id: 'beta' .* another instructions") as refused:
        register_profiles(specs)
    assert "secret" not in str(refused.value)
    assert Profile.objects.count() == 1


def test_the_fingerprint_covers_everything_but_the_id():
    base = {"id": "a", "model": "M"}
    changes = dict.fromkeys(ProfileSpec.model_fields, "x") | {
        "tools": ["x"],
        "settings": {"x": 0},
        "limits": {"x": 0},
        "context_digest": "0" * 64,
        "agent_archive": "0" * 64,
        "mcp": False,
    }
    prints = {name: ProfileSpec(**base | {name: new}).fingerprint for name, new in changes.items()}
    assert prints["id"] == ProfileSpec(**base).fingerprint
    assert len(set(prints.values())) == len(changes)


def test_a_retired_profile_keeps_its_results_and_its_id():
    make_suite()
    publish(outcomes(make_profile(), "PPF"))
    assert retire_profile("alpha", "The model was withdrawn.")
    assert not retire_profile("alpha")

    line = JournalLine.objects.last()
    assert (line.revision, line.action, line.details) == (
        2,
        "profile_retired",
        {"profile": "alpha"},
    )
    with pytest.raises(Refused, match="'alpha' is retired"):
        publish(outcomes("alpha", "FFF"))
    with pytest.raises(Refused, match="give this one a new ID"):
        make_profile("alpha", model="Another")
    assert Profile.objects.get().entries.get().attempts.count() == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id = "A b"\nmodel = "M"', "profiles entry 1, id: 'A b' is not"),
        ('id = "a"\nmodle = "M"', "did you mean 'model'"),
        ('id = "a"\nmodel = "M"\nsettings = { t = inf }', "settings: holds a number that is not"),
        ('id = "a"\nmodel = "M"\n[[profiles]]\nid = "a"\nmodel = "M"', "already used by"),
    ],
)
def test_a_faulty_profile_file_is_refused(text, message):
    with pytest.raises(Refused, match=message):
        load_profiles(f"[[profiles]]\n{text}".encode())
