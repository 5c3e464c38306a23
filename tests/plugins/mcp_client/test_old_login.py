"""A login that 0.1.0 stored for the tests' own server."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import anyio
import httpx2

from taskp_mcp_client.remote import user_auth
from taskp_mcp_client.servers import token_directory


def test_its_token_is_still_sent(project):
    sample = json.loads(Path(__file__).with_name("login-of-0.1.0.json").read_text())
    workspace, url = project.workspace(), sample["url"]
    store = project.write(workspace.state_directory / "mcp-tokens" / sample["file"], b"")
    store.chmod(0o600)
    store.parent.chmod(0o700)
    with closing(sqlite3.connect(store)) as database:
        database.executescript("\n".join(sample["sql"]))
    auth = user_auth({"url": url, "oauth": {}, "tokens": str(token_directory(workspace, url))})
    echo = httpx2.MockTransport(lambda sent: httpx2.Response(200, json=dict(sent.headers)))

    async def headers():
        async with httpx2.AsyncClient(auth=auth, transport=echo) as client:
            return (await client.post(url)).json()

    assert anyio.run(headers)["authorization"] == f"Bearer {sample['token']}"
