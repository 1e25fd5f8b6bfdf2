"""Files that people send for results, but which hold none: what each is, and what to send."""

from heldout.faults import quoted
from heldout.formats.json_text import keys_of, sketch
from heldout.formats.native.column_names import describes_attempts
from heldout.formats.sources import Source, opening_text

LFS_POINTER = (
    "is a Git LFS pointer, and not the file that it stands for. "
    "Run `git lfs pull`, and send the file again."
)
_OPENINGS = {
    "version https://git-lfs.github.com/spec/": LFS_POINTER,
    **dict.fromkeys(
        ("<!doctype html", "<html"),
        "is a web page. If you saved it from a link, download the raw file instead.",
    ),
    "%pdf-": "is a PDF. Send the harness's own results, or a table as CSV or XLSX.",
    "par1": "is a Parquet file. Save its rows as CSV or JSON Lines.",
    "sqlite format 3": "is an SQLite database. Export the results as JSON or CSV.",
}
_TRANSCRIPT = (
    "seems to be a transcript, with no verdict. Send the harness's results, or rows "
    "with 'task', 'outcome' and the transcript as 'trace'."
)
_PREDICTIONS = (
    "seems to hold SWE-bench predictions: patches, with no verdicts. "
    "Run SWE-bench's evaluation on them, and send its report."
)
# By the keys of the file's object, or of its first row. The first that fits decides.
_KEYS = (
    (
        {"instance_id", "test_result"},
        "seems to be OpenHands output that has not been evaluated, so it has no verdicts. Run the "
        "benchmark's evaluation (eval_infer), and send its report.",
    ),
    ({"instance_id", "model_patch"}, _PREDICTIONS),
    ({"instance_id", "patch", "prefix"}, _PREDICTIONS),
    (
        {"encrypted_data", "salt"},
        "seems to be an encrypted HAL upload. Decrypt it with hal-decrypt, and send the JSON file.",
    ),
    (
        {"results", "configs", "versions"},
        "seems to be lm-evaluation-harness's summary, which has no results of single tasks. "
        "Run it with --log_samples, and send the folder with the samples_*.jsonl files.",
    ),
    (
        {"env_id", "rollouts_per_example"},
        "seems to be the metadata of a verifiers run. Send its whole folder, with results.jsonl.",
    ),
    (
        {"testRunLink"},
        "seems to be DeepEval's link to a run on Confident AI, with no results. Run the tests "
        "with DEEPEVAL_RESULTS_FOLDER set, and send the JSON file from that folder.",
    ),
    ({"role", "content"}, _TRANSCRIPT),
    ({"messages"}, _TRANSCRIPT),
    ({"schema_version", "steps"}, _TRANSCRIPT),
    ({"trajectory", "info"}, _TRANSCRIPT),
    # Claude Code's sessions and streams, and those of Codex.
    ({"type", "sessionId"}, _TRANSCRIPT),
    ({"type", "session_id"}, _TRANSCRIPT),
    ({"type", "leafUuid"}, _TRANSCRIPT),
    ({"type", "message"}, _TRANSCRIPT),
    ({"type", "timestamp", "payload"}, _TRANSCRIPT),
)


def what_it_seems(source: Source, *, task_given: bool = False) -> str | None:
    """A sentence that follows the file's name, if the file is a known kind with no results."""
    opening = opening_text(source).lstrip()[:100].lower()
    for start, said in _OPENINGS.items():
        if opening.startswith(start) and (start != "par1" or b"\0" in source.head):
            return said
    sketched = sketch(source)
    keys = keys_of(sketched) or keys_of(sketched, 0)
    if not keys or source.columns or "attempts" in keys:
        return None
    if describes_attempts([*keys, "task"] if task_given else keys):
        return None
    if "resolved" in keys_of(sketched, "report") | keys_of(sketched, "test_result", "report"):
        path = "report" if "report" in keys else "test_result.report"
        return f"seems to be OpenHands output. Read it with --column outcome={path}.resolved."
    for key in sorted(keys):
        if describes_attempts(keys_of(sketched, key, 0)):
            return f"seems to have its attempts under {quoted(key)}. Call that list 'attempts'."
    inner = keys_of(sketched, next(iter(sketched))) if isinstance(sketched, dict) else set()
    if "model_patch" in inner:
        return _PREDICTIONS
    return next((said for marks, said in _KEYS if marks <= keys), None)
