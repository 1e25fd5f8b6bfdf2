"""A crowd that asks the real server for one page, while that page cannot be finished."""

import http.client
import os
import sys
from urllib.parse import urlsplit

import httpx
import pytest

from leaderboard.site.server import THREADS
from tests.factories import json_lines, outcomes
from tests.fixtures.processes import PATIENCE_SECONDS
from tests.services.running import eventually

CROWD = 2 * THREADS + 10
# The server's Python loads this first. Rendering the page then waits for the file "go".
HOLD_THE_PAGE = """
import pathlib, time
from django.template.backends.django import Template

def render(self, *arguments, real=Template.render):
    if self.origin.template_name == {template!r}:
        pathlib.Path("rendering").touch()
        while not pathlib.Path("go").exists():
            time.sleep(0.01)
        if pathlib.Path("fail").exists():
            pathlib.Path("fail").unlink()
            raise RuntimeError
    return real(self, *arguments)

Template.render = render
"""


@pytest.mark.parametrize(
    ("page", "template", "failures"),
    [
        ("/boards/demo/", "board.html", 0),
        ("/boards/demo/history/", "history.html", 0),
        ("/boards/demo/history/", "history.html", 1),
    ],
)
def test_a_crowd_that_waits_for_one_page_holds_up_no_other(site, page, template, failures):
    (site.folder / "results.jsonl").write_bytes(json_lines(outcomes("alpha", "PPF")))
    site.run("ingest", "results.jsonl", "--suite", "demo", "--create", check=True)
    (site.folder / "sitecustomize.py").write_text(HOLD_THE_PAGE.format(template=template))
    site.env["PYTHONPATH"] = os.pathsep.join([str(site.folder), *sys.path])
    url = site.serve("--workers", "1")
    with httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE_SECONDS) as visitor:
        cached = visitor.get("/api/v1/boards/demo").raise_for_status().content
        crowd = [
            http.client.HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE_SECONDS)
            for _ in range(CROWD)
        ]
        for number, each in enumerate(crowd):
            each.request("GET", f"{page}?fbclid={number}")
        eventually((site.folder / "rendering").exists)
        assert visitor.get("/api/v1/boards/demo").content == cached
        crowd.pop(5).close()
        if failures:
            (site.folder / "fail").touch()
        (site.folder / "go").touch()
        answers = [(response.status, response.read()) for response in _responses(crowd)]
        right = (200, visitor.get(page).content)
    assert [status for status, _ in answers].count(500) <= failures
    assert {answer for answer in answers if answer[0] != 500} == {right}
    # Their connections are still good.
    for each in crowd:
        each.request("GET", page)
    assert {(response.status, response.read()) for response in _responses(crowd)} == {right}
    for each in crowd:
        each.close()


def _responses(connections):
    return (each.getresponse() for each in connections)
