import pytest

from heldout.faults import Refused
from heldout.running.graders.harbor_trial import NoReward, UnusableReward, score_of
from heldout.suites.folder import load_suite, read_manifest
from tests.running.harbor.tasks import harbor_task
from tests.running.small_suites import HEADER, write

COMPOSE = "environment/docker-compose.yaml"


def suite_with(folder, config="", entry="", **options):
    harbor_task(folder / "tasks/one", config, **options)
    return write(folder, {"suite.toml": f'{HEADER}[[tasks]]\nkey = "one"\n{entry}'})


@pytest.mark.parametrize(
    ("config", "entry", "files", "message"),
    [
        ("[[steps]]\nname = 'a'", "", {}, "steps: Heldout does not support tasks of several"),
        ("[environment]\ngpus = 1", "", {}, "environment.gpus: Heldout does not support GPUs"),
        ("[environment]\nos = 'windows'", "", {}, "environment.os: Heldout runs only Linux"),
        ("[[environment.mcp_servers]]\nname = 'a'", "", {}, "environment.mcp_servers: Heldout"),
        ("[environment]\nskills_dir = '/s'", "", {}, "environment.skills_dir: Heldout"),
        ("[agent]\nusr = 'a'", "", {}, "agent.usr: unknown key; did you mean 'user'?"),
        ("[verifier.environment]\nnew = 1", "", {}, "verifier.environment.new: unknown key"),
        ("[[verifier.collect]]\ncommand = 'a'\nnew = 1", "", {}, "collect.0.new: unknown key"),
        ("artifacts = [{source = '/a', service = 'db'}]", "", {}, "only from the service 'main'"),
        ("[verifier.env]\nK = '${MY_KEY}'", "", {}, "verifier.env.K: asks for this machine's"),
        ("", f"variables.K = 'sk-ant-api03-{'aB3' * 20}'", {}, "looks like a credential"),
        ("[environment]\nallow_internet = false", "network = 'grader'", {}, "allows only 'none'"),
        ("[agent]\nnetwork_mode = 'allowlist'", "network = 'all'", {}, "only 'none' or 'grader'"),
        ("", "must_pass = ['a']", {}, "must_pass: cannot be used"),
        ("", "", {"trajectory.json": "{}"}, "trajectory.json: Heldout does not support"),
        ("", "", {"tests/.harborignore": "a"}, "tests/.harborignore: is not supported"),
        ("", "", {"tests/test.sh": ""}, "tests/test.sh: is missing"),
        ("", "", {"environment/Dockerfile": ""}, "names no docker_image"),
        ("", "", {COMPOSE: "services: {main: {env_file: ../../../.env}}"}, "env_file '../../../"),
        ("", "", {COMPOSE: "x: &x {build: {context: '~'}}\nservices: {a: *x}"}, "context '~'"),
        ("", "", {COMPOSE: "services: {a: {command: $DOCKER_AUTH_CONFIG}}"}, "DOCKER_AUTH_CONFIG"),
    ],
)
def test_what_cannot_run_is_refused_by_name(tmp_path, config, entry, files, message):
    with pytest.raises(Refused) as refusal:
        load_suite(suite_with(tmp_path, config, entry, files=files))
    assert message in str(refusal.value)


def test_a_link_brings_in_no_file_of_the_owners(tmp_path):
    folder = suite_with(tmp_path / "suite", files={"instruction.md": ""})
    (tmp_path / "keys").write_text("a key")
    for name in ("instruction.md", "tests/data"):
        (folder / "tasks/one" / name).symlink_to(tmp_path / "keys")
    assert read_manifest(folder).tasks[0].prompt == ""
    with pytest.raises(Refused) as refusal:
        load_suite(folder)
    outside = [fault.field for fault in refusal.value.faults if "outside" in fault.message]
    assert outside == ["instruction.md", "tests/data"]


def test_a_task_gets_harbors_meanings_and_none_of_the_hosts_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "the owner's")
    config = """name = "one"
        [environment]
        memory = "2G"
        cpus = 0.5
        gpus = 0
        env = { A = "${MY_KEY:-plain}", B = "${OTHER}", C = "$MY_KEY" }
        [verifier]
        environment_mode = "separate"
    """
    folder = suite_with(tmp_path, config, "variables.OTHER = 'stated'\nnetwork = 'grader'")
    text = "\ufeff# A canary\r\n<!-- CANARY -->\r\n\r\nDo it.\r\n# canary\r\n"
    (folder / "tasks/one/instruction.md").write_bytes(text.encode())
    task = load_suite(folder).tasks["one"]
    assert task.spec.prompt == "Do it.\n# canary"
    assert task.environment.variables == {"A": "plain", "B": "stated", "C": "$MY_KEY"}
    assert task.environment.limits == {"memory_mb": 2048, "millicores": 500}
    assert (task.environment.network, task.harbor.verifier_environment.network) == ("none", "all")
    assert task.environment.keep_running


def test_the_reward_that_counts():
    assert score_of(None, " 0.5\n", None) == 0.5
    assert score_of('{"reward": 0.25, "tests": 12}', "1", None) == 0.25
    assert score_of('{"right": 1, "fast": 0}', None, None) == 0.5
    assert score_of('{"right": true, "seconds": 9}', None, "right") == 1
    assert score_of(None, "-3", None) == 0
    for as_json, as_text in [(None, None), (None, ""), (None, "nan"), ("{}", "1"), ("[1]", None)]:
        with pytest.raises(NoReward):
            score_of(as_json, as_text, None)
    with pytest.raises(UnusableReward, match=r"'seconds' is 9, above 1\. Choose another"):
        score_of('{"right": 1, "seconds": 9}', None, None)
