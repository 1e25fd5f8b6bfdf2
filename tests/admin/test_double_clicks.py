"""Forms that arrive twice, or at the same moment."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import httpx
import pytest
from django.urls import reverse
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from heldout.suites.profiles import ProfileSpec
from leaderboard.admin.display import list_url, page_url
from runs.access.grants import invite
from runs.models import Invitation, Profile, Upload
from runs.profiles.requests import request_profile
from runs.uploads import jobs
from tests.admin.visiting import client_of
from tests.factories import make_admin, make_profile, make_user, outcomes, settled, submit

pytestmark = pytest.mark.django_db(transaction=True)


class Tab:
    """A form as one showing of its page has it, on a real server."""

    def __init__(self, server, user, path, **typed):
        self.cookies = {"sessionid": client_of(user).cookies["sessionid"].value}
        self.address = server.url + path
        page = httpx.get(self.address, cookies=self.cookies, trust_env=False)
        self.cookies |= dict(page.cookies)
        hidden = LexborHTMLParser(page.text).css("main form [type=hidden]")
        self.data = {node.attrs["name"]: node.attrs["value"] for node in hidden} | typed

    def send(self):
        """The text of the page that follows. A browser drops the cookies of an earlier click."""
        with httpx.Client(cookies=self.cookies, follow_redirects=True, trust_env=False) as client:
            page = client.post(self.address, data=self.data, timeout=60)
        return " ".join(LexborHTMLParser(page.text).body.text().split())


def at_once(*tabs):
    start = Barrier(len(tabs))

    def send(tab):
        start.wait()
        return tab.send()

    with ThreadPoolExecutor(len(tabs)) as pool:
        return list(pool.map(send, tabs))


@pytest.fixture
def admin():
    return make_admin()


@pytest.fixture
def clicks(live_server, admin, sam, version):
    """Opens a form, and returns it with what it says when it has worked."""

    def register():
        tab = Tab(live_server, admin, list_url(Profile, "register"), id="beta", model="Heron")
        return tab, "Registered beta."

    def grant():
        wish = request_profile(sam, ProfileSpec(id="beta", model="Heron"))
        return Tab(live_server, admin, page_url(wish, "register")), "Registered beta, owned by sam."

    def approve():
        upload = submit(sam, outcomes("alpha", "PPF"))
        return Tab(live_server, admin, page_url(upload, "approve")), "Approved."

    def accept():
        link = reverse("invitation", args=[invite(version.suite)])
        return Tab(live_server, make_user("ivy"), link), "You can now upload to demo."

    def ask():
        tab = Tab(live_server, sam, reverse("profile_request"), id="beta", model="Heron")
        return tab, "You have asked for the profile beta."

    return {each.__name__: each for each in (register, grant, approve, accept, ask)}


@pytest.mark.parametrize("name", ["register", "grant", "approve", "accept", "ask"])
def test_every_click_is_told_what_the_first_one_did(clicks, name):
    tab, said = clicks[name]()
    for page in [*at_once(tab, tab), tab.send()]:
        assert page.count(said) == 1
        assert "Nothing was" not in page


def test_a_message_that_did_arrive_is_not_shown_twice(owner):
    data = {"id": "beta", "model": "Heron", "csrfmiddlewaretoken": "one showing"}
    owner.post(list_url(Profile, "register"), data)
    page = owner.post(list_url(Profile, "register"), data, follow=True)
    assert page.text.count("Registered beta.") == 1


def test_a_refused_form_can_be_sent_again_and_a_new_showing_is_a_new_request(
    live_server, admin, sam, version
):
    wish = request_profile(sam, ProfileSpec(id="beta", model="Heron"))
    first, second = (Tab(live_server, admin, page_url(wish, "register")) for _ in range(2))
    assert "Registered beta" in first.send()
    assert "Nothing was changed" in second.send()
    taken = Tab(live_server, admin, list_url(Profile, "register"), id="beta", model="Wren")
    assert ["Nothing was changed" in page for page in at_once(taken, taken)] == [True, True]


@pytest.mark.parametrize("has_worker", [True, False])
def test_of_two_quick_approvals_to_one_row_the_second_must_look_again(
    live_server, admin, sam, monkeypatch, has_worker
):
    make_profile("beta")
    sent = [outcomes("alpha", "PP-"), outcomes("alpha", "--F"), outcomes("beta", "FFF")]
    uploads = [submit(sam, rows) for rows in sent]
    tabs = [Tab(live_server, admin, page_url(upload, "approve")) for upload in uploads]
    if not has_worker:
        monkeypatch.setattr(jobs, "wake", lambda: None)
    *rivals, other = at_once(*tabs)
    assert sorted("Approved." in page for page in rivals) == [False, True]
    assert "Approved." in other
    assert sorted(settled(upload).status for upload in uploads[:2]) == ["in_review", "published"]

    left = Upload.objects.get(status="in_review")
    assert "Approved." in Tab(live_server, admin, page_url(left, "approve")).send()
    assert settled(left).status == "published"


def test_of_two_quick_confirmations_to_one_row_only_one_is_published(live_server, tess):
    sent = [outcomes("alpha", "PP-"), outcomes("alpha", "--F")]
    uploads = [submit(tess, rows, dry_run=True) for rows in sent]
    tabs = [Tab(live_server, tess, reverse("upload", args=[it.public_id])) for it in uploads]
    for tab in tabs:
        tab.address += "confirm/"
    assert sorted("Look at it again" in page for page in at_once(*tabs)) == [False, True]
    assert sorted(settled(upload).status for upload in uploads) == ["checked", "published"]


@pytest.mark.slow
def test_a_double_click_does_not_lose_a_link_that_is_shown_once(site_page, admin):
    page = site_page(admin)
    page.goto(list_url(Invitation, "invite"))
    page.get_by_label("Suite").select_option(index=1)
    slow = {"offline": False, "latency": 500, "downloadThroughput": -1, "uploadThroughput": -1}
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    devtools.send("Network.emulateNetworkConditions", slow)
    page.get_by_role("button", name="Make an invitation link").dblclick(delay=80)
    expect(page.get_by_role("heading", name="Invitation link", exact=True)).to_be_visible()
    assert Invitation.objects.count() == 1


def test_an_action_after_being_signed_out_says_that_nothing_was_done(client):
    page = client.post(list_url(Profile, "register"), {"id": "beta"}, follow=True)
    assert "You were signed out, so nothing was done" in page.text
