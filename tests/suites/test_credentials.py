"""Credentials in a profile are refused, and those stored earlier are masked. All are made up."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from django.db import connection
from django.urls import reverse

from heldout import board
from heldout.cli import heldout
from heldout.credentials import mask, places_of
from heldout.formats.options import Options
from heldout.suites.manifest import Manifest
from heldout.suites.profiles import ProfileSpec
from heldout.suites.public_settings import public_table
from heldout.suites.results_folder import PRIVATE, write_description
from leaderboard.admin.display import list_url, page_url
from leaderboard.static_copy.crawling import Crawl
from leaderboard.static_copy.folder import write_copy
from runs.backup.verification import verify
from runs.models import ModelCard, Profile, ProfileRequest, ProfileStanding, StoredTrace
from runs.traces.copying import index_traces
from runs.uploads.direct import ingest_file
from tests.admin.visiting import act
from tests.factories import (
    json_lines,
    make_admin,
    make_profile,
    make_suite,
    make_user,
    outcomes,
    publish,
)

SECRET = "Zq7Lm2Xw9Rt4Vb8Nk3Hd6Pf1"
KEY = f"sk-proj-{SECRET}"


@pytest.mark.parametrize(
    ("settings", "place"),
    [
        ({"model_args": {"api_key": "swordfish"}}, "model_args.api_key"),
        ({"a": [{"b": {"clientSecret": "swordfish"}}]}, "a.b.clientSecret"),
        ({"extra_headers": {"X-Api-Key": "swordfish"}}, "extra_headers.X-Api-Key"),
        ({"headers": [{"name": "Authorization", "value": "swordfish"}]}, "headers.value"),
        ({"api_keys": {"mine": "swordfish"}}, "api_keys.mine"),
        ({"env": {"HF_TOKEN": "swordfish"}}, "env.HF_TOKEN"),
        ({"password": 20270102}, "password"),
        ({"openai_key": SECRET}, "openai_key"),
        ({"note": f"use {KEY}."}, "note"),
        ({"note": f"ghp_{SECRET}"}, "note"),
        ({"note": f"Bearer {SECRET}"}, "note"),
        ({"note": f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}"}, "note"),
        ({KEY: 1}, "[redacted]"),
        ({"url": "postgres://me:swordfish@db.invalid/x"}, "url"),
        ({"url": f"https://{SECRET}@git.invalid/x"}, "url"),
        ({"url": "https://x.invalid/v1?v=2&key=swordfish"}, "url"),
        ({"url": "https://x.invalid/v1?code=madeUp0123456789abcd"}, "url"),
        ({"url": f"https://x.invalid/?X-Amz-Signature={SECRET}"}, "url"),
        ({"command": "API_KEY=swordfish agent"}, "command"),
        ({"command": "agent --fast --api-key swordfish"}, "command"),
        ({"command": ["agent", "--token", "swordfish"]}, "command"),
        ({"command": f"curl -H 'x-api-key: {SECRET}' x.invalid"}, "command"),
        ({"extra_body": json.dumps({"auth": {"token": SECRET}})}, "extra_body"),
    ],
)
def test_a_credential_is_found_and_masked(settings, place):
    assert places_of(settings) == [place]
    assert not any(it in str(mask(settings)) for it in ("swordfish", SECRET, "20270102"))


@pytest.mark.parametrize(
    "settings",
    [
        {"max_tokens": 5, "token_limit": "4k", "tokenizer": "bert-base", "temperature": 0.5},
        {"api_key_env": "MY_KEY", "api_key": "OPENAI_API_KEY", "token": "${HF_TOKEN}"},
        {"api_key": "EMPTY", "use_auth_token": True, "eos_token": "END", "auth": "oauth"},
        {"answer_key": "net", "prompt_cache_key": SECRET, "revision": "3f1a" * 10},
        {"model": "sk-learn-pipeline-agent-v2", "task": "risk-Assessment2027Benchmark"},
        {"command": 'API_KEY=$MY_KEY agent --token "$TOKEN" --max-tokens 4096 --key-file k.pem'},
        {"command": ["agent", "--no-token", "--fast", "{prompt}"]},
        {"url": "ssh://git@git.invalid/x", "other": "https://x.invalid/@me?api-version=2024-02-01"},
        {"schema": {"password": {"type": "string", "description": "A new one"}}},
        {"text": "Password: ask the user. Use Bearer authentication, and Client(api_key=key)."},
    ],
)
def test_innocent_settings_pass(settings):
    assert (places_of(settings), mask(settings)) == ([], settings)


def test_only_listed_settings_are_public():
    public = {"temperature": 0.2, "effort": "high", "model": "openai-api/local/m1", "time": "30m"}
    private = {
        "command": ["agent", 1],
        "version_command": ["agent", "-V"],
        "files": ["agent.py"],
        "system_message": "Hello",
        "server": "gpu-box",
        "tokenizer": "/home/me/tokenizer",
        "judge_model": "10.0.0.5/m1",
        "hosts": {"https://inside.invalid": 1},
    }
    assert public_table(public | private) == public | dict.fromkeys(private, "[private]")
    assert public_table({"model_args": {"dtype": "float32", "base_url": "http://a.invalid"}}) == {
        "model_args": {"dtype": "float32", "base_url": "[private]"}
    }


def said_by(*arguments):
    result = CliRunner().invoke(heldout, list(map(str, arguments)), catch_exceptions=False)
    assert SECRET.lower() not in result.output.lower()
    return result.exit_code, result.output


@pytest.mark.parametrize(
    ("line", "place"),
    [
        (f'settings.model_args = {{ api_key = "{KEY}" }}', "settings.model_args.api_key"),
        (f'instructions = "Log in with {KEY}"', "instructions"),
        (f'tools = ["https://me:{SECRET}@tools.invalid"]', "tools"),
        (f'harness_version = "{KEY}"', "harness_version"),
    ],
)
def test_a_profiles_file_is_refused(tmp_path, line, place):
    (file := tmp_path / "p.toml").write_text(f'[[profiles]]\nid = "a"\nmodel = "Plum"\n{line}')
    code, said = said_by("profile", "import", file)
    assert (code, f"profiles entry 1, {place}: holds what looks like a cred" in said) == (1, True)


def test_no_message_quotes_a_credential(tmp_path):
    (file := tmp_path / "p.toml").write_text(f'[[profiles]]\nid = "{KEY}"\nmodel = "Plum"')
    assert "id: '[redacted]' is not 1 to 100" in said_by("profile", "import", file)[1]


@pytest.mark.slow
def test_the_runner_and_create_refuse(site):
    site.run("suite", "new", "s", check=True)
    profile = 'id = "a"\nmodel = "plum"\nprovider = "openai"\nharness = "direct"'
    settings = f'settings.model_args.api_key = "{KEY}"'
    (site.folder / "p.toml").write_text(f"[[profiles]]\n{profile}\n{settings}")
    (site.folder / "r.csv").write_text(f"model,task,outcome\nplum?key={SECRET},a,passed\n")
    for place, arguments in (
        ("settings.model_args.api_key", ["run", "s", "--profiles", "p.toml", "--out", "out"]),
        ("model", ["ingest", "r.csv", "--suite", "mine", "--create"]),
    ):
        result = site.run(*arguments)
        assert (result.returncode, f"{place}: holds what looks" in result.stderr) == (1, True)
        assert SECRET.lower() not in (result.stdout + result.stderr).lower()


@pytest.mark.slow
def test_an_earlier_runs_folder_opens_but_registers_no_credential(site, bubblewrap):
    site.run("suite", "new", "s", check=True)
    chosen = ("--profile", "scripted-careful", "--task", "invoice-total", "--out", "out")
    # The runner as it was before it refused credentials.
    lenient = "import heldout.credentials as c; c.places_of = lambda _: []"
    program = f"{lenient}; from heldout.cli import main; main()"
    file = site.folder / "s/profiles.toml"
    key = f'settings = {{ model_args.api_key = "{KEY}", '
    file.write_text(file.read_text().replace("settings = { ", key))
    arguments = ["run", "s", "--profiles", "profiles.toml", *chosen]
    site.shell(shlex.join([sys.executable, "-c", program, *arguments]))

    assert board(site.folder / "out").rows[0].passed == 1
    result = site.run("ingest", "out", "--suite", "s")
    assert (result.returncode, SECRET in result.stderr) == (0, False)
    assert "revoke it" in result.stderr
    assert SECRET.encode() not in b"".join(map(Path.read_bytes, site.data.glob("*.sqlite3*")))


def test_the_forms_refuse(db, client):
    make_suite()
    fields = {"id": "a", "model": "Plum", "settings": f'x = 1\nmodel_args.api_key = "{SECRET}"'}
    client.force_login(make_admin())
    pages = [act(client, Profile, "register", **fields)]
    client.force_login(make_user("sam", "demo"))
    pages.append(client.post(reverse("profile_request"), fields))
    for page in pages:
        assert "model_args.api_key holds what looks like a credential" in page.text
        assert (SECRET in page.text, "x = 1" in page.text) == (False, True)
    assert Profile.objects.count() + ProfileRequest.objects.count() == 0


def stored_earlier(profile_id, **fields):
    spec = ProfileSpec(id=profile_id, **fields)
    profile = Profile.objects.create(id=spec.id, fingerprint=spec.fingerprint, **spec.stated())
    ProfileStanding.objects.create(profile=profile)
    return profile


@pytest.mark.django_db(transaction=True)
def test_what_was_stored_earlier_is_masked_everywhere_and_named_by_verify(db, client, tmp_path):
    make_suite()
    settings = {"model_args": {"api_key": SECRET}, "command": "inside-agent --fast"}
    alpha = stored_earlier("alpha", model="Plum", settings=settings, instructions=KEY)
    beta = stored_earlier("beta", model=f"Plum {KEY}", harness=KEY, tools=[KEY], limits={KEY: 1})
    publish(outcomes("alpha", "PPF") + outcomes("beta", "PFF"))
    sam = make_user("sam", "demo")
    wish = sam.profile_requests.create(spec={"id": "c", "model": KEY, "settings": settings})

    write_copy(tmp_path, Crawl("https://example.org", tmp_path).files())
    public = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    pair = {"a": "alpha", "b": "beta"}
    for path in ("/boards/demo/compare/", "/api/v1/boards/demo/compare"):
        public += client.get(path, pair).content
    assert (b"[redacted]" in public, b"command = [private]" in public) == (True, True)
    assert (SECRET.encode() in public, b"inside-agent" in public) == (False, False)

    client.force_login(sam)
    assert SECRET not in client.get(reverse("own_profiles")).text
    client.force_login(make_admin())
    assert "inside-agent --fast" in client.get(page_url(alpha)).text
    pages = [page_url(each, page) for each in (alpha, beta) for page in ("change", "copy")]
    for url in [*pages, page_url(wish), list_url(Profile), list_url(ModelCard, "describe")]:
        page = client.get(url)
        assert (page.status_code, SECRET in page.text) == (200, False), url
    assert "holds what looks like a credential" in act(client, wish, "register").text

    found = verify()
    assert (found.problems, SECRET in str(found.credentials)) == ([], False)
    assert [(it.place, it.field) for it in found.credentials[:2]] == [
        ("profile 'alpha'", "instructions"),
        ("profile 'alpha'", "settings.model_args.api_key"),
    ]
    assert found.credentials[-1].place.startswith("request for the profile")


def test_profiles_that_differ_in_a_private_value_read_as_different(db, client):
    make_suite()
    for name, command, effort in (("a", "one", "low"), ("b", "two", "high"), ("c", "one", "high")):
        make_profile(name, model="Plum", settings={"command": command, "effort": effort})
        publish(outcomes(name, "PPF", run=name))

    def command_line(a, b):
        found = client.get("/api/v1/boards/demo/compare", {"a": a, "b": b}).json()["settings"]
        return next((it["a"], it["status"]) for it in found if it["setting"] == "settings.command")

    assert command_line("b", "c") == ("[private]", "different")
    assert command_line("a", "c") == ("[private]", "same")
    [effect] = client.get("/api/v1/boards/demo/effects").json()["effects"]
    assert (effect["setting"], len(effect["pairs"])) == ("settings.effort", 1)
    assert {effect["pairs"][0][side] for side in "ab"} == {"a", "c"}


def test_the_library_shows_no_more_than_a_site(tmp_path):
    profile = '[[profiles]]\nid = "{0}"\nmodel = "Plum"\nsettings.command = "inside-{0}"\n'
    (tmp_path / "p.toml").write_text(profile.format("a") + profile.format("b"))
    (tmp_path / "r.csv").write_text("profile,task,outcome\na,t,passed\nb,t,failed\n")
    line = board(tmp_path / "r.csv", profiles=tmp_path / "p.toml").compare("a", "b").settings[-1]
    assert (line.a, line.b, line.status) == ("[private]", "[private]", "different")


@pytest.mark.django_db
@pytest.mark.django_db(transaction=True)
def test_an_output_folder_that_ran_with_a_credential_opens_whole_without_it(tmp_path):
    spec = ProfileSpec(id="alpha", model="plum", settings={"model_args": {"api_key": KEY}})
    folder = tmp_path / "out"
    (folder / PRIVATE).mkdir(parents=True)
    write_description(folder, Manifest(slug="old", title="Old", tasks=[{"key": "a"}]), [spec])
    row = {"task": "a", "outcome": "passed", "profile": "alpha"}
    row |= {"profile_fingerprint": spec.fingerprint, "trace": [{"role": "user", "content": "Dig."}]}
    for night in "12":
        (folder / "rows.jsonl").write_bytes(json_lines([row | {"id": night}]))
        done = ingest_file(folder, "old", Options())
        index_traces(done.upload)
        assert done.tally.added == {"alpha": 1}
        assert ("revoke it" in str(done.upload.warnings)) == (night == "1")
    assert StoredTrace.objects.count() == 2
    assert Profile.objects.get().settings == {"model_args": {"api_key": "[redacted]"}}
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            assert SECRET not in str(cursor.fetchall())
    assert not verify().problems
    with pytest.warns(match="revoke it"):
        assert len(board(folder).rows) == 1
