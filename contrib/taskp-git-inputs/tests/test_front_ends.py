"""One declaration serves every front end."""

import json
import time
from contextlib import suppress

import pexpect
import pyte
import pytest

DOWN, ENTER = "\x1b[B", "\r"


@pytest.fixture
def converse(project):
    """Runs taskp on a terminal. For each pair, waits for the texts and then types the keys."""

    def run(words, *turns):
        screen = pyte.Screen(80, 24)
        stream = pyte.ByteStream(screen)
        program, *rest = [*project.command, *words]
        with pexpect.spawn(program, rest, cwd=project.root, env=project.env) as child:
            for texts, keys in turns:
                deadline = time.monotonic() + 60
                while not all(text in "\n".join(screen.display) for text in texts):
                    assert time.monotonic() < deadline, "\n".join(screen.display)
                    with suppress(pexpect.TIMEOUT):
                        stream.feed(child.read_nonblocking(65536, 0.1))
                child.send(keys)

    return run


CHOOSING = [
    (["Which branch", "main", "dev", "feature/login"], DOWN + ENTER),
    (["Which tag", "v1.10", "v1.9"], DOWN + ENTER),
    (["ship dev at v1.9"], ""),
]


def test_prompts_offer_the_names(git, converse):
    converse(["run", "ship"], *CHOOSING)


def test_the_tui_offers_the_names(git, converse):
    converse(["tui"], (["Ship it"], ENTER), *CHOOSING)


def test_the_shell_completes_the_names(git, complete):
    assert complete("taskp ship --branch ") == ["main", "dev", "feature/login"]
    assert complete("taskp run ship --set tag=v") == ["tag=v1.10", "tag=v1.9"]


def test_mcp_schemas_list_the_names_as_they_are_now(project, git):
    server = project.spawn("serve")

    def send(**message):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        server.stdin.flush()

    def ask(method, **params):
        send(id=1, method=method, params=params)
        return next(m["result"] for m in map(json.loads, server.stdout) if "id" in m)

    def enum(name):
        return ask("tools/list")["tools"][0]["inputSchema"]["properties"][name]["enum"]

    client = {"name": "test", "version": "1"}
    ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
    send(method="notifications/initialized")
    assert enum("branch") == ["main", "dev", "feature/login"]
    git("tag", "v2")
    assert enum("tag") == ["v2", "v1.10", "v1.9", "nightly"]
    assert ask("tools/call", name="ship", arguments={"branch": "gone", "tag": "v2"})["isError"]
    ask("tools/call", name="ship", arguments={"branch": "dev", "tag": "v2"})
    assert (project.root / "shipped").read_text() == "ship dev at v2\n"
