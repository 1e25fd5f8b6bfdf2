"""The made-up evaluations that `heldout demo` shows. This module plays their runner."""

import csv
from uuid import uuid4

from django.contrib.auth.models import User

from heldout.evaluations.protocol import Claim, Report
from heldout.suites.profiles import ProfileSpec
from leaderboard.web.paths import RESOURCES
from runs.access import tokens
from runs.evaluations import assignments, requests
from runs.models import Evaluation
from runs.uploads.jobs import BACKGROUND
from tasks.lookup import find_version

SLUG = "made-up-helpdesk"


def load_example_evaluations(user: User) -> None:
    """One that has finished and one that waits for approval, both asked for by this user."""
    version = find_version(SLUG, None)

    def ask(profile_id: str, model: str, harness: str) -> Evaluation:
        spec = ProfileSpec(id=profile_id, model=model, harness=harness, reviewer="none")
        return requests.ask(user, version, spec).evaluation

    finished = ask("made-up-damson-70b-loom", "Damson 70B", "Loom")
    _run(requests.approve(finished, budget=20), user)
    ask("made-up-quince-4-max-trellis", "Quince 4 Max", "Trellis")


def _run(evaluation: Evaluation, user: User) -> None:
    suite, results = evaluation.version.suite, RESOURCES / "examples" / SLUG / "evaluation.csv"
    secret = tokens.create_token(user, [suite], "Made-up runner", 1, is_runner=True)
    claim = Claim(runner=uuid4(), name="Made-up runner", suite=SLUG)
    job = assignments.claim(tokens.authenticate(secret, as_runner=True), suite, claim)
    assert job
    costs = [float(row["cost_usd"]) for row in csv.DictReader(results.read_text().splitlines())]
    made = len(costs)
    report = Report(lease=job.lease, runner=claim.runner, done=made, total=made, spent=sum(costs))
    assignments.take_report(evaluation, report)
    with results.open("rb") as file:
        assignments.take_results(assignments.with_lease(evaluation, job.lease), file)
    # It publishes them, and must have ended before the server forks.
    BACKGROUND.join()
