"""What the daemon keeps warm: an MCP server, and litellm."""

import itertools
import json
import socket
import sys
from contextlib import contextmanager
from pathlib import Path

from harness import OURS, Failed, Target, row, wait_until

from taskp.testing import ModelServer

SERVER = Path(__file__).parents[2] / "plugins/mcp_client/fake_server.py"
TASAK_PORT = 8765


@contextmanager
def our_daemon(tool):
    tool.run("daemon", "start", expect="")
    try:
        yield
    finally:
        tool.run("daemon", "stop", expect="")


@contextmanager
def tasak_daemon(tool):
    """tasak would start a daemon that outlives the row, so the row starts it instead."""
    try:
        socket.create_server(("127.0.0.1", TASAK_PORT)).close()
    except OSError:
        raise Failed(f"port {TASAK_PORT}, the only one that its daemon can use, is taken") from None

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", TASAK_PORT)) == 0

    tool.write(tool.home / ".tasak/daemon.disabled", "")
    python = str(Path(tool.command[0]).resolve().with_name("python"))
    where = ["--host", "127.0.0.1", "--port", str(TASAK_PORT), "--log-level", "warning"]
    with tool.background([python, "-m", "uvicorn", "tasak.daemon.server:app", *where]) as process:
        wait_until(lambda: listens() or process.poll() is not None, "tasak's daemon")
        if process.poll() is not None:
            raise Failed("its daemon ended at once; install fastapi and psutil beside tasak")
        yield


def define_server(tool):
    command = [sys.executable, "-IS", str(SERVER)]
    if tool.name == OURS:
        table = f"command = {json.dumps(command[0])}\nargs = {json.dumps(command[1:])}\n"
        tool.write(".taskp/config.toml", f"[mcp.servers.fake]\n{table}")
    else:
        config = tool.write("fake.json", json.dumps({"transport": "stdio", "command": command}))
        app = {"type": "mcp", "name": "Fake", "config": str(config)}
        apps = {"apps_config": {"enabled_apps": ["fake"]}, "fake": app}
        tool.write("tasak.yaml", json.dumps(apps))


@row("Cold MCP tool call, no daemon", peers=["tasak"], budget=25)
def cold_call(tool):
    define_server(tool)
    tool.env["TASKP_NO_DAEMON"] = "1"
    tool.write(tool.home / ".tasak/daemon.disabled", "")
    yield lambda: tool.run("fake", "count", expect="1")


@row("Warm MCP tool call", peers=["tasak"], target=Target(ratio=0.25, over="tasak"), budget=25)
def warm_call(tool):
    define_server(tool)
    # The server counts its calls, so the right number shows that one process served them all.
    calls = itertools.count(1)
    with our_daemon(tool) if tool.name == OURS else tasak_daemon(tool):
        yield lambda: tool.run("fake", "count", expect=str(next(calls)))


@row("Warm agent run through litellm", budget=25)
def warm_agent(tool):
    head = "name: ask\ndescription: Ask\nmode: agent\ntools: [read]"
    tool.write(".taskp/skills/ask/SKILL.md", f"---\n{head}\n---\n\nWhat is the answer?\n")
    with ModelServer() as model, our_daemon(tool):
        model.always = "It is forty-two."
        provider = f'[ai.providers.hosted_vllm]\napi_type = "litellm"\nbase_url = "{model.url}"\n'
        default = '[ai]\ndefault_model = "hosted_vllm/m"\n'
        tool.write(tool.home / ".taskp/config.toml", default + provider)
        yield lambda: tool.run_skill("ask", expect="forty-two")
