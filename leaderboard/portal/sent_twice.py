"""A form that arrives twice, from a double click or a reload, takes effect once.

A form's CSRF token differs at each showing of its page, so two requests with the same token and
the same values are one wish.
"""

import hashlib
import time
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect

from runs.artifacts.storage import describe_artifact

View = Callable[..., HttpResponseBase]
_UNDER_WAY = "under way"
# The first request's process may die, and then nothing ends the second one's wait.
_LONGEST_WAIT_SECONDS = 120
# After this, whoever sends the form again means to do it again.
_KEPT_SECONDS = 30


def once(view: View) -> View:
    """The second request gets the first one's redirect and messages.

    A browser shows only the answer to its last click. A refusal or a preview is a page and no
    redirect, and has changed nothing, so it is simply made again.
    """

    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if not (request.user.is_authenticated and (mark := _mark_of(request))):
            return view(request, **arguments)
        key = f"outcome:{mark}"
        if not cache.add(key, _UNDER_WAY, _LONGEST_WAIT_SECONDS):
            while (outcome := cache.get(key)) == _UNDER_WAY:
                time.sleep(0.05)
            return _repeat(request, *outcome) if outcome else view(request, **arguments)
        response = None
        try:
            response = view(request, **arguments)
        finally:
            if isinstance(response, HttpResponseRedirect):
                cache.set(key, (response.url, _messages_for(request)), _KEPT_SECONDS)
            else:
                cache.delete(key)
        return response

    return guarded


def was_sent_before(request: HttpRequest) -> bool:
    """For a form whose answer holds a secret, and so cannot be kept and given again."""
    mark = _mark_of(request)
    return bool(mark) and not cache.add(f"sent:{mark}", True, settings.SESSION_COOKIE_AGE)


def _mark_of(request: HttpRequest) -> str:
    if "csrfmiddlewaretoken" not in request.POST:
        return ""
    sent = [request.user.pk, request.get_full_path(), request.POST.urlencode()]
    for name in request.FILES:
        for file in request.FILES.getlist(name):
            sent.append(describe_artifact(file).sha256)
            file.seek(0)
    return hashlib.sha256(repr(sent).encode()).hexdigest()


def _messages_for(request: HttpRequest) -> list[tuple[int, str]]:
    """Those that the next page will show."""
    storage: Any = messages.get_messages(request)
    found = [(message.level, str(message)) for message in storage]
    storage.used = False
    return found


def _repeat(request: HttpRequest, address: str, said: list[tuple[int, str]]) -> HttpResponseBase:
    # The browser may have kept the first answer's cookie, with the messages in it.
    arrived = _messages_for(request)
    for message in said:
        if message not in arrived:
            messages.add_message(request, *message)
    return HttpResponseRedirect(address)
