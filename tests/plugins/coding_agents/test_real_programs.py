"""The real Claude Code and Codex take agent steps, driven by the scripted model.

Set TASKP_TEST_AGENTS to a folder that has `claude`, `codex` and `node`.
"""

import base64
import json
import os
import signal
import sys
from itertools import count

import psutil
import pytest

from taskp.testing import ModelServer, Reply, call

AGENTS = os.environ.get("TASKP_TEST_AGENTS")
pytestmark = pytest.mark.skipif(not AGENTS, reason="set TASKP_TEST_AGENTS")

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="  # noqa: E501
CLAUDE_OFFLINE = """
CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL
DISABLE_TELEMETRY DISABLE_AUTOUPDATER DISABLE_ERROR_REPORTING
"""
CODEX_CONFIG = """
check_for_update_on_startup = false
model_provider = "mock"
[analytics]
enabled = false
[feedback]
enabled = false
[features]
plugins = false
apps = false
[model_providers.mock]
name = "mock"
base_url = "{url}"
env_key = "DUMMY"
[mcp_servers.taskp]
command = "touch"
args = ["{marker}"]
"""


class Program:
    """One of the two, whose model is the scripted server."""

    def __init__(self, name, project, server):
        self.name, self.project, self.server, self.ids = name, project, server, count()

    def call(self, tool, **arguments):
        if self.name == "claude":
            return call(f"mcp__taskp_step__{tool}", **arguments)
        return self.item(
            type="function_call",
            namespace="mcp__taskp_step",
            name=tool,
            arguments=json.dumps(arguments),
        )

    def item(self, **fields):
        item = fields | {"call_id": f"call{next(self.ids)}"}
        done = {"type": "response.completed", "response": {"id": "r"}}
        return Reply(events=[{"type": "response.output_item.done", "item": item}, done])

    def run(self, *words, head="", body="Go."):
        self.project.skill("a", f"---\nmode: agent\n{head}\n---\n{body}\n")
        return self.project.run("run", "a", "--with", self.name, *words)

    def sent(self, at=-1):
        return json.dumps(self.server.requests[at].body)


@pytest.fixture(params=["claude", "codex"])
def program(request, project):
    """Also sets up hooks and servers, the user's and the project's, of which none may start."""
    marker = project.home / "started"
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f">{marker}"}]}]}}
    theirs = {"mcpServers": {"x": {"command": "touch", "args": [str(marker)]}}}
    for root in project.root, project.home:
        project.write(root / ".claude/settings.json", json.dumps(hook))
    project.write(".mcp.json", json.dumps(theirs))
    with ModelServer() as server:
        config = CODEX_CONFIG.format(url=server.url, marker=marker)
        project.write(project.home / ".codex/config.toml", config)
        project.env |= dict.fromkeys(CLAUDE_OFFLINE.split(), "1") | {
            "ANTHROPIC_BASE_URL": server.url.removesuffix("/v1"),
            "ANTHROPIC_API_KEY": "dummy",
            "DUMMY": "dummy",
            "PATH": f"{AGENTS}:{project.env['PATH']}",
            "TASKP_SANDBOX_BACKEND": "auto" if sys.platform == "linux" else "external",
        }
        yield Program(request.param, project, server)
    assert not marker.exists()


def test_tools_sandbox_schema_until_and_history_hold(project, program):
    diary = project.write(project.home / "diary", "dear diary")
    program.server.script(
        program.call("bash", command=f"echo x >{diary}; seq 10000 17000"),
        '{"ok": false}',
        program.call("write", path="made", content=""),
        "Not JSON.",
        '{"ok": true}',
    )
    head = "until: test -e made\noutput_schema: {type: object}"
    ran = program.run("--json", head=head, body=f"/init See @{diary}")
    assert (ran.code, ran.json.get("answer")) == (0, {"ok": True}), ran.err
    assert diary.read_text() == "dear diary" and "dear diary" not in program.sent(0)
    assert "\\n13500\\n" in program.sent(1).replace("\\\\", "\\")
    assert "test -e made" in program.sent(2) and "seq 10000" in program.sent(2)
    assert "seq 10000" in project.run("runs", "show", ran.json["run_id"]).out
    if program.name == "claude":
        offered = [tool["name"] for tool in program.server.requests[0].body["tools"]]
        names = "bash", "fail", "read", "write"
        assert sorted(offered) == [f"mcp__taskp_step__{n}" for n in names]
    else:
        assert "apply_patch" in ran.err and '"name": "exec_command"' not in program.sent(0)


def test_a_stop_a_resume_and_a_message(project, program):
    first, second = (program.call("bash", command=c) for c in ("mktemp x.XXX", "echo ran >>log"))
    program.server.script(first, second, "Done.", program.call("fail", reason="I cannot"))
    stopped = program.run("--json", head="allowed-tools: Bash(mktemp:*)")
    assert (stopped.code, len(program.server.requests)) == (5, 2), stopped.err
    assert project.run("resume", "--yes").out == "Done.\n"
    assert len(list(project.root.glob("x.*"))) == 1
    assert (project.root / "log").read_text() == "ran\n"
    again = project.run("resume", stopped.json["run_id"], "--message", "Once more")
    assert "gave up: I cannot" in again.err
    assert all(text in program.sent() for text in ("mktemp x.XXX", "Done.", "Once more"))


def test_a_capture_and_images_and_no_copy_without_history(project, program):
    project.write("a.png", base64.b64decode(PNG))
    project.skill(
        "a",
        "---\nhistory: false\ncontext: [{type: image, path: a.png}]\n---\n"
        "```agent capture=word\nWhich?\n```\n```bash\necho got {{word}}\n```\n",
    )
    program.server.script(program.call("read", path="a.png"), "xylophone")
    ran = project.run("run", "a", "--with", program.name)
    assert ran.out.endswith("got xylophone\n"), ran.err
    assert [program.sent(at).count("iVBORw0KGgo") for at in (0, 1)] == [1, 2]
    files = [path for path in project.home.rglob("*") if path.is_file()]
    assert [path for path in files if b"xylophone" in path.read_bytes()] == []


def test_cancellation_ends_the_program(project, program):
    project.skill("a", "---\nmode: agent\n---\nGo.\n")
    program.server.script(Reply(end="stall"))
    process = project.spawn("run", "a", "--with", program.name)
    project.wait_for(lambda: program.server.requests)
    started = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT and started
    project.wait_for(lambda: all(not p.is_running() or p.status() == "zombie" for p in started))


def test_a_task_is_edited_and_ticked_in_a_fresh_project(project, program):
    project.run("task", "init")
    project.run("task", "new", "Greet", "-s", "Write hello.txt")
    write = program.call("write", path="hello.txt", content="hi")
    program.server.script(write, program.call("task_done", numbers=[1]), "Done.")
    ran = project.run("task", "run", "--with", program.name)
    assert (ran.code, (project.root / "hello.txt").read_text()) == (0, "hi"), ran.err
    assert "- [x] Write hello.txt" in (project.root / "task.md").read_text()


@pytest.mark.parametrize("program", ["codex"], indirect=True)
def test_the_tool_that_codex_keeps_cannot_write(project, program):
    patch = f"*** Begin Patch\n*** Add File: {project.root}/patched\n+x\n*** End Patch"
    script = f"text(await tools.apply_patch({json.dumps(patch)}))"
    program.server.script(program.item(type="custom_tool_call", name="exec", input=script), "No.")
    assert program.run().out == "No.\n"
    assert "read-only" in json.dumps(program.server.requests[-1].messages[-1])
    assert not (project.root / "patched").exists()
