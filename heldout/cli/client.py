"""Talks to a site's upload API, and tries again where that may help."""

import io
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    stop_after_attempt,
    stop_before_delay,
    wait_exponential,
)

from heldout.cli.common import warn
from heldout.faults import Fault, Refused, Unavailable
from heldout.formats.reading import Progress

if TYPE_CHECKING:
    from heldout.boards.analysis.change import Change

# 1, 2, 4, 8 and 16 seconds between the tries.
BACK_OFF = wait_exponential()
MOST_TRIES = 6
LONGEST_RETRY_AFTER = 30
LONGEST_POLL_SECONDS = 2.0
LONGEST_CAUSE = 10_000
# After the last byte, the site still has to hash and store a large file.
SILENCE_SECONDS = 120
SENT_UNASKED_BYTES = 2**20
# Not 404, which is also how a site of an earlier release answers the question.
_REFUSALS = (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN, httpx.codes.REQUEST_ENTITY_TOO_LARGE)


@dataclass(frozen=True)
class UploadStatus:
    """The part of the site's status document that the command uses."""

    id: str
    status: str
    errors: list[str]
    warnings: list[str]
    suite: str
    version: str
    added: int
    skipped: int
    revision: int | None
    why_review: str | None
    preview: list[dict[str, Any]]
    faults: tuple[Fault, ...]
    filled: int
    obstacle: tuple[str, ...]
    private: bool = False


def connect(url: str, token: str, timeout: float) -> httpx.Client:
    try:
        # No redirect is followed, so the token goes only where the user said.
        return httpx.Client(
            base_url=f"{url.rstrip('/')}/api/v1/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(min(SILENCE_SECONDS, timeout), connect=min(10, timeout)),
            follow_redirects=False,
        )
    except (httpx.InvalidURL, ImportError, OSError, ValueError) as error:
        cause = "The address, or the environment's proxy or certificates, cannot be used"
        raise Refused(f"{cause}: {error}") from None


class Client:
    def __init__(self, url: str, token: str, timeout: float) -> None:
        """`timeout` bounds the retries of one request, and the wait for the result."""
        self._timeout = timeout
        self._http = connect(url, token, timeout)

    def close(self) -> None:
        self._http.close()

    def send(
        self, slug: str, file: Path, form: dict[str, Any], progress: Progress
    ) -> tuple[UploadStatus, bool]:
        """The upload, and whether the site had it already. That makes a retry safe."""
        address = f"boards/{quote(slug, safe='')}/uploads"

        def post() -> httpx.Response:
            # httpx reads no refusal until it has sent the whole file.
            if (size := file.stat().st_size) > SENT_UNASKED_BYTES:
                answer = self._http.get(f"{address}/check", params={"size": size})
                if answer.status_code in _REFUSALS:
                    return answer
            with _WatchedFile(file, progress) as stream:
                files = {"file": (printable(file.name), stream, "application/octet-stream")}
                return self._http.post(address, data=form, files=files)

        response = _with_retries(post, time.monotonic() + self._timeout)
        return _report(response), response.status_code == httpx.codes.OK

    def grades_answers(self, slug: str, version: str | None) -> bool:
        """Whether the site grades any of the suite's tasks itself."""
        address, query = f"boards/{quote(slug, safe='')}", {"version": version or ""}
        deadline = time.monotonic() + self._timeout
        response = _with_retries(lambda: self._http.get(address, params=query), deadline)
        try:
            return any(task["site_graded"] for task in response.json()["task_list"])
        except (ValueError, KeyError, TypeError):
            return False

    def compare(self, report: UploadStatus, against: str) -> "Change":
        """The upload's attempts against that profile's row."""
        from heldout.boards.analysis.change import Change

        address, query = f"uploads/{quote(report.id, safe='')}/compare", {"against": against}
        deadline = time.monotonic() + self._timeout
        try:
            response = _with_retries(lambda: self._http.get(address, params=query), deadline)
            return Change.model_validate_json(response.content)
        except Refused as refusal:
            raise Refused(f"The site did not compare the upload. {refusal}") from None
        except ValidationError:
            raise Refused("The answer is not that of a Heldout site. Check --url.") from None

    def wait_for(self, report: UploadStatus) -> UploadStatus:
        address = f"uploads/{quote(report.id, safe='')}"
        deadline, pause = time.monotonic() + self._timeout, 0.1
        while report.status in ("received", "processing"):
            if time.monotonic() > deadline:
                raise Unavailable(
                    f"No result after {self._timeout:g} s. The site has the upload, and will "
                    f"still read it: see {self._http.base_url}{address}"
                )
            time.sleep(pause)
            pause = min(pause * 1.5, LONGEST_POLL_SECONDS)
            report = _report(_with_retries(lambda: self._http.get(address), deadline))
        return report


class _WatchedFile(io.FileIO):
    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(path)
        self._size, self._progress = path.stat().st_size, progress

    def read(self, size: int | None = -1, /) -> bytes:
        chunk = super().read(size)
        self._progress(self.tell(), self._size)
        return chunk


def printable(text: object) -> str:
    """Keeps a site's control characters away from the terminal."""
    return "".join(c if c.isprintable() else "?" for c in str(text))


class Outage(Unavailable):
    def __init__(self, cause: str, retry_after: int = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


def _with_retries(request: Callable[[], httpx.Response], deadline: float) -> httpx.Response:
    return Retrying(
        retry=retry_if_exception(
            lambda error: isinstance(error, Outage) and error.retry_after <= LONGEST_RETRY_AFTER
        ),
        wait=lambda state: max(BACK_OFF(state), _outage(state).retry_after),
        stop=stop_after_attempt(MOST_TRIES) | stop_before_delay(deadline - time.monotonic()),
        before_sleep=lambda state: warn(
            f"{_outage(state)} Trying again in {state.upcoming_sleep:g} s."
        ),
        reraise=True,
    )(successful, request)


def _outage(state: RetryCallState) -> Outage:
    return cast(Outage, state.outcome and state.outcome.exception())


def successful(request: Callable[[], httpx.Response]) -> httpx.Response:
    try:
        response = request()
    except httpx.RequestError as error:
        cause = str(error) or type(error).__name__
        raise Outage(f"The site cannot be reached: {cause}.") from None
    except OSError as error:
        raise Refused(f"The file cannot be read: {error.strerror}.") from None
    if response.is_server_error or response.status_code == httpx.codes.TOO_MANY_REQUESTS:
        raise Outage(_cause(response), _retry_after(response))
    if not response.is_success:
        raise Refused(_cause(response))
    return response


def _retry_after(response: httpx.Response) -> int:
    text = response.headers.get("Retry-After", "")
    return int(text[:10]) if text.isdecimal() else 0


def _cause(response: httpx.Response) -> str:
    if response.has_redirect_location:
        target = printable(response.headers["Location"])
        return f"The site redirects to {target}. If you trust that site, give its address as --url."
    try:
        return (
            f"{printable(response.json()['detail'])[:LONGEST_CAUSE]} (HTTP {response.status_code})"
        )
    except (ValueError, KeyError, TypeError, RecursionError):
        cause = (
            f"The site answered HTTP {response.status_code} {printable(response.reason_phrase)}."
        )
        if response.status_code == httpx.codes.NOT_FOUND:
            return f"{cause} --url should be the address of its home page, and not of a board."
        return cause


def _report(response: httpx.Response) -> UploadStatus:
    try:
        return TypeAdapter(UploadStatus).validate_json(response.content)
    except ValidationError:
        raise Refused("The answer is not that of a Heldout site. Check --url.") from None
