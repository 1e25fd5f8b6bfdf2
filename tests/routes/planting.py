"""A site on which every private field holds a marker."""

import re
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from heldout.suites.profiles import ProfileSpec, read_profiles
from leaderboard.actions.consequences import carry_out
from runs.access import grants, tokens
from runs.corrections.attempts import rule_on_answer, void_attempt
from runs.corrections.keys import change_keys
from runs.corrections.terms import retire_task
from runs.evaluations import requests as evaluations
from runs.models import Attempt
from runs.profiles import requests as profile_requests
from runs.profiles.registry import register_profiles
from runs.uploads import review, submissions
from runs.uploads.jobs import work_off
from tests.factories import (
    calibrate_with,
    make_admin,
    make_profile,
    make_suite,
    make_user,
    publish,
    submit,
)

MARKER = "planted"
DAY = "1987-06-05"
TASKS = [
    {
        "key": f"{MARKER}-key-{n}",
        "id": f"{n + 1:02}",
        "prompt": f"{MARKER}-prompt <b id=hacked>",
        "group": f"{MARKER}-group-{n // 2}",
        "date": DAY,
        "prompt_by": f"{MARKER}-author",
        "review": f"{MARKER}-review <b id=hacked>",
        "category": "Billing" if n < 6 else "Tax",
        "answers": {"gross": f"{MARKER}-gross", "net": f"{MARKER}-net"} if n % 2 else {},
    }
    for n in range(8)
]
ANSWERS = {
    "passed": f"{MARKER}-answer {MARKER}-gross",
    "failed": f"{MARKER}-answer {MARKER}-net",
    "ungraded": f"{MARKER}-answer {MARKER}-gross {MARKER}-net",
}

# Were it ever taken for markup, it would run, load something, or leave an element behind.
MARKUP = "\"'></pre></style><script>hacked=1</script><img src=/x onerror=hacked=1><b id=hacked>"


def hostile(name):
    return f"{MARKER}-{name} {MARKUP}"


def _record(kind):
    return {hostile("recordid"): {hostile("field"): hostile(kind)}}


TRACE = {
    "steps": [
        {"source": "system", "message": hostile("system")},
        {"source": "user", "message": hostile("asked") + "\n" * 20},
        {
            "source": "agent",
            "message": hostile("said"),
            "reasoning_content": hostile("thought"),
            "tool_calls": [
                {
                    "tool_call_id": MARKUP,
                    "function_name": hostile("tool"),
                    "arguments": {
                        hostile("name"): hostile("argument"),
                        "command": f"git reflog {MARKER}-command <b id=hacked>",
                    },
                }
            ],
            "observation": {"results": [{"source_call_id": MARKUP, "content": hostile("result")}]},
            "metrics": {"prompt_tokens": 30, "completion_tokens": 4},
        },
    ],
    "expected": hostile("expected"),
    "grader_output": hostile("grader"),
    "changes": {
        "diff": "+" + hostile("diff"),
        "records": [
            {
                "service": hostile("service"),
                "collection": hostile("collection"),
                "added": _record("added"),
                "updated": {
                    "1": {"before": {"a": hostile("before")}, "after": {"a": hostile("after")}}
                },
                "removed": _record("removed"),
            }
        ],
    },
}


def rows_of(profile, outcome, run):
    private = {"run": f"{MARKER}-run-{run}", "answer": ANSWERS[outcome], "trace": TRACE}
    free_text = dict.fromkeys(["reason", "cause", f"{MARKER}-column"], f"{MARKER}-text")
    return [
        {"profile": profile, "task": task["key"], "id": f"{MARKER}-id-{run}-{n}"}
        | {"outcome": outcome, **private, **free_text}
        for n, task in enumerate(TASKS)
    ]


def profile_with_context():
    """It is a pair with beta."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"{MARKER}-folder").mkdir()
        Path(folder, f"{MARKER}-folder", f"{MARKER}-page.md").write_text(f"{MARKER}-context")
        (file := Path(folder, "profiles.toml")).write_text(
            f'[[profiles]]\nid = "alpha"\nmodel = "Model alpha"\nlabel = "<b id=hacked>"\n'
            f'instructions = "{MARKER}-instructions"\ncontext = "{MARKER}-folder"'
        )
        return read_profiles(file)[0]


def plant(**rules):
    version = make_suite(tasks=TASKS, rules=rules, canary=f"{MARKER}-canary-0123456789")
    suite = version.suite
    users = {
        "submitter": make_user("submitter", "demo"),
        "rival": make_user("rival", "demo"),
        "admin": make_admin(),
    }
    submitter, admin = users["submitter"], users["admin"]
    submitter.email = f"{MARKER}-address@example.org"
    submitter.save()
    register_profiles([profile_with_context()])
    make_profile("beta", owner=submitter, model="Model alpha")
    name = {"filename": f"{MARKER}-file.jsonl"}

    for outcome in ("passed", "failed", "ungraded"):
        publish(rows_of("alpha", outcome, outcome), **name)
    published, rejected, waiting = (
        submit(submitter, rows_of("beta", "passed", run), **name) for run in range(3)
    )
    review.approve(published, admin)
    work_off()
    review.reject(rejected, admin, f"{MARKER}-rejection")
    submit(submitter, [{"task": f"{MARKER}-guess", "outcome": "passed"}], **name)
    submissions.ask_to_withdraw(published, submitter, f"{MARKER}-request")
    calibrate_with({"empty": rows_of(None, "failed", "calibration")}, version)
    attempts = Attempt.objects.filter(entry__profile="alpha", task__public_id="02").order_by("pk")
    for correct in (
        partial(void_attempt, attempts[0]),
        partial(rule_on_answer, attempts[2], "net"),
        partial(change_keys, version, answers={TASKS[3]["key"]: {"net": f"{MARKER}-mended"}}),
        partial(retire_task, version, "08"),
    ):
        carry_out(version, partial(correct, admin, "The grader was wrong."))
    wish = ProfileSpec(id=f"{MARKER}-wish", model=f"{MARKER}-model")
    profile_requests.request_profile(submitter, wish)

    evaluation = evaluations.ask(submitter, version, "beta").evaluation

    return SimpleNamespace(
        version=version,
        users=users,
        tokens={
            role: tokens.create_token(user, [suite], f"{MARKER}-token" * (user == submitter), 1)
            for role, user in users.items()
        },
        arguments={
            "slug": "demo",
            "profile_id": "alpha",
            "task_id": "02",
            "public_id": waiting.public_id,
            "id": waiting.public_id,
            "evaluation": evaluation.public_id,
            "run_id": published.runs.get().pk,
            "other_run_id": attempts[1].run_id,
            "position": 1,
            "token_id": submitter.tokens.get().pk,
            "secret": grants.invite(suite, note=f"{MARKER}-invitee"),
        },
    )


def markers_in(response, unmarked=()):
    """`unmarked` are secrets that cannot hold a marker."""
    headers = f"{dict(response.headers)} {response.cookies}".encode()
    content = (headers + response.getvalue()).lower()
    pattern = "|".join([f"{MARKER}-[a-z]+", *unmarked]).lower()
    return {found.decode() for found in re.findall(pattern.encode(), content)}
