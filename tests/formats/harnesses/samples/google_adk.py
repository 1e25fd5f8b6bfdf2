"""Made-up results of Google's Agent Development Kit."""

import json

SECRET = "planted-secret"
USAGE = {"prompt_token_count": 100, "candidates_token_count": 10, "thoughts_token_count": 5}
CALL = {"function_call": {"id": "c", "name": "count", "args": {"kind": "plum"}}}
RESULT = {"function_response": {"id": "c", "name": "count", "response": {"result": 7}}}
TURN = {
    "user_content": {"parts": [{"text": SECRET}]},
    "intermediate_data": {"invocation_events": [{"content": {"parts": [CALL, RESULT]}}]},
    "final_response": {"parts": [{"text": "Hm.", "thought": True}, {"text": "Seven."}]},
}


def case(name, status, *, crashed=False):
    metric = {"metric_name": "match", "score": 0.5, "threshold": 0.8, "eval_status": status}
    event = {"model_version": "heron-2", "usage_metadata": USAGE}
    return {
        "eval_id": name,
        "final_eval_status": status,
        "overall_eval_metric_results": [] if crashed else [metric],
        "eval_metric_result_per_invocation": [] if crashed else [{"actual_invocation": TURN}],
        "session_id": f"session-{name}",
        "session_details": {"events": [] if crashed else [{}, event, event]},
        "user_id": "someone",
    }


def result(*cases, app="shed", name="garden", time=1788256800.5):
    header = {"eval_set_result_id": f"{app}_{name}_{time}", "eval_set_id": name}
    return json.dumps(header | {"eval_case_results": cases, "creation_timestamp": time}).encode()


CASES = (case("dig", 1), case("sow", 2), case("rake", 3), case("weed", 2, crashed=True))
SAMPLES = {"object": result(*CASES), "string": json.dumps(result(*CASES).decode()).encode()}
