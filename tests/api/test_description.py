import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from heldout.formats.native.fields import json_schema
from runs.evaluations.requests import ask
from runs.models import Upload
from tests.api.conftest import ROWS, token_for
from tests.factories import json_lines, make_user, outcomes, publish, submit

CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]


def test_the_artifact_schema_is_served(client):
    assert client.get("/api/v1/schema").json() == json_schema()


@pytest.mark.slow
def test_the_docs_work_under_the_policy_with_no_outside_request(live_server, version, page):
    asked, complaints = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.goto(f"{live_server.url}/api/v1/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(token_for(make_user("sam", "demo")))
    page.locator(".modal-ux button[type=submit]").click()
    page.locator(".close-modal").click()
    page.get_by_text("Upload a result file").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_placeholder("slug").fill("demo")
    file = {"name": "r.jsonl", "mimeType": "text/plain", "buffer": json_lines(ROWS)}
    page.locator("input[type=file]").set_input_files(file)
    with page.expect_response("**/uploads") as answer:
        page.get_by_role("button", name="Execute").click()
    assert answer.value.status == 202, answer.value.text()
    assert Upload.objects.get().options == {}
    assert [url for url in asked if not url.startswith((live_server.url, "data:"))] == []
    assert complaints == []


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 360)])
def test_the_docs_are_accessible(
    new_page, live_server, assert_accessible, assert_tab_reaches_everything, scheme, width
):
    page = new_page(color_scheme=scheme, viewport={"width": width, "height": 800})
    page.goto(f"{live_server.url}/api/v1/docs")
    page.get_by_text("Upload a result file").wait_for()
    assert_accessible(page)
    # Each arrow repeats the button beside it, and is left out of the tab order on purpose.
    page.add_style_tag(content=".opblock-control-arrow { display: none }")
    assert_tab_reaches_everything(page)


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(live_server, version, monkeypatch):
    monkeypatch.setenv("HELDOUT_MAX_DAILY_UPLOADS", "1000")
    monkeypatch.setenv("NO_PROXY", "*")
    publish(outcomes("beta", "PFP"))
    user = make_user("sam", "demo")
    upload = str(submit(user, ROWS).public_id)
    evaluation = str(ask(user, version, "alpha").evaluation.public_id)
    real = {"slug": "demo", "task_id": "01", "profile_id": "beta", "id": upload}
    headers = {"Authorization": f"Bearer {token_for(user)}"}
    schema = schemathesis.openapi.from_url(f"{live_server.url}/api/v1/openapi.json")
    operations = [result.ok() for result in schema.get_all_operations()]
    seen = {operation.label: set() for operation in operations}

    for operation in operations:
        for mode in GenerationMode:
            if mode is GenerationMode.NEGATIVE and not (operation.query or operation.body):
                continue

            @settings(max_examples=40 if operation.body else 8, suppress_health_check=HealthCheck)
            @given(operation.as_strategy(generation_mode=mode), st.integers(0, 3))
            def probe(case, made_up):
                # Most cases name a real suite or upload, so that they get past the 404.
                if made_up < 3 and case.path_parameters:
                    case.path_parameters = {name: real[name] for name in case.path_parameters}
                    if "/evaluations/" in case.path:
                        case.path_parameters = {"id": evaluation}
                    elif case.path.endswith("/evaluations") and case.method == "POST" and made_up:
                        case.body = {"profile": "beta"}
                    elif case.path.endswith("{id}/compare") and made_up:
                        case.query = {"against": "beta"}
                    elif case.path.endswith(("/compare", "/plan")) and made_up:
                        case.query = {**(case.query or {}), "a": "beta", "b": "beta"}
                response = case.call(headers=headers)
                seen[case.operation.label].add(response.status_code)
                case.validate_response(response, checks=CHECKS)

            probe()

    assert [label for label, statuses in seen.items() if not statuses & {200, 201, 202, 204}] == []
    assert {202, 400} <= seen["POST /api/v1/boards/{slug}/uploads"]
