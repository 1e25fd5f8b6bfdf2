"""Made-up results of Vercel's agent-eval."""

import json

SECRET = "planted-secret"
TIME = "2026-09-01T10-00-00.000Z"
EVENTS = [
    {"type": "tool_call", "tool": {"name": "shell", "originalName": "Bash", "args": {"c": "ls"}}},
    {"type": "tool_result", "tool": {"result": "No such file", "success": False}},
    {"type": "message", "role": "assistant", "content": SECRET},
]


def run(task, number, status, experiment="plain", **more):
    folder = f"results/{experiment}/{TIME}/{task}"
    result = {"status": status, "duration": 20.5, "model": "heron-2", **more}
    if "error" not in more:
        result |= {"o11y": {"totalTurns": 3}, "outputPaths": {"eval": "./outputs/eval.txt"}}
    return {
        f"{folder}/summary.json": b'{"totalRuns": 1, "passedRuns": 0, "passRate": "0%"}',
        f"{folder}/run-{number}/result.json": json.dumps(result).encode(),
        f"{folder}/run-{number}/transcript.json": json.dumps({"events": EVENTS}).encode(),
        f"{folder}/run-{number}/outputs/eval.txt": f" FAIL  EVAL.ts > {SECRET}".encode(),
    }


SAMPLES = {
    "experiments": run("sow", 1, "failed")
    | run("sow", 2, "passed")
    | run("beds/dig", 1, "failed", error="Eval timed out after 600s")
    | run("rake", 1, "failed", error=f"npm install failed: {SECRET}")
    | run("sow", 1, "passed", "with-docs")
}
