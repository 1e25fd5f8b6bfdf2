"""Gives each new task key its opaque ID."""

import hmac
from base64 import b32encode
from itertools import count, islice
from random import SystemRandom

from django.conf import settings

from heldout.faults import Faults, quoted
from heldout.suites.manifest import TaskSpec, task_place
from tasks.models import Suite, Task


def register_tasks(suite: Suite, specs: list[TaskSpec]) -> dict[str, int]:
    """Make sure that every key has its task, and return the tasks' primary keys by key."""
    known = dict(suite.tasks.values_list("key", "public_id"))
    check_given_ids(specs, known)
    new = [spec for spec in specs if spec.key not in known]
    taken = {*known.values(), *(spec.id for spec in new if spec.id)}
    keys = [spec.key for spec in new if spec.id is None]
    secret = settings.TASK_ID_KEY
    dealt = iter(_derive(secret, suite.slug, keys, taken) if secret else _deal(len(keys), taken))
    tasks = [Task(suite=suite, key=spec.key, public_id=spec.id or next(dealt)) for spec in new]
    # Stored in ID order, so that not even primary keys recall the manifest's order.
    Task.objects.bulk_create(sorted(tasks, key=lambda task: task.public_id), batch_size=2000)
    return dict(suite.tasks.values_list("key", "pk"))


def check_given_ids(specs: list[TaskSpec], known: dict[str, str]) -> None:
    faults = Faults()
    used = set(known.values())
    for index, spec in enumerate(specs):
        if spec.id is None or known.get(spec.key) == spec.id:
            continue
        if spec.key in known:
            cause = (
                f"this task is already published as {quoted(known[spec.key])}, and keeps that ID"
            )
            faults.add(task_place(index), "id", cause)
        elif spec.id in used:
            cause = f"{quoted(spec.id)} belongs to another task, and IDs are never reused"
            faults.add(task_place(index), "id", cause)
    faults.refuse_if_any("The manifest")


def _derive(secret: str, slug: str, keys: list[str], taken: set[str]) -> list[str]:
    """For a site that is made afresh: the same IDs each time, which only the secret foretells."""
    ids, used = {}, set(taken)
    for key in sorted(keys):
        for turn in count():
            digest = hmac.digest(secret.encode(), f"{slug}/{turn}/{key}".encode(), "sha256")
            # Forty bits, so a second turn is next to never needed.
            if (public_id := b32encode(digest[:5]).decode().lower()) not in used:
                break
        ids[key] = public_id
        used.add(public_id)
    return [ids[key] for key in keys]


def _deal(needed: int, taken: set[str]) -> list[str]:
    """The lowest free numbers, shuffled: an ID says nothing of a key or its place in a list."""
    used = {int(public_id) for public_id in taken if public_id.isdecimal()}
    numbers = list(islice((number for number in count(1) if number not in used), needed))
    width = max(2, len(str(max(numbers, default=0))))
    SystemRandom().shuffle(numbers)
    return [str(number).zfill(width) for number in numbers]
