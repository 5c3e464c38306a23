"""A toolkit: commands, docs, many apps, and how much an agent reads to reach one tool."""

import json
import os
import subprocess
import sys
from pathlib import Path

from harness import Failed, Target, row

GREET = {"type": "cmd", "name": "Greet", "meta": {"command": ["printf", "hello-%s\\n"]}}
SERVERS = os.environ.get("TASKP_TEST_MCP_SERVERS")


def write_apps(tool, apps):
    # JSON is YAML.
    tool.write("tasak.yaml", json.dumps({"apps_config": {"enabled_apps": list(apps)}, **apps}))


def write_docs(tool):
    write_apps(tool, {"docs": {"type": "docs", "meta": {"directory": "./docs"}}})
    for number in range(5000):
        tool.write(f"docs/part{number // 100}/page{number}.md", f"# Page {number}\n\nIts text.\n")


def write_many(tool):
    write_apps(tool, {f"greet{number}": GREET for number in range(500)})


@row("A cmd app", peers=["tasak"], target=Target(ratio=0.2, over="tasak"), budget=12)
def cmd_app(tool):
    write_apps(tool, {"greet": GREET | {"meta": {"command": "printf hello-%s"}}})
    yield lambda: tool.run("greet", "world", expect="hello-world")


@row("One app of 500", peers=["tasak"], target=Target(ratio=0.2, over="tasak"), budget=8)
def one_of_many(tool):
    write_many(tool)
    yield lambda: tool.run("greet250", "world", expect="hello-world\n")


@row("List 500 apps", peers=["tasak"], target=Target(ratio=0.5, over="tasak"), budget=8)
def list_apps(tool):
    write_many(tool)
    yield lambda: tool.run(expect="greet499")


@row("One docs page of 5,000", peers=["tasak"], target=Target(ratio=0.5, over="tasak"), budget=9)
def one_page(tool):
    write_docs(tool)
    yield lambda: tool.run("docs", "part25", "page2500", expect="# Page 2500\n")


@row("The top of 5,000 docs pages", peers=["tasak"], target=Target(0.5, "tasak"), budget=9)
def top_of_docs(tool):
    write_docs(tool)
    yield lambda: tool.run("docs", expect="part49")


def all_schemas(tool, command):
    """The server's tool list as compact JSON, with only the fields that a model is given."""
    client = {"name": "benchmark", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    with tool.background(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send(**message):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()
            answers = map(json.loads, server.stdout)
            return "id" in message and next(each for each in answers if "result" in each)

        send(id=1, method="initialize", params=hello)
        send(method="notifications/initialized")
        tools = send(id=2, method="tools/list")["result"]["tools"]
    told = [{key: each[key] for key in ("name", "description", "inputSchema")} for each in tools]
    return len(tools), len(json.dumps(told, separators=(",", ":"), ensure_ascii=False))


def discovery(tool):
    """Its figure is a count of characters, which goes to stderr; the table has the time."""
    command = [str(Path(SERVERS) / "mcp-server-everything"), "stdio"]
    write_apps(tool, {"everything": {"type": "mcp", "meta": {"command": command}}})
    tool.env["TASKP_NO_DAEMON"] = "1"
    call = ["everything", "get-sum"]

    def characters(*words):
        argv = [*tool.command, *words]
        ran = subprocess.run(argv, cwd=tool.project, env=tool.env, capture_output=True, text=True)
        if ran.returncode:
            raise Failed(f"{words}: {ran.stderr[:200]}")
        return len(ran.stdout + ran.stderr)

    walk = [[], call[:1], [*call, "--help"], [*call, "--a", "2", "--b", "3"]]
    read = [characters(*words) for words in walk]
    count, whole = all_schemas(tool, command)
    print(
        f"Discovery: an agent reads {' + '.join(map(str, read))} = {sum(read)} characters to reach"
        f" and run one tool; all {count} schemas are {whole}. Ratio: {sum(read) / whole:.2f}",
        file=sys.stderr,
    )
    yield lambda: tool.run(*call, "--help", expect="--b")


if SERVERS:
    discovery = row("Help for one tool of server-everything", budget=8)(discovery)
