"""Claims evaluations, runs each in a subprocess, and sends its results or gives it back.

What this prints goes to a log that others may read. Why an evaluation failed may name a task or
quote a prompt, so that goes only to the site.
"""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar
from uuid import UUID

import click

from heldout.cli.client import LONGEST_RETRY_AFTER, Outage
from heldout.cli.runner.reporting import OutOfTouch, Reporter
from heldout.cli.runner.site import Lost, Site, TokenRefused
from heldout.credentials import mask_text
from heldout.evaluations import child
from heldout.evaluations.protocol import Assignment, Claim
from heldout.evaluations.runner_folder import EvaluationFolder, RunnerFolder
from heldout.faults import Refused
from heldout.formats.packing import packed

CLAIM_SECONDS = 5
SKIP_SECONDS = 600
# With --once, how long a site may be down: at a claim, and once the runner has work in hand.
PATIENCE_TO_CLAIM, PATIENCE_WITH_WORK = 30, 600
_MOST_SKIPPED = 1000
_LONGEST_OBSTACLE = 9000

Answer = TypeVar("Answer")


def log(text: str) -> None:
    click.echo(text, err=True)


class Loop:
    def __init__(
        self, site: Site, folder: RunnerFolder, setup: child.Setup, claim: Claim, *, once: bool
    ) -> None:
        self._site, self._folder, self._setup, self._claim = site, folder, setup, claim
        self._once = once
        # When each was. With --once, none is taken again.
        self.given_back: dict[UUID, float] = {}

    def run(self) -> None:
        while True:
            self._folder.drop_old()
            held = self._patiently(self._ask, PATIENCE_TO_CLAIM)
            if held and held.id not in self.given_back:
                self._evaluate(held)
            elif self._once:
                log("No evaluation is left for this runner.")
                return
            else:
                time.sleep(CLAIM_SECONDS)

    def _ask(self) -> Assignment | None:
        if not self._once:
            since = time.monotonic() - SKIP_SECONDS
            self.given_back = {id: at for id, at in self.given_back.items() if at > since}
        skip = list(self.given_back)[-_MOST_SKIPPED:]
        return self._site.claim(self._claim.model_copy(update={"skip": skip}))

    def _evaluate(self, held: Assignment) -> None:
        name, folder = f"Evaluation {held.id}", self._folder.of(held.id)
        log(f"{name}: started.")
        try:
            self._finish(held, folder)
        except Lost:
            log(f"{name}: stopped, since it was cancelled or has passed to another runner.")
        except OutOfTouch:
            log(f"{name}: paused until the site answers, so that its budget holds.")
        except TokenRefused:
            raise
        except Refused as refusal:
            self.given_back[held.id] = time.monotonic()
            text = mask_text(str(refusal)).replace("\0", "")[:_LONGEST_OBSTACLE]
            # If the token is what the site refuses, the next claim says so.
            with suppress(Lost, Refused):
                self._patiently(lambda: self._site.release(held, text), PATIENCE_TO_CLAIM)
            log(f"{name}: given back. Its page in the site's admin says why.")
        else:
            shutil.rmtree(folder.path, ignore_errors=True)
            log(f"{name}: the site has its results.")

    def _finish(self, held: Assignment, folder: EvaluationFolder) -> None:
        with Reporter(self._site, held, self._folder.id, folder) as reporter:
            try:
                if folder.read().finished != child.asked_for(held):
                    self._make_attempts(held, folder, reporter)
            except BaseException:
                # The site counts what was spent, even on an evaluation that is lost.
                reporter.report()
                raise
            with packed(folder.results) as file:

                def send() -> None:
                    # A 409 here may only mean that the site has the results from an earlier try.
                    reporter.report()
                    self._site.send(held, file)

                self._patiently(send, PATIENCE_WITH_WORK)

    def _make_attempts(
        self, held: Assignment, folder: EvaluationFolder, reporter: Reporter
    ) -> None:
        fresh = {"done": 0, "total": 0, "finished": "", "obstacle": ""}
        folder.write(folder.read().model_copy(update=fresh))
        if held.profile.get("agent_archive"):
            archive = self._patiently(lambda: self._site.agent(held), PATIENCE_WITH_WORK)
            folder.archive.write_bytes(archive)
        order = child.Order(setup=self._setup, assignment=held, folder=folder.path)
        with child.started(order) as process:
            while (code := process.poll()) is None:
                reporter.check()
                time.sleep(0.05)
        if not (standing := folder.read()).finished:
            said = folder.output.read_bytes()[-_LONGEST_OBSTACLE // 2 :].decode(errors="replace")
            how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            raise Refused(standing.obstacle or f"The run {how}.\n{said}".strip())

    def _patiently(self, request: Callable[[], Answer], seconds_if_once: float) -> Answer:
        deadline, pause = time.monotonic() + seconds_if_once, 0.0
        while True:
            try:
                return request()
            except Outage as outage:
                if self._once and time.monotonic() > deadline:
                    raise Outage(f"{outage} The same command goes on from here.") from None
                if not pause:
                    log(f"{outage} Trying again.")
                pause = min(max(1.5 * pause, 0.5, outage.retry_after), LONGEST_RETRY_AFTER)
                time.sleep(pause)
