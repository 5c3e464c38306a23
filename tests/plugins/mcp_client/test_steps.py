"""What another plugin builds on: contributed servers, and the `mcp` step."""

import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import taskp
from taskp import Executor, Input, Request, Skill, Slot, Step, TaskpError, Template, Value, hookimpl
from taskp_mcp_client import Server
from taskp_mcp_client.arguments import arguments_of
from taskp_mcp_client.names import action_name, model_name


def run_flow(project, fake, calls, inputs=None, *, lanes=False, quirks=()):
    def plan(skill, workspace):
        return [
            Step(
                kind="mcp",
                data={"server": "extra", "tool": tool},
                template=taskp.compile_text(workspace, skill, text, 1),
                lane=(0, at) if lanes else None,
            )
            for at, (tool, text) in enumerate(calls)
        ]

    class Plugin:
        @hookimpl
        def taskp_executors(self):
            yield Executor(name="flow", plan=plan)

        @hookimpl(optionalhook=True)
        def taskp_mcp_servers(self, workspace):
            settings = {"command": sys.executable, "args": fake.args(*quirks)}
            yield Server(
                "extra", workspace.global_scope, project.home / "x", settings, listed=False
            )

    workspace = project.workspace(plugins={"flow": Plugin()})
    assert not taskp.all_listings(workspace, "extra")
    skill = Skill(
        ref="flow",
        scope=workspace.global_scope,
        path=project.home / "x",
        mode="flow",
        syntax="braces",
        inputs=[Input(name=name, required=False) for name in ("word", "n", "absent")],
    )
    return taskp.execute(Request(skill=skill, inputs=inputs or {}), workspace)


def test_rendered_arguments_take_the_types_of_the_schema(project, fake):
    text = """{"text": "{{n}}", "count": "{{n}}", "note": "{{absent}}", "loud": "true",
        "tags": ["<{{word}}>", "{{absent}}", "{{n}}"]}"""
    result = run_flow(project, fake, [("echo", text)], {"word": '", "x": "', "n": "5"})
    sent = {"text": "5", "count": 5, "loud": True, "tags": ['<", "x": ">', "5"]}
    assert json.loads(result.output) == sent


@pytest.mark.parametrize("quirk", ["", "no-ping", "modern"])
def test_the_steps_of_one_run_share_one_server(project, fake, quirk):
    assert run_flow(project, fake, [("count", "{}")] * 3, quirks=[quirk]).output == "1\n2\n3\n"
    assert not fake.alive()


def test_steps_side_by_side_each_get_a_server(project, fake):
    result = run_flow(project, fake, [("pid", "{}")] * 2, lanes=True, quirks=["meet"])
    assert len(set(result.output.split())) == 2


def test_a_mistyped_tool_gets_the_nearest_name(project, fake):
    assert run_flow(project, fake, [("ecko", "{}")]).error.hint == 'did you mean "echo"?'


def test_arguments_that_are_no_object_are_refused_before_any_step(project, fake):
    with pytest.raises(TaskpError, match="must be a JSON object"):
        run_flow(project, fake, [("pid", "{}"), ("echo", "[]")])
    assert not fake.seen("start")


@given(st.text(), st.text())
def test_a_value_never_becomes_json_syntax(whole, piece):
    step = Step(kind="mcp", template=Template.literal(""))
    parts = ['{"a": "', Slot("a", whole), '", "b": ["-', Slot("b", piece), '-"]}']
    values = {"a": Value(whole, whole), "b": Value(piece, piece)}
    sent = arguments_of(step, parts, values, {"properties": {"a": {"type": "string"}}})
    assert sent == {"a": whole, "b": [f"-{piece}-"]}


NAMES = st.text("ab_.-: é1", min_size=1, max_size=5) | st.text("x", min_size=55, max_size=80)


@given(st.sets(st.tuples(NAMES, NAMES), max_size=30))
def test_names_stay_unique_and_within_what_models_accept(pairs):
    names = {model_name(server, tool) for server, tool in pairs}
    assert len(names) == len(pairs)
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in names)
    tools = {tool for _, tool in pairs}
    assert len({action_name(tool) for tool in tools}) == len(tools)
