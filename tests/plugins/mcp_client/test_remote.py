"""Streamable HTTP, SSE and OAuth, against a server and an authorization server on loopback."""

import base64
import hashlib
import json
import queue
import secrets
import stat
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from taskp import TaskpError


class Site(ThreadingHTTPServer):
    def __init__(self, mcp):
        super().__init__(("127.0.0.1", 0), Handler)
        self.mcp, self.url = mcp, f"http://127.0.0.1:{self.server_address[1]}"
        self.protected = self.declines = False
        self.demands = None
        self.tokens, self.sessions, self.streams = set(), set(), {}
        self.headers_seen, self.grants, self.revoked = [], [], []


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=None, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if body is None else json.dumps(body).encode())

    def serve(self):
        site, (_, _, path, self.query, _) = self.server, urlsplit(self.path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if path in ("/mcp", "/sse", "/messages"):
            site.headers_seen.append(self.headers)
            token = self.headers.get("Authorization", "").removeprefix("Bearer ")
            if site.protected and token not in site.tokens:
                return self.reply(401, headers={"WWW-Authenticate": "Bearer"})
            if site.demands and site.demands not in site.asked.get("scope", ""):
                challenge = f'Bearer error="insufficient_scope", scope="{site.demands}"'
                return self.reply(403, headers={"WWW-Authenticate": challenge})
        name = path.removeprefix("/.well-known").split("/")[1].replace("-", "_")
        return getattr(self, f"at_{name}", lambda: self.reply(404))()

    do_GET = do_POST = do_DELETE = serve

    def at_mcp(self):
        if self.command != "POST":
            return self.reply(405)
        message, session = json.loads(self.body), self.headers.get("Mcp-Session-Id")
        if message["method"] == "initialize":
            self.server.sessions.add(session := secrets.token_hex())
        if session not in self.server.sessions:
            return self.reply(404)
        answer = self.server.mcp.answer(message)
        return self.reply(200 if answer else 202, answer, {"Mcp-Session-Id": session})

    def at_sse(self):
        self.reply(200, headers={"Content-Type": "text/event-stream"})
        stream = self.server.streams[key := secrets.token_hex()] = queue.SimpleQueue()
        self.wfile.write(f"event: endpoint\ndata: /messages?{key}\n\n".encode())
        while answer := stream.get():
            self.wfile.write(f"event: message\ndata: {json.dumps(answer)}\n\n".encode())

    def at_messages(self):
        self.reply(202)
        if answer := self.server.mcp.answer(json.loads(self.body)):
            self.server.streams[self.query].put(answer)

    def at_broken(self):
        self.reply(503)

    def at_oauth_protected_resource(self):
        resource = self.server.url + self.path.partition("resource")[2]
        self.reply(200, {"resource": resource, "authorization_servers": [self.server.url]})

    def at_oauth_authorization_server(self):
        names = ("authorization", "token", "registration", "revocation")
        metadata = {f"{name}_endpoint": f"{self.server.url}/{name}" for name in names}
        methods = {
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        }
        self.reply(200, metadata | methods | {"issuer": self.server.url})

    def at_registration(self):
        self.reply(201, json.loads(self.body) | {"client_id": "dynamic"})

    def at_authorization(self):
        asked = self.server.asked = dict(parse_qsl(self.query))
        outcome = {"error": "access_denied"} if self.server.declines else {"code": "c"}
        query = urlencode(outcome | {"state": asked["state"]})
        self.reply(302, headers={"Location": f"{asked['redirect_uri']}?{query}"})

    def at_token(self):
        form = dict(parse_qsl(self.body))
        self.server.grants.append(form["grant_type"])
        if form["grant_type"] == "authorization_code":
            proof = base64.urlsafe_b64encode(
                hashlib.sha256(form["code_verifier"].encode()).digest()
            )
            if proof.decode().rstrip("=") != self.server.asked["code_challenge"]:
                return self.reply(400, {"error": "invalid_grant"})
        self.server.tokens.add(token := secrets.token_hex())
        return self.reply(
            200, {"access_token": token, "token_type": "Bearer", "refresh_token": "r"}
        )

    def at_revocation(self):
        self.server.revoked.append(dict(parse_qsl(self.body))["token"])
        self.reply(200)


@pytest.fixture
def site(project, fake):
    def define(path, more=""):
        project.config(f'[mcp.servers.far]\nurl = "{made.url}{path}"\n{more}', at=project.home)

    visit = "import sys, urllib.request as web; web.urlopen(sys.argv[1])"
    project.env["BROWSER"] = f"{sys.executable} -c '{visit}' %s"
    with Site(fake.source["Server"](fake.journal)) as made:
        made.define = define
        threading.Thread(target=made.serve_forever, args=[0.02], daemon=True).start()
        yield made
        for stream in made.streams.values():
            stream.put(None)
        made.shutdown()


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
def test_a_large_result_arrives_and_every_request_has_the_headers(fake, site, path):
    site.define(path, 'headers_env = { X-Key = "k ${KEY}" }')
    assert fake.run("far:big", env={"KEY": "1\n"}).output == "y" * 3_000_000 + "\n"
    assert {headers["X-Key"] for headers in site.headers_seen} == {"k 1"}


@pytest.mark.parametrize(
    ("path", "transport", "message"),
    [
        ("/nothing", "http", "answered with HTTP 404"),
        ("/broken?key=${KEY}", "sse", "answered with HTTP 503"),
        ("/broken?key=${KEY}", "http", "answered with HTTP 503"),
    ],
)
def test_an_http_status_is_named(fake, site, path, transport, message):
    site.define(path, f'transport = "{transport}"')
    with pytest.raises(TaskpError, match=message) as caught:
        fake.run("far:pid", env={"KEY": "sk-0123456789"})
    assert "sk-0123456789" not in caught.value.format()


def test_a_closed_port_is_named(fake, site):
    site.define("/mcp")
    site.shutdown()
    site.server_close()
    with pytest.raises(TaskpError, match="MCP server far cannot be reached"):
        fake.run("far:pid")


def test_a_warm_session_that_expired_is_replaced_before_the_call(fake, site, daemon):
    site.define("/mcp")
    assert fake.run("far:count").output == "1\n"
    site.sessions.clear()
    assert fake.run("far:count").output == "2\n"
    assert len(fake.seen("initialize")) == 2


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
def test_login_refresh_and_logout(project, fake, site, daemon, path):
    site.define(path)
    site.protected = True
    refused = project.run("far:count")
    assert (refused.code, "taskp mcp login far" in refused.err) == (1, True)
    assert not site.grants

    assert project.run("mcp", "login", "far").out == "far: 17 tools\n"
    assert "logged in" in project.run("mcp", "list").out
    (store,) = project.home.glob(".local/state/taskp/mcp-tokens/*/*")
    assert [stat.S_IMODE(p.stat().st_mode) for p in (store, store.parent)] == [0o600, 0o700]

    site.tokens.clear()
    assert fake.run("far:count").output == "1\n"
    assert site.grants == ["authorization_code", "refresh_token"]

    assert project.run("mcp", "logout", "far").err == "Logged out of far.\n"
    assert "r" in site.revoked
    assert not store.parent.exists()
    assert "requires a login" in fake.run("far:count").error.message


def test_a_declined_login_of_a_registered_client_stores_nothing(project, site):
    site.define(
        "/mcp", f'oauth = {{ issuer = "{site.url}", client_id = "ours", scopes = ["read"] }}'
    )
    site.protected = site.declines = True
    done = project.run("mcp", "login", "far")
    assert (done.code, "error: cannot log in to far" in done.err) == (1, True)
    assert (site.asked["client_id"], site.asked["scope"]) == ("ours", "read")
    assert not list(project.home.glob(".local/state/taskp/mcp-tokens/*"))


def test_a_login_asks_for_the_scopes_that_the_server_has_since_demanded(project, fake, site):
    site.define("/mcp", 'oauth = { scopes = ["read"] }')
    site.protected = True
    assert project.run("mcp", "login", "far").code == 0
    site.demands = "write"
    assert "requires more scopes" in fake.run("far:count").error.message
    assert project.run("mcp", "login", "far").code == 0
    assert set(site.asked["scope"].split()) == {"read", "write"}
    assert fake.run("far:count").output == "1\n"
