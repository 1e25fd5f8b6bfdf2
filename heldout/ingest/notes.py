"""Tells a sender how a file's attempts were counted, wherever it was not simply as new ones."""

from collections.abc import Iterator, Mapping

import numpy as np

from heldout.faults import counted, first_of, quoted
from heldout.formats.run_labels import chosen_part, is_made_up
from heldout.ingest.asking import SHOWN_UPLOADS
from heldout.ingest.ledger import NEW, AttemptBatch, Ledger, Origin, Rows
from heldout.ingest.matching import are_telling, pair_up, taken, traits_of
from heldout.ingest.repeats import Sifted

# With no measures, fewer outcomes than this are often the same by chance.
TELLING_SIZE = 8
TRUE_REPEAT = "If you ran it again, send it with a new run label."


def on_repeats(profile_id: str, sifted: Sifted, tried_again: int) -> Iterator[str]:
    name, found = quoted(profile_id), sifted.by_content
    if found is None:
        return
    new, known = int((sifted.rows == NEW).sum()), sum(found.found.values())
    uploads = first_of(found.found, SHOWN_UPLOADS)
    if known and new:
        yield (
            f"The file continues the run of {name} in {uploads}: it has {known:,} of the attempts "
            f"that are on the board, and adds {new:,}. {TRUE_REPEAT}"
        )
    elif known:
        yield (
            f"Skipped {counted(known, 'attempt')} of {name}: the same run is already on the "
            f"board, in {uploads}. {TRUE_REPEAT}"
        )
    elif tried_again:
        yield (
            f"{name} already has attempts at {counted(tried_again, 'task')} of this file, and "
            "these count as repeats. If they are the same attempts with other values, have the "
            "earlier upload withdrawn."
        )
    if new and found.renamed:
        yield (
            f"The file has the same measures for {name} as {min(found.renamed)}, and counts again "
            "because its run label differs. If it is a copy, have it withdrawn."
        )
    if len(sifted.filled):
        filled = counted(len(sifted.filled), "attempt")
        yield f"The file fills in what was unknown of {filled} of {name}."
    if sifted.disputed:
        yield (
            f"The file has other measures than the board for {counted(sifted.disputed, 'attempt')} "
            f"of {name}. The board keeps its own."
        )


def on_review(profile_id: str, fresh: AttemptBatch, waiting: Mapping[str, Rows]) -> Iterator[str]:
    for upload, positions in waiting.items():
        if count := int(np.isin(fresh.attempts["position"], positions).sum()):
            yield (
                f"{upload.capitalize()}, which is in review, also has {count:,} of the new "
                f"attempts of {quoted(profile_id)}. Only the first to be published adds them."
            )


def on_regraded(profile_id: str, count: int) -> str:
    return (
        f"The board has {counted(count, 'attempt')} of {quoted(profile_id)} with the same measures "
        "and another verdict. To change published verdicts, an admin regrades the upload."
    )


def on_no_copy(tried_again: int) -> str:
    return (
        "The file is said to be the same run as an earlier one, but it matches none: it has other "
        f"results or another label, and would add repeats at {counted(tried_again, 'task')}. For a "
        "new run, leave out --same-run. To change published verdicts, an admin regrades the upload."
    )


def on_decisions(profile_id: str, outdated: int, voided: int, corrected: int) -> Iterator[str]:
    name = quoted(profile_id)
    if outdated:
        yield (
            f"Left out {counted(outdated, 'attempt')} of {name}, already sent to a version in "
            "which the task is not the same. Run those tasks again. If you have, give the new "
            "attempts new IDs, or without IDs a new `run` label."
        )
    if voided:
        yield f"Left out {counted(voided, 'attempt')} of {name}, which an admin has voided before."
    if corrected:
        yield f"An admin's earlier correction holds for {counted(corrected, 'attempt')} of {name}."


def on_the_whole(known_by_id: int, withdrawn: Mapping[str, int]) -> Iterator[str]:
    if known_by_id:
        yield f"Skipped {counted(known_by_id, 'attempt')} whose ID was already counted."
    if withdrawn:
        yield on_a_withdrawal(withdrawn)


def on_a_withdrawal(withdrawn: Mapping[str, int]) -> str:
    return (
        f"The file brings back {counted(sum(withdrawn.values()), 'attempt')} that an admin "
        f"withdrew with {first_of(withdrawn, SHOWN_UPLOADS)}."
    )


def on_a_second_profile(profile_id: str, other: str, size: int) -> str:
    return (
        f"The board already has this run of {counted(size, 'attempt')} under {quoted(other)}, and "
        f"it would count for {quoted(profile_id)} too. Check that the profile is the right one."
    )


def has_run(ledger: Ledger, run: AttemptBatch, artifact: str) -> bool:
    """Whether an upload there has these very attempts, under any label, and not by chance."""
    ours = traits_of(run)
    is_varied = len(run) >= TELLING_SIZE and len(np.unique(run.attempts["outcome"])) > 1
    for holding in ledger.standing:
        for other in holding.runs().values():
            if len(other.rows) == len(run):
                own, paired = pair_up(ours, theirs := traits_of(other.sent))
                if len(own) == len(run) and (
                    is_varied
                    or (artifact and artifact == holding.origin.artifact)
                    or are_telling(taken(ours, own), taken(theirs, paired))
                ):
                    return True
    return False


def tasks_tried_again(sifted: Sifted, origin: Origin) -> int:
    """Counts tasks with a new attempt that nothing marks as a rerun: no label, ID or number."""
    if not sifted.ledger.standing or origin.other_than:
        return 0
    fresh, known = sifted.sent[sifted.rows == NEW], sifted.ledger.attempts[sifted.ledger.counts]
    labels, used = set(fresh.labels.tolist()), set(known.labels.tolist())
    marks = {label for label in labels - used if chosen_part(label) and not origin.same_run}
    fresh = fresh[np.array([label not in marks for label in fresh.labels.tolist()], bool)]
    if fresh.has_id.all() and not any(map(is_made_up, labels)):
        known = known[~known.has_id]
    ours, theirs = (
        {name: side.attempts[name].astype(float) for name in ("task", "number")}
        for side in (fresh, known)
    )
    return len(np.unique(ours["task"][pair_up(ours, theirs)[0]]))
