"""The portal says what happened, in words that a submitter can act on."""

import re

from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse

from runs.models import Token, Upload
from tests.factories import PASSWORD, make_profile, outcomes, settled, submit
from tests.pages.reading import html_of, main_text, texts
from tests.portal.test_uploads import PASSES, newest, send, url

UNMATCHED = outcomes(None, "PPF", model="Heron") + outcomes(None, "FFF", model="Wren")


def test_matching_profiles_is_a_step_and_leaves_no_rejected_row(client, sam, version, monkeypatch):
    monkeypatch.setenv("HELDOUT_MAX_DAILY_UPLOADS", "1")
    send(client, version, UNMATCHED)
    page = html_of(client.get(url(upload := newest())))
    assert texts(page, ".state") == ["Needs profiles"]
    assert not page.css(".error")
    assert "Leave it out" in texts(page, "#id_profile_1 option")

    client.post(url(upload, "upload_retry"), {"profile_0": "alpha", "profile_1": "SKIP"})
    assert (settled(upload).status, upload.added, Upload.objects.count()) == ("checked", 3, 1)
    assert "'Wren' is left out" in main_text(client.get(url(upload)))


def test_a_warning_names_a_button_on_the_page_and_a_command_elsewhere(client, sam):
    upload = submit(sam, PASSES + outcomes(None, "PPP", harness="oracle"), dry_run=True)
    assert "gives its run to “Show calibration”" in main_text(client.get(url(upload)))
    assert "`heldout suite calibrate`" in upload.warnings[0]


def test_the_daily_limit_gives_a_day_and_names_no_setting(client, sam, version, monkeypatch):
    monkeypatch.setenv("HELDOUT_MAX_DAILY_UPLOADS", "1")
    submit(sam, PASSES)
    page = send(client, version, outcomes("alpha", "F")).text
    assert re.search(r"1 upload a day to demo. Try again after \d\d:\d\d UTC on \d+ \w+ 20", page)
    assert "HELDOUT_" not in page


def test_confirming_after_being_signed_out_says_so_and_leads_back(sam):
    upload, client = submit(sam, PASSES, dry_run=True), Client()
    came_from = {"Referer": f"http://testserver{url(upload)}"}
    sign_in = client.post(url(upload, "upload_confirm"), headers=came_from, follow=True)
    assert "You were signed out, so nothing was done" in main_text(sign_in)
    address = sign_in.redirect_chain[-1][0]
    assert client.post(address, {"login": "sam", "password": PASSWORD}).url == url(upload)
    assert settled(upload).status == "checked"


def test_reloading_a_new_tokens_page_makes_no_second_one(client, sam):
    def create(csrf):
        data = {"name": "CI", "suites": "demo", "days": 30, "csrfmiddlewaretoken": csrf}
        return main_text(client.post(reverse("tokens"), data, follow=True))

    create("first showing")
    assert "cannot be shown again" in create("first showing")
    assert Token.objects.count() == 1
    create("second showing")
    assert Token.objects.count() == 2


def test_the_token_page_says_how_to_install_and_names_a_profile(client, sam, settings):
    settings.PACKAGE = "https://example.org/heldout.whl"
    make_profile("mine", User.objects.get(username="sam"))
    page = html_of(client.post(reverse("tokens"), {"name": "CI", "suites": "demo", "days": 30}))
    assert texts(page, "#install") == ["pip install https://example.org/heldout.whl"]
    assert texts(page, "#command")[0].endswith("--suite demo --profile mine")
