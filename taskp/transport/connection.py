"""One HTTP connection that lasts for a conversation.

It is built on http.client, which imports much faster than the client libraries.
"""

from __future__ import annotations

import socket
import ssl
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from threading import Event, Thread
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit

from taskp.errors import ExitCode
from taskp.providers import ProviderError, TransientError, certificates, proxy_for, stalled

if TYPE_CHECKING:
    from taskp.process import Cancel
    from taskp.project.workspace import Workspace

CONNECT_SECONDS = 20
DRAIN_SECONDS = 1
SOCKS = ("socks5", "socks5h")
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Connection:
    """To one base URL, with the proxy and the certificates that the environment names."""

    def __init__(self, url: str, workspace: Workspace, idle_seconds: float) -> None:
        self._url = _split(url, "base_url")
        self._workspace, self._idle_seconds = workspace, idle_seconds
        self._proxy = _proxy(self._url, workspace.env)
        self._http: HTTPConnection | None = None
        self._socket: socket.socket | None = None

    @contextmanager
    def post(
        self, path: str, body: bytes, headers: Mapping[str, str], cancel: Cancel
    ) -> Iterator[HTTPResponse]:
        """The response, for the length of the block. Network errors become provider errors."""
        path, _, query = path.partition("?")
        query = "&".join(filter(None, [self._url.query, query]))
        target = self._url._replace(
            path=self._url.path.rstrip("/") + path, query=query, fragment=""
        )
        if self._proxy and self._proxy.scheme == target.scheme == "http":
            headers = {**headers, **_credentials(self._proxy, "Proxy-Authorization")}
            target = target._replace(netloc=_address(target))
        else:
            target = target._replace(scheme="", netloc="")
        headers = {**_credentials(self._url, "Authorization"), **headers}
        try:
            with (
                cancel.on_cancel(self._interrupt),
                self._send(target.geturl(), body, headers, cancel) as response,
            ):
                yield response
        except BaseException as error:
            self.close()
            if isinstance(error, TimeoutError):
                raise stalled(self._idle_seconds) from None
            if isinstance(error, OSError | HTTPException):
                raise TransientError(f"the connection was lost: {error}") from None
            raise

    def drain(self, response: HTTPResponse) -> None:
        """Read to the end of a response that has said it all; give up if the server lingers."""
        with suppress(OSError, HTTPException):
            if self._socket and not response.will_close:
                self._socket.settimeout(DRAIN_SECONDS)
                response.read(1024)
        if not response.isclosed():
            self.close()

    def close(self) -> None:
        """Drop the connection. The next request makes another."""
        if self._http:
            self._http.close()
        self._http = self._socket = None

    def _send(
        self, target: str, body: bytes, headers: Mapping[str, str], cancel: Cancel
    ) -> HTTPResponse:
        def exchange(http: HTTPConnection) -> HTTPResponse:
            http.sock.settimeout(self._idle_seconds)
            http.request("POST", target, body, headers)
            return http.getresponse()

        if self._http and self._http.sock:
            # The server may have closed it while a tool ran.
            with suppress(ConnectionError, ssl.SSLError):
                return exchange(self._http)
        self.close()
        self._http = self._connect(cancel)
        self._socket = self._http.sock
        if cancel.is_set:
            raise ProviderError("cancelled")
        return exchange(self._http)

    def _connect(self, cancel: Cancel) -> HTTPConnection:
        socks = self._proxy if self._proxy and self._proxy.scheme in SOCKS else None
        tls = _tls(self._workspace) if self._url.scheme == "https" else None
        http, done = self._client(None if socks else self._proxy, tls), Event()
        faults: list[Exception] = []

        def connect() -> None:
            try:
                if socks:
                    from taskp.transport.socks import tunnel

                    http.sock = tunnel(socks, http.host, http.port, CONNECT_SECONDS)
                    if tls:
                        http.sock = tls.wrap_socket(http.sock, server_hostname=http.host)
                else:
                    http.connect()
            except Exception as error:
                faults.append(error)
            done.set()

        # Nothing can interrupt a name lookup or a connect, so a thread waits for them.
        Thread(target=connect, daemon=True).start()
        while not done.wait(0.05):
            if cancel.is_set:
                raise ProviderError("cancelled")
        if not faults:
            return http
        http.close()
        fault, through = faults[0], f" through {_address(self._proxy)}" if self._proxy else ""
        reason = getattr(fault, "verify_message", None) or getattr(fault, "strerror", None) or fault
        message = f"cannot connect to {_address(self._url)}{through}: {reason}"
        if isinstance(fault, ssl.SSLCertVerificationError):
            raise ProviderError(message, hint="SSL_CERT_FILE names the certificates to trust.")
        if self._url.hostname in LOOPBACK:
            raise ProviderError(message, hint="start the server, or correct its base_url.")
        raise TransientError(message)

    def _client(self, proxy: SplitResult | None, tls: ssl.SSLContext | None) -> HTTPConnection:
        peer = _address(proxy or self._url)
        if not tls:
            return HTTPConnection(peer, timeout=CONNECT_SECONDS)
        if proxy and not proxy.port:
            peer += ":80"
        https = HTTPSConnection(peer, timeout=CONNECT_SECONDS, context=tls)
        if proxy:
            https.set_tunnel(
                _address(self._url), headers=_credentials(proxy, "Proxy-Authorization")
            )
        return https

    def _interrupt(self) -> None:
        if held := self._socket:
            with suppress(OSError):
                # The plain socket's method: the TLS one would drop its state under the reader.
                socket.socket.shutdown(held, socket.SHUT_RDWR)


def _split(url: str, what: str, schemes: tuple[str, ...] = ("http", "https")) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if parts.scheme in schemes and parts.hostname and parts.port != 0:
            return parts
    forms = " or ".join(f"{scheme}://host:port" for scheme in schemes)
    raise ProviderError(f"{what} must be a URL like {forms}", code=ExitCode.CONFIG)


def _address(url: SplitResult) -> str:
    return url.netloc.rpartition("@")[2]


def _credentials(url: SplitResult, header: str) -> dict[str, str]:
    if url.username is None:
        return {}
    pair = unquote(f"{url.username}:{url.password or ''}")
    return {header: f"Basic {b64encode(pair.encode()).decode()}"}


def _proxy(url: SplitResult, env: Mapping[str, str]) -> SplitResult | None:
    # A proxy cannot reach this machine's loopback, and a local model's prompts are to stay here.
    proxy = url.hostname not in LOOPBACK and proxy_for(env, url.scheme, _address(url))
    return _split(proxy, "the proxy", ("http", *SOCKS)) if proxy else None


def _tls(workspace: Workspace) -> ssl.SSLContext:
    file, directory = certificates(workspace)
    if not (file or directory):
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return ssl.create_default_context(cafile=file, capath=directory)
    except OSError as error:
        message = f"cannot load the certificates in {file or directory}: {error.strerror}"
        raise ProviderError(message, code=ExitCode.CONFIG) from None
