import pytest

from heldout.faults import Refused
from heldout.formats.options import Options
from leaderboard.api.upload_document import upload_document
from leaderboard.boards.preview import preview_of
from runs.corrections.keys import change_keys
from runs.models import Attempt
from tests.factories import make_profile, make_user, publish, submit
from tests.grading.conftest import GROSS, NET, answering
from tests.pages.reading import main_text

pytestmark = pytest.mark.usefixtures("version")


def test_the_site_grades_the_answer_and_ignores_the_claim(passes):
    liar = [row | {"outcome": "passed", "score": 1} for row in answering("liar", "7", "12")]
    modest = [row | {"outcome": "failed"} for row in answering("modest", f"It is ${GROSS}.")]
    publish(liar + modest + answering("hedger", f"{GROSS} or {NET}"))
    assert passes() == {"liar": (1, 3), "modest": (2, 3), "hedger": (2, 2)}
    assert not Attempt.objects.filter(matched__isnull=False, score__isnull=False).exists()


@pytest.mark.parametrize("claim", [{"outcome": "passed"}, {"score": 1}, {"score": 0.5}])
def test_a_claim_with_no_answer_is_refused(claim):
    with pytest.raises(Refused, match="row 1, answer: is missing; the site grades this task"):
        publish([{"profile": "alpha", "task": "key-1", **claim}])


def test_an_honest_failure_needs_no_answer(passes):
    publish([{"profile": "a", "task": "key-1", "outcome": word} for word in ("failed", "ungraded")])
    assert passes() == {"a": (0, 1)}


def test_guessing_stops_at_ten_attempts_over_all_uploads():
    guesses = [{"profile": "alpha", "task": "key-2", "answer": str(n)} for n in range(11)]
    publish(guesses[:10] + [{"profile": "alpha", "task": "key-3", "outcome": "failed"}] * 11)
    with pytest.raises(Refused, match="attempt 11 here; max_attempts is 10"):
        publish(guesses[10:])


@pytest.mark.parametrize("dry_run", [True, False])
def test_a_right_and_a_wrong_guess_look_the_same_until_published(client, dry_run):
    sam, seen = make_user("sam", "demo"), []
    client.force_login(sam)
    make_profile("alpha")
    for guess in (GROSS, "1,111,111", f"{GROSS} or {NET}"):
        upload = submit(sam, answering("alpha", guess), dry_run=dry_run)
        document = upload_document(upload).model_dump(exclude={"id"})
        page = main_text(client.get(f"/submit/uploads/{upload.public_id}/"))
        seen.append((document, "%" in page))
    assert seen[0] == seen[1] == seen[2]
    assert (seen[0][0]["preview"], seen[0][0]["added"], seen[0][1]) == ([], 3, False)
    assert preview_of(upload).changes[0].alone.ungraded == 1


def test_a_run_is_still_recognised_after_the_key_has_changed(version):
    with_ids = [row | {"id": row["task"]} for row in answering("alpha", NET)]
    publish(with_ids + answering("beta", NET))
    change_keys(version, None, "Net is meant.", counting="net")
    assert publish(answering("beta", NET) + with_ids[::-1]).tally.skipped == 6
    with pytest.raises(Refused, match="another task or result"):
        publish([with_ids[0] | {"answer": GROSS}], options=Options(run="again"))
