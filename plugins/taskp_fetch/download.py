"""One capped download. Each hop connects to the very address that was checked."""

from __future__ import annotations

import socket
import ssl
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import NamedTuple

import httpx2

from taskp import TaskpError, Workspace
from taskp.process import Cancel
from taskp.providers import certificates, proxy_for
from taskp_fetch.addresses import is_allowed, is_public

SIZE_LIMIT = 5_000_000
REDIRECT_LIMIT = 10
TIMEOUT_SECONDS = 30
_CONNECT_SECONDS = 10
_HEADERS = {"User-Agent": "taskp", "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8"}


class Download(NamedTuple):
    """What a server sent in the end."""

    url: str
    status: int
    media_type: str
    charset: str | None
    content: bytes
    cut: bool
    """There was more than SIZE_LIMIT."""


def download(workspace: Workspace, url: str, cancel: Cancel) -> Download:
    """GET `url`, following redirects. Raises TaskpError."""
    outcome: Future[Download] = Future()
    over = Cancel(cancel)

    def work() -> None:
        try:
            outcome.set_result(_follow(workspace, url, over))
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, ImportError) as error:
            reason = str(error) or type(error).__name__
            outcome.set_exception(TaskpError(f"cannot fetch {url}: {reason}"))
        except Exception as error:
            outcome.set_exception(error)
        over.set()

    # Neither a look-up nor a server that drips its answer can be interrupted, so they get a thread.
    Thread(target=work, daemon=True).start()
    over.wait(TIMEOUT_SECONDS)
    if outcome.done():
        return outcome.result()
    over.set()
    why = "cancelled" if cancel.is_set else f"it took more than {TIMEOUT_SECONDS} s"
    raise TaskpError(f"cannot fetch {url}: {why}")


def _follow(workspace: Workspace, text: str, over: Cancel) -> Download:
    url = httpx2.URL(text.strip())
    for _ in range(REDIRECT_LIMIT + 1):
        if over.is_set:
            raise ValueError("cancelled")
        if url.scheme not in ("http", "https") or not url.host:
            raise TaskpError(f"cannot fetch {url}: give a whole URL, with http:// or https://")
        answer = _get(workspace, url, over)
        if isinstance(answer, Download):
            return answer
        url = url.join(answer)
    raise ValueError(f"it redirects more than {REDIRECT_LIMIT} times")


def _get(workspace: Workspace, url: httpx2.URL, over: Cancel) -> Download | str:
    """The answer to one request, or where it redirects to."""
    proxy = proxy_for(workspace.env, url.scheme, url.netloc.decode())
    try:
        addresses = _checked_addresses(workspace, url)
    except socket.gaierror:
        if not proxy:
            raise ValueError(f"the host {url.host} is not known") from None
        addresses = []  # Behind some proxies, only the proxy can look up outside names.
    *earlier, last = [url] if proxy else [url.copy_with(host=each) for each in addresses]
    with httpx2.Client(
        verify=_authorities(workspace, url),
        proxy=proxy,
        trust_env=False,
        headers=_HEADERS | {"Host": url.netloc.decode()},
        timeout=httpx2.Timeout(TIMEOUT_SECONDS, connect=_CONNECT_SECONDS),
    ) as client:
        for target in earlier:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return _receive(client, url, target, over)
        return _receive(client, url, last, over)


def _receive(
    client: httpx2.Client, url: httpx2.URL, target: httpx2.URL, over: Cancel
) -> Download | str:
    with client.stream("GET", target, extensions={"sni_hostname": url.raw_host.decode()}) as reply:
        if reply.has_redirect_location:
            return reply.headers["location"]
        content = bytearray()
        for piece in reply.iter_bytes():
            if over.is_set:
                raise ValueError("cancelled")
            content += piece
            if len(content) > SIZE_LIMIT:
                break
        return Download(
            url=str(url.copy_with(userinfo=b"")),
            status=reply.status_code,
            media_type=reply.headers.get("content-type", "").partition(";")[0].strip().lower(),
            charset=reply.charset_encoding,
            content=bytes(content[:SIZE_LIMIT]),
            cut=len(content) > SIZE_LIMIT,
        )


def _checked_addresses(workspace: Workspace, url: httpx2.URL) -> list[str]:
    port = url.port or (443 if url.scheme == "https" else 80)
    found = socket.getaddrinfo(url.raw_host.decode(), port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not is_allowed(url.host, port, workspace.config["fetch.allow_hosts"]):
        for address in addresses:
            if not is_public(address):
                raise TaskpError(
                    f"refused to fetch from {url.host}: {address} is not a public address",
                    hint=f'to allow it, add "{url.host}" to [fetch] allow_hosts in config.toml.',
                )
    return addresses


def _authorities(workspace: Workspace, url: httpx2.URL) -> ssl.SSLContext | bool:
    if url.scheme == "http":
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Unused, so it need load nothing.
    file, folder = certificates(workspace)
    return ssl.create_default_context(cafile=file, capath=folder) if file or folder else True
