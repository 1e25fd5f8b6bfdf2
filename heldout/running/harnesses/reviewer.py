"""The default reviewer: the same model reads the task and the work, and never the grader."""

import re

from inspect_ai.model import ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.util import span

REVIEWER_ROLE = (
    "You review an agent's work on a task. If the work does all that the task asks, reply with "
    "the one word ACCEPT. Otherwise write short notes on what is wrong and how to correct it. "
    "The agent then has one more round."
)
NOTES_OPENING = "A reviewer read your work and wrote these notes:"
_SHOWN_CHARACTERS = 60_000


async def review(prompt: str, answer: str, diff: str) -> str | None:
    """The reviewer's notes, or None if it accepts the work."""
    if len(diff) > _SHOWN_CHARACTERS:
        diff = f"{diff[:_SHOWN_CHARACTERS]}\n[the rest of the diff is left out]"
    work = (
        f"# Task\n\n{prompt}\n\n# The agent's reply\n\n{answer or '(none)'}\n\n"
        f"# Changes to the workspace\n\n{diff or '(none)'}"
    )
    async with span("reviewer", type="reviewer"):
        role, question = ChatMessageSystem(content=REVIEWER_ROLE), ChatMessageUser(content=work)
        notes = (await get_model().generate([role, question])).completion.strip()
    return None if accepts(notes) else notes


def accepts(reply: str) -> bool:
    """Models add emphasis and reasons, so the word may be the first or the last line."""
    lines = reply.strip().splitlines() or ["ACCEPT"]
    alone = any(re.fullmatch(r"\W*accept(ed)?\W*", lines[end], re.IGNORECASE) for end in (0, -1))
    return alone or bool(re.match(r"\W*ACCEPT\b", lines[0]))


def follow_up(notes: str) -> str:
    return f"{NOTES_OPENING}\n\n{notes}"
