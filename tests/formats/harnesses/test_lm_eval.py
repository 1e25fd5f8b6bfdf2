import pytest

from tests.formats.bundling import as_zip
from tests.formats.harnesses.samples.lm_eval import SAMPLES, SECRET, run, sample
from tests.formats.samples import as_lines

FILTERED = [sample(0, "strict", em=0, f1=1), sample(0, "loose", em=1, f1=0)]


def test_a_key_has_its_tasks_name_and_the_summary_names_the_model(reader):
    content = as_zip(SAMPLES["run"])
    assert reader.outcomes(content) == ["sums/0 passed", "sums/1 failed", "words/0 passed"]
    assert not reader.warned
    record = reader.records(content)[0]
    assert (record.configuration.name, record.category) == ("acme/heron via lm-eval", "sums")


@pytest.mark.parametrize(
    ("scorer", "outcome"),
    [("", "failed"), ("loose", "passed"), ("f1", "passed"), ("f1,loose", "failed")],
)
def test_a_document_counts_once_under_the_chosen_metric_and_filter(reader, scorer, outcome):
    assert reader.outcomes(as_lines(FILTERED), scorer=scorer) == [f"0 {outcome}"]
    assert ("'em,strict'" in reader.warned) == (not scorer)


def test_earlier_releases_name_neither_filters_nor_metrics(reader):
    rows = [row | {"filter": None, "metrics": None} for row in FILTERED]
    assert reader.outcomes(as_lines(rows)) == ["0 failed"]


def test_perplexity_is_no_verdict(reader):
    assert reader.outcomes(as_lines([sample(0, perplexity=-3.5, acc=1)])) == ["0 passed"]
    assert "no metric that says" in reader.fault(as_lines([sample(0, perplexity=0.5)])).message


def test_other_shots_are_another_configuration_and_a_path_stays_private(reader):
    rows, path = [sample(0, acc=1)], f"/home/{SECRET}/heron"
    files = run("a", path, sums=rows) | run("b", path, 5, sums=rows)
    plain, other = (record.configuration for record in reader.records(as_zip(files)))
    assert (plain.name, other.model) == ("heron via lm-eval", "heron")
    assert other != plain


def test_the_trace_has_the_reply_or_the_likeliest_choice(reader):
    choices = {f"gen_args_{n}": {"arg_0": "Sum?", "arg_1": f" {n + 3}"} for n in range(2)}
    chosen = {"arguments": choices, "filtered_resps": [["-9.5", "False"], ["-0.25", "True"]]}
    written, picked = reader.traces(as_lines([sample(0, acc=1), sample(1, acc=1) | chosen]))
    assert (written["steps"][1]["message"], written["answer"]) == (f"{SECRET}, so 4", "4")
    assert (picked["steps"][0]["message"], picked["answer"]) == ("Sum?", "4")
