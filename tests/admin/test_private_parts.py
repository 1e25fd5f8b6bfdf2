"""A profile's instructions and private settings are for staff who may read prompts."""

import pytest
from django.contrib.auth.models import User

from heldout.suites.profiles import ProfileSpec
from leaderboard.actions.account_actions import READY
from leaderboard.admin.display import page_url
from runs.evaluations.requests import ask
from runs.models import Profile
from runs.profiles.requests import request_profile
from tests.admin.visiting import staff_with, text
from tests.factories import make_profile

PRIVATE = {"instructions": "Planted words.", "settings": {"preamble": "Planted setting, in words."}}
REVIEWER = READY["Reviewer"].permissions.split()


@pytest.fixture
def pages(sam, version):
    """Each page that could show them."""
    profile = Profile.objects.get(pk=make_profile("beta", **PRIVATE))
    wish = request_profile(sam, ProfileSpec(id="gamma", model="Heron", **PRIVATE))
    model = {"model": "heron", "provider": "openai", "harness": "direct"}
    spec = ProfileSpec(id="delta", instructions=PRIVATE["instructions"], **model)
    evaluation = ask(sam, version, spec, 1, None).evaluation
    return [page_url(profile), page_url(profile, "copy"), page_url(wish), page_url(evaluation)]


def test_a_reviewer_reads_no_instructions_and_no_private_setting(pages):
    reviewer = staff_with(*REVIEWER, "view_evaluation")
    answers = [reviewer.get(page) for page in pages]
    assert [answer.status_code for answer in answers] == [200, 403, 200, 200]
    assert ["Planted" in answer.text for answer in answers] == [False] * 4


def test_whoever_may_read_prompts_reads_them(pages):
    reader = staff_with(*REVIEWER, "view_evaluation", "view_prompt")
    shown = [reader.get(page).text for page in pages]
    assert all("Planted words." in page for page in shown)
    assert all("Planted setting" in page for page in shown[:3])


@pytest.mark.parametrize("group", READY)
def test_upload_results_is_offered_only_where_it_leads_to_the_form(version, group):
    member = staff_with(*READY[group].permissions.split())
    may_upload = "Upload and preview" in text(member.get("/submit/"))
    assert may_upload == (group == "Reviewer")
    assert ("Upload results" in text(member.get(page_url(version)))) == may_upload
    User.objects.latest("pk").grants.create(suite=version.suite, status="granted")
    assert "Upload results" in text(member.get(page_url(version)))
