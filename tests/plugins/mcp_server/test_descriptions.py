"""What the server tells a client besides its tools' inputs: hints, prompts and resources."""

import pytest

from taskp_mcp_server.parameters import _portable

REVIEW = """
    ---
    description: Review a file
    mode: agent
    inputs: [{name: focus, message: What to look for}]
    context: [{type: file, path: a.txt}]
    output_schema: {type: object, properties: {ok: {type: boolean}}, required: [ok]}
    ---
    Review it for {{focus}}.
"""
TOOL = """
    from taskp import Tool, hookimpl

    @hookimpl
    def taskp_tools():
        yield Tool(name="half", function=half, serve=lambda workspace: True)

    def half(n: int) -> dict:
        return {"half": 1 / n}
"""


def test_instructions_and_hints(project, serve, skill):
    skill("look", "ls", head="read_only: true")
    skill("plain", "echo confirm")
    skill("risky", "confirm|true", head="read_only: true")
    skill("taskp_wait", "true")
    client = serve()
    assert "taskp_wait" in client.greeting["instructions"]
    look, plain, risky, renamed = client.tools().values()
    assert look["annotations"] == {"readOnlyHint": True} and "annotations" not in plain
    assert risky["annotations"] == {"readOnlyHint": False, "destructiveHint": True}
    assert not client.call(renamed["name"]).failed


def test_an_agent_skill_has_an_output_schema_and_is_a_prompt(project, serve, model, version):
    project.skill("review", REVIEW)
    project.skill("hooked", "---\nmode: agent\nhooks: {before: 'false'}\n---\nGo.")
    project.write("a.txt", "the content")
    model.script('{"ok": true}')
    client = serve(version=version)
    assert client.tools()["review"]["outputSchema"]["required"] == ["ok"]
    assert client.call("review", {"focus": "bugs"})["structuredContent"] == {"ok": True}

    (prompt,) = client.request("prompts/list")["result"]["prompts"]
    assert prompt["arguments"] == [
        {"name": "focus", "description": "What to look for", "required": True}
    ]
    got = client.request("prompts/get", name="review", arguments={"focus": "typos"})["result"]
    text, context = (message["content"]["text"] for message in got["messages"])
    assert text == "Review it for typos." and "the content" in context
    assert "missing input" in client.request("prompts/get", name="review")["error"]["message"]
    assert "no prompt" in client.request("prompts/get", name="hooked")["error"]["message"]
    assert len(model.requests) == 1


def test_docs_pages_are_resources(project, serve):
    project.write(
        "tasak.yaml",
        "apps_config: {enabled_apps: [guide]}\nguide: {type: docs, meta: {directory: d}}",
    )
    for number in range(201):
        project.write(f"d/sub/p{number:03}.md", f"# Page {number}\n")
    project.write("private.md", "# Private")
    client = serve()
    first = client.request("resources/list")["result"]
    (last,) = client.request("resources/list", cursor=first["nextCursor"])["result"]["resources"]
    assert (last["uri"], last["description"]) == ("taskp://docs/guide/sub/p200", "Page 200")
    (page,) = client.request("resources/read", uri=last["uri"])["result"]["contents"]
    assert page["text"] == "# Page 200\n"
    assert "error" in client.request("resources/read", uri="taskp://docs/guide/../private")
    denied = serve("--deny", "guide")
    assert denied.request("resources/list")["result"]["resources"] == []
    assert "error" in denied.request("resources/read", uri=last["uri"])


def test_a_plugins_tool_gets_hooks_and_history(project, serve):
    project.plugin("half", TOOL)
    project.config("[hooks]\non_failure = 'echo $TASKP_SKILL_REF >>failed'", at=project.home)
    client = serve()
    good, bad = client.call("half", {"n": 2}), client.call("half", {"n": 0})
    assert good["structuredContent"] == {"half": 0.5} and bad.failed
    assert (project.root / "failed").read_text() == "half\n"
    listed = project.run("runs").out
    assert good.run_id in listed and bad.run_id in listed


@pytest.mark.parametrize(
    ("pattern", "portable"),
    [
        *((p, True) for p in [r"^v\d+\.\d+$", r"^[a-z0-9_\-]{1,9}(?:x|y)*?$", r"[^/]+", r"\bx"]),
        *((p, False) for p in [r"(?i)\Av\d+", r"a\Z", r"(?P<n>a)", r"a{,3}", r"a++", r"a\-b"]),
        *((p, False) for p in [r"[]a]", r"[\w-.]", r"a{", r"\_"]),
    ],
)
def test_a_pattern_that_javascript_reads_differently_is_only_described(pattern, portable):
    schema = _portable({"pattern": pattern})
    assert schema == {"pattern": pattern} if portable else pattern in schema["description"]


def test_a_skipped_run_says_so_and_a_skill_with_deny_rules_is_no_prompt(project, serve, skill):
    project.write("in", "x")
    skill("build", "cp in out", head="sources: [in]\noutputs: [out]")
    project.skill("limited", "---\nmode: agent\ndisallowed-tools: Bash(rm:*)\n---\nGo.")
    client = serve()
    assert "succeeded" in client.call("build").text
    assert client.call("build").text == "build was skipped, so no step ran: up to date."
    assert client.request("prompts/list")["result"]["prompts"] == []
