"""A connection through a SOCKS5 proxy, which also looks the host up."""

from __future__ import annotations

import socket
from contextlib import ExitStack
from typing import Any
from urllib.parse import SplitResult, unquote

from socksio import socks5

USUAL_PORT = 1080


def tunnel(proxy: SplitResult, host: str, port: int, timeout: float) -> socket.socket:
    """A socket that leads to the host. Raises OSError, or socksio's error for a garbled reply."""
    with ExitStack() as stack:
        link = socket.create_connection((proxy.hostname, proxy.port or USUAL_PORT), timeout)
        stack.enter_context(link)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        talk = socks5.SOCKS5Connection()

        def ask(request: Any) -> Any:
            talk.send(request)
            link.sendall(talk.data_to_send())
            return talk.receive_data(link.recv(4096))

        methods = socks5.SOCKS5AuthMethod
        method = methods.USERNAME_PASSWORD if proxy.username else methods.NO_AUTH_REQUIRED
        admitted = ask(socks5.SOCKS5AuthMethodsRequest([method])).method == method
        if admitted and proxy.username:
            name, password = (unquote(t or "").encode() for t in (proxy.username, proxy.password))
            admitted = ask(socks5.SOCKS5UsernamePasswordRequest(name, password)).success
        if not admitted:
            raise ConnectionError("the proxy rejected the user name and password")
        connect = socks5.SOCKS5CommandRequest.from_address(
            socks5.SOCKS5Command.CONNECT, (host, port)
        )
        if (code := ask(connect).reply_code) != socks5.SOCKS5ReplyCode.SUCCEEDED:
            raise ConnectionError(code.name.lower().replace("_", " "))
        stack.pop_all()
        return link
