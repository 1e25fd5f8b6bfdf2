"""The README's four commands, and what follows from their output folder."""

import json
import shutil
import subprocess
import sys

import httpx
import pytest

import heldout
from tests.running.forked_site import ForkedSite
from tests.running.small_suites import rows, samples

pytestmark = pytest.mark.slow

RUN = ("run", "my-suite", "--profiles", "profiles.toml", "--repeats", "3", "--out", "results")
INGEST = ("ingest", "results", "--suite", "my-suite")


@pytest.fixture(scope="module")
def first(bubblewrap, tmp_path_factory):
    with ForkedSite(tmp_path_factory.mktemp("starter")) as site:
        site.run("suite", "new", "my-suite", check=True)
        site.calibrated = site.run("run", "my-suite", "--calibrate", check=True)
        site.ran = site.run(*RUN, check=True)
        site.ingested = site.run(*INGEST, check=True)
        yield site


@pytest.fixture
def copy(first, site):
    """An empty site, beside the suite and its results."""
    for name in ("my-suite", "results", ".cache"):
        shutil.copytree(first.folder / name, site.folder / name)
    return site


def board(site):
    return json.loads(site.run("export", "my-suite", check=True).stdout)


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_four_commands_give_a_board_with_the_rates_of_the_closing_table(first):
    assert "failed on old-refund-route" in first.calibrated.stdout
    assert "Published 27 attempts of 3 profiles" in first.ingested.stdout
    assert "3 are shown to be calibrated" in first.ingested.stdout
    assert not first.ingested.stderr
    ranked = board(first)["rows"]
    assert [(row["profile"], round(row["rate"], 2)) for row in ranked] == [
        ("scripted-careful", 1),
        ("scripted-hasty-reviewed", 0.67),
        ("scripted-hasty", 0.33),
    ]
    assert first.ran.stdout.startswith("Profile")
    for row in ranked:
        (line,) = (x for x in first.ran.stdout.splitlines() if x.startswith(f"{row['profile']} "))
        assert "{:.1%} to {:.1%}".format(*row["interval"]) in line


def test_check_and_the_library_take_the_folder_or_one_log(first):
    results = first.folder / "results"
    checked = json.loads(first.run("check", results, "--json", check=True).stdout)
    assert (checked["attempts"], checked["configurations"], checked["warnings"]) == (27, 3, [])
    assert [round(row.rate, 2) for row in heldout.board(results).rows] == [1, 0.67, 0.33]
    (log,) = results.glob("*careful*")
    assert [row.profile for row in heldout.board(log).rows] == ["scripted-careful"]
    assert {len(attempt.task_digest) for attempt in heldout.read(log)} == {64}


def test_the_log_keeps_the_answer_the_diff_the_changes_and_the_review(first):
    logged = samples(first.folder / "results")
    hasty = logged["scripted-hasty", "refund-order"].scores["heldout"]
    assert (hasty.metadata["cause"], hasty.metadata["trap"]) == (
        "stale_knowledge",
        "old-refund-route",
    )
    assert "HTTP Error 404" in hasty.explanation
    sample = logged["scripted-hasty-reviewed", "refund-order"]
    reviewed = sample.scores["heldout"]
    assert reviewed.answer == "Done."
    assert reviewed.metadata["reviewer_notes"] == "That route is gone: see API.md."
    assert reviewed.metadata["diff"].startswith("--- /dev/null\n+++ b/refund.py\n@@ -0,0 +1,8 @@")
    added = reviewed.metadata["changes"]["payments"]["refunds"]["added"]
    assert added == {"re_1": {"id": "re_1", "charge": "ch_42"}}
    # Two rounds of two turns, and the review between them.
    (row, *_) = (r for r in rows(first, "results") if r["id"] == sample.uuid)
    assert (row["turns"], row["tool_calls"]) == (5, 2)
    assert row["total_tokens"] == sum(usage.total_tokens for usage in sample.model_usage.values())


def test_a_folder_that_has_grown_adds_only_its_new_attempts(copy):
    copy.run(*INGEST, check=True)
    more = copy.run(*RUN, "--repeats", "4", "--profile", "scripted-hasty", check=True)
    assert "already holds 9 attempts" in more.stderr
    assert "reference:" not in more.stderr
    again = copy.run(*INGEST, check=True)
    assert "Published 3 attempts of 1 profile" in again.stdout
    assert "changed" not in again.stderr


def test_calibration_logs_never_rank_and_show_tasks_to_be_calibrated(copy):
    assert "3 tasks" in copy.run("suite", "import", "my-suite", check=True).stderr
    refused = copy.run("ingest", "results/calibration", "--suite", "my-suite", "--create")
    assert refused.returncode == 1
    assert "Calibration logs never rank" in refused.stderr
    shown = copy.run("suite", "calibrate", "my-suite", "results", check=True)
    assert "of 3 tasks, 3 are shown" in shown.stdout


def test_a_trap_whose_stale_check_is_missing_is_not_shown(copy):
    copy.run("suite", "import", "my-suite/suite.toml", check=True)
    (stale,) = (copy.folder / "results/calibration").glob("*_stale_*")
    stale.unlink()
    shown = copy.run("suite", "calibrate", "my-suite", "results", check=True)
    assert "2 are shown" in shown.stdout
    assert "1 stay off the board" in shown.stdout


def test_a_dry_run_and_a_wrong_slug_leave_nothing(copy):
    assert "Would publish 27" in copy.run(*INGEST, "--dry-run", check=True).stdout
    assert "Give --suite my-suite" in copy.run("ingest", "results", "--suite", "other").stderr
    assert "Created the suite" in copy.run(*INGEST, check=True).stdout


def test_submit_sends_no_prompt_and_the_site_checks_fingerprints_and_digests(copy):
    copy.run("suite", "import", "my-suite", check=True)
    edit(copy.folder / "my-suite/profiles.toml", 'reviewer = "default"', 'reviewer = "none"')
    token = copy.run("token", "create", "ada", "--suite", "my-suite", "--trusted", check=True)
    copy.run("profile", "import", "my-suite/profiles.toml", "--owner", "ada", check=True)
    copy.env["HELDOUT_TOKEN"] = token.stdout.strip()
    url = copy.serve()

    def submit(path):
        return copy.run("submit", path, "--url", url, "--suite", "my-suite")

    for refused in (submit("results"), copy.run(*INGEST)):
        assert refused.returncode == 1
        assert "'scripted-hasty-reviewed' has (their fingerprints differ)" in refused.stderr

    for log in (copy.folder / "results").glob("*reviewed*"):
        log.unlink()
    assert submit("results").returncode == 0
    stored = b"".join(f.read_bytes() for f in (copy.data / "artifacts").rglob("*") if f.is_file())
    assert b'"answer":"105"' in stored
    for private in (b"3 seats", b"urlopen", b"Done."):
        assert private not in stored

    later = [row | {"id": f"{row['id']}-2"} for row in rows(copy, "results")]
    later = [row | {"task_digest": "0"} if row["task"] == "fix-slugify" else row for row in later]
    (copy.folder / "later.json").write_text(json.dumps(later))
    sent = submit("later.json")
    assert "review" in sent.stdout
    assert "1 task changed within this version: 'fix-slugify'" in sent.stdout + sent.stderr
    assert "changed" not in httpx.get(f"{url}/boards/my-suite/history/", trust_env=False).text
    by_operator = copy.run("ingest", "later.json", "--suite", "my-suite", check=True)
    assert "1 task changed within this version: 'fix-slugify'" in by_operator.stderr


def test_a_folder_takes_no_changed_profile_or_task(copy):
    edit(copy.folder / "my-suite/profiles.toml", 'reviewer = "default"', 'reviewer = "none"')
    edit(copy.folder / "my-suite/services/payments.py", "2500", "2600")
    refused = copy.run(*RUN)
    assert refused.returncode == 1
    assert "profile 'scripted-hasty-reviewed': has changed" in refused.stderr
    assert "task 'refund-order'" in refused.stderr
    assert "fix-slugify" not in refused.stderr


def test_new_keeps_a_folder_that_is_in_use(first):
    refused = first.run("suite", "new", "my-suite")
    assert (refused.returncode, "is not empty" in refused.stderr) == (1, True)


def test_new_names_the_examples_that_run(site):
    refused = site.run("suite", "new", "mine", "--example", "made-up-helpdesk")
    assert "Choose billing-replica, crm-replica, payment-integrations, stripe" in refused.stderr
    assert (refused.returncode, (site.folder / "mine").exists()) == (1, False)


def test_an_example_is_not_told_to_share_the_starters_output_folder(site):
    said = site.run("suite", "new", "crm", "--example", "crm-replica", check=True).stdout
    assert "--out crm-replica-results\n" in said
    assert "ingest crm-replica-results --suite crm-replica" in said


def test_new_and_run_need_no_django_and_run_says_how_to_get_inspect(tmp_path):
    program = (
        "import sys; sys.modules['django'] = sys.modules['inspect_ai'] = None\n"
        "from heldout.cli import main; main()"
    )

    def without_either(*arguments):
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert "--suite team-s-suite" in without_either("suite", "new", "Team's suite").stdout
    refused = without_either("run", "Team's suite", "--calibrate")
    assert (refused.returncode, "pip install 'heldout[run]'" in refused.stderr) == (1, True)
