"""`serve --http`, with the SDK's own client."""

import asyncio
import re
import signal
import stat

import httpx2
import pytest
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client

TOKEN = "a-token-that-is-long-enough"
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    },
}


def start(project, **env):
    process = project.spawn("serve", "--http", "--port", "0", env=env)
    banner = b"".join(process.stderr.readline() for _ in range(2)).decode()
    return process, re.search(r"http://127\.0\.0\.1:\d+/mcp", banner)[0], banner


def status(url, **headers):
    headers["Accept"] = "application/json, text/event-stream"
    return httpx2.post(url, json=HELLO, headers=headers, trust_env=False, timeout=60).status_code


def test_a_request_needs_the_token_and_a_loopback_origin(project):
    process, url, banner = start(project)
    (file,) = [
        path for path in project.home.glob(".local/state/taskp/serve/*") if path.stat().st_size
    ]
    token = file.read_text().strip()
    assert str(file) in banner and token not in banner
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    right = {"Authorization": f"Bearer {token}"}
    assert status(url, **right) == status(url, Origin="http://localhost:3000", **right) == 200
    for wrong in ["Bearer", f"Bearer {token}x", f"Basic {token}", token, b"Bearer \xff"]:
        assert status(url, Authorization=wrong) == 401
    assert status(url) == 401
    for origin in ["https://site.example", "http://localhost.site.example", "null"]:
        assert status(url, Origin=origin, **right) == 403
    assert status(url, Host="site.example", **right) == 421
    taken = project.run("serve", "--http", "--port", re.search(r":(\d+)/", url)[1])
    assert taken.code == 1 and "address already in use" in taken.err
    process.terminate()
    assert status(start(project)[1], **right) == 200


def test_a_weak_token_and_a_port_without_http_are_refused(project):
    outcome = project.run("serve", "--http", "--port", "0", env={"TASKP_SERVE_TOKEN": ""})
    assert outcome.code == 4 and "16 or more" in outcome.err
    assert "--port needs --http" in project.run("serve", "--port", "0").err


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_sdk_approves_follows_progress_and_sees_a_clean_end(project, skill, mode):
    skill("deploy", "echo one", 'confirm|echo "two$TASKP_SERVE_TOKEN"')
    skill("slow", "touch began; sleep 600", head="hooks: {after: touch cleaned}")
    process, url, _ = start(project, TASKP_SERVE_TOKEN=TOKEN)
    progress = []

    async def person(context, form):
        return types.ElicitResult(action="accept", content={"approve": True})

    async def note(value, total, message):
        progress.append(value)

    async def use():
        headers = {"Authorization": f"Bearer {TOKEN}"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
            Client(
                streamable_http_client(url, http_client=http),
                mode=mode,
                elicitation_callback=person,
            ) as client,
        ):
            assert (client.protocol_version == "2026-07-28") == (mode == "auto")
            result = await client.call_tool("deploy", progress_callback=note)
            assert result.content[0].text == "one\ntwo\n"
            slow = asyncio.create_task(client.call_tool("slow"))
            await asyncio.to_thread(project.wait_for, "began")
            process.terminate()
            assert "interrupted by SIGTERM" in (await slow).content[0].text

    asyncio.run(use())
    assert progress == [0, 1] and (project.root / "cleaned").exists()
    assert process.stderr.read().decode() == "" and process.wait(60) == -signal.SIGTERM
