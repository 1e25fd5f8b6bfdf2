import pytest
from django.core.files.storage import default_storage

from heldout.faults import Refused
from heldout.formats.options import Options
from runs.artifacts.storage import stored_name
from runs.ledger.totals import cells_of
from runs.models import Artifact, Attempt, Entry, JournalLine, Profile, Run, Upload
from tasks.models import Suite, Task
from tests.factories import json_lines, make_profile, make_suite, outcomes, publish

pytestmark = pytest.mark.django_db


def stored():
    models = (Suite, Task, Profile, Artifact, Upload, Entry, Run, Attempt, JournalLine)
    return [model.objects.count() for model in models], list(Suite.objects.values_list("revision"))


def refusal(rows, **how):
    """The refusal's text, having checked that it left nothing behind."""
    before = stored()
    with pytest.raises(Refused) as refused:
        publish(rows, **how)
    assert stored() == before
    return str(refused.value)


def test_every_field_is_stored_and_unknown_stays_null():
    make_suite()
    measures = {"input_tokens": 10**11, "output_tokens": 0, "cached_tokens": 5, "turns": 3}
    measures |= {"wall_seconds": 1.5, "cost_usd": 0.25, "tool_calls": 2, "score": 0.5}
    texts = {"answer": "tab\there\n\\N", "summary_true": False}
    full = {"id": "x", "attempt": 2, "cause": "timeout", "finished_at": "1970-01-02T00:00:00Z"}
    rows = outcomes("alpha", "F", **measures, **texts, **full) + outcomes("alpha", "-P")
    done = publish(rows)

    first, second = Attempt.objects.order_by("position").values()
    renamed = {"source_id": "x", "number": 2, "cause": 4, "finished_at": 86400}
    expected = {**measures, **texts, **renamed, "total_tokens": 10**11}
    assert {name: first[name] for name in expected} == expected
    assert {second[name] for name in expected} == {None}
    with default_storage.open(stored_name(done.upload.artifact)) as artifact:
        assert artifact.read() == json_lines(rows)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task": "key-9"}, "3, task: 'key-9' is not a task of this suite"),
        ({"profile": "nobody"}, "3, profile: 'nobody' is not a registered profile"),
        ({"profile": None}, "3, profile: is missing"),
        ({"outcome": "maybe"}, "3, outcome"),
        ({"wall_seconds": -1}, "3, wall_seconds"),
        ({"score": 1.5}, "3, score"),
        ({"outcome": None, "answer": "42"}, "3, answer: the site does not grade this task"),
    ],
)
def test_one_bad_row_publishes_nothing(change, message):
    make_suite()
    rows = outcomes(make_profile(), "PPF")
    rows[2] |= change
    text = refusal(rows, create=False)
    assert message in text
    assert "key-1" not in text


def test_the_first_twenty_faults_are_listed_in_file_order_and_the_rest_counted():
    make_suite()
    good = outcomes(make_profile(), "P")[0]
    rows = [row for n in range(1, 16) for row in (good | {"task": f"?{n}"}, good | {"turns": -n})]
    lines = refusal(rows).splitlines()
    assert lines[0] == "results.jsonl has 30 faults."
    assert [line.split(", ")[1].split(":")[0] for line in lines[1:21]] == ["task", "turns"] * 10
    assert lines[21:] == ["  and 10 more"]


def test_the_same_fault_on_many_rows_is_one_line_and_a_misspelt_mapping_is_named():
    make_suite()
    options = Options(mapping={"Herron": make_profile()})
    assert refusal(outcomes("Heron", "PPF") * 60, create=False, options=options).splitlines() == [
        "results.jsonl has 181 faults.",
        "  map: 'Herron' is mapped, but the file does not hold it; it holds 'Heron'",
        "  row 1, profile: 'Heron' is not a registered profile; choose one with --profile or --map "
        "(180 times, also at row 2; row 3; row 4; …)",
    ]


def test_a_fault_found_while_writing_undoes_the_profiles_already_written(monkeypatch):
    monkeypatch.setattr("runs.ledger.publishing.MOST_WAITING", 1)
    make_suite(rules={"max_attempts": 1})
    rows = outcomes("alpha", "PPP") + outcomes("beta", "P") + outcomes("beta", "F")
    assert "5, task: would be this profile's attempt 2 here; max_attempts is 1" in refusal(rows)


def test_a_score_passes_at_the_suites_threshold():
    make_suite(rules={"pass_threshold": 0.3})
    row = {"profile": "a", "task": "key-1", "cause": "wrong_result"}
    publish([row | {"score": score} for score in (0.29, 0.1 + 0.2, 1)])
    results = Attempt.objects.order_by("position").values_list("outcome", "cause")
    assert list(results) == [(0, 1), (1, None), (1, None)]


def test_a_dry_run_checks_everything_and_stores_nothing():
    before = stored()
    done = publish(outcomes("alpha", "PPF"), dry_run=True)
    assert (done.tally.added, done.new_suite) == ({"alpha": 3}, True)
    assert stored() == before


def test_an_upload_goes_to_the_newest_version_unless_it_names_one():
    old, new = make_suite(version="b"), make_suite(version="a")
    assert publish(outcomes("alpha", "P")).upload.version == new
    assert publish(outcomes("alpha", "P"), label="b").upload.version == old
    assert "no version 'c'. It has 'b', 'a'" in refusal(outcomes("alpha", "P"), label="c")


def test_many_batches_keep_each_profiles_attempts_together(monkeypatch):
    monkeypatch.setattr("heldout.ingest.staging.BATCH", 4)
    monkeypatch.setattr("runs.ledger.writer.BATCH", 3)
    publish([row for n in range(10) for name in "ab" for row in outcomes(name, "P", turns=n)])
    for entry in Entry.objects.all():
        assert [a.turns for a in entry.attempts.order_by("position")] == list(range(10))
    assert Attempt.objects.values("position").distinct().count() == 20


@pytest.mark.parametrize("most_waiting", [1, 4, 100])
def test_profiles_written_together_keep_their_own_runs_and_unknowns(monkeypatch, most_waiting):
    monkeypatch.setattr("runs.ledger.publishing.MOST_WAITING", most_waiting)
    make_suite()
    publish(outcomes("a", "PF", run="monday"))
    publish(
        outcomes("a", "PF", run="monday", turns=7)
        + outcomes("b", "P", run="monday", cost_usd=0.5, id="b-1")
        + outcomes("b", "-F", run="tuesday")
        + outcomes("c", "PPF", turns=0)
    )
    fields = ("entry__profile", "run__entry__profile", "source_id", "turns", "cost_usd")
    attempts = Attempt.objects.current().order_by("entry__profile", "task__key")
    assert list(attempts.values_list(*fields)) == [
        *[("a", "a", None, 7, None)] * 2,
        ("b", "b", "b-1", None, 0.5),
        ("b", "b", None, None, None),
        *[("c", "c", None, 0, None)] * 3,
    ]
    assert [each.run.label for each in attempts[2:4]] == ["monday", "tuesday"]
    for entry, passed in zip(Entry.objects.order_by("profile"), (1, 1, 2), strict=True):
        assert entry.revision == 2
        assert cells_of(entry, 2, entry.version.rules)["passed"].sum() == passed


def test_ids_out_of_order_keep_their_own_rows(monkeypatch):
    monkeypatch.setattr("runs.ledger.writer.BATCH", 2)
    sent = [("c", "monday", 0), ("a", "tuesday", 1), ("é", "monday", 2), ("B", "friday", 3)]
    publish([outcomes("a", "P", id=id, run=run, turns=turns)[0] for id, run, turns in sent])
    attempts = Attempt.objects.order_by("position")
    assert list(attempts.values_list("source_id", "run__label", "turns")) == sent


class TestCreate:
    def test_a_table_of_models_makes_the_suite_and_its_profiles(self):
        table = "model,task,passed\nGPT 5.1,a,1\ngpt-5.1,b,0\n模型,a,1\n".encode()
        done = publish(table, "mine")
        assert done.new_suite
        profiles = dict(Profile.objects.values_list("model", "id"))
        assert profiles["GPT 5.1"] == "gpt-5.1"
        assert len(set(profiles.values())) == 3

        again = publish(
            table.replace(b",1", b",0").replace(b"gpt-5.1,b,0\n", b""), "mine", create=False
        )
        assert again.tally.added == {profiles["GPT 5.1"]: 1, profiles["模型"]: 1}

    def test_a_table_that_names_no_model_gets_a_profile_and_a_warning(self):
        done = publish(b"task,outcome\na,passed\n")
        assert done.new_profiles == ["unnamed"]
        assert "Give --profile" in done.upload.warnings[0]

    def test_a_refused_file_creates_nothing(self):
        assert "outcome" in refusal([*outcomes("alpha", "P"), {"task": "b", "outcome": "?"}])

    def test_a_missing_suite_is_not_made_unasked(self):
        assert "add --create" in refusal(outcomes("alpha", "P"), create=False)

    def test_an_existing_suite_gains_no_tasks(self):
        make_suite(tasks=1)
        assert "'key-2' is not a task" in refusal(outcomes("alpha", "PP"))


class TestChoosingProfiles:
    TABLE = b"model,task,outcome\nRed 1,key-1,passed\nBlue 2,key-1,failed\n"

    @pytest.fixture(autouse=True)
    def registered(self):
        make_suite()
        make_profile("red", model="red-1-large")
        make_profile("green", model="Green")

    def test_a_mapping_names_each_profile_and_a_contradiction_is_a_warning(self):
        done = publish(self.TABLE, options=Options(mapping={"Red 1": "red", "Blue 2": "green"}))
        assert done.tally.added == {"red": 1, "green": 1}
        assert done.upload.warnings == [
            "The file's model is 'Blue 2', but that of the profile 'green' is 'Green'."
        ]

    def test_one_profile_cannot_stand_for_two_configurations(self):
        assert "second configuration" in refusal(self.TABLE, options=Options(profile="red"))

    def test_the_uploads_profile_does_not_override_the_files(self):
        text = refusal(outcomes("green", "P"), options=Options(profile="red"))
        assert "is 'green', but the upload is for 'red'" in text

    def test_the_uploads_profile_serves_rows_that_name_none(self):
        done = publish(outcomes(None, "PF"), options=Options(profile="red"))
        assert done.tally.added == {"red": 2}


def test_a_key_that_lost_its_leading_zeros_is_matched_unless_that_is_ambiguous():
    make_suite(tasks=["007", "01", "001"])
    assert publish([{"profile": "a", "task": 7, "outcome": "passed"}]).tally.total_added == 1
    assert "'1' fits more than one" in refusal([{"profile": "a", "task": 1, "outcome": "passed"}])
