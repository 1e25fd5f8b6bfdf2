"""Keeps an evaluation's lease, by reports from a thread, whatever the runner is busy with."""

import threading
from uuid import UUID

from heldout.cli.client import Outage
from heldout.cli.runner.site import Lost, Site, TokenRefused
from heldout.evaluations.protocol import Assignment, Report
from heldout.evaluations.runner_folder import EvaluationFolder
from heldout.faults import Refused

_LEAST_SECONDS = 0.1


class OutOfTouch(Exception):
    """Another runner may take over, with a budget that lacks what this one could not report."""


class Reporter:
    def __init__(
        self, site: Site, held: Assignment, runner: UUID, folder: EvaluationFolder
    ) -> None:
        self._site, self._held, self._runner, self._folder = site, held, runner, folder
        self._ended = threading.Event()
        self._stop: Lost | TokenRefused | None = None
        self._reported, self._is_in_touch = folder.read().spent or 0, True

    def __enter__(self) -> "Reporter":
        threading.Thread(target=self._keep_reporting, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    def check(self) -> None:
        """Raises if the site has said to stop, or a tenth of the budget is spent unreported."""
        if self._stop:
            raise self._stop
        if not self._is_in_touch and (budget := self._held.budget) is not None:
            unreported = (self._folder.read().spent or 0) - self._reported
            if unreported > budget / 10:
                raise OutOfTouch

    def report(self) -> None:
        """The work goes on while the site, or a proxy in its place, answers anything else."""
        try:
            now = self._folder.read().model_dump(include={"done", "total", "spent"})
            self._site.report(
                self._held, Report(lease=self._held.lease, runner=self._runner, **now)
            )
        except (Lost, TokenRefused) as stop:
            self._stop = stop
        except (Outage, Refused):
            self._is_in_touch = False
        else:
            self._reported, self._is_in_touch = now["spent"] or 0, True

    def _keep_reporting(self) -> None:
        seconds = max(self._held.report_seconds, _LEAST_SECONDS)
        while not self._stop and not self._ended.wait(seconds):
            self.report()
