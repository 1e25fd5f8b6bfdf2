"""What to do about each kind of fault that an upload can be rejected for."""

from typing import NamedTuple

from heldout.faults import Code
from runs.models import Upload


class Advice(NamedTuple):
    title: str
    text: str


ADVICE = {
    Code.INVALID: Advice(
        "The file cannot be read as it is",
        "Fix what is listed, and send it again. Each attempt needs a task, and an outcome (passed, "
        "failed or ungraded) or a score from 0 to 1. Leave a measure empty if you do not know it. "
        "Columns, Scorer and the other options below need no new file.",
    ),
    Code.UNKNOWN_TASK: Advice(
        "A task is unknown",
        "Check that you chose the right suite and version, and that each key is spelt as in the "
        "tasks that you were given. Keys are private, so the site cannot suggest one.",
    ),
    Code.NO_PROFILE: Advice(
        "Attempts have no profile",
        "Each configuration needs a registered profile that is not retired. Choose one on this "
        "page, or ask for a new one under Profiles.",
    ),
    Code.UNUSED_MAPPING: Advice(
        "A mapping matches nothing",
        "Spell the configuration's name exactly as the file has it.",
    ),
    Code.ID_CONFLICT: Advice(
        "An ID is in conflict",
        "An ID stands for one attempt with one result. Give a new attempt a new ID. To replace a "
        "published result, first ask for its upload to be withdrawn.",
    ),
    Code.TOO_MANY_ATTEMPTS: Advice(
        "A task has too many attempts",
        "This suite limits how often one profile may try a task, counting what is on the board. "
        "Leave out the later attempts.",
    ),
    Code.OTHER_AGENT: Advice(
        "The agent's code has changed",
        "One profile stands for one agent. Register the changed agent under a new ID, and map "
        "these attempts to that.",
    ),
    Code.NO_VERDICT: Advice(
        "An attempt has no verdict",
        "Grade the answer yourself, and give its outcome or its score.",
    ),
    Code.NO_ANSWER: Advice(
        "An attempt has no answer",
        "The site grades this task itself. Send what the agent answered, in the field “answer”.",
    ),
    Code.MISSING_TASKS: Advice(
        "Some tasks are missing",
        "Run each profile on every task of the suite, and send all of its attempts in one upload.",
    ),
    Code.PAST_LIMIT: Advice(
        "The file is past a limit",
        "Split it into several uploads, or leave out transcripts and other bulk.",
    ),
    Code.CLOSED: Advice(
        "This version is closed",
        "Send the file to a version that is open, or ask the admins to reopen this one.",
    ),
    Code.DECLINED: Advice(
        "An admin declined it",
        "Deal with the reason that they gave, and send the file again.",
    ),
    Code.PURGED: Advice(
        "The file held a secret",
        "Treat the secret as leaked and replace it. Then send a copy of the file without it.",
    ),
    Code.SAME_RUN_OR_NEW: Advice(
        "It could be a copy, or a new run",
        "Send the file again, and say which it is.",
    ),
    Code.TRY_AGAIN: Advice(
        "The fault is not yours",
        "Send the file again. If the same happens, give the admins this page's address.",
    ),
}


def advice_for(upload: Upload) -> list[Advice]:
    return list(dict.fromkeys(ADVICE[Code(fault["code"])] for fault in upload.faults))
