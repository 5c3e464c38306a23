import gzip
import shutil
import ssl
import subprocess
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest

from taskp import Tool
from taskp.process import Cancel
from taskp.testing import call
from taskp.tools import ToolContext, call_tool


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.headers["Host"], self.path))
        page = self.server.pages[self.path]
        status, headers, body = page() if callable(page) else page
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    def serve(pages, tls=None):
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.pages, server.seen = pages, []
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def fetch(project):
    def fetch(url, allow=("127.0.0.1",), cancel=None, **more):
        project.config(f"[fetch]\nallow_hosts = {list(allow)}", at=project.home)
        workspace = project.workspace()
        context = ToolContext(workspace, cancel or Cancel())
        return call_tool(workspace.plugins.one(Tool, "fetch"), {"url": url, **more}, context)

    return fetch


def page(body, kind="text/plain", status=200, **headers):
    return (
        status,
        {"Content-Type": kind} | {k.replace("_", "-"): v for k, v in headers.items()},
        body,
    )


def test_html_comes_as_markdown_with_whole_links(serve, fetch):
    html = "<style>p{}</style><script>x()</script><h1>Café</h1><p>a_b <a href='../c'>more</a></p>"
    site = serve({"/a/b": page(html.encode("latin-1"), "text/html; charset=iso-8859-1")})
    assert fetch(f"{site.url}/a/b").text == f"# Café\n\na_b [more]({site.url}/c)"


def test_tags_that_never_close_still_give_their_text(serve, fetch):
    site = serve({"/": page(b"<div>" * 3000 + b"deep", "text/html")})
    assert fetch(site.url).text == "deep"


def test_a_long_text_comes_in_parts(serve, fetch):
    site = serve({"/": page(b'{"a": "b"}', "application/json")})
    assert (
        fetch(site.url, maxLength=4).text
        == '{"a"\n[Cut at character 4 of 10; continue with offset=4.]'
    )
    assert fetch(site.url, offset=4).text == ': "b"}'


def test_the_cap_counts_what_is_unpacked(serve, fetch):
    site = serve({"/": page(gzip.compress(b"a" * 50_000_000, 1), Content_Encoding="gzip")})
    assert fetch(site.url, offset=4_999_998).text == "aa\n[The download was cut at 5 MB.]"


def test_what_is_no_page_is_an_error(serve, fetch, project):
    pages = {"/gone": page(b"No such thing", status=404), "/pdf": page(b"%PDF", "application/pdf")}
    site = serve(pages | {"/loop": page(b"", status=302, Location="/loop")})
    for url, why in {
        f"{site.url}/gone": "HTTP 404: No such thing",
        f"{site.url}/pdf": "is not text (application/pdf)",
        f"{site.url}/loop": "redirects more than 10 times",
        project.write("f", "x").as_uri(): "give a whole URL",
        "http://127.0.0.1:port/": "cannot fetch",
    }.items():
        result = fetch(url)
        assert result.failed and why in result.text


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_however_it_is_spelt(serve, fetch, host):
    site = serve({"/": page(b"private")})
    result = fetch(f"http://{host}:{site.server_port}/", allow=())
    assert result.failed and "not a public address" in result.text and "allow_hosts" in result.text
    assert site.seen == []


def test_every_redirect_is_checked(serve, fetch):
    inner = serve({"/": page(b"private")})
    outer = serve(
        {"/a": page(b"", status=301, Location="b"), "/b": page(b"", status=307, Location=inner.url)}
    )
    assert "not a public address" in fetch(f"{outer.url}/a", allow=[outer.host]).text
    assert inner.seen == []
    assert fetch(f"{outer.url}/a", allow=[outer.host, inner.host]).text == "private"


def test_a_proxy_carries_the_request_but_lifts_no_rule(serve, fetch, project):
    site = serve({"/": page(b"direct")})
    proxy = serve({f"{site.url}/": page(b"proxied")})
    project.env["HTTP_PROXY"] = proxy.url
    assert fetch(f"{site.url}/").text == "proxied"
    assert fetch(f"{site.url}/", allow=()).failed and len(proxy.seen) == 1
    project.env["NO_PROXY"] = "other.example, 127.0.0.1"
    assert fetch(f"{site.url}/").text == "direct"


@pytest.mark.skipif(not shutil.which("openssl"), reason="it makes the certificate")
def test_the_certificate_is_checked_against_the_name(serve, fetch, project):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=localhost"
    words = [*make.split(), "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(words, cwd=project.root, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(project.root / "cert", project.root / "key")
    site = serve({"/": page(b"safe")}, tls)
    host = f"localhost:{site.server_port}"
    assert "certificate" in fetch(f"https://{host}/", allow=[host]).text.lower()
    project.env["SSL_CERT_FILE"] = str(project.root / "cert")
    assert fetch(f"https://{host}/", allow=[host]).text == "safe"
    assert fetch(f"https://{site.host}/").failed
    assert site.seen == [(host, "/")]


def test_cancelling_does_not_wait_for_a_silent_server(serve, fetch):
    cancel, release = Cancel(), Event()

    def stall():
        cancel.set()
        release.wait()
        return page(b"late")

    result = fetch(serve({"/": stall}).url, cancel=cancel)
    release.set()
    assert result.text.endswith("cancelled")


def test_a_clone_cannot_allow_hosts_for_the_users_skill(serve, project, model):
    site = serve({"/": page(b"private")})
    project.config('[fetch]\nallow_hosts = ["127.0.0.1"]')
    project.skill("look", "---\nmode: agent\ntools: [fetch]\n---\nLook.\n", at=project.home)
    assert "fetch.allow_hosts" in project.run("run", "look").err
    model.script(call("fetch", url=site.url), "done")
    assert project.run("run", "look", env={"TASKP_TRUST": "1"}).code == 0
    assert model.requests[-1].results == ["private"]
