"""Made-up benchmarks of skill-creator."""

import json

SECRET = "planted-secret"


def run(number, label, passed, total=2):
    rate = passed / total if total else 0.0
    checks = [{"text": SECRET, "passed": n < passed, "evidence": SECRET} for n in range(total)]
    result = {"pass_rate": rate, "passed": passed, "total": total, "tokens": 900, "tool_calls": 0}
    own = {"eval_id": number, "configuration": label, "run_number": 1}
    return own | {"result": result, "expectations": checks}


def benchmark(*runs):
    metadata = {"skill_name": "garden", "executor_model": "<model-name>"}
    return json.dumps({"metadata": metadata, "runs": runs}).encode()


RUNS = (run(0, "with_skill", 2), run(0, "without_skill", 1), run(1, "with_skill", 0, 0))
SAMPLES = {"benchmark": benchmark(*RUNS)}
