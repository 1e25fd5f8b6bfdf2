"""A submitter's uploads: their list, each one's page, and what can be done there."""

from typing import cast
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from heldout.faults import Refused
from heldout.ingest.asking import QUESTION
from leaderboard.actions.action import Call, Done, perform
from leaderboard.actions.browser import menu, menus
from leaderboard.actions.profile_actions import register_for_upload
from leaderboard.actions.upload_actions import UPLOAD_CORRECTIONS, as_download, download
from leaderboard.boards.links import board_url
from leaderboard.boards.preview import digest_of, preview_for_submitter
from leaderboard.boards.selection import Selection
from leaderboard.portal.advice import advice_for
from leaderboard.portal.private_pages import (
    Refusal,
    form_page,
    is_owner,
    page_of,
    private,
    signed_in,
)
from leaderboard.portal.upload_forms import RetryForm, WithdrawalForm
from runs import journal
from runs.access.grants import uploads_visible_to
from runs.models import Upload
from runs.uploads import jobs, submissions
from runs.uploads.drafts import earlier_upload
from runs.uploads.review import hold_board_for
from runs.uploads.waiting import refresh

Status = Upload.Status
MOST_RUNS = 300
PREVIEW_CHANGED = "Nothing was submitted, because the preview has changed. Look at it again."


@signed_in
@require_safe
def upload_list(request: HttpRequest, user: User) -> HttpResponse:
    uploads = user.uploads.select_related("version__suite").order_by("-pk")
    page = page_of(request, uploads)
    corrections = menus(request, UPLOAD_CORRECTIONS, page)
    context = {
        "page": page,
        "rows": [(upload, corrections[upload.pk]) for upload in page],
        "may_correct": any(corrections.values()),
    }
    return render(request, "portal/uploads.html", context)


@signed_in
@require_safe
def upload_page(request: HttpRequest, user: User, public_id: UUID) -> HttpResponse:
    upload = _watched(user, public_id)
    form = WithdrawalForm() if upload.status == Status.PUBLISHED else RetryForm(upload, user)
    return _status_page(request, upload, form)


@signed_in
@require_safe
def upload_status(request: HttpRequest, user: User, public_id: UUID) -> JsonResponse:
    """What the page polls, since a preview is too costly to make every second."""
    return JsonResponse({"status": _watched(user, public_id).status})


@signed_in
@require_POST
def confirm(request: HttpRequest, user: User, public_id: UUID) -> HttpResponse:
    upload = _own(user, public_id)
    # Before any lock is held, since it may read the file.
    refresh(upload)
    with transaction.atomic():
        if upload.status == Status.CHECKED and "shown" in request.POST:
            if not (upload.why_review or earlier_upload(upload)):
                hold_board_for(upload, Status.CHECKED)
            if request.POST["shown"] != digest_of(upload, preview_for_submitter(upload)):
                messages.warning(request, PREVIEW_CHANGED)
                return redirect("upload", public_id)
        received = submissions.confirm(upload, user)
    if received.upload != upload:
        messages.info(request, "You had already submitted this file. This is that upload.")
    return redirect("upload", received.upload.public_id)


@signed_in
@require_POST
def answer(request: HttpRequest, user: User, public_id: UUID) -> HttpResponse:
    upload, said = _own(user, public_id), request.POST.get("same_run")
    if said not in ("yes", "no"):
        raise Refused(QUESTION)
    submissions.answer(upload, user, same_run=said == "yes")
    return redirect("upload", public_id)


@signed_in
@require_POST
def retry(request: HttpRequest, user: User, public_id: UUID) -> HttpResponse:
    upload = _own(user, public_id)
    if upload.status not in (Status.CHECKED, Status.REJECTED):
        raise Refused("Only an upload that is checked or rejected can be checked again.")
    form = RetryForm(upload, user, request.POST)
    if not form.is_valid():
        return _status_page(request, upload, form)
    try:
        if form.registers():
            done = perform(register_for_upload, Call(user), upload, options=form.options())
            assert isinstance(done, Done)
            messages.success(request, done.message)
            checked = cast(Upload, done.row)
        else:
            checked = submissions.try_again(upload, user, form.options()).upload
    except Refused as refusal:
        return _status_page(request, upload, form, refusal)
    return redirect("upload", checked.public_id)


@signed_in
@require_POST
def withdraw(request: HttpRequest, user: User, public_id: UUID) -> HttpResponse:
    upload, form = _own(user, public_id), WithdrawalForm(request.POST)
    if upload.status == Status.PUBLISHED and not form.is_valid():
        return _status_page(request, upload, form)
    submissions.ask_to_withdraw(upload, user, request.POST.get("reason", ""))
    return redirect("upload", public_id)


@private
@require_safe
def artifact(request: HttpRequest, public_id: UUID) -> HttpResponseBase:
    if not isinstance(request.user, User):
        raise Http404
    upload = get_object_or_404(uploads_visible_to(request.user), public_id=public_id)
    if upload.submitter == request.user:
        return as_download(upload)
    # Someone else's file takes the admin's right, and is logged.
    done = perform(download, Call(request.user), upload)
    assert isinstance(done, Done)
    assert done.download is not None
    return done.download


def _own(user: User, public_id: UUID) -> Upload:
    return get_object_or_404(uploads_visible_to(user), public_id=public_id, submitter=user)


def _watched(user: User, public_id: UUID) -> Upload:
    upload = get_object_or_404(uploads_visible_to(user), public_id=public_id)
    # The process that was reading it may have died, and without Redis nothing sweeps.
    if upload.is_unfinished and not settings.REDIS_URL:
        jobs.wake()
    return upload


def _status_page(
    request: HttpRequest,
    upload: Upload,
    form: RetryForm | WithdrawalForm,
    refusal: Refusal | None = None,
) -> HttpResponse:
    version, status = upload.version, upload.status
    preview = preview_for_submitter(upload) if upload.is_waiting else None
    runs = upload.runs.filter(entry__version=version).select_related("entry")
    runs = runs.defer("entry__totals").order_by("pk")
    withdrawals = upload.journal.filter(action=journal.Action.WITHDRAWN)
    return form_page(
        request,
        "portal/upload.html",
        form,
        refusal,
        upload=upload,
        corrections=menu(request, UPLOAD_CORRECTIONS, upload),
        is_own=upload.submitter == request.user,
        preview=preview,
        shown=digest_of(upload, preview),
        earlier=earlier_upload(upload) if status == Status.CHECKED else None,
        runs=runs[:MOST_RUNS] if upload.submitter == request.user or is_owner(request.user) else (),
        most_runs=MOST_RUNS,
        advice=advice_for(upload),
        unmatched=any(found["profile"] is None for found in upload.configurations),
        withdrawal=withdrawals.first() if status == Status.WITHDRAWN else None,
        board_address=board_url(Selection(version.suite.slug, version.label)),
    )
