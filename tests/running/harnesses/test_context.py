"""A profile's context, as each real harness hands it to the model. Only the model is scripted."""

import re

import pytest

from heldout.faults import Refused
from heldout.running.harnesses import Context, find_harness
from heldout.running.harnesses.context import CONTEXT
from tests.fixtures.sandboxes import need_program
from tests.fixtures.scripted_server import OPENAI_MODEL, Call, in_turn, shell
from tests.running.harnesses.alone import PROGRAMS
from tests.running.harnesses.test_in_images import profile
from tests.running.small_suites import HEADER, RUN, samples, task, write


def skill(name, description):
    return f"---\nname: {name}\ndescription: {description}\n---\nNow we push the tag twice.\n"


FOLDER = {
    "CLAUDE.md": "\ufeffOUR-RULE: follow @style.md and read docs/sums.md first.\r\n",
    "style.md": "OUR-STYLE",
    "docs/sums.md": "OUR-DOC: sums are always written with a plus sign.",
    "skills/release/SKILL.md": skill("release", "OUR-SKILL for releases."),
    "skills/lint/SKILL.md": skill("lint", "OUR-LINT for style."),
    # The guard takes these away, where it finds them.
    "conftest.py": "raise SystemExit",
}
OWN = {
    **dict.fromkeys(["AGENTS.md", "CLAUDE.md", "GEMINI.md"], "ITS-RULE"),
    "docs/sums.md": "ITS-DOC",
    **{f".{it}/skills/lint/SKILL.md": skill("lint", "ITS-LINT") for it in ("agents", "claude")},
    "add.py": "print(2 - 3)\n",
}
OURS = {"OUR-RULE", "OUR-STYLE", "OUR-SKILL", "OUR-LINT"}


def marks(text):
    return set(re.findall(r"(?:OUR|ITS)-[A-Z]+", text))


def look_and_fix(request):
    """Finds the docs only by what the request says."""
    told = re.search(r"read and search are in (\S+):", request.text)
    read = f"cat {told[1]}/docs/sums.md" if told else "true"
    return shell(f"{read}; cat docs/sums.md; sed -i s/-/+/ add.py")(request)


@pytest.mark.slow
def test_each_harness_gets_it_in_the_profile_that_has_it(bubblewrap, site, scripted_server):
    list(map(need_program, PROGRAMS.values()))
    ids = [f"{name}-{arm}" for name in PROGRAMS for arm in ("with", "without")]
    profiles = "".join(
        f'[[profiles]]\nid = "{id}"\nmodel = "made-up"\nharness = "{id.rpartition("-")[0]}"\n'
        f'settings.model = "openai-api/scripted/{id}"\n'
        + 'context = "ours"\n'
        * id.endswith("with")
        for id in ids
    )
    files = {"suite.toml": HEADER + task("sum"), "profiles.toml": profiles}
    files["tasks/sum/grader/test.sh"] = 'test "$(python3 add.py)" = 5'
    write(site.folder / "small", files)
    write(site.folder / "small/tasks/sum/environment", OWN)
    write(site.folder / "small/ours", FOLDER)
    scripted_server.script = in_turn(look_and_fix, "Fixed.")
    site.env.update(scripted_server.env)
    site.run(*RUN, timeout=600)

    seen, expected = {}, {}
    for id in ids:
        first, last = (r for r in scripted_server.requests if r.model == id)
        text = str(first.body)
        if id.startswith("codex"):  # It lists a skill by its name and its file alone.
            for name, mark in {
                "release": "OUR-SKILL",
                "lint-context": "OUR-LINT",
                "lint": "ITS-LINT",
            }.items():
                text = text.replace(f"/{name}/SKILL.md", f" {mark} ")
        seen[id] = marks(text), marks(last.last)
        ours = (OURS, {"OUR-DOC"}) if id.endswith("with") else (set(), set())
        expected[id] = {"ITS-RULE", "ITS-LINT", *ours[0]}, {"ITS-DOC", *ours[1]}
    assert seen == expected
    logged = samples(site.folder / "out")
    for id in ids:
        score = logged[id, "sum"].scores["heldout"].metadata
        assert (score["outcome"], re.findall(r"\+\+\+ (.*)", score["diff"])) == (
            "passed",
            ["b/add.py"],
        )
        assert bool(score.get("context_opened")) == id.endswith("with")


def test_direct_takes_only_what_it_can_use(bubblewrap, site, scripted_server):
    files = {"suite.toml": HEADER + task("q", "answers.right = 42"), "ours/docs/a.md": "OUR-DOC"}
    files["profiles.toml"] = profile("direct", 'context = "ours"')
    write(site.folder / "small", files | {"ours/AGENTS.md": "OUR-RULE"})
    site.env.update(scripted_server.env)
    assert "docs/a.md would have no effect on direct" in site.run(*RUN).stderr
    write(site.folder / "small", {"ours/AGENTS.md": "OUR-RULE @docs/a.md"})
    site.run(*RUN, check=True)
    assert [marks(request.text) for request in scripted_server.requests] == [
        {"OUR-RULE", "OUR-DOC"}
    ]


@pytest.fixture
def context(tmp_path):
    return Context.read(write(tmp_path / "ours", FOLDER), ())


def test_react_and_a_command_get_it(drive, bubblewrap, scripted_server, context):
    opening = Call("docs", {"query": "skills/release/SKILL.md"})
    scripted_server.script = in_turn(Call("docs", {"query": "plus"}), opening, "Done.")
    react = find_harness("react", bubblewrap, tools=["docs"], context=context)
    drive(react, "Work.", context=context)
    texts = [request.text for request in scripted_server.requests]
    assert marks(texts[0]) == OURS
    assert context.was_read(texts[:1]) == ["CLAUDE.md"]
    assert context.was_read(texts[:2]) == ["CLAUDE.md", "docs/sums.md"]
    assert "push the tag twice" in texts[2]

    command = find_harness(
        "command", bubblewrap, settings={"command": ["cat", "$AGENT_CONTEXT/style.md"]}
    )
    assert drive(command, "Work.", context=context)[0] == ["OUR-STYLE"]
    with pytest.raises(Refused, match="could not open the context's conftest"):
        find_harness("react", bubblewrap, context=context)


@pytest.mark.slow
def test_gemini_clis_own_tools_reach_it(drive, bubblewrap, scripted_server, context):
    scripted_server.script = in_turn(
        Call("read_file", {"file_path": f"{CONTEXT}/docs/sums.md"}),
        Call("activate_skill", {"name": "release"}),
        "Done.",
    )
    drive(find_harness("gemini-cli", bubblewrap), "Work.", context=context, model=OPENAI_MODEL)
    doc, opened = scripted_server.requests[-1].tool_results
    assert "OUR-DOC" in doc
    assert "push the tag twice" in opened


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no folder"),
        ({"AGENTS.md": " "}, "is empty"),
        ({"big": "x" * 21 * 2**20}, "too large"),
        ({"AGENTS.md": "Hi", "docs/.env": ""}, "must stay hidden"),
        ({"skills/a/SKILL.md": "No front matter"}, "must start with its `name:`"),
    ],
)
def test_a_faulty_folder_is_refused_by_name(tmp_path, files, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        Context.read(write(tmp_path / "ours", files), ())
    assert "ours" in str(refusal.value)


def test_a_link_is_followed_unless_it_leads_to_what_is_hidden(tmp_path):
    write(tmp_path, {"ours/AGENTS.md": "Hi", "docs/a.md": "A", "tasks/a/answer": "42"})
    (tmp_path / "ours/docs").symlink_to("../docs")
    assert Context.read(tmp_path / "ours", [tmp_path / "tasks"]).files["docs/a.md"] == b"A"
    (tmp_path / "docs/more").symlink_to("../tasks/a")
    with pytest.raises(Refused, match="must stay hidden"):
        Context.read(tmp_path / "ours", [tmp_path / "tasks"])
