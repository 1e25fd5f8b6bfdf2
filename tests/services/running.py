"""A site of real processes, and a submitter and a visitor who use it."""

import contextlib
import threading
import time
import uuid

import httpx

from leaderboard.site.shortcut import SHARED_SECONDS
from tests.factories import json_lines, outcomes
from tests.fixtures.processes import PATIENCE_SECONDS

PAGE = "/boards/demo/"
BOARD = "/api/v1/boards/demo"
UPLOADS = f"{BOARD}/uploads"
TASKS = "".join(f'[[tasks]]\nkey = "key-{n}"\n' for n in (1, 2, 3))
PROFILES = "".join(f'[[profiles]]\nid = "{id}"\nmodel = "Model {id}"\n' for id in "abcde")
# In each of `new_attempts`.
ATTEMPTS = 6


def open_site(site):
    """Serves the suite `demo`, and returns a client with a trusted submitter's token."""
    (site.folder / "suite.toml").write_text(f'slug = "demo"\ntitle = "Demo"\n{TASKS}')
    (site.folder / "profiles.toml").write_text(PROFILES)
    (site.folder / "tmp").mkdir()
    site.run("suite", "import", "suite.toml", check=True)
    token = site.run("token", "create", "bot", "--suite", "demo", "--trusted", check=True).stdout
    site.run("profile", "import", "profiles.toml", "--owner", "bot", check=True)
    site.env.update(
        HELDOUT_TOKEN=token,
        HELDOUT_MAX_UPLOAD_BYTES="2000000",
        HELDOUT_LEASE_SECONDS="2",
        NO_PROXY="*",
        TMPDIR=str(site.folder / "tmp"),
    )
    headers = {"Authorization": f"Bearer {token.strip()}"}
    url = site.serve()
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=PATIENCE_SECONDS)


def new_attempts():
    """For two profiles, which are written one after the other: half of them would show."""
    rows = outcomes("d", "PPF") + outcomes("e", "PFF")
    return [{**row, "id": uuid.uuid4().hex} for row in rows]


def send(api, rows):
    return api.post(UPLOADS, files={"file": ("results.jsonl", json_lines(rows))})


def accepted(api):
    response = send(api, new_attempts())
    assert response.status_code == 202, response.text
    return response


def status(api, response):
    return api.get(response.headers["Location"]).raise_for_status().json()


def result(api, response):
    eventually(lambda: status(api, response)["status"] not in ("received", "processing"))
    return status(api, response)


def assert_published(api, *responses):
    for response in responses:
        document = result(api, response)
        assert (document["status"], document["added"]) == ("published", ATTEMPTS), document
        assert document["skipped"] == 0


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "Gave up waiting"
        time.sleep(0.05)
    return found


def outwait_the_shared_query():
    """A request may be answered from the query of one that came just before it."""
    time.sleep(SHARED_SECONDS)


def on_the_board(response):
    return sum(row["graded"] for row in response.raise_for_status().json()["rows"])


@contextlib.contextmanager
def watched(api, *, publishes, or_else=()):
    """A visitor polls the board, and must see only whole uploads, or one of the troubles in
    `or_else`. Afterwards the board and its attempts have grown by exactly `publishes` uploads."""
    before, seen, done = on_the_board(api.get(BOARD)), set(), threading.Event()

    def visit():
        with httpx.Client(trust_env=False, timeout=PATIENCE_SECONDS) as visitor:
            while not seen or not done.wait(0.05):
                try:
                    board = visitor.get(api.base_url.join(BOARD))
                    seen.add(on_the_board(board) if board.is_success else f"{board.status_code}")
                except httpx.TransportError:
                    seen.add("no answer")

    visitor = threading.Thread(target=visit)
    visitor.start()
    try:
        yield
    finally:
        done.set()
        visitor.join()
    wholes = [before + ATTEMPTS * uploads for uploads in range(publishes + 1)]
    assert seen <= {*wholes, *or_else}
    outwait_the_shared_query()
    assert on_the_board(api.get(BOARD)) == wholes[-1]
    assert len(api.get(f"{BOARD}/attempts.csv").text.splitlines()[1:]) == wholes[-1]


@contextlib.contextmanager
def a_file_in_place_of(folder):
    """Unlike permissions, this stops root too."""
    folder.mkdir(exist_ok=True)
    aside = folder.rename(folder.with_name("aside"))
    folder.touch()
    try:
        yield
    finally:
        folder.unlink()
        aside.rename(folder)
