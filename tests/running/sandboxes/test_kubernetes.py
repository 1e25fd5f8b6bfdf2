"""No cluster runs here. The Helm values are checked against the chart's schema, and bubblewrap
sandboxes stand in for the pods, below the provider's own code for running a command.
"""

import json
import os
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import anyio
import jsonschema_rs
import pytest
import yaml
from inspect_ai.util import sandbox

from heldout.faults import Refused
from heldout.running.environments.builds import Builds
from heldout.running.sandboxes import (
    SandboxChoice,
    SandboxDied,
    SandboxLimits,
    end_agent_processes,
    run_in_sandbox,
)
from heldout.running.sandboxes.bubblewrap.sandbox import BubblewrapSandbox
from heldout.running.sandboxes.config import Build, SandboxConfig
from heldout.running.services import ServiceCrashed, ServiceSpec, running_services
from heldout.suites.environment import Environment
from tests.running.sandboxes.services import get, notes, tool_named

K8S = SandboxChoice("k8s")


@pytest.fixture
def cluster(monkeypatch):
    """Holds what the provider was asked to install."""
    from k8s_sandbox import K8sSandboxEnvironment
    from k8s_sandbox.compose import convert_compose_to_helm_values

    asked = {}

    async def nothing(*_):
        pass

    async def install(task_name, config, metadata):
        asked.update(config=config, values=convert_compose_to_helm_values(config.values))
        names = asked["values"]["services"]
        return {name: await BubblewrapSandbox.start(SandboxConfig()) for name in names}

    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(K8sSandboxEnvironment, "task_init", nothing)
    monkeypatch.setattr(K8sSandboxEnvironment, "task_cleanup", nothing)
    monkeypatch.setattr(K8sSandboxEnvironment, "sample_init", install)
    monkeypatch.setattr(K8sSandboxEnvironment, "sample_cleanup", BubblewrapSandbox.sample_cleanup)
    return asked


@pytest.fixture
def with_companion(in_sample, cluster):
    return lambda body: in_sample(body, K8S.spec(services=["notes"]))


def test_the_helm_values_fit_the_charts_schema(in_sample, cluster):
    limits, build = SandboxLimits(memory_mb=512), Build(image="example/agent:1")
    spec = K8S.spec(limits, services=["payments", "Crm_2"], build=build)
    in_sample(lambda: anyio.sleep(0), spec)
    chart = files("k8s_sandbox") / "resources/helm/agent-env"
    values = yaml.safe_load((chart / "values.yaml").read_text()) | cluster["values"]
    validator = jsonschema_rs.validator_for(json.loads((chart / "values.schema.json").read_text()))
    validator.validate(values)
    assert not validator.is_valid(values | {"services": {"default": {"image": 1}}})

    companions = ["service-payments", "service-crm-2"]
    assert set(values["services"]) == {"default", *companions}
    assert all(values["services"][name]["dnsRecord"] for name in companions)
    assert values["services"]["default"]["image"] == "example/agent:1"
    assert values["services"]["default"]["resources"]["limits"]["memory"] == "512Mi"
    assert values["allowDomains"] == values["allowCIDR"] == values["allowEntities"] == []
    assert cluster["config"].restarted_container_behavior == "raise"
    assert int(os.environ["INSPECT_MAX_POD_OPS"]) > 1000


def test_a_dropped_connection_runs_no_command_twice_and_a_restart_is_our_fault(with_companion):
    from k8s_sandbox import K8sSandboxEnvironment, PodReplacedError
    from websocket import WebSocketConnectionClosedException

    from heldout.running.sandboxes.kubernetes import KubernetesSandbox

    class Pod:
        name, task_name, default_user = "pod", "task", None

        def __init__(self, inner):
            self.inner, self.info, self.faults = inner, self, []

        async def exec(self, *arguments):
            result = await self.inner.exec(*arguments)
            if self.faults:
                raise self.faults.pop()
            return result

    async def run():
        pod = Pod(sandbox().as_type(KubernetesSandbox).pod)
        ours = KubernetesSandbox(K8sSandboxEnvironment(pod, pod, pod))
        pod.faults = [WebSocketConnectionClosedException()]
        with pytest.raises(SandboxDied, match="dropped while a command ran"):
            await ours.exec(["sh", "-c", "echo paid >>ledger"])
        assert (await ours.exec(["cat", "ledger", "-"], input="end")).stdout == "paid\nend"
        pod.faults = [
            PodReplacedError(pod_name="pod", old_uid="1", new_uid="2", new_restart_count=0)
        ]
        with pytest.raises(SandboxDied, match="The pod has failed") as died:
            await ours.exec(["echo", "the prompt"])
        assert "the prompt" not in str(died.value)

    with_companion(run)


def test_an_image_is_used_and_what_cannot_work_is_refused_by_name(tmp_path):
    ready = Environment(image="example/agent:1")
    assert Builds(K8S, tmp_path).of(ready, "task 'a'").build.image == ready.image
    for change, name in [
        ({"dockerfile": Path("Dockerfile")}, "a Dockerfile"),
        ({"setup": Path("setup.sh")}, "setup.sh"),
        ({"compose": Path("docker-compose.yaml")}, "a Compose file"),
        ({"network": "grader"}, 'network = "grader"'),
    ]:
        with pytest.raises(Refused, match=f"task 'a': --sandbox k8s cannot run a task with {name}"):
            Builds(K8S, tmp_path).of(replace(ready, **change), "task 'a'")


def test_a_companion_serves_tools_and_opens_its_port_only_for_grading(with_companion):
    async def relayed():
        return await get("http://127.0.0.1:8080/about", container="service-notes")

    async def run():
        async with running_services([notes(mcp="/mcp")], task="t1") as services:
            assert await tool_named("set_note", services)(id="7", text="é") == "Saved note 7 ✓"
            assert "Connection refused" in (await relayed()).stderr
            await run_in_sandbox(["sh", "-c", "setsid sleep 600 &"])
            await end_agent_processes()
            assert "sleep" not in (await run_in_sandbox(["sh", "-c", "cat /proc/*/comm"])).stdout
            await services.open_for_grading()
            assert services.variables == {"NOTES_URL": "http://service-notes:8080"}
            assert json.loads((await relayed()).stdout)["TASK"] == "t1"
            record = (await services.records())["notes"]
            with pytest.raises(ServiceCrashed, match="Crashing, as asked"):
                await tool_named("crash", services)()
            return record

    record = with_companion(run)
    assert record.changes["notes"]["added"] == {"7": {"text": "é"}}
    assert record.requests[-1] == {"method": "GET", "path": "/about"}


def test_a_companion_that_does_not_start_says_why(with_companion, tmp_path):
    folder = tmp_path / "suite"
    folder.mkdir()
    for name in ("seed.json", ".env"):
        (folder / name).touch()

    async def run():
        spec = ServiceSpec("notes", ["sh", "-c", "ls -A; exit 4"], folder, agent=True)
        async with running_services([spec], task="t"):
            pass

    with pytest.raises(ServiceCrashed, match=r"PORT.\nseed.json\nIt exited with code 4"):
        with_companion(run)
