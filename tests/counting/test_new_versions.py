"""A suite's second week: the owner fixes task 3, and adds tasks 11 and 12."""

import json

import pytest
from django.test import Client
from django.urls import reverse

from leaderboard.admin.display import page_url
from runs.models import Attempt, JournalLine, Run
from tasks.models import SuiteVersion
from tests.admin.visiting import act, text
from tests.counting.conftest import (
    attempt_at,
    board,
    check_in_portal,
    correct,
    history,
    import_suite,
    ingest,
    last_upload,
    manifest,
    page,
    passes,
    run,
    saved,
    submit_in_portal,
)
from tests.factories import json_lines, make_profile, outcomes
from tests.pages.reading import html_of, main_text, texts

pytestmark = pytest.mark.slow

WEEK_1 = outcomes("alpha", "PPPPPPFFFF")
WEEK_2 = outcomes("alpha", "--F-------PP")


def with_ids(rows):
    return [row | {"id": row["task"]} for row in rows]


def second_week(tasks=12, changed=(3,), **fields):
    return import_suite(tasks, changed, **{"version": "2", "carry_from": "1", **fields})


def both():
    return [passes(version=label).get("alpha") for label in "12"]


@pytest.fixture
def first(version):
    ingest(WEEK_1)
    return last_upload()


def test_attempts_count_on_except_at_the_changed_task(committed, first):
    said = second_week()
    assert "Carried 9 attempts of 1 profile from version '1'" in said
    assert both() == [(6, 10), (5, 9)]
    assert second_week().startswith("demo, version 2: unchanged, with 12 tasks.\nThere is more")

    assert "Warning" not in ingest(WEEK_2)
    assert both() == [(6, 10), (7, 12)]
    assert "Warning" not in run("verify")


def test_a_dry_run_of_the_import_stores_nothing(first):
    assert "Carried 9 attempts" in second_week(options=["--dry-run"])
    assert (board()["versions"], Attempt.objects.count()) == (["1"], 10)


def test_what_is_left_to_run_is_shown(first):
    ingest(outcomes(make_profile("beta"), "-UPPPPPPPP"))
    assert "more to run for 2 profiles" in second_week()
    ingest(outcomes("alpha", "----------P"))
    lacking = {"alpha": ["key-12", "key-3"], "beta": [f"key-{n}" for n in (1, 11, 12, 2, 3)]}
    assert json.loads(run("suite", "missing", "demo", "--json"))["profiles"] == lacking
    assert "alpha\tkey-12\nalpha\tkey-3\n" in run("suite", "missing", "demo")
    assert texts(page(), "#carried li") == [
        "Model alpha: tasks 03, 12",
        "Model beta: tasks 01, 02, 03, 11, 12",
    ]
    assert "except at task 03, which changed" in texts(page(), "#carried")[0]


def test_under_an_embargo_every_task_is_left_to_run(first):
    assert "must still cover every task" in second_week(rules={"per_task": "hidden"})
    assert run("suite", "missing", "demo").count("alpha\t") == 12
    assert texts(page(), "#carried li") == ["Model alpha: every task, since it lacks 3"]


@pytest.mark.parametrize("named", [list, with_ids])
@pytest.mark.parametrize("carry", [{"carry_from": "1"}, {}], ids=["carried", "not carried"])
def test_the_old_file_again_does_not_mix_the_broken_task_with_the_fixed(version, named, carry):
    ingest(named(WEEK_1))
    import_suite(12, [3], version="2", **carry)
    assert "Left out 1 attempt of 'alpha', already sent to a version" in ingest(named(WEEK_1))
    assert both() == [(6, 10), (5, 9)]
    ingest(named(WEEK_2))
    assert both() == [(6, 10), (7, 12)]


@pytest.mark.parametrize("rows", [WEEK_1 + WEEK_2, outcomes("alpha", "PPFPPPFFFFPP")])
def test_a_table_that_is_kept_up_to_date_adds_only_the_new_attempts(first, rows):
    correct("void", attempt_at("key-1"))
    second_week()
    assert "Published 3 attempts" in ingest(rows, "--same-run")
    assert both() == [(5, 9), (6, 11)]


def test_a_part_of_a_run_is_known_after_two_tasks_have_changed_in_turn(version):
    rows = outcomes("alpha", "PPPPPPFFFF", run="night")
    ingest(rows[:3])
    second_week()
    ingest(rows)
    import_suite(12, [5], version="3", carry_from="2")
    assert "Left out 2 attempts" in ingest(rows[:6])
    assert passes() == {"alpha": (4, 8)}


def test_the_history_names_the_added_changed_and_removed_tasks(first):
    second_week([*range(2, 13)])
    carried, opened = history()[:2]
    assert "Carried 8 attempts from version 1, for Model alpha" in carried
    assert "Added tasks 11, 12. Changed task 03. Removed task 01." in opened


def test_a_retired_task_stays_retired_until_a_correction_brings_it_back(first, owner):
    correct("retire", "demo", "04")
    said = text(act(owner, SuiteVersion, "import", text=manifest(version="2", carry_from="1")))
    assert "Kept 1 task ('key-4') retired" in said
    assert (both(), "opened with 9 tasks" in history()[1]) == ([(5, 9), (5, 9)], True)

    act(owner, SuiteVersion.objects.last().tasks.get(task__key="key-4"), "restore", reason="Safe.")
    assert (both(), "Brought back the retired task 04" in history()[0]) == ([(5, 9), (6, 10)], True)
    assert "is not retired" in run(
        "correct", "retire", "demo", "04", "--undo", "--reason=.", code=1
    )
    correct("retire", "demo", "04", "--undo", "--suite-version", "1")
    assert both() == [(6, 10), (6, 10)]


def test_an_empty_version_leads_to_the_last_one_with_results(first):
    assert 'set `carry_from = "1"`' in import_suite(12, version="2")
    import_suite(12, version="3")
    home = html_of(Client().get("/"))
    for link in (page().css_first(".notice a"), home.css_first(".board-list h2 a")):
        assert link.attrs["href"] == "/boards/demo/?version=1"
    assert "60.0%" in texts(home, ".board-list")[0]
    ingest(WEEK_2)
    assert "?version=1" not in Client().get("/").text


@pytest.fixture(params=["carried", "sent again", "sent again with IDs"])
def into_version_2(request, version):
    """Publishes version 1's attempts, and returns what makes them count in version 2."""
    rows = with_ids(WEEK_1) if "IDs" in request.param else WEEK_1
    ingest(rows)
    if request.param == "carried":
        return second_week
    return lambda: (import_suite(12, [3], version="2"), ingest(rows))


@pytest.mark.parametrize("where", ["before", "1", "2"])
@pytest.mark.parametrize(
    ("kind", "expected"), [("void", [(5, 9), (4, 8)]), ("cheat", [(5, 10), (4, 9)])]
)
def test_a_correction_reaches_every_version(into_version_2, where, kind, expected):
    if where == "before":
        correct(kind, attempt_at("key-1"))
    into_version_2()
    if where != "before":
        assert "Also in version" in correct(kind, attempt_at("key-1", where))
        assert ["→" in line for line in history()[:3]] == [True, True, False]
    assert both() == expected


def test_a_regrade_reaches_every_version(into_version_2):
    upload = last_upload()
    into_version_2()
    correct("regrade", upload.public_id, saved(outcomes("alpha", "F-F")))
    assert both() == [(4, 10), (4, 9)]


def test_a_withdrawn_copy_does_not_bring_back_a_verdict_that_was_since_corrected(first):
    correct("regrade", first.public_id, saved(outcomes("alpha", "F")))
    correct("withdraw", first.public_id)
    ingest(WEEK_1, "--republish")
    correct("regrade", last_upload().public_id, saved(outcomes("alpha", "P")))
    import_suite(version="2")
    ingest(WEEK_1)
    assert both() == [(6, 10), (6, 10)]


def test_under_an_embargo_an_old_attempts_id_does_not_test_a_guess_at_it(version, sam):
    ingest(with_ids(WEEK_1))
    import_suite([3], [3], version="2", rules={"per_task": "hidden"})
    import_suite([1, 3], [3], version="3")
    checked = [check_in_portal(sam, with_ids(outcomes("alpha", "U-" + guess))) for guess in "PF"]
    assert [(each.status, each.added, each.warnings) for each in checked] == [
        ("checked", 2, [])
    ] * 2


def test_a_carried_attempt_keeps_its_trace(version, owner):
    trace = {"steps": [{"source": "agent", "message": "I read the ledger."}]}
    ingest(json_lines(outcomes("alpha", "--PP", trace=trace)), name="results.jsonl")
    second_week()
    attempt = Attempt.objects.get(pk=attempt_at("key-4", "2"))
    address = reverse("attempt", args=[attempt.run_id, attempt.position])
    assert "I read the ledger." in main_text(owner.get(address))


def test_an_attempts_page_says_why_it_left_its_run(version, owner):
    def notices(attempt):
        shown = html_of(owner.get(reverse("attempt", args=[attempt.run_id, attempt.position])))
        return " ".join(texts(shown, ".notice")), [a.attrs["href"] for a in shown.css(".notice a")]

    ingest(with_ids(WEEK_1[:3]))
    first = last_upload()
    voided, gone, held = Attempt.objects.order_by("position")
    ingest(with_ids(WEEK_1[:1:-1]))
    correct("void", voided.pk), correct("withdraw", first.public_id)
    assert notices(voided) == ("This attempt has been voided, and no longer counts.", [])
    assert notices(gone) == ("This attempt has been withdrawn, and no longer counts.", [])
    later = Attempt.objects.get(pk=attempt_at("key-3"))
    assert "still counts, because another upload holds it" in notices(held)[0]
    assert notices(held)[1] == [reverse("attempt", args=[later.run_id, 7])]

    second_week(changed=())
    carried = Attempt.objects.get(pk=attempt_at("key-3", "2"))
    second_week(changed=range(3, 11))
    assert "before its task changed" in notices(carried)[0]
    assert "Its tasks have changed" in main_text(owner.get(f"/runs/{carried.run_id}/"))


def test_a_correction_leaves_the_new_attempt_at_a_changed_task_alone(version):
    ingest(with_ids(WEEK_1))
    second_week()
    ingest(with_ids(outcomes("alpha", "--F")) + outcomes("alpha", "--P", id="another"))
    assert "Also in version" not in correct("void", attempt_at("key-3"))
    assert both() == [(5, 9), (6, 11)]


def test_the_admin_shows_what_a_correction_does_elsewhere(first, owner):
    second_week()
    attempt = Attempt.objects.get(pk=attempt_at("key-1"))
    assert "Also in version 2" in text(owner.post(page_url(attempt, "void"), {"reason": "Why."}))


def test_a_withdrawal_reaches_the_carried_attempts_and_names_another_upload(first):
    second_week()
    import_suite(version="3")
    ingest(WEEK_1)
    said = correct("withdraw", first.public_id)
    assert both() == [None, None]
    assert f"Version '3' keeps 9 attempts of this upload, sent to it in {last_upload()}" in said


def test_a_reason_is_redacted_in_every_version(first, owner):
    second_week()
    run("correct", "void", attempt_at("key-1"), "--reason", "It used sk-leaked.", "--yes")
    act(owner, JournalLine.objects.last(), "redact", reason="It held a key.")
    assert "sk-leaked" not in str(history())


def test_a_late_upload_to_the_first_version_counts_once_in_each_later_one(version):
    ingest(WEEK_1[:5])
    second_week()
    import_suite(12, [4], version="3", carry_from="2")
    ingest(WEEK_1[:8], "--suite-version", "2")
    said = ingest([row | {"cost_usd": 1} for row in WEEK_1], "--suite-version", "1")
    assert "Version '3' carries this version's attempts" in said
    assert [*both(), passes()["alpha"]] == [(6, 10), (5, 9), (4, 8)]
    assert [(row["cost_usd"], row["runs"]) for row in board()["rows"]] == [(8, 1)]


def test_carry_from_can_be_added_after_the_old_file_was_sent_again(first):
    ingest(outcomes(make_profile("beta"), "PPPP"))
    import_suite(12, [3], version="2")
    ingest(WEEK_1)
    assert "Carried 3 attempts of 1 profile" in second_week()
    assert passes() == {"alpha": (5, 9), "beta": (3, 3)}


def test_a_mark_can_be_set_and_lifted_once_there_are_results(committed, first):
    second_week(changed=())
    ingest(WEEK_2, "--run", "week-2")
    import_suite(12, version="3", carry_from="2")
    revision = board(version="2")["revision"]
    assert "Took 1 earlier attempt" in second_week()
    assert [*both(), passes()["alpha"]] == [(6, 10), (7, 12), (7, 12)]
    assert passes(revision=revision) == {"alpha": (8, 13)}
    assert "Marked as changed: task 03. That takes 1 earlier attempt off" in history()[0]

    assert "Carried 1 attempt" in second_week(changed=())
    assert [*both(), passes()["alpha"]] == [(6, 10), (8, 13), (8, 13)]
    assert "no problems" in run("verify")


@pytest.mark.parametrize("form", [list, with_ids])
def test_an_upload_holds_its_attempts_again_once_a_mark_is_lifted(committed, version, form):
    ingest(form(WEEK_1))
    earlier = last_upload()
    second_week(changed=())
    ingest(form(WEEK_1)[::-1], "--same-run")
    import_suite(12, version="3", carry_from="2")
    second_week()
    second_week(changed=())
    correct("withdraw", earlier.public_id)
    assert passes(version="2") == passes(version="3") == {"alpha": (6, 10)}
    assert "no problems" in run("verify")


def test_lifting_a_mark_names_the_file_to_send_again(first, tess):
    import_suite(12, [3], version="2")
    upload = submit_in_portal(tess, WEEK_1)
    assert passes()["alpha"][1] == 9
    assert f"left out attempts of {upload} while 1 task" in import_suite(12, version="2")
    submit_in_portal(tess, WEEK_1)
    assert passes() == {"alpha": (6, 10)}


def test_a_mark_left_over_from_last_week_gets_a_warning(first):
    second_week()
    said = import_suite(12, [3], version="3", carry_from="2")
    assert "Version '2' marked 1 task ('key-3') as changed too" in said


def test_a_changed_prompt_is_a_prompt_to_mark_the_task():
    import_suite([{"key": "a", "prompt": "Add."}])
    said = second_week([{"key": "a", "prompt": "Subtract."}])
    assert "of 1 task ('a') have changed" in said
    assert "`changed = true`" in said


def test_a_changed_digest_in_an_upload_is_a_prompt_to_mark_the_task(version):
    ingest(outcomes("alpha", "PPP", task_digest="old"))
    second_week()
    said = ingest(outcomes(make_profile("beta"), "-PP", task_digest="new"))
    assert "of 1 task ('key-2') have changed since the attempts that are carried" in said
    said = ingest(outcomes(make_profile("gamma"), "--F", task_digest="old"))
    assert "ran 1 task ('key-3') with the same prompt, files and services as before" in said
    assert "Warning" not in ingest(outcomes("alpha", "--F", task_digest="new"))


def test_carried_answers_are_graded_by_the_new_version_and_rulings_stand():
    def tasks(count):
        return [{"key": "sum", "answers": {"gross": 12, "net": 10}}, {"key": "n", "answers": count}]

    import_suite(tasks({"all": 2}))
    rows = [{"task": "sum", "answer": "10; 12"}, {"task": "n", "answer": "3"}]
    ingest(rows, "--profile", make_profile("alpha"))
    correct("rule", attempt_at("sum"), "--gives", "net")
    second_week(tasks({"all": 3}), rules={"answer_key": "net"})
    assert both() == [(0, 2), (2, 2)]

    correct("rule", attempt_at("sum", "2"), "--gives", "gross")
    said = correct("rule", attempt_at("n", "2"), "--none")
    assert "In version '1', the attempt stays as it is. The task has other answers there" in said
    assert both() == [(1, 2), (0, 2)]


@pytest.mark.parametrize(
    ("fields", "is_told"),
    [
        ({}, True),
        ({"carry_from": None}, True),
        ({"rules": {"answer_key": "net"}}, False),
        ({"changed": True}, False),
    ],
)
def test_a_new_key_names_the_versions_that_now_grade_the_task_otherwise(fields, is_told):
    task = {"key": "sum", "answers": {"gross": 12, "net": 10}}
    import_suite([task])
    ingest([{"task": "sum", "answer": "10"}], "--profile", make_profile("alpha"))
    fields = {"version": "2", "carry_from": "1"} | fields
    task["changed"] = fields.pop("changed", False)
    import_suite([task], **{name: value for name, value in fields.items() if value})
    before = both()[1]
    said = correct("key", "demo", "net", "--suite-version", "1")
    assert said.startswith("In version 1:\n  alpha: 0.0%")
    assert ("Version '2' goes on grading 1 shared task" in said) == ("Warning" in said) == is_told
    assert both() == [(1, 1), before]


def test_verification_and_calibration_are_carried(owner):
    rules = {"calibration": "required"}
    import_suite(3, rules=rules)
    for check, letters in (("empty", "FFF"), ("reference", "PPP"), ("stale", "FFF")):
        run("suite", "calibrate", "demo", f"--{check}", saved(outcomes("any", letters)))
    ingest(outcomes(make_profile("alpha"), "PFP"))
    act(owner, Run.objects.get(), "verify")
    second_week(3, rules=rules)
    assert (both(), board()["pending_tasks"]) == ([(2, 3), (1, 2)], 1)
    assert board()["rows"][0]["verified_runs"] == 1


def test_no_more_attempts_are_carried_than_the_new_version_takes(first):
    ingest(outcomes("alpha", "FF"), "--run", "second")
    assert "does not carry 2 attempts" in second_week(rules={"max_attempts": 1})
    assert both() == [(6, 12), (5, 9)]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"carry_from": "0"}, "carry_from: '0' is no earlier version of demo; use '1'"),
        ({"carry_from": "2"}, "carry_from: is this very version"),
        ({"rules": {"pass_threshold": 0.5}}, "pass_threshold: was 1.0 when the attempts"),
    ],
)
def test_what_cannot_be_carried_is_refused(first, fields, cause):
    assert cause in second_week(code=1, **fields)
    assert board()["versions"] == ["1"]


def test_a_version_that_has_carried_attempts_cannot_stop(first):
    second_week()
    assert "carry_from: was '1'" in import_suite(12, [3], version="2", code=1)
