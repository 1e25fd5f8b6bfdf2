"""Tables that people keep by hand, and rows from their own scripts."""

import pytest

from heldout.formats.scales import Scale
from tests.formats.bundling import as_zip
from tests.formats.samples import as_lines, workbook

WIDE = [
    ["#", "task_id", "category", "has tests", "heron-2", "wren", "cost", "notes"],
    ["1", "prune", "test", "yes", "pass", "fail", "3", "easy"],
    ["2", "sum", "weeds", "no", "✅", "", "4", ""],
    ["", "Pass rate", "", "", "100%", "0%", "", ""],
]
EXPECTED = ["heron-2 prune passed", "wren prune failed", "heron-2 sum passed"]


def joined(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def as_markdown(rows):
    return joined([["", *row, ""] for row in [rows[0], [":-:"] * len(rows[0]), *rows[1:]]], " | ")


def results(reader, content, **options):
    records = reader.records(content, **options)
    return [f"{r.configuration.name} {r.task} {r.outcome_at(1).word}".strip() for r in records]


@pytest.mark.parametrize(
    "content",
    [
        joined(WIDE),
        joined(WIDE, ";"),
        "Our results\n\n" + joined(WIDE, "\t"),
        as_markdown(WIDE),
        workbook([["notes"]], WIDE),
        as_lines(dict(zip(WIDE[0], row, strict=True)) for row in WIDE[1:3]),
        as_zip({"a/table.csv": joined(WIDE), "a/README.txt": "Hello"}),
    ],
    ids=["csv", "semicolons", "title", "markdown", "xlsx", "jsonl", "zip"],
)
def test_a_column_for_each_model_beside_others(reader, content):
    assert results(reader, content) == EXPECTED
    assert "one model: 'heron-2', 'wren'." in reader.warned
    assert {record.cost_usd for record in reader.records(content)} == {None}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("task,level,heron-2,wren,mean\na,1,1,0.5,0.75\n", ["heron-2 a passed", "wren a failed"]),
        ("task,answer,heron-2,wren\na,42,yes,no\n", ["heron-2 a passed", "wren a failed"]),
        ("task,visual,heron-2,wren\na,yes,1,0\n", ["heron-2 a passed", "wren a failed"]),
        ("task,status,heron-2,wren\na,draft,1,0\n", ["heron-2 a passed", "wren a failed"]),
        ("task,status,check 1,check 2\na,failed,1,0\n", ["a failed"]),
        (
            "task,heron,wren\na,pass,running\nb,not_run,fail\n",
            ["heron a passed", "wren b failed"],
        ),
        (",heron-2,wren\na,1,0\n", ["heron-2 a passed", "wren a failed"]),
        ("task,model,Run 1,Run 2\na,heron,1,0\n", ["heron a passed", "heron a failed"]),
        ("task,heron-2,wren\ntest,pass,not run\n", None),
        ("task,heron-2,wren\ntest,pass,fail\n", ["heron-2 test passed", "wren test failed"]),
    ],
)
def test_other_wide_tables(reader, content, expected):
    if expected:
        assert results(reader, content) == expected
    else:
        assert "--column 'outcome=heron-2'" in reader.fault(content).message


def test_each_model_may_have_measures_too(reader):
    content = "task,heron-2 passed,heron-2 cost,wren_passed,wren_cost\na,1,0.5,0,0.25\n"
    found = [(r.configuration.name, r.score, r.cost_usd) for r in reader.records(content)]
    assert found == [("heron-2", 1, 0.5), ("wren", 0, 0.25)]


def test_a_model_that_first_ran_far_down_is_found(reader):
    content = "task,heron-2,wren\n" + "a,pass,\n" * 600 + "b,,fail\n"
    assert results(reader, content)[-1] == "wren b failed"


def test_a_slip_in_a_models_column_is_a_fault_at_its_cell(reader):
    fault = reader.fault("task,heron-2,wren\na,pass,fail\nb,pass,fial\n")
    assert (fault.place, fault.field) == ("row 3, column 'wren'", "outcome")


def test_a_model_that_mostly_broke_is_not_passed_over(reader):
    assert reader.fault("task,heron,wren,lark\na,pass,fail,error\n").place == "row 2, column 'lark'"


def test_flags_are_not_taken_for_models_unless_they_are_chosen(reader):
    content = "task,heron,wren\na,true,false\n"
    assert "--column 'outcome=heron'" in reader.fault(content).message
    chosen = {"outcome": ["heron", "wren"]}
    assert results(reader, content, columns=chosen) == ["heron a passed", "wren a failed"]


@pytest.mark.parametrize(
    ("signs", "outcome"),
    [("✅|✓|✔️|☑|✅ Pass|:white_check_mark:", "passed"), ("❌|✗|✘|×|FAIL ❌|:x:", "failed")],
)
def test_ticks_and_crosses(reader, signs, outcome):
    content = joined([["task", "solved"], *(["a", sign] for sign in signs.split("|"))])
    assert set(reader.outcomes(content)) == {f"a {outcome}"}


@pytest.mark.parametrize("cell", ["✅❌", "✅ fail", "x"])
def test_a_doubtful_sign_is_a_fault(reader, cell):
    assert "is unknown" in reader.fault(f"task,solved\na,{cell}\n").message


REPORT = """# Results, March

| Model | Rate |
|---|---|
| heron | 50% |

Task | Result | Notes
:--- | :---: | ---
`a__b` | **pass** | "x \\| y
[c](https://example.org/c) | ❌
**Total** | 1/2 |

That is all.
"""


def test_a_markdown_report(reader):
    assert reader.outcomes(REPORT) == ["a__b passed", "c failed"]
    assert "table at line 3" in reader.warned


def test_two_markdown_tables_of_the_same_tasks_do_not_merge(reader):
    assert "second table of the same tasks" in reader.fault(REPORT * 2).message


def test_a_report_beside_the_results_that_it_shows_is_passed_over(reader):
    files = {"README.md": REPORT, "results.csv": "task,passed\na,1\n"}
    assert reader.outcomes(as_zip(files)) == ["a passed"]
    assert "passed over 1 file: 'README.md'" in reader.warned


def test_a_markdown_table_inside_a_cell_changes_nothing(reader):
    assert reader.outcomes('task,passed,notes\na,1,"x | y\n---|---\n"\n') == ["a passed"]


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        ("task,reward\na,1\n", "passed"),
        ("task,status,reward\na,success,0\n", "failed"),
        ("task,passed,reward\na,yes,-7\n", "passed"),
    ],
)
def test_a_reward_is_the_score_where_there_is_no_verdict(reader, content, outcome):
    assert reader.outcomes(content) == [f"a {outcome}"]


def test_scores_on_another_scale(reader):
    content = "task,score\na,10\nb,7.5\nc,50%\n"
    assert "--scale" in reader.refusal(content).faults[0].message
    assert [r.score for r in reader.records(content, scale=Scale(0, 10))] == [1, 0.75, 0.5]


@pytest.mark.parametrize("pack", [str, lambda text: as_zip({"a/b.csv": text})])
def test_chosen_columns_outrank_guesses(reader, pack):
    content = "Set,Case,task,Did it work,passed,Took (ms),cost,a,b\nx,7,?,no,yes,1500,9,1,2\n"
    columns = {"task": ["set", "Case"], "outcome": ["Did it work"], "wall_seconds": ["Took (ms)"]}
    columns |= {"cost_usd": [""], "output_tokens": ["a", "b"]}
    (r,) = reader.records(pack(content), columns=columns)
    assert (r.task, r.outcome.word, r.wall_seconds) == ("x/7", "failed", 1.5)
    assert (r.cost_usd, r.output_tokens) == (None, 3)


def test_a_chosen_column_may_lie_inside_an_object(reader):
    content = as_lines([{"instance_id": "a", "test_result": {}, "report": {"resolved": True}}])
    assert "--column outcome=report.resolved" in reader.refusal(content).message
    assert reader.outcomes(content, columns={"outcome": ["report.resolved"]}) == ["a passed"]


@pytest.mark.parametrize("field", ["task", "outcome", "turns"])
def test_a_chosen_column_must_be_there(reader, field):
    cause = reader.fault("task,passed\na,1\nb,0\n", columns={field: ["Case"]}).message
    assert cause.startswith(f"has no column 'Case', which was chosen for {field}")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            {"input_tokens": 5, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 4},
            (99, 90, 4, None),
        ),
        ({"input_tokens": 500, "cache_read_input_tokens": 90}, (590, 90, None, None)),
        ({"prompt_tokens": 500, "cache_read_input_tokens": 90}, (500, 90, None, None)),
        ({"input_tokens": 500, "cache_read_tokens": 90}, (500, 90, None, None)),
        ({"input_tokens": 5, "cache_read_tokens": 90}, (95, 90, None, None)),
        (
            {"input_tokens": 500, "cache_read": 90, "output_tokens": 1, "tokens": 591},
            (590, 90, None, 1),
        ),
        ({"input_tokens": 5, "cache_read": 90, "output_tokens": 1, "tokens": 6}, (95, 90, None, 1)),
        ({"usage": {"input_tokens": 5, "cache_read_input_tokens": 90}}, (95, 90, None, None)),
        ({"tokens": {"input": 5, "output": 2}}, (5, None, None, 2)),
        ({"output_tokens": 50, "reasoning_tokens": 20}, (None, None, None, 50)),
        ({"output_tokens": 50, "thinking_tokens": 200}, (None, None, None, 250)),
        (
            {"input_tokens": 1, "output_tokens": 50, "reasoning_tokens": 20, "total_tokens": 71},
            (1, None, None, 70),
        ),
    ],
)
def test_input_includes_the_cache_and_output_the_thinking(reader, given, expected):
    (r,) = reader.records(as_lines([{"task": "a", "passed": True} | given]))
    assert (r.input_tokens, r.cached_tokens, r.cache_write_tokens, r.output_tokens) == expected


def test_one_row_shows_how_the_whole_file_counts_its_cache(reader):
    content = "task,passed,input_tokens,cache_read\n" + "a,1,500,90\n" * 600 + "b,1,5,90\n"
    assert reader.records(content)[0].input_tokens == 590
    assert "Added 'cache_read' to 'input_tokens'" in reader.warned


@pytest.mark.parametrize(
    ("given", "field", "value"),
    [
        ({"toolCalls": {"Read": 3, "Edit": 1}}, "tool_calls", 4),
        ({"tool_calls": [{"name": "read"}]}, "tool_calls", 1),
        ({"cost_usd": float("nan")}, "cost_usd", None),
        ({"turns": [{"role": "user"}]}, "turns", None),
        ({"cost": "low"}, "cost_usd", None),
        ({"trial": "prune__x7"}, "attempt", None),
    ],
)
def test_an_odd_optional_column_refuses_nothing(reader, given, field, value):
    (record,) = reader.records(as_lines([{"task": "a", "passed": True} | given]))
    assert getattr(record, field) == value


def test_one_odd_cell_among_good_ones_is_a_fault(reader):
    assert (
        reader.fault("task,passed,cost\n" + "a,1,low\n" + "b,1,\n" * 600 + "c,1,2\n").place
        == "row 2"
    )


@pytest.mark.parametrize(
    ("name", "last", "cost"), [("total_cost", 3, None), ("total_cost", 4, 3), ("cost", 3, 3)]
)
def test_a_runs_total_cost_in_every_row_is_not_each_attempts(reader, name, last, cost):
    rows = "a,heron,1,3\n" * 300 + "a,wren,1,7\n" * 300 + f"b,heron,1,{last}\n"
    assert reader.records(f"task,model,passed,{name}\n{rows}")[0].cost_usd == cost


def test_the_same_table_twice_is_pointed_out(reader):
    assert len(reader.records(as_zip(dict.fromkeys(["a.csv", "b.csv"], "task,passed\na,1\n")))) == 2
    assert "'b.csv' is the same as 'a.csv'" in reader.warned
