"""A runner's requests to its site. Each is made once, and raises `Outage` if another may do."""

from pathlib import Path
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError

from heldout.cli.client import SILENCE_SECONDS, connect, successful
from heldout.evaluations.protocol import Assignment, Claim, Lease, Release, Report
from heldout.faults import Refused
from heldout.limits import MOST_AGENT_BYTES

# An assignment has about 300 bytes for each task.
_LONGEST_ANSWER = max(MOST_AGENT_BYTES, 64 * 2**20)
_ANSWER_SECONDS = 20


class Lost(Exception):
    """The evaluation was cancelled, or another runner has it."""


class TokenRefused(Refused):
    pass


class Site:
    def __init__(self, url: str, token: str) -> None:
        self._http = connect(url, token, SILENCE_SECONDS)

    def close(self) -> None:
        self._http.close()

    def claim(self, claim: Claim) -> Assignment | None:
        response = self._post("claim", json=claim.model_dump(mode="json"))
        if response.status_code == httpx.codes.NO_CONTENT:
            return None
        try:
            return Assignment.model_validate_json(response.content)
        except ValidationError:
            raise Refused("The answer is not that of a Heldout site. Check --url.") from None

    def agent(self, held: Assignment) -> bytes:
        return self._tell(held, "agent", Lease(lease=held.lease)).content

    def report(self, held: Assignment, report: Report) -> None:
        self._tell(held, "progress", report)

    def release(self, held: Assignment, obstacle: str) -> None:
        self._tell(held, "release", Release(lease=held.lease, obstacle=obstacle))

    def send(self, held: Assignment, file: Path) -> None:
        with file.open("rb") as stream:
            form = {"data": {"lease": str(held.lease)}, "files": {"file": ("results.zip", stream)}}
            response = self._post(f"evaluations/{held.id}/results", **form)
        # The only copy is deleted next, so a proxy's own page must not pass for the site's word.
        if response.status_code != httpx.codes.NO_CONTENT:
            raise Refused("The answer is not that of a Heldout site.")

    def _tell(self, held: Assignment, step: str, message: BaseModel) -> httpx.Response:
        address, body = f"evaluations/{held.id}/{step}", message.model_dump(mode="json")
        return self._post(address, json=body, timeout=_ANSWER_SECONDS)

    def _post(self, address: str, **request: Any) -> httpx.Response:
        status = 0

        def post() -> httpx.Response:
            nonlocal status
            with self._http.stream("POST", f"runner/{address}", **request) as response:
                status = response.status_code
                return _bounded(response)

        try:
            return successful(post)
        except Refused as refusal:
            if status == httpx.codes.CONFLICT and address != "claim":
                raise Lost from None
            if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
                raise TokenRefused(refusal.message) from None
            raise


def _bounded(response: httpx.Response) -> httpx.Response:
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > _LONGEST_ANSWER:
            raise Refused(f"The site's answer is longer than {_LONGEST_ANSWER // 2**20} MB.")
    headers = [each for each in response.headers.raw if each[0].lower() != b"content-encoding"]
    return httpx.Response(response.status_code, headers=headers, content=bytes(content))
