"""Rewords a message for a page, where a button or a field does what a flag or a command does.

An upload's errors are stored once and read at the command line too, so they keep their flags until
they are shown. tests/portal/test_browser_words.py finds each message that is missing here.
"""

import re

FOR_PAGES = {
    # An upload's options.
    "Read it with --column ": "To read it, give Columns the line ",
    "give --column ": "give Columns the line ",
    "with --column.": "under Columns.",
    "with --column ": "under Columns, as ",
    "with --scorer and --scale": "under Scorer and Highest score",
    "with --scorer": "under Scorer",
    "With --scorer": "Under Scorer",
    "--scorer takes": "Scorer takes",
    "with --scale": "under Highest score",
    "give --task": "fill in Task key",
    "--task, task:": "Task key:",
    "Send it with --same-run if it is a copy or has grown, or with --run LABEL if it is a new "
    "run.": "Its submitter can answer on the upload's page.",
    "For a new run, leave out --same-run.": "For a new run, check it again with a Run label.",
    "cannot go with --same-run": "cannot go with the answer “It is the same run”",
    # Its profiles.
    "choose one with --profile or --map": "choose one for it",
    "choose that with --map": "choose that for it",
    "Give --profile to keep": "Choose a profile with each upload to keep",
    "register the profiles file that ran, with `heldout profile import`": (
        "an admin can add it, exactly as it ran, with “Register a profile”"
    ),
    "To publish them again, add --republish.": "To publish them again, use “Upload results”.",
    "Give the suite's manifest with --suite-file, or upload it to an existing suite.": (
        "Upload it to a suite that lists them."
    ),
    # A version's buttons.
    "give its run to `heldout suite calibrate`": "an admin gives its run to “Show calibration”",
    "`heldout suite launch`": "“Launch”",
    "`heldout correct answers MANIFEST --task KEY`": "“Change the answers” on the task's page",
    "`heldout correct answers`": "“Change the answers”",
    "`heldout correct key`": "“Switch the key”",
    "`heldout correct embargo`": "“Change the embargo”",
    "`heldout correct retire SLUG TASK_ID --undo`": "“Bring the task back” on its page",
    "`heldout suite tasks`": "the version's list of tasks",
}
_PHRASE = re.compile("|".join(map(re.escape, sorted(FOR_PAGES, key=len, reverse=True))))


def in_browser_words(message: object) -> str:
    return _PHRASE.sub(lambda found: FOR_PAGES[found[0]], str(message))
