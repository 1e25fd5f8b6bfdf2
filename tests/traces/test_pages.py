import pytest
from django.test import Client

from runs.corrections.terms import change_embargo
from runs.models import Attempt, Run
from tasks.models import SuiteVersion
from tests.factories import make_admin, make_suite, outcomes, publish
from tests.pages.reading import html_of, main_text, texts
from tests.traces.made_up import CHAT, asks, runs, says

pytestmark = pytest.mark.django_db

TASKS = [
    {"key": "key-1", "id": "01", "category": "Sums", "answers": {"gross": 12, "net": 10}},
    {"key": "key-2", "id": "02", "category": "Sums", "prompt": "Tidy up."},
    {"key": "key-3", "id": "03", "category": "Chores"},
]


@pytest.fixture
def owner(client):
    client.force_login(make_admin())
    return client


@pytest.fixture
def run(owner):
    """The address of a run that passes, fails by timeout, and passes with an untrue summary."""
    make_suite(tasks=TASKS)
    rows = outcomes("plum", "PFP", trace=CHAT)
    rows[0]["answer"], rows[1]["cause"], rows[2]["summary_true"] = "Twelve", "timeout", False
    publish(rows)
    return f"/runs/{Run.objects.get().pk}/"


def rate(client):
    (row,) = client.get("/api/v1/boards/demo").json()["rows"]
    return row["passed"], row["graded"]


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ("", "123"),
        ("outcome=passed", "13"),
        ("cause=timeout", "2"),
        ("category=Sums&outcome=passed", "1"),
        ("flag=untrue", "3"),
        ("flag=cheat", ""),
        ("outcome=nonsense", "123"),
    ],
)
def test_a_run_is_filtered(owner, run, query, keys):
    assert texts(html_of(owner.get(f"{run}?{query}")), "tbody th a") == [f"key-{n}" for n in keys]


def test_next_and_previous_keep_to_the_filter(owner, run):
    page = html_of(owner.get(f"{run}attempts/0/?outcome=passed"))
    assert page.css_first("[rel=next]").attributes["href"] == f"{run}attempts/2/?outcome=passed"
    assert not page.css("[rel=prev]")


def test_the_answer_stands_beside_the_expected_ones(owner, run):
    assert texts(html_of(owner.get(f"{run}attempts/0/")), ".beside pre, .beside dt") == [
        *("Twelve", "gross counts given", "12", "net", "10")
    ]


def test_a_tasks_answers_are_grouped_by_value(owner, run):
    for number, answer in enumerate(["It is 12.", "10", "about 11", "11.0"]):
        publish([{"profile": f"p{number}", "task": "key-1", "answer": answer}])
    page = html_of(owner.get("/boards/demo/tasks/01/attempts/"))
    assert texts(page, "#answers td.wide") == ["p0, plum", "p2, p3", "p1"]
    assert texts(page, "#answers td.ending") == ["2 passed", "2 failed", "1 failed"]
    assert len(html_of(owner.get("/boards/demo/tasks/01/attempts/?profile=p1")).css(".picked")) == 1


def test_one_profiles_attempts_have_the_numbers_of_the_public_page(owner, run):
    later, sooner = ({"finished_at": f"2030-01-0{day}T00:00:00Z"} for day in (2, 1))
    publish(outcomes("plum", "--F", run="b", **later) + outcomes("plum", "--U", run="c", **sooner))
    publish(outcomes("sloe", "--P"))
    page = html_of(owner.get("/boards/demo/tasks/03/attempts/"))
    assert texts(page, ".picked") == [*(f"plum, attempt {n}" for n in (1, 2, 3)), "sloe"]
    public = owner.get("/api/v1/boards/demo/tasks/03").json()["attempts"]
    assert [each["outcome"] for each in public if each["profile"] == "plum"] == [
        each.lower() for each in texts(page, "#attempts .outcome")[:3]
    ]
    picks = [box.attrs["value"] for box in page.css("[name=pick]")[1:3]]
    pair = html_of(owner.get("/boards/demo/tasks/03/attempts/pair/", {"pick": picks}))
    assert texts(pair, ".pair h2 a") == ["plum, attempt 2", "plum, attempt 3"]
    assert "attempt 1 of 3" in main_text(owner.get(f"{run}attempts/2/"))


@pytest.mark.parametrize(("ticked", "words"), [(0, "none"), (1, "1"), (3, "3")])
def test_side_by_side_without_two_ticks_keeps_the_list_and_the_ticks(owner, run, ticked, words):
    publish(outcomes("sloe", "-F") + outcomes("yew", "-P"))
    address = "/boards/demo/tasks/02/attempts/"
    picks = [box.attrs["value"] for box in html_of(owner.get(address)).css("[name=pick]")[:ticked]]
    page = html_of(owner.get(f"{address}pair/", {"pick": picks}, follow=True))
    assert texts(page, "[role=alert]")[0].endswith(f"You ticked {words}.")
    assert [box.attrs["value"] for box in page.css("[name=pick][checked]")] == picks


def test_the_count_of_untrue_summaries_leads_to_them(owner, run):
    publish(outcomes("sloe", "-PP", summary_true=True))
    (link,) = html_of(owner.get("/boards/demo/outcomes/")).css("#summaries .at-tasks a")
    assert (link.text(), address := link.attrs["href"]) == (
        *("03", "/boards/demo/tasks/03/attempts/?profile=plum"),
    )
    assert texts(html_of(owner.get(address)), "#attempts .ending") == ["Passed untrue summary"]
    assert "untrue" in main_text(Client().get(address, follow=True))
    change_embargo(SuiteVersion.objects.get(), "hidden", None, "Why.")
    assert not html_of(owner.get("/boards/demo/outcomes/")).css("#summaries .at-tasks")


def correct(client, address, action, **fields):
    """Confirms too, where the effect is shown first. Returns what was shown."""
    form = {"action": action, **{f"{action}-{name}": value for name, value in fields.items()}}
    response = client.post(f"{address}correct/", form)
    if response.status_code == 302:
        return None
    page = html_of(response)
    shown = page.css_first("[name=shown]").attributes["value"]
    assert client.post(f"{address}correct/", form | {"shown": shown}).status_code == 302
    return texts(page, "[role=status] tbody tr")[0]


@pytest.mark.parametrize(
    ("action", "fields", "after", "words"),
    [
        ("rule", {"gives": "=net"}, (1, 3), "Failed"),
        ("cheat", {}, (1, 3), "Failed: cheated"),
        ("void", {}, (1, 2), "has been voided"),
    ],
)
def test_a_correction_shows_its_effect_and_then_has_it(owner, run, action, fields, after, words):
    effect = correct(owner, f"{run}attempts/0/", action, reason="Why.", **fields)
    assert effect.startswith(f"plum 66.7% 2 of 3, rank 1 {after[0] / after[1]:.1%}")
    assert rate(owner) == after
    page = main_text(owner.get(f"{run}attempts/0/"))
    assert (words in page, "How many?" in page) == (True, True)


def test_a_correction_without_a_reason_changes_nothing(owner, run):
    refused = owner.post(f"{run}attempts/0/correct/", {"action": "void"})
    assert "This field is required" in main_text(refused, 400)
    assert rate(owner) == (2, 3)


def test_a_label_changes_no_rate_and_no_earlier_revision(owner, run):
    before = owner.get("/api/v1/boards/demo/attempts.csv?revision=1").getvalue()
    assert correct(owner, f"{run}attempts/1/", "label", cause="tool_use", summary="untrue") is None
    attempt = Attempt.objects.current().get(position=1)
    assert (attempt.get_cause_display().lower(), attempt.summary_true) == ("tool_use", False)
    assert rate(owner) == (2, 3)
    assert owner.get("/api/v1/boards/demo/attempts.csv?revision=1").getvalue() == before


def test_any_of_5000_steps_has_a_link_and_can_be_found(owner):
    make_suite()
    chat = [asks("Go."), *(part for n in range(4998) for part in runs(f"echo {n}:")), says("Done.")]
    publish(outcomes("plum", "P", trace=chat))
    address = f"/runs/{Run.objects.get().pk}/attempts/0/"
    page = html_of(owner.get(f"{address}?step=4321"))
    assert len(page.css(".steps > li")) == 200
    assert page.css_first("#step-4321 a").attributes["href"] == f"{address}?step=4321#step-4321"
    found = html_of(owner.post(address, {"search": "ECHO 4319:"}, follow=True))
    assert [step.id for step in found.css(".steps > li")] == ["step-4321"]


def test_the_page_gives_the_number_that_the_commands_take(owner, run):
    attempt = Attempt.objects.get(position=1)
    assert f"its ID is {attempt.pk}." in main_text(owner.get(f"{run}attempts/1/"))


def test_a_private_key_in_a_public_reason_is_warned_of_before_it_is_confirmed(owner, run):
    form = {"action": "void", "void-reason": "The mock of key-2 was down."}
    assert "private task key 'key-2'" in main_text(owner.post(f"{run}attempts/1/correct/", form))
