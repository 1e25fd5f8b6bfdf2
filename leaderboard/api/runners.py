"""The routes that `heldout runner` calls. heldout/evaluations/protocol.py describes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import IO, cast
from uuid import UUID

from django.http import FileResponse, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from ninja import File, Form, Router, UploadedFile
from ninja.errors import HttpError

from heldout.evaluations.protocol import Claim, Lease, Release, Report
from heldout.faults import Refused
from leaderboard.api.evaluations import find_evaluation
from leaderboard.api.uploads import ApiToken, TokenRequest, read_form
from leaderboard.web.middleware import PRIVATE
from runs.artifacts.storage import open_bytes
from runs.evaluations import assignments
from runs.leases import LeaseLost
from runs.models import Artifact, Evaluation, Token

_HEADERS = {"Cache-Control": PRIVATE}

router = Router(auth=ApiToken(as_runner=True))


@router.post("/claim", url_name="runner_claim", include_in_schema=False)
def claim(request: TokenRequest, asked: Claim) -> HttpResponse:
    if (suite := request.auth.suites.filter(slug=asked.suite).first()) is None:
        raise HttpError(HTTPStatus.FORBIDDEN, f"The token is not for the suite {asked.suite}.")
    if assignment := assignments.claim(request.auth, suite, asked):
        return HttpResponse(assignment.model_dump_json(), "application/json", headers=_HEADERS)
    return _done()


@router.post("/evaluations/{id}/agent", url_name="runner_agent", include_in_schema=False)
def agent(request: TokenRequest, id: str, held: Lease) -> HttpResponseBase:
    with _found(request.auth, id) as evaluation:
        digest = assignments.with_lease(evaluation, held.lease).spec.agent_archive
    # Not any artifact: a profile that named a result file's hash would give its traces away.
    archive = Artifact.objects.filter(pk=digest or "", evaluations__isnull=False).first()
    if archive is None:
        raise Refused("The site has no agent for this profile.")
    return FileResponse(open_bytes(archive), filename="agent", headers=_HEADERS)


@router.post("/evaluations/{id}/progress", url_name="runner_progress", include_in_schema=False)
def progress(request: TokenRequest, id: str, report: Report) -> HttpResponse:
    with _found(request.auth, id) as evaluation:
        assignments.take_report(evaluation, report)
    return _done()


@router.post("/evaluations/{id}/release", url_name="runner_release", include_in_schema=False)
def release(request: TokenRequest, id: str, given: Release) -> HttpResponse:
    with _found(request.auth, id) as evaluation:
        assignments.release(assignments.with_lease(evaluation, given.lease), given.obstacle)
    return _done()


def _read_results(request: HttpRequest, token: Token) -> None:
    read_form(request, ["lease"])


@router.post(
    "/evaluations/{id}/results",
    auth=ApiToken(_read_results, as_runner=True),
    url_name="runner_results",
    include_in_schema=False,
)
def results(
    request: TokenRequest, id: str, lease: Form[UUID], file: File[UploadedFile]
) -> HttpResponse:
    with _found(request.auth, id) as evaluation:
        if not assignments.has_results_of(evaluation, lease):
            held = assignments.with_lease(evaluation, lease)
            assignments.take_results(held, cast(IO[bytes], file))
    return _done()


@contextmanager
def _found(token: Token, public_id: str) -> Iterator[Evaluation]:
    """One of the token's suites' evaluations. A lease that is lost meanwhile gives 409."""
    evaluation = find_evaluation(token, public_id, Evaluation.objects.all())
    try:
        yield evaluation
    except LeaseLost:
        evaluation.refresh_from_db()
        is_cancelled = evaluation.status == Evaluation.Status.CANCELLED
        why = "was cancelled" if is_cancelled else "has passed to another runner"
        raise HttpError(HTTPStatus.CONFLICT, f"The evaluation {why}.") from None


def _done() -> HttpResponse:
    return HttpResponse(status=HTTPStatus.NO_CONTENT, headers=_HEADERS)
