"""The routes that ask for an evaluation and follow it. They tell no verdict, task or error."""

import json
from contextlib import suppress
from datetime import datetime
from http import HTTPStatus
from typing import IO, Any, cast
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from ninja import Field, Router, Schema
from ninja.errors import HttpError

from heldout.faults import Refused
from heldout.suites.documents import Name, Text, TomlTable, check_document
from heldout.suites.profiles import ProfileSpec
from leaderboard.api.uploads import ApiToken, TokenRequest, find_suite
from leaderboard.rendering.endpoints import Problem
from leaderboard.web.middleware import PRIVATE
from leaderboard.web.upload_handler import CountingUploadHandler
from runs.access.tokens import check_suite
from runs.evaluations import requests
from runs.evaluations.standing import Wait, place_of, tally_of, why_waiting
from runs.models import Evaluation, Token

MOST_LISTED = 200

router = Router(tags=["evaluations"], auth=ApiToken())


class EvaluationRequest(TomlTable):
    profile: Name | None = Field(None, description="The ID of a registered profile.")
    new_profile: dict[str, Any] | None = Field(
        None, description="In place of `profile`. A form gives it as JSON, and may add `agent`."
    )
    repeats: int = Field(1, description="Attempts at each task.")
    version: Text = Field("", description="By default, the newest that is open.")


class EvaluationDocument(Schema):
    id: UUID
    suite: str
    version: str
    profile: str
    repeats: int
    status: str = Field(
        description="requested, approved, running, publishing, and then finished. "
        "Or declined, cancelled, failed or withdrawn."
    )
    waits_for: Wait | None
    place: int | None = Field(description="In the suite's queue, from 1.")
    done: int = Field(description="Attempts made so far.")
    total: int | None
    spent_usd: float | None = Field(description="For an attached agent, in tenths of the budget.")
    budget_usd: float | None
    reason: str | None = Field(description="Why the owner declined or cancelled it.")
    created_at: datetime
    url: str


class EvaluationList(Schema):
    evaluations: list[EvaluationDocument]


def _answers(successes: dict[int, type], *refusals: int) -> dict[int, type]:
    return successes | dict.fromkeys((401, 404, 503, *refusals), Problem)


_BODY = {"schema": EvaluationRequest.model_json_schema()}


@router.post(
    "/boards/{slug}/evaluations",
    operation_id="create_evaluation",
    url_name="evaluations",
    summary="Ask the owner to run a profile",
    response=_answers({200: EvaluationDocument, 201: EvaluationDocument}, 400, 403, 413, 429, 507),
    openapi_extra={
        "requestBody": {"content": {"application/json": _BODY, "multipart/form-data": _BODY}}
    },
)
def create_evaluation(request: TokenRequest, slug: str) -> HttpResponse:
    """It needs no right to upload. 200 if the same request is still open."""
    check_suite(request.auth, suite := find_suite(request.auth, slug))
    given, user = _read_request(request), request.auth.user
    versions = requests.versions_to_ask_of(user).filter(suite=suite)
    if not (
        version := (versions.filter(label=given.version) if given.version else versions).last()
    ):
        raise Refused("The suite has no such version that takes requests.")
    if bool(given.profile) == bool(given.new_profile):
        raise Refused("Give either `profile` or `new_profile`.")
    profile = given.profile or check_document(given.new_profile or {}, ProfileSpec, "`new_profile`")
    agent = cast(IO[bytes] | None, request.FILES.get("agent"))
    evaluation, repeated = requests.ask(user, version, profile, given.repeats, agent)
    response = _respond(_document(evaluation), HTTPStatus.OK if repeated else HTTPStatus.CREATED)
    response["Location"] = reverse("api:evaluation", args=[evaluation.public_id])
    return response


@router.get(
    "/boards/{slug}/evaluations",
    operation_id="evaluations",
    url_name="evaluations",
    summary="Your evaluations on a board",
    response=_answers({200: EvaluationList}, 403),
)
def list_evaluations(request: TokenRequest, slug: str) -> HttpResponse:
    """The newest 200, newest first."""
    check_suite(request.auth, suite := find_suite(request.auth, slug))
    own = requests.evaluations_visible_to(request.auth.user).filter(requester=request.auth.user)
    newest = own.filter(version__suite=suite).order_by("-pk")[:MOST_LISTED]
    return _respond(EvaluationList(evaluations=list(map(_document, newest))))


@router.get(
    "/evaluations/{id}",
    operation_id="evaluation",
    url_name="evaluation",
    summary="Where an evaluation stands",
    response=_answers({200: EvaluationDocument}),
)
def show_evaluation(request: TokenRequest, id: str) -> HttpResponse:
    return _respond(_document(_find(request.auth, id)))


@router.post(
    "/evaluations/{id}/cancel",
    operation_id="cancel_evaluation",
    url_name="cancel_evaluation",
    summary="Cancel an evaluation",
    response=_answers({200: EvaluationDocument}, 400),
)
def cancel_evaluation(request: TokenRequest, id: str) -> HttpResponse:
    if (evaluation := _find(request.auth, id)).status != Evaluation.Status.CANCELLED:
        requests.cancel(evaluation)
    return _respond(_document(_find(request.auth, id)))


def _read_request(request: HttpRequest) -> EvaluationRequest:
    request.upload_handlers = [CountingUploadHandler(request)]
    try:
        if request.content_type == "application/json":
            given = json.loads(request.body)
        else:
            given = request.POST.dict()
            if "new_profile" in given:
                given["new_profile"] = json.loads(given["new_profile"])
    except (ValueError, RecursionError):
        raise Refused("The body, or its `new_profile`, is not valid JSON.") from None
    if not isinstance(given, dict) or set(request.FILES) - {"agent"}:
        raise Refused("Send an object or a form, with no other file than `agent`.")
    return check_document(given, EvaluationRequest, "The request")


def _find(token: Token, public_id: str) -> Evaluation:
    """Someone else's looks the same as none."""
    return find_evaluation(token, public_id, requests.evaluations_visible_to(token.user))


def find_evaluation(token: Token, public_id: str, among: QuerySet[Evaluation]) -> Evaluation:
    """Only in the token's suites."""
    with suppress(ValueError, Evaluation.DoesNotExist):
        return among.get(version__suite__tokens=token, public_id=UUID(public_id))
    raise HttpError(HTTPStatus.NOT_FOUND, "There is no such evaluation for this token.")


def _document(evaluation: Evaluation) -> EvaluationDocument:
    tally = tally_of(evaluation, is_exact=False)
    return EvaluationDocument(
        id=evaluation.public_id,
        suite=evaluation.version.suite.slug,
        version=evaluation.version.label,
        profile=evaluation.spec.id,
        repeats=evaluation.repeats,
        status=evaluation.state,
        waits_for=why_waiting(evaluation),
        place=place_of(evaluation),
        done=tally.done,
        total=evaluation.total or None,
        spent_usd=tally.spent,
        budget_usd=evaluation.budget,
        reason=evaluation.reason or None,
        created_at=evaluation.created_at,
        url=reverse("evaluation", args=[evaluation.public_id]),
    )


def _respond(document: Schema, status: HTTPStatus = HTTPStatus.OK) -> HttpResponse:
    headers = {"Cache-Control": PRIVATE}
    return JsonResponse(document.model_dump(mode="json"), status=status, headers=headers)
