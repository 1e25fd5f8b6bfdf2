from heldout.suites.profiles import ProfileSpec
from leaderboard.admin.display import list_url, page_url
from runs.models import JournalLine, Profile
from runs.profiles.requests import request_profile
from tests.admin.visiting import act, form_values, text
from tests.factories import make_profile, outcomes, publish


def test_a_profile_is_registered_with_its_owner(owner, sam):
    fields = {"id": "heron", "model": "Heron", "instructions": "Be brief.", "limits": "turns = 5"}
    assert "Be brief." in text(act(owner, Profile, "register", owner=sam.pk, **fields))
    profile = Profile.objects.get(pk="heron")
    assert (profile.limits, profile.standing.owner) == ({"turns": 5}, sam)


def test_a_used_id_is_refused_and_the_form_keeps_what_was_typed(owner):
    page = act(owner, Profile, "register", id="alpha", model="Other")
    assert "'alpha' is registered with another model" in text(page)
    assert form_values(page)["model"] == "Other"
    same = act(owner, Profile, "register", id="alpha", model="Model alpha")
    assert "already registered" in text(same)


def test_a_copy_has_the_same_settings_under_a_new_id(owner):
    make_profile("a_b", tools=["bash", "web"], settings={"effort": "high"}, instructions="A\nB")
    original = Profile.objects.get(pk="a_b")
    values = form_values(owner.get(page_url(original, "copy")))
    assert values["id"] == ""
    act(owner, original, "copy", **{**values, "id": "twin"})
    assert Profile.objects.get(pk="twin").fingerprint == original.fingerprint


def test_a_profile_changes_hands_and_retires(owner, sam):
    publish(outcomes("alpha", "PPF"))
    alpha = Profile.objects.get()
    act(owner, alpha, "owner", owner=sam.pk)
    assert Profile.objects.get().standing.owner == sam
    act(owner, alpha, "owner", owner="")
    act(owner, alpha, "retire", reason="Discontinued.")
    standing = Profile.objects.get().standing
    assert (standing.owner, bool(standing.retired_at)) == (None, True)
    assert JournalLine.objects.last().reason == "Discontinued."


def test_a_redacted_field_is_neither_shown_nor_copied(owner, sam):
    spec = ProfileSpec(id="leaky", model="sk-leaked", settings={"mode": "sk-leaked"})
    wish = request_profile(sam, spec)
    act(owner, wish, "register")
    leaky = Profile.objects.get(pk="leaky", standing__owner=sam)
    assert "sk-leaked" in text(owner.get(page_url(leaky)))
    act(owner, leaky, "redact", names=["model", "settings"], reason="An API key.")
    pages = [page_url(leaky), page_url(leaky, "copy"), page_url(wish), list_url(Profile)]
    for url in [*pages, "/profiles/leaky/"]:
        page = owner.get(url)
        assert (page.status_code, "sk-leaked" in page.text) == (200, False), url


def test_a_request_is_shown_in_full_and_declined_with_a_reason(owner, sam):
    wish = request_profile(sam, ProfileSpec(id="new", model="Newt", instructions="Think."))
    page = text(owner.get(page_url(wish)))
    assert "model: Newt" in page
    assert "Think." in page
    act(owner, wish, "decline", reason="Name the harness.")
    wish.refresh_from_db()
    assert (wish.status, wish.reason) == ("declined", "Name the harness.")
