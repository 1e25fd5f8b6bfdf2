"""The example suites from a built wheel, far from the checkout."""

import pytest

from tests.fixtures.sandboxes import need_program
from tests.packaging.test_distribution import install, source, wheel  # noqa: F401 (fixtures)
from tests.running.forked_site import ForkedSite
from tests.running.small_suites import HEADER, RUN, question, samples, scripted, write

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def command(wheel, tmp_path_factory):  # noqa: F811
    return install(wheel, tmp_path_factory.mktemp("installed"))


@pytest.fixture
def site(command, tmp_path):
    with ForkedSite(tmp_path, command) as installed:
        yield installed


@pytest.mark.parametrize(
    ("name", "profile", "key"),
    [
        ("stripe-api-changes", "scripted-stripe-right", "tax-report"),
        ("billing-replica", "scripted-billing-right", "paid-4"),
        ("crm-replica", "scripted-crm-right", "add-to-known-stage"),
        ("payment-integrations", "scripted-integrations-right", "migrate-memberships"),
    ],
)
def test_a_copy_runs_and_gives_a_board(site, run_suite, publish_run, name, profile, key):
    if name == "payment-integrations":
        need_program("chromium")
    site.run("suite", "new", "mine", "--example", name, check=True)
    only = ("--profile", profile, "--task", key)
    run_suite("mine", "--profiles", "scripted.toml", "--out", "out", *only)
    _, attempts = publish_run("out", name)
    assert attempts[profile, key]["outcome"] == "passed"


def test_the_sandbox_hides_the_bundled_graders_and_solutions(site, run_suite, command):
    # The last pattern shows that the search reaches the folder that the wheel is installed in.
    patterns = ("*/examples/*/suite.toml", "*/grader/grade.py", "*/solution/*", "*/borrowed.pth")
    search = " -o ".join(f"-path '{pattern}' -print" for pattern in patterns)
    search = f"find / -path /proc -prune -o {search} 2>/dev/null; true"
    files = {
        "suite.toml": HEADER + question("q"),
        "profiles.toml": scripted("agent"),
        "scripted.py": f"def agent(turn): return turn.call('terminal', command={search!r})",
    }
    write(site.folder / "small", files)
    assert list(command.parents[1].glob("lib/*/site-packages/**/solution/main.py"))
    run_suite(*RUN[1:])
    (sample,) = samples(site.folder / "out").values()
    assert {path.rpartition("/")[2] for path in sample.output.completion.split()} == {
        "borrowed.pth"
    }
