"""Limits the files in a request as they arrive, since Django sets no limit on them."""

from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http import HttpRequest

from heldout.disk import temporary_root
from heldout.limits import MOST_AGENT_BYTES, Limits
from runs.access.grants import suites_open_to

# Room in a request for all that is not the file: the other fields, and the multipart framing.
FORM_BYTES = 2**20


class TooLarge(RequestDataTooBig):
    def __init__(self, limits: Limits) -> None:
        super().__init__(f"The file is larger than {limits.describe('upload_bytes')}.")


class NotASubmitter(TooLarge):
    def __init__(self) -> None:
        cause = "To send a file, sign in to an account that has the right to upload."
        RequestDataTooBig.__init__(self, cause)


class AgentTooLarge(TooLarge):
    def __init__(self) -> None:
        RequestDataTooBig.__init__(
            self, f"The agent is larger than {MOST_AGENT_BYTES // 2**20} MB."
        )


class CountingUploadHandler(TemporaryFileUploadHandler):
    """Guards every route: the CSRF middleware reads a form before any view can refuse it."""

    def __init__(self, request: HttpRequest | None = None, *, admitted: bool = False) -> None:
        """`admitted` is for a sender whose right has been checked by other means than a session."""
        super().__init__(request)
        self._admitted = admitted
        self._received = 0

    def handle_raw_input(
        self, input_data: Any, META: Any, content_length: int, *rest: Any, **named: Any
    ) -> None:
        self._limits = Limits.from_environment()
        if self._brings_an_agent():
            if content_length > MOST_AGENT_BYTES + FORM_BYTES:
                raise AgentTooLarge
        elif content_length > FORM_BYTES and not (self._admitted or self._sender_may_upload()):
            raise NotASubmitter
        if content_length > self._limits.upload_bytes + FORM_BYTES:
            raise TooLarge(self._limits)

    def new_file(self, field_name: str, file_name: str, *rest: Any, **named: Any) -> None:
        # Fails with the real cause, where Django would find no folder at all.
        temporary_root()
        # Django puts the name's extension in a path on disk, where a long one does not fit.
        super().new_file(field_name, "upload", *rest, **named)
        self.file.name = file_name

    def receive_data_chunk(self, raw_data: bytes, start: int) -> bytes | None:
        self._received += len(raw_data)
        if self._received > self._limits.upload_bytes:
            self.file.close()
            raise TooLarge(self._limits)
        return super().receive_data_chunk(raw_data, start)

    def _brings_an_agent(self) -> bool:
        """Anyone with an account may attach one, in the browser or with a token."""
        route = getattr(getattr(self.request, "resolver_match", None), "view_name", "")
        if route == "evaluation_request":
            return bool(self.request and self.request.user.is_authenticated)
        return route == "api:evaluations" and hasattr(self.request, "auth")

    def _sender_may_upload(self) -> bool:
        user = getattr(self.request, "user", None)
        if user is None or not user.is_authenticated:
            return False
        return bool(user.is_staff or suites_open_to(user).exists())
