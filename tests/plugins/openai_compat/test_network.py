"""Proxy and CA variables, through the HTTP helper and through litellm."""

import select
import socket
import ssl
import subprocess
from base64 import b64encode
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest

from taskp.providers import proxy_for
from taskp.testing import ModelServer

ROUTES = ["chat", "litellm"]
REMOTE = """
    [ai.providers]
    mock.base_url = "https://model.test/v1"
    hosted_vllm.base_url = "https://model.test/v1"
"""


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        "-subj /CN=model.test -addext subjectAltName=DNS:model.test,IP:127.0.0.1 -keyout -"
    )
    path.write_bytes(subprocess.run(command.split(), capture_output=True, check=True).stdout)
    return path


@pytest.fixture
def secure(project, certificate):
    project.skill("a", "---\nmode: agent\ntools: []\n---\nGo.\n")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with ModelServer(context) as server:
        server.always = "done"
        yield server


@pytest.fixture
def proxy(secure):
    """Tunnels to the scripted server as an HTTP or SOCKS5 proxy, whichever host is asked for."""

    class Tunnel(BaseRequestHandler):
        def handle(self):
            if (head := self.request.recv(65536))[0] == 5:
                for reply in (b"\5\2", b"\1\0"):  # It asks for a password, and takes it.
                    self.request.sendall(reply)
                    head += self.request.recv(65536)
            self.server.heads.append(head.decode("latin-1"))
            opened = b"\5\0\0\1" + bytes(6) if head[0] == 5 else b"HTTP/1.1 200 OK\r\n\r\n"
            self.request.sendall(opened)
            with socket.create_connection(("127.0.0.1", secure.port)) as far, suppress(OSError):
                ends = {far: self.request, self.request: far}
                while data := (ready := select.select(list(ends), [], [])[0][0]).recv(65536):
                    ends[ready].sendall(data)

    with ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.heads = []
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("route", ROUTES)
def test_an_unknown_certificate_is_refused_at_once(project, secure, route):
    secure.configure(project, route)
    result = project.run("run", "a")
    assert (result.code, secure.requests) == (1, [])
    assert "SSL_CERT_FILE" in result.err and "retrying" not in result.err


@pytest.mark.parametrize("route", ROUTES)
def test_the_callers_proxy_and_certificates_are_used(project, secure, proxy, certificate, route):
    secure.configure(project, route)
    project.config(REMOTE)
    env = {
        "HTTPS_PROXY": f"http://me:p%40ss@127.0.0.1:{proxy.server_address[1]}",
        "REQUESTS_CA_BUNDLE": str(certificate),
    }
    assert project.run("run", "a", env=env).out == "done\n"
    (head,) = proxy.heads
    assert head.startswith("CONNECT model.test:443 ")
    assert b64encode(b"me:p@ss").decode() in head
    assert "proxy-authorization" not in secure.requests[0].headers


@pytest.mark.parametrize("route", ROUTES)
def test_loopback_never_goes_through_a_proxy(project, secure, proxy, certificate, route):
    secure.configure(project, route)
    env = {"all_proxy": f"127.0.0.1:{proxy.server_address[1]}", "SSL_CERT_FILE": str(certificate)}
    assert project.run("run", "a", env=env).out == "done\n"
    assert proxy.heads == []


def test_a_plain_request_names_its_whole_url_to_the_proxy(project, model):
    project.skill("a", "---\nmode: agent\n---\nGo.\n")
    project.config('[ai.providers.mock]\nbase_url = "http://model.test/v1?version=2"\n')
    model.script("done")
    assert project.run("run", "a", env={"http_proxy": f"127.0.0.1:{model.port}"}).out == "done\n"
    assert model.requests[0].path == "http://model.test/v1/chat/completions?version=2"


@pytest.mark.parametrize(
    ("no_proxy", "direct"),
    [("*", True), ("a, .test", True), ("MODEL.test", True), ("el.test", False)],
)
def test_no_proxy_names_hosts_and_domains(no_proxy, direct):
    env = {"HTTPS_PROXY": "proxy.test:3128", "NO_PROXY": no_proxy}
    assert (proxy_for(env, "https", "model.test:8443") is None) == direct


@pytest.mark.parametrize("route", ROUTES)
def test_a_socks_proxy_and_a_directory_of_certificates(project, secure, proxy, certificate, route):
    secure.configure(project, route)
    project.config(REMOTE)
    folder = project.write("trusted/ca.pem", certificate.read_bytes()).parent
    subprocess.run(["openssl", "rehash", folder], check=True)
    env = {
        "ALL_PROXY": f"socks5://me:p%40ss@127.0.0.1:{proxy.server_address[1]}",
        "SSL_CERT_DIR": "trusted",
    }
    result = project.run("run", "a", env=env)
    assert result.out == "done\n", result.err
    (head,) = proxy.heads
    assert "p@ss" in head and "model.test" in head
