"""What is offered, under which names and schemas."""

import random
import re
import sys

import pytest

from taskp_mcp_server.names import Selection, marked_name, wire_name

INVALID_PARAMS = -32602
TASK = """
    ---
    description: Manage tasks
    actions:
      add:
        description: Add a task
        inputs: [{name: title, message: "Title?"}]
      list: {description: List tasks}
      purge: {description: Remove all, serve: false}
    ---
    ## action:add
    ```bash
    echo added {{title}}
    ```
    ## action:list
    ```bash
    echo none
    ```
    ## action:purge
    ```bash
    touch purged
    ```
"""
SOURCE = """
    import dataclasses
    from taskp import Listing, SkillSource, find_skill, hookimpl

    def find(workspace, name):
        if name not in (None, "far"):
            return
        echo = find_skill(workspace, "echo")
        def load(running):
            leaf = dataclasses.replace(echo, ref="far:group:echo", arguments="verbatim")
            group = dataclasses.replace(echo, ref="far:group", actions={"echo": leaf})
            settings = {"imported": True}
            return dataclasses.replace(echo, ref="far", actions={"group": group}, settings=settings)
        yield Listing(name="far", scope=echo.scope, path=echo.path, load=load)

    @hookimpl
    def taskp_skill_sources():
        yield SkillSource(name="far", find=find)

    @hookimpl
    def taskp_prepare_run(run):
        run.notify(repr(list(run.request.arguments)), "warning")
"""
TOOLS = '''
    from taskp import TaskpError, Tool, hookimpl

    def add(a: int, b: int = 1) -> dict:
        """Add two numbers."""
        if a < 0:
            raise TaskpError("too small")
        return {"sum": a + b}

    @hookimpl
    def taskp_tools():
        yield Tool(name="add", function=add, read_only=True,
                   serve=lambda workspace: (workspace.cwd / "on").exists())
        yield Tool(name="private", function=add)
'''


def test_inputs_become_a_schema_and_pass_the_command_lines_checks(project, serve, skill):
    head = """
        inputs:
          - {name: target, type: select, message: "Where?", choices: [staging, production]}
          - {name: count, type: integer, default: 2}
          - {name: tag, validate: "^v", required: false}
          - {name: region, env: REGION}
          - {name: fast, type: confirm, default: no}
          - {name: data, type: json, required: false}
          - {name: 名前, required: false}
    """
    step = "echo {{target}} {{count}} {{region}} {{fast}} {{tag}} {{data}} {{名前}}"
    skill("deploy", step, head=head)
    client = serve(env={"REGION": "eu"})
    assert client.tools()["deploy"] == {
        "name": "deploy",
        "description": "About deploy",
        "inputSchema": {
            "type": "object",
            "additionalProperties": False,
            "required": ["target"],
            "properties": {
                "target": {
                    "type": "string",
                    "description": "Where?",
                    "enum": ["staging", "production"],
                },
                "count": {"type": "integer", "default": 2},
                "tag": {"type": "string", "pattern": "^v"},
                "region": {"type": "string"},
                "fast": {"type": "boolean", "default": False},
                "data": {},
                wire_name("名前"): {"type": "string"},
            },
        },
    }
    given = {"target": "staging", "fast": True, "tag": "v$(touch x)", "data": "a", "count": None}
    reply = client.call("deploy", given | {wire_name("名前"): "é"})
    assert reply.text == 'staging 2 eu true v$(touch x) "a" é\n'
    for arguments, complaint in [
        ({"target": "moon"}, 'target: "moon" is not one of staging, production'),
        ({"target": "staging", "count": 1.5}, 'count: "1.5" is not a whole number'),
        ({"target": "staging", "tag": "1"}, 'tag: "1" does not match ^v'),
        ({"target": "staging", "TARGET": "production"}, "target is given twice"),
        ({"targte": "staging"}, 'did you mean "target"?'),
        ({}, 'missing input: target\nhint: pass the parameter "target".'),
    ]:
        reply = client.call("deploy", arguments)
        assert reply.failed and complaint in reply.text
    assert not (project.root / "x").exists()


def test_hidden_and_broken_skills_are_neither_listed_nor_callable(project, serve, skill):
    project.skill("task", TASK)
    skill("private", "touch purged", head="serve: false")
    skill("broken", "echo {{nothing}}")
    client = serve()
    assert list(client.tools()) == ["task__add", "task__list"]
    assert client.call("task__add", {"title": "a  b"}).text == "added a  b\n"
    for name in ["private", "PRIVATE", "task__purge", "task:purge", "task", "broken", "../task"]:
        assert client.call(name) == INVALID_PARAMS
    assert not (project.root / "purged").exists()
    assert "broken is not offered" in client.close()


def test_allow_narrows_deny_wins_and_a_slip_is_reported(project, serve, skill):
    project.skill("task", TASK)
    for name in ["db-dump", "db-drop", "other"]:
        skill(name, "echo ran")
    client = serve("--allow", "task,db-*", "--deny", "*drop", "--deny=task__list", "--deny=othre")
    assert list(client.tools()) == ["db-dump", "task__add"]
    assert client.call("db-drop") == client.call("other") == INVALID_PARAMS
    assert "--deny othre matches no skill or tool" in client.close()


def test_imported_skills_need_allowing_and_may_take_free_arguments(project, serve, skill):
    skill("echo", "echo hi")
    project.plugin("far", SOURCE)
    client = serve()
    assert list(client.tools()) == ["echo"]
    assert client.call("far__group__echo") == INVALID_PARAMS
    client = serve("--allow", "far:*")
    (tool,) = client.tools().values()
    assert (tool["name"], tool["title"]) == ("far__group__echo", "far:group:echo")
    assert tool["inputSchema"]["properties"]["arguments"]["type"] == "array"
    assert "['-l', 'a b']" in client.call(tool["name"], {"arguments": ["-l", "a b"]}).text
    assert "array of strings" in client.call(tool["name"], {"arguments": "-l"}).text


def test_awkward_names_are_unique_and_each_reaches_its_own_skill(project, serve, skill):
    project.skill("task", TASK)
    names = ["a.b", "a_b", "x" * 70, "x" * 71, "配備", "task__list"]
    for name in names:
        skill(name, f"echo {name}")
    client = serve()
    tools = client.tools()
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in tools)
    outputs = {client.call(name).text for name in tools if name != "task__add"}
    assert outputs == {f"{name}\n" for name in [*names, "none"]}
    assert client.call("task__list").text == "none\n"
    client = serve("--compact")
    listed = dict(
        line.split(": About ") for line in client.call("list").text.split("\n") if "About" in line
    )
    assert sorted(listed.values()) == sorted(names)
    for called, name in listed.items():
        assert client.call("run", {"skill": called}).text == f"{name}\n"


@pytest.mark.skipif(sys.platform == "darwin", reason="its file names are always UTF-8")
def test_a_folder_whose_name_is_not_utf8_does_not_end_the_session(project, serve):
    project.skill("caf\udce9", "---\ndescription: Brew\n---\n```bash\nfalse\n```\n")
    client = serve()
    (name,) = client.tools()
    assert "exit status 1" in client.call(name, _meta={"progressToken": 1}).text


def test_any_name_can_be_sent_and_denied():
    chance = random.Random(4)
    refs = {"".join(chance.choices("aB_-.é :", k=chance.randint(1, 80))) for _ in range(500)}
    assert len({marked_name(ref) for ref in refs}) == len(refs)
    for ref in refs:
        assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", wire_name(ref))
        assert not Selection(["*"], [wire_name(ref)]).admits(ref)
        assert not Selection(["*"], [ref.upper()]).admits(f"{ref}:action")


def test_edits_are_announced_and_take_effect_at_once(project, serve, skill, version):
    skill("first", "echo one")
    client = serve(version=version)
    if version == "2026-07-28":
        client.begin("subscriptions/listen", notifications={"toolsListChanged": True})
        client.notification("notifications/subscriptions/acknowledged")
    else:
        assert client.greeting["capabilities"]["tools"] == {"listChanged": True}
    assert list(client.tools()) == ["first"]
    skill("second", "echo new")
    client.notification("notifications/tools/list_changed")
    skill("third", "echo newer")
    assert client.call("third").text == "newer\n"
    skill("first", "echo two")
    assert client.call("first").text == "two\n"
    skill("first", "echo two", head="serve: false")
    assert client.call("first") == INVALID_PARAMS
    project.config("[hooks]\non_success = 'touch hooked'", at=project.home)
    assert not client.call("second").failed and (project.root / "hooked").exists()
    project.config("[hooks", at=project.home)
    assert "invalid TOML" in client.call("second").text
    project.config("", at=project.home)
    assert list(client.tools()) == ["second", "third"]
    client.close()


def test_a_plugins_tool_is_offered_where_it_says(project, serve):
    project.plugin("adder", TOOLS)
    client = serve()
    assert client.tools() == {}
    project.write("on", "")
    client.notification("notifications/tools/list_changed")
    (tool,) = client.tools().values()
    assert tool["description"] == "Add two numbers." and tool["annotations"]["readOnlyHint"]
    assert client.call("add", {"a": 2})["structuredContent"] == {"sum": 3}
    assert client.call("add", {"a": -1}).failed and client.call("add", {"a": "x"}).failed
    assert client.call("private", {"a": 1}) == client.call("bash") == INVALID_PARAMS


def test_compact_lists_shows_and_runs_only_what_is_offered(project, serve, skill):
    project.skill("task", TASK)
    for number in range(105):
        skill(f"s{number:03}", "echo ran")
    client = serve("--compact", "--deny", "s000")
    assert list(client.tools()) == ["list", "show", "run"]
    assert client.call("list").text.endswith("[6 more; call list with offset 100]")
    actions = "task:add: Add a task\ntask:list: List tasks"
    assert client.call("list", {"offset": 104}).text == actions
    assert client.call("list", {"query": "TASK"}).text == actions
    assert client.call("show", {"skill": "task"}).text == actions
    assert '"required": ["title"]' in client.call("show", {"skill": "task:add"}).text
    assert client.call("run", {"skill": "task:add", "inputs": {"title": "x"}}).text == "added x\n"
    for name in ["s000", "task:purge"]:
        for tool in ["show", "run"]:
            assert f'no tool named "{name}"' in client.call(tool, {"skill": name}).text
    for arguments in [
        {},
        {"skill": 1},
        {"skill": "s001", "inputs": []},
        {"skill": "s001", "yes": 1},
    ]:
        assert client.call("run", arguments).failed
    assert client.call("s001") == INVALID_PARAMS
