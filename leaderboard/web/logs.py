"""Log lines with no private text.

An exception's message, a URL or a library's arguments may quote a task's key or answer, so none
of them is written. The type, the frames and the route's pattern are enough to find a fault.
"""

import json
import logging
import traceback
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

# Their messages are written with this rule in mind.
OWN_PACKAGES = ("heldout", "leaderboard", "runs", "tasks")
WITHHELD = "[withheld]"
# In a request's META once its failure has been logged.
LOGGED = "heldout.logged"


class NotYetLogged(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        return LOGGED not in getattr(getattr(record, "request", None), "META", ())


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(event_of(record))


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        event = event_of(record)
        lines = ["{time} {level} {logger}: {message}".format_map(event)]
        for error in event.get("errors", []):
            lines += [f"  {error['type']}", *(f"    {frame}" for frame in error["frames"])]
        return "\n".join(lines)


def event_of(record: logging.LogRecord) -> dict[str, Any]:
    event: dict[str, Any] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "process": record.process,
    }
    if record.name.startswith(("django.request", "django.security")):
        event |= _request_of(record)
    elif record.name.partition(".")[0] in OWN_PACKAGES:
        event["message"] = record.getMessage()
    else:
        event["message"] = _without_arguments(record)
    if record.exc_info and record.exc_info[1]:
        event["errors"] = _chain_of(record.exc_info[1])
    return event


def _request_of(record: logging.LogRecord) -> dict[str, Any]:
    match = getattr(getattr(record, "request", None), "resolver_match", None)
    route, status = match and f"/{match.route}", getattr(record, "status_code", None)
    return {"message": f"{status} at {route or 'no route'}", "status": status, "route": route}


def _without_arguments(record: logging.LogRecord) -> str:
    if not isinstance(record.msg, str):
        return str(_masked(record.msg))
    if not record.args:
        # gunicorn puts a malformed request's own text after the colon.
        return record.msg.partition(": ")[0] if record.name.startswith("gunicorn") else record.msg
    try:
        if isinstance(record.args, Mapping):
            return record.msg % {name: _masked(value) for name, value in record.args.items()}
        return record.msg % tuple(map(_masked, record.args))
    except (TypeError, ValueError, KeyError):
        return record.msg


def _masked(value: object) -> object:
    if isinstance(value, BaseException):
        return type(value).__name__
    return value if isinstance(value, int | float) else WITHHELD


def _chain_of(last: BaseException) -> list[dict[str, Any]]:
    """The error, and then each that led to it."""
    chain = [last]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return [
        {
            "type": f"{type(error).__module__}.{type(error).__name__}".removeprefix("builtins."),
            "frames": [
                f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
                for frame, line in traceback.walk_tb(error.__traceback__)
            ],
        }
        for error in chain
    ]
