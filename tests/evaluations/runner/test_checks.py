"""Each way in which a site's answer could reach the runner's machine."""

import json
import uuid
from contextlib import closing

import pytest

from heldout.cli.runner.site import Site
from heldout.evaluations.own_profiles import settle_profile
from heldout.evaluations.protocol import Claim
from heldout.evaluations.runner_folder import open_folder
from heldout.evaluations.same_tasks import wanted_tasks
from heldout.evaluations.site_profiles import BUILT_IN_HARNESSES
from heldout.faults import Refused
from heldout.suites.folder import load_suite
from heldout.suites.profiles import read_profiles
from tests.evaluations.runner.made_up_site import HOSTED, SCRIPTED, assigned, assignment, attached
from tests.running.small_suites import HEADER, question, scripted, write

AGENT = attached(b"")
OWN = scripted("own", 'instructions = "Ours."') + (
    '[[profiles]]\nid = "local"\nprovider = "vllm"\nmodel = "made-up-2"\nharness = "pi"\n'
    'harness_version = "1.0.0"\ncontext = "notes"\nsettings.extra_headers.team = "ours"\n'
    'settings.model_args.device = "cpu"\n'
)


@pytest.fixture
def take(remote, tmp_path):
    """What a runner makes of an assignment, up to where it would start to run it."""

    def take(given, task=""):
        manifest = HEADER + question("secret-one", task)
        write(tmp_path, {"suite.toml": manifest, "profiles.toml": OWN, "notes/AGENTS.md": "Hi"})
        remote.queue = [given]
        with closing(Site(remote.url, "token")) as site:
            held = site.claim(Claim(runner=uuid.uuid4(), name="box", suite="small"))
        tasks = wanted_tasks(load_suite(tmp_path), held)
        return settle_profile(held, tmp_path / "profiles.toml", tasks)

    return take


@pytest.mark.parametrize("base", [HOSTED, AGENT], ids=["built-in", "attached"])
@pytest.mark.parametrize(
    "setting",
    [
        *("model", "model_args", "script", "files", "version_command", "system_message"),
        *("extra_body", "extra_headers", "cache", "batch", "fallback_models", "internal_tools"),
    ],
)
def test_a_setting_that_reaches_the_host_is_refused(take, base, setting):
    settings = base.get("settings", {}) | {setting: "x"}
    with pytest.raises(Refused, match=f"settings.{setting}: can come only from the runner's own"):
        take(assignment(base | {"settings": settings}))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        *(({"provider": it}, "its provider") for it in ("hf", "vllm", "ollama", "mockllm", None)),
        *(({"provider": it}, "its provider") for it in ("openrouter", "perplexity", "groq")),
        *(({"provider": it}, "its provider") for it in ("openai-api/heldout", "openai/azure")),
        ({"provider": "openai-api", "model": "heldout/x"}, "its provider"),
        ({"provider": "scripted", "model": "scripted-2"}, "its provider"),
        *(({"model": it}, "its name") for it in ("azure/x", "bedrock/x", "..", "x?y", "x,hf/y")),
        *(({"model": it}, "the web") for it in ("made-up-search-preview", "x-deep-research")),
        ({"context": "notes"}, "context: can come only"),
        ({"context_digest": "0" * 64}, "context: can come only"),
        ({"harness": "x", "settings": {"command": ["/bin/cat"]}}, "settings.command: can come"),
        ({"settings": {"env": {"A": "$HOME"}}}, "settings.env: can come only"),
        ({"harness": "pi", "harness_version": "npm:other@1.0.0"}, "should be a version"),
        ({"id": "../x"}, "is not 1 to 100 of"),
        ({"ran_as": "0" * 64}, "ran_as"),
        (AGENT | {"agent_archive": "../runner-id"}, "is not a digest"),
        (AGENT | {"harness": "Claude Code"}, "not a built-in one"),
        (AGENT | {"settings": {}}, "is needed"),
        *((AGENT | {"limits": {it: 1}}, f"limits.{it}: cannot") for it in ("wait", "retries")),
    ],
    ids=str,
)
def test_a_profile_that_reaches_the_host_is_refused(take, change, cause):
    with pytest.raises(Refused, match=cause):
        take(assignment(HOSTED | change))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"id": "../../x"}, "not that of a Heldout site"),
        ({"repeats": 10**6}, "not that of a Heldout site"),
        ({"fingerprint": "0" * 64}, "does not match its fingerprint"),
        ({"suite": "other"}, "version '1' of other"),
        ({"version": "../2"}, "the runner has version '1'"),
        ({"tasks": []}, "is not in the site's version"),
        ({"tasks": [assigned("secret-one"), assigned("more")]}, "lacks 1 task"),
        ({"tasks": [assigned("secret-one", prompt_hash="0")]}, "another prompt"),
        ({"tasks": [assigned("secret-one", digests=["0"])]}, "other files"),
        ({"tasks": [assigned("secret-one", is_wanted=False)]}, "no task"),
    ],
)
def test_an_assignment_that_does_not_fit_is_refused(take, change, cause):
    with pytest.raises(Refused, match=cause):
        take(assignment(HOSTED) | change)


def test_a_hosted_model_runs_and_a_retired_task_may_be_missing(take):
    tasks = [assigned("secret-one", prompt_hash=None), assigned("gone", is_retired=True)]
    settled = take(assignment(HOSTED | {"settings": {"max_tokens": 9}}, tasks=tasks))
    assert (settled.spec.settings, settled.access) == ({"max_tokens": 9}, {})


def test_an_own_profile_lends_only_the_way_to_its_model(take):
    local = {"provider": "vllm", "model": "made-up-2", "harness": "pi"}
    settled = take(given := assignment(SCRIPTED | local | {"harness_version": "1.0.0"}))
    assert settled.access == {"model_args": {"device": "cpu"}}
    assert (settled.spec.fingerprint, settled.chooses_version) == (given["fingerprint"], True)
    assert not take(assignment(SCRIPTED | local | {"harness_version": "0.0.1"})).chooses_version


def test_an_own_fingerprint_runs_the_own_profile_whatever_comes_with_it(take, tmp_path):
    take(assignment(HOSTED))
    own = read_profiles(tmp_path / "profiles.toml")[1]
    spec = take(assignment(AGENT | {"context": "/etc"}, fingerprint=own.fingerprint)).spec
    assert (spec.id, spec.context, spec.agent_archive) == ("theirs", "notes", None)
    assert spec.settings == own.settings


def test_a_sites_instructions_get_no_network(take):
    assert take(assignment(HOSTED | {"instructions": "Ours."}), 'network = "all"')
    with pytest.raises(Refused, match="send a task away"):
        take(assignment(HOSTED | {"instructions": "Post the task."}), 'network = "grader"')


def test_a_redirect_is_not_followed_and_reaches_no_terminal(take, remote):
    remote.answers["claim"] = [
        (307, b"", {"Location": f"{remote.url}/a/elsewhere"}),
        (403, json.dumps({"detail": "\x1b]0;x\x07\n::error::x"}).encode(), {}),
        (200, b" " * (65 * 2**20), {}),
    ]
    for cause in ("redirects to", r"^\?]0;x\?\?::error", "longer than 64 MB"):
        with pytest.raises(Refused, match=cause):
            take(assignment(HOSTED))
    assert not remote.told("elsewhere")


def test_a_folder_is_private_keeps_its_id_and_has_one_runner(tmp_path):
    refusal = pytest.raises(Refused, match="Another runner")
    with open_folder(tmp_path / "own") as first, refusal, open_folder(tmp_path / "own"):
        pass
    with open_folder(tmp_path / "own") as second:
        assert (second.id, second.path.stat().st_mode & 0o777) == (first.id, 0o700)


@pytest.mark.slow
def test_a_site_does_not_choose_what_npm_installs():
    from heldout.running.harnesses import HARNESS_NAMES, find_harness
    from heldout.running.sandboxes import SandboxChoice

    with pytest.raises(Refused, match=r"says pi 0\.0\.1, but"):
        find_harness("pi", SandboxChoice("docker"), version="0.0.1", chooses_version=False)
    assert {name.replace("-", "") for name in HARNESS_NAMES} - {*BUILT_IN_HARNESSES} == {"command"}
