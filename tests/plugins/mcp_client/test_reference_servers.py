"""Against servers that others wrote. These run only when TASKP_TEST_MCP_SERVERS names a
`node_modules/.bin` with @modelcontextprotocol/server-everything and server-filesystem."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from taskp import find_skill, skill_problems

BIN = os.environ.get("TASKP_TEST_MCP_SERVERS", "")
pytestmark = pytest.mark.skipif(not BIN, reason="TASKP_TEST_MCP_SERVERS is not set")

# server-everything would listen on every interface.
LOOPBACK = """
const { Server } = require("net"), listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, Number(port), "127.0.0.1", ...rest);
};
"""


@pytest.fixture(params=["stdio", "streamableHttp", "sse"])
def everything(request, project, daemon):
    program = f"{BIN}/mcp-server-everything"
    if request.param == "stdio":
        project.config(f'[mcp.servers.ev]\ncommand = "{program}"\nargs = ["stdio"]')
        yield
        return
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    path = "sse" if request.param == "sse" else "mcp"
    project.config(f'[mcp.servers.ev]\nurl = "http://127.0.0.1:{port}/{path}"')
    argv = ["node", "-r", project.write("loopback.cjs", LOOPBACK), program, request.param]
    with subprocess.Popen(argv, env=project.env | {"PORT": str(port)}) as server:
        try:
            project.wait_for(listens)
            yield
        finally:
            server.kill()


def test_server_everything(project, everything):
    assert project.run("ev", "echo", "--message", "héllo").out == "Echo: héllo\n"
    assert "is 3.5" in project.run("ev:get-sum", "--a", "1", "--b", "2.5").out
    assert "Resource 1" in project.run("ev:get-resource-reference").out
    assert project.run("ev:get-resource-links", "--count", "2").out.count("://") == 2
    (image,) = [line for line in project.run("ev:get-tiny-image").out.split() if ".png" in line]
    assert Path(image).read_bytes().startswith(b"\x89PNG")
    weather = project.run("ev:get-structured-content", "--location", "Chicago", "--json").json
    assert weather["structured"] == json.loads(weather["output"])
    slow = project.run("ev:trigger-long-running-operation", "--duration", "1", "--steps", "2", "-v")
    assert (slow.code, "1/2" in slow.err) == (0, True)
    workspace = project.workspace()
    assert project.run("check", "ev").code == 0
    assert not skill_problems(workspace, find_skill(workspace, "ev", running=True), thorough=True)


def test_server_filesystem(project):
    project.config(f'[mcp.servers.fs]\ncommand = "{BIN}/mcp-server-filesystem"\nargs = ["."]')
    assert project.run("fs:write_file", "--path", "a.txt", "--content", "one\n").code == 0
    edits = json.dumps([{"oldText": "one", "newText": "two"}])
    assert project.run("fs:edit_file", "--path", "a.txt", "--edits", edits).code == 0
    assert project.run("fs:read_text_file", "--path", "a.txt").out == "two\n"
    refused = project.run("fs:read_text_file", "--path", str(project.write("../outside", "x")))
    assert (refused.code, "Access denied" in refused.err) == (1, True)
