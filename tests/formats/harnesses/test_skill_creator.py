from tests.formats.bundling import as_zip
from tests.formats.harnesses.samples.skill_creator import SAMPLES, benchmark, run


def test_the_score_is_the_share_of_checks_and_no_checks_is_ungraded(reader):
    records = reader.records(SAMPLES["benchmark"])
    assert [(it.task, it.configuration.name, it.score) for it in records] == [
        ("0", "with_skill", 1),
        ("0", "without_skill", 0.5),
        ("1", "with_skill", None),
    ]
    assert records[2].outcome.word == "ungraded"


def test_placeholders_and_counts_of_characters_are_unknown(reader):
    record = reader.records(SAMPLES["benchmark"])[0]
    assert (record.configuration.model, record.total_tokens, record.tool_calls) == ("", None, None)


def test_each_iteration_has_another_skill_and_the_same_baseline(reader):
    files = {
        f"iteration-{n}/benchmark.json": benchmark(
            run(0, "with_skill", n), run(0, "without_skill", n)
        )
        for n in (1, 2)
    }
    assert {record.configuration.name for record in reader.records(as_zip(files))} == {
        "with_skill iteration-1",
        "with_skill iteration-2",
        "without_skill",
    }


def test_more_passes_than_checks_is_a_fault(reader):
    assert reader.fault(benchmark(run(0, "with_skill", 3))).place == "run 1"
