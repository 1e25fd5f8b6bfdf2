import json

from heldout.formats.records import Outcome
from tests.formats.harnesses.samples.tau_bench import SAMPLES


def test_trials(reader):
    records = reader.records(SAMPLES["trials"])
    assert [(r.task, r.attempt, r.outcome, r.turns, r.cost_usd) for r in records] == [
        ("0", 1, Outcome.PASSED, 1, None),
        ("0", 2, Outcome.FAILED, 1, None),
        ("1", 1, Outcome.UNGRADED, None, None),
    ]
    (warning,) = reader.reading.warnings
    assert all(part in warning for part in ("33.3%", "50.0%", "crashed"))


def test_a_cut_file_says_so(reader):
    assert "cut off" in reader.fault(SAMPLES["trials"][:100]).message


def test_native_rows_with_similar_names_are_not_claimed(reader):
    reader.records(json.dumps([{"task_id": "a", "reward": 1, "outcome": "passed"}]))
    assert reader.reading.format != "tau-bench"
