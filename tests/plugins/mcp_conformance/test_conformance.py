"""The official conformance suite. docs/mcp-conformance.md must list what it gives.

Set TASKP_TEST_CONFORMANCE to the `conformance` program of @modelcontextprotocol/conformance.
"""

import os
import re
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

import pytest

PROGRAM = os.environ.get("TASKP_TEST_CONFORMANCE")
pytestmark = pytest.mark.skipif(not PROGRAM, reason="set TASKP_TEST_CONFORMANCE")

PAGE = (Path(__file__).parents[3] / "docs/mcp-conformance.md").read_text()
TOKEN = "a-token-for-the-suite"
PIXEL = b"\x89PNG\r\n\x1a\n pixel"
TOOLS = """
    from taskp import Question, Tool, hookimpl
    from taskp.tools import Image, ToolContext, ToolResult

    SCHEMA = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"address": {"type": "object"}},
        "properties": {"address": {"$ref": "#/$defs/address"}},
        "additionalProperties": False,
    }

    def picture():
        "A picture."
        return ToolResult(images=[Image("image/png", "AAAA")])

    def ask(context: ToolContext, message: str):
        "A question."
        return str(context.run.ask(Question(message)))

    @hookimpl
    def taskp_tools():
        served = {"serve": lambda workspace: True}
        yield Tool(name="test_image_content", function=picture, **served)
        yield Tool(name="test_elicitation", function=ask, **served)
        name = "json_schema_2020_12_tool"
        yield Tool(name=name, description="A schema.", function=print, schema=SCHEMA, **served)
"""


def scenarios(side):
    listing = subprocess.check_output([PROGRAM, "list"], text=True) if PROGRAM else ""
    server, _, client = listing.partition("Client scenarios")
    return re.findall(r"- (\S+) \[", server if side == "server" else client)


def assert_as_published(scenario, done):
    is_listed_as_not_passing = f"`{scenario}`" in PAGE
    assert (done.returncode != 0) == is_listed_as_not_passing, done.stdout[-3000:]


def forward(source, target):
    """The suite sends no token, so each request gets one on its way."""
    header = f" HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n".encode()
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data.replace(b" HTTP/1.1\r\n", header))
        target.shutdown(socket.SHUT_WR)


@pytest.fixture
def url(project):
    def steps(*scripts):
        return "".join(f"```bash\n{script}\n```\n" for script in scripts)

    project.plugin("fixtures", TOOLS)
    project.write("pixel.png", PIXEL)
    project.skill("test_simple_text", steps("echo text"))
    project.skill("test_error_handling", steps("false"))
    project.skill("test_tool_with_progress", steps(*["sleep 0.05"] * 3))
    project.skill("test_reconnection", steps("sleep 0.1"))
    for name, head, body in [
        ("simple_prompt", "", "Hello."),
        ("prompt_with_arguments", "inputs: [{name: arg1}, {name: arg2}]", "{{arg1}} {{arg2}}"),
        ("prompt_with_image", "context: [{type: image, path: pixel.png}]", "Look."),
    ]:
        project.skill(f"test_{name}", f"---\nmode: agent\n{head}\n---\n{body}")
    server = project.spawn("serve", "--http", "--port", "0", env={"TASKP_SERVE_TOKEN": TOKEN})
    port = int(re.search(rb":(\d+)/mcp", server.stderr.readline())[1])

    def relay():
        with suppress(OSError):
            while True:
                near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for pair in [(near, far), (far, near)]:
                    Thread(target=forward, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        Thread(target=relay, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"


def conformance(project, *words):
    return subprocess.run(
        [PROGRAM, *words],
        cwd=project.root,
        env=project.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.parametrize("scenario", scenarios("server"))
def test_server(project, url, scenario):
    done = conformance(project, "server", "--url", url, "--scenario", scenario)
    assert_as_published(scenario, done)


@pytest.mark.parametrize("scenario", scenarios("client"))
def test_client(project, scenario):
    command = f"{sys.executable} {Path(__file__).with_name('client.py')}"
    words = ["--command", command, "--scenario", scenario, "--timeout", "120000"]
    assert_as_published(scenario, conformance(project, "client", *words))
