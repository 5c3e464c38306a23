"""The real Claude Code and Codex call `taskp serve`, driven by the scripted model.

Set TASKP_TEST_AGENTS to a folder that has `claude`, `codex` and `node`.
"""

import json
import os
import re
import subprocess

import pytest

from taskp.testing import ModelServer, Reply, call

AGENTS = os.environ.get("TASKP_TEST_AGENTS")
pytestmark = pytest.mark.skipif(not AGENTS, reason="set TASKP_TEST_AGENTS")

DEPLOY = """
    ---
    description: Deploy
    inputs: [{name: pw, type: password, env: DEPLOY_PASSWORD}]
    ---
    ```bash
    echo "built ${#TASKP_INPUT_PW}" >>log; sleep 2
    ```
    ```bash
    test -e tried || { touch tried; exit 1; }
    ```
    ```bash confirm
    echo shipped >>log
    ```
"""
QUIET_CLAUDE = [
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
    *("DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "DISABLE_ERROR_REPORTING"),
]
QUIET_CODEX = """
check_for_update_on_startup = false
web_search = "disabled"
model = "scripted"
model_provider = "mock"
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}
model_providers.mock = {{ name = "mock", base_url = "{url}", env_key = "KEY" }}
"""


def operator(make_call, seen):
    """A model that deploys, waits while the run is unfinished, and resumes after a failure."""

    def turn(request):
        if not request.body.get("tools"):
            return "A title"
        conversation = json.dumps(request.messages)
        found = re.findall(r"NOT FINISHED|continues it once|in a terminal", conversation)
        run = re.findall(r"Run ID: (tskp_\w+)", conversation)
        seen.append(found[-1] if found else "start")
        if seen[-1] == "in a terminal" or len(seen) > 20:
            return "Stopped."
        if not run:
            return make_call("deploy")
        name = "taskp_wait" if found[-1] == "NOT FINISHED" else "taskp_resume"
        return make_call(name, run_id=run[-1])

    return turn


def claude(project, server, seen):
    project.run("mcp", "install", "claude")
    config = project.root / ".mcp.json"
    config.write_text(config.read_text().replace('"serve"', '"serve", "--wait", "1"'))
    server.always = operator(lambda name, **given: call(f"mcp__taskp__{name}", **given), seen)
    env = dict.fromkeys(QUIET_CLAUDE, "1")
    env |= {"ANTHROPIC_BASE_URL": server.url.removesuffix("/v1"), "ANTHROPIC_API_KEY": "dummy"}
    return ["claude", "-p", "go", "--mcp-config", config, "--allowedTools", "mcp__taskp"], env


def codex(project, server, seen):
    def make_call(name, **given):
        item = {"type": "function_call", "namespace": "mcp__taskp", "name": name}
        item |= {"call_id": f"call{len(seen)}", "arguments": json.dumps(given)}
        done = {"type": "response.completed", "response": {"id": "r"}}
        return Reply(events=[{"type": "response.output_item.done", "item": item}, done])

    config = project.write(project.home / ".codex/config.toml", QUIET_CODEX.format(url=server.url))
    project.run("mcp", "install", "codex")
    more = '["serve", "--wait", "1"]\nrequired = true\ndefault_tools_approval_mode = "approve"'
    config.write_text(config.read_text().replace('["serve"]', more))
    server.always = operator(make_call, seen)
    # The mode in which Codex asks the least. It must still not accept a form for the user.
    bypass = "--dangerously-bypass-approvals-and-sandbox"
    return ["codex", "exec", "--skip-git-repo-check", bypass, "go"], {"KEY": "dummy"}


@pytest.mark.parametrize("agent", [claude, codex])
def test_an_agent_waits_and_resumes_but_cannot_approve(project, agent):
    project.skill("deploy", DEPLOY)
    seen = []
    with ModelServer() as server:
        argv, env = agent(project, server, seen)
        env = project.env | env | {"DEPLOY_PASSWORD": "hunter2"}
        env["PATH"] = f"{AGENTS}:{env['PATH']}"
        done = subprocess.run(
            argv, cwd=project.root, env=env, input="", capture_output=True, text=True, timeout=200
        )
    assert "Stopped." in done.stdout, (seen, done.stdout, done.stderr[-2000:])
    assert {"NOT FINISHED", "continues it once", "in a terminal"} <= set(seen)
    assert (project.root / "log").read_text() == "built 7\n"
    assert project.run("resume", "--yes", env={"DEPLOY_PASSWORD": "hunter2"}).code == 0
    assert (project.root / "log").read_text() == "built 7\nshipped\n"
