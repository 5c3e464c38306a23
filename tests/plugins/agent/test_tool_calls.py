"""How the loop lists, approves and runs tools."""

import re

import pytest

from taskp.testing import Call, call

TOOLS = """
    from contextlib import contextmanager
    from threading import Barrier

    from taskp import Request, Skill, Tool, ToolSet, Verdict, hookimpl
    from taskp.tools import Image, ToolContext, ToolResult

    both = Barrier(2)
    turns = iter(range(100))

    def meet(who: str):
        both.wait(30)
        return who

    def sub(context: ToolContext):
        run = context.run
        skill = Skill(ref="sub", scope=run.skill.scope, path=run.skill.path, mode="agent",
                      body="A {{literal}} task.")
        return run.child(Request(skill=skill)).output

    @contextmanager
    def odd(run, specs):
        names = ["a.b", "a_b", "a b", "x" * 70, "x" * 71, "bash"]
        yield [Tool(name=n, schema={}, function=lambda _, __, n=n: f"I am {n}") for n in names]
        (run.cwd / "closed").write_text(" ".join(specs))

    @hookimpl
    def taskp_tools():
        yield Tool(name="meet", function=meet, read_only=True)
        yield Tool(name="sub", function=sub, read_only=True)
        yield Tool(name="flood", function=lambda: "start" + "x" * 20_000_000 + "end")
        yield Tool(name="shot", function=lambda: ToolResult("taken", [Image("image/png", "AAAA")]))
        yield Tool(name="plan", function=lambda: None, prompt=lambda run: f"Plan {next(turns)}")
        yield ToolSet(name="odd", open=odd, bare=lambda workspace: ["two"])

    @hookimpl
    def taskp_approve(approval):
        if approval.kind == "tool" and approval.arguments.get("path") == "forbidden":
            return Verdict("deny", "not that one")
"""


@pytest.fixture(autouse=True)
def extra_tools(project):
    project.plugin("extra", TOOLS)


@pytest.mark.parametrize(
    ("head", "offered"),
    [
        ("", ["bash", "read", "write", "fail"]),
        ("tools: []", []),
        ("tools: Read, grep read", ["read", "grep", "fail"]),
    ],
)
def test_the_listed_tools_are_offered(agent, model, head, offered):
    model.script("done")
    assert agent(head=head).code == 0
    assert model.requests[0].tools == offered


def test_a_mistyped_tool_is_refused_before_any_hook(project, agent, model):
    result = agent(head="tools: [read, grpe]\nhooks: {before: touch hooked}")
    assert (result.code, model.requests) == (3, [])
    assert "SKILL.md:3" in result.err and 'did you mean "grep"' in result.err
    assert not (project.root / "hooked").exists()


def test_bad_calls_go_back_to_the_model_and_nothing_runs(project, agent, model):
    bad = [
        call("write", path="ran", content=""),
        Call(name="bash", arguments='{"command": "touch ran'),
        Call(name="bash", arguments='["touch ran"]'),
        Call(name="bash", arguments=""),
    ]
    model.script(bad, "sorry")
    assert agent(head="tools: [bash]").code == 0
    unlisted, malformed, array, missing = model.requests[1].results
    assert unlisted == 'Error: there is no tool "write"; the tools are: bash, fail'
    assert "not JSON" in malformed and "JSON object" in array and "command" in missing
    assert not (project.root / "ran").exists()
    assert model.requests[1].messages[2]["tool_calls"][1]["function"]["arguments"] == "{}"


def test_calls_that_only_read_run_side_by_side(agent, model):
    model.script([call("meet", who="one"), call("meet", who="two")], "done")
    agent(head="tools: [meet]")
    assert model.requests[1].results == ["one", "two"]


def test_a_read_after_a_write_sees_it(agent, model):
    read = call("read", path="f")
    model.script([read, call("bash", command="echo new > f"), read], "done")
    agent()
    before, _, after = model.requests[1].results
    assert before.startswith("Error") and "new" in after


def test_a_huge_result_is_cut_and_says_how_to_get_the_rest(agent, model):
    model.script(call("flood"), "done")
    agent(head="tools: [flood]")
    (result,) = model.requests[1].results
    assert len(result) <= 50_000
    assert re.fullmatch(r"startx+\n\[Cut: .* of 20,000,008 .*smaller part.\]\nx+end", result)


def test_images_follow_all_of_the_turns_results(agent, model):
    model.script([call("shot"), call("shot")], "done")
    agent(head="tools: [shot]")
    *_, first, second, pictures = model.requests[1].messages
    assert [first["role"], second["role"], pictures["role"]] == ["tool", "tool", "user"]
    assert pictures["content"][1]["image_url"]["url"] == "data:image/png;base64,AAAA"


def test_a_tools_prompt_is_taken_afresh_each_turn(agent, model):
    model.script(call("plan"), "done")
    agent(head="tools: [plan]")
    first, second = model.requests
    assert "\nPlan 0\n" in first.system and second.messages[:2] == first.messages
    assert second.results[0].endswith("\nPlan 1")


def test_each_odd_name_reaches_its_own_tool(project, agent, model):
    model.script(lambda request: [call(name) for name in request.tools[1:-1]], "done")
    agent(head="tools: [bash, 'odd:one', two]")
    names = model.requests[0].tools
    assert len(set(names)) == 8 and all(re.fullmatch(r"[\w-]{1,64}", name) for name in names)
    originals = ["a.b", "a_b", "a b", "x" * 70, "x" * 71, "bash"]
    assert model.requests[1].results == [f"I am {name}" for name in originals]
    assert (project.root / "closed").read_text() == "one two"


def test_approve_with_nobody_to_ask_stops_at_a_change_and_allows_reading(project, agent, model):
    project.write("f", "content")
    model.script(call("read", path="f"), call("bash", command="touch ran"))
    result = agent("--approve")
    assert (result.code, model.requests[1].results) == (5, ["content"])
    assert "--yes approves in advance" in result.err
    assert not (project.root / "ran").exists()


def test_yes_answers_approvals_but_not_a_policy(project, agent, model):
    project.write("forbidden", "content")
    model.script([call("bash", command="touch ran"), call("read", path="forbidden")], "done")
    agent("--approve", "--yes")
    assert (project.root / "ran").exists()
    assert model.requests[1].results[1] == "Error: extra denied the call to read: not that one"


def test_a_child_inherits_model_and_approve_and_its_usage_counts(project, agent, model):
    model.script(call("sub"), call("bash", command="touch ran"), "done")
    agent("--approve", head="tools: [sub]")
    model.requests.clear()
    model.script(call("sub"), call("read", path="f"), "from below", "done")
    report = agent("-m", "mock/big", "--json", head="tools: [sub]").json
    assert [request.body["model"] for request in model.requests] == ["big"] * 4
    assert model.requests[1].prompt == "A {{literal}} task."
    assert model.requests[3].results == ["from below\n"]
    assert (report["output"], report["usage"]["input_tokens"]) == ("done\n", 40)
    assert not (project.root / "ran").exists()


def test_no_key_reaches_a_command_or_the_model(project, agent, model):
    keys = {name: f"{name}-0123456789" for name in ("ANTHROPIC_API_KEY", "GROQ_API_KEY")}
    project.write(".env", f"KEY={keys['ANTHROPIC_API_KEY']}\n")
    model.script([call("bash", command="env | grep -c _API_KEY; cat .env")], "done")
    agent(env=keys)
    assert model.requests[1].results == ["0\nKEY=********\n"]


def test_refused_calls_are_told_even_if_the_answer_passes_over_them(agent, model):
    model.script(call("read", path="forbidden"), call("bash", command="make"), "All done!")
    result = agent("--quiet", "--json", head="disallowed-tools: Bash(make)")
    assert (result.code, result.json["refused_calls"]) == (0, ["read forbidden", "bash make"])
    assert result.err == (
        "warning: 2 calls were not approved, so the work may be unfinished:\n"
        "  read forbidden\n  bash make\n"
    )
