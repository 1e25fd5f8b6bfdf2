"""The routes that take an upload and say what became of it."""

from collections.abc import Callable, Collection
from contextlib import suppress
from http import HTTPStatus
from typing import IO, Any, cast
from uuid import UUID

from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse, UnreadablePostError
from django.urls import reverse
from ninja import Field, File, Form, Router, Schema, UploadedFile
from ninja.errors import HttpError
from ninja.security import HttpBearer

from heldout.boards.analysis.change import Change
from heldout.boards.refusals import BadParameter
from heldout.faults import Refused, quoted
from heldout.formats.options import Options, parse_columns, parse_mapping, storable
from heldout.limits import Limits
from leaderboard.api.upload_document import UploadDocument, upload_document
from leaderboard.boards.gate import ADDRESSED
from leaderboard.boards.preview import change_against
from leaderboard.rendering.endpoints import Problem
from leaderboard.web.middleware import PRIVATE
from leaderboard.web.upload_handler import CountingUploadHandler, TooLarge
from runs.access import tokens
from runs.access.grants import Forbidden, uploads_visible_to
from runs.access.tokens import check_scope
from runs.access.visibility import suites_entrusted_to
from runs.artifacts.storage import StoreUnavailable
from runs.models import Token, Upload
from runs.uploads.submissions import receive
from tasks.lookup import version_for_upload
from tasks.models import Suite

REFUSALS = {
    400: "A field or the form is wrong, or the version takes no uploads",
    401: "No token, or one that is wrong, expired or revoked",
    403: "The token or its user has no right to this suite",
    404: "Not found",
    408: "The body came too slowly",
    411: "The body has no Content-Length",
    413: "The file is too large",
    422: "A field is missing or of the wrong type",
    429: "Over the daily quota: see Retry-After",
    503: "The database or the artifact store is down",
    507: "The site has no room for the file",
}

router = Router(tags=["uploads"])


class TokenRequest(HttpRequest):
    auth: Token


class ApiToken(HttpBearer):
    def __init__(
        self, admit: Callable[[HttpRequest, Token], None] | None = None, *, as_runner: bool = False
    ) -> None:
        """`admit` runs here because ninja reads the form before it calls a view."""
        super().__init__()
        self._admit, self._as_runner = admit, as_runner

    def authenticate(self, request: HttpRequest, token: str) -> Token:
        known = tokens.authenticate(token.strip(), as_runner=self._as_runner)
        if self._admit:
            self._admit(request, known)
        return known


class UploadForm(Schema):
    profile: str = Field("", description="The profile of a file that holds one configuration.")
    dry_run: bool = Field(False, description="Check and preview, and publish nothing.")
    version: str = Field("", description="By default, the newest that is open.")
    run: str = Field("", description="A label, which says that this is a new run.")
    same_run: bool = Field(False, description="Says that it copies or continues an earlier run.")
    task: str = Field("", description="The task's key, if the file names none.")
    scorer: str = Field("", description="The scorer that counts, if the file has several.")
    map: list[str] = Field([], description="NAME=PROFILE_ID, for a name in the file. Repeatable.")
    scale: str = Field("", description="The highest score, if it is not 1. Or a range, as 1..5.")
    column: list[str] = Field([], description="FIELD=NAME, for a table's column. Repeatable.")

    def options(self) -> Options:
        mapping = parse_mapping(filter(None, self.map))
        columns = parse_columns(filter(None, self.column))
        texts = (self.run, self.task, self.scorer, self.scale)
        return Options(self.profile, mapping, *texts, columns, self.same_run)


def _admit(request: HttpRequest, token: Token) -> None:
    """Checks the right to upload before any of the body is read."""
    assert request.resolver_match
    check_scope(token, find_suite(token, request.resolver_match.kwargs["slug"]))
    read_form(request, list(UploadForm.model_fields))


def _responses(successes: dict[int, str], *refusals: int) -> dict[str, Any]:
    meanings = successes | {status: REFUSALS[status] for status in refusals}
    described = {status: {"description": text} for status, text in meanings.items()}
    return {
        "response": dict.fromkeys(successes, UploadDocument) | dict.fromkeys(refusals, Problem),
        "openapi_extra": {"responses": described},
    }


@router.post(
    "/boards/{slug}/uploads",
    auth=ApiToken(_admit),
    operation_id="create_upload",
    url_name="create_upload",
    summary="Upload a result file",
    **_responses({200: "A repeat: the first upload", 202: "Stored, and soon read"}, *REFUSALS),
)
def create_upload(
    request: TokenRequest, slug: str, file: File[UploadedFile], form: Form[UploadForm]
) -> HttpResponse:
    """The file is read in the background: `Location` says where to ask for the result."""
    upload, repeated = receive(
        request.auth.user,
        version_for_upload(slug, form.version),
        cast(IO[bytes], file),
        file.name or "",
        form.options(),
        dry_run=form.dry_run,
    )
    response = _respond(upload, HTTPStatus.OK if repeated else HTTPStatus.ACCEPTED)
    response["Location"] = reverse("api:upload", args=[upload.public_id])
    return response


@router.get(
    "/boards/{slug}/uploads/check",
    auth=ApiToken(),
    operation_id="check_upload",
    url_name="check_upload",
    summary="Whether a file of this size may be sent",
    response={204: None} | dict.fromkeys((401, 403, 404, 413, 422, 503), Problem),
)
def check_upload(request: TokenRequest, slug: str, size: int = 0) -> HttpResponse:
    """`size` is in bytes. For a client that reads no refusal until it has sent its whole file."""
    check_scope(request.auth, find_suite(request.auth, slug))
    if size > (limits := Limits.from_environment()).upload_bytes:
        raise TooLarge(limits)
    return HttpResponse(status=HTTPStatus.NO_CONTENT, headers={"Cache-Control": PRIVATE})


@router.get(
    "/uploads/{id}",
    auth=ApiToken(),
    operation_id="upload",
    url_name="upload",
    summary="What became of an upload",
    **_responses({200: "The upload"}, 401, 404, 503),
)
def show_upload(request: TokenRequest, id: str) -> HttpResponse:
    """For its submitter and the admins, with a token for its suite."""
    return _respond(_find(request.auth, id), HTTPStatus.OK)


@router.get(
    "/uploads/{id}/compare",
    auth=ApiToken(),
    operation_id="compare_upload",
    url_name="compare_upload",
    summary="An unpublished upload against a row of its board",
    response={200: Change} | dict.fromkeys((400, 401, 403, 404, 503), Problem),
)
def compare_upload(request: TokenRequest, id: str, against: str = "") -> HttpResponse:
    """`against` is a profile's ID. 403 where the site grades the upload's answers."""
    upload = _find(request.auth, id)
    if not against:
        raise BadParameter("The parameter 'against' is missing. Give a profile's ID.")
    change = change_against(upload, against).model_dump(mode="json")
    return JsonResponse(change, headers={"Cache-Control": PRIVATE})


def find_suite(token: Token, slug: str) -> Suite:
    """A private suite that is not for this user looks the same as none."""
    is_open = Q(versions__visibility__in=ADDRESSED)
    known = Suite.objects.filter(is_open | Q(pk__in=suites_entrusted_to(token.user)))
    suite = known.filter(slug=slug).first() if storable(slug) else None
    if suite is None:
        raise HttpError(HTTPStatus.NOT_FOUND, "There is no such suite.")
    return suite


def read_form(request: HttpRequest, fields: Collection[str]) -> None:
    """Refuses unknown fields, since a misspelt `dry_run` must not publish."""
    if "Transfer-Encoding" in request.headers or not request.META.get("CONTENT_LENGTH"):
        cause = "Send the body with a Content-Length, not in chunks."
        raise HttpError(HTTPStatus.LENGTH_REQUIRED, cause)
    if request.content_type != "multipart/form-data":
        raise Refused("Send the body as multipart/form-data, with the results in the field `file`.")
    request.encoding = "utf-8"
    if request.GET:
        raise Refused("Send options as form fields, not in the address.")
    request.upload_handlers = [CountingUploadHandler(request, admitted=True)]
    try:
        texts, files = request.POST, request.FILES
    except UnreadablePostError:
        raise
    except OSError as error:
        raise StoreUnavailable(error) from error
    if unknown := [name for name in texts if name not in {"file", *fields}]:
        known = ", ".join(["file", *fields])
        raise Refused(f"There is no field {quoted(unknown[0])}. The fields are: {known}.")
    if set(files) - {"file"} or len(files.getlist("file")) > 1:
        raise Refused("Send one file, in the field `file`.")


def _find(token: Token, public_id: str) -> Upload:
    """Someone else's upload looks the same as none."""
    with suppress(ValueError, Upload.DoesNotExist, Forbidden):
        upload = uploads_visible_to(token.user).get(public_id=UUID(public_id))
        check_scope(token, upload.version.suite)
        return upload
    raise HttpError(HTTPStatus.NOT_FOUND, "There is no such upload, or it is not for this token.")


def _respond(upload: Upload, status: HTTPStatus) -> HttpResponse:
    document = upload_document(upload).model_dump(mode="json")
    return JsonResponse(document, status=status, headers={"Cache-Control": PRIVATE})
