"""A request on its way to the litellm service, and its replies on the way back."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import closing
from importlib.util import find_spec
from typing import TYPE_CHECKING

from taskp import JSON, ExitCode, Workspace
from taskp.providers import (
    ChatRequest,
    ProviderError,
    TransientError,
    certificates,
    error_for,
    proxy_setting,
    stalled,
)
from taskp.services import open_service

if TYPE_CHECKING:
    from taskp.process import Cancel

SIGN_IN = {
    "bedrock": ("AWS_",),
    "sagemaker": ("AWS_",),
    "vertex": ("GOOGLE_APPLICATION_", "GOOGLE_CLOUD_", "CLOUDSDK_"),
    "huggingface": ("HF_",),
}
"""How the variables of a provider begin, where that is not with its name."""


def stream(request: ChatRequest) -> Iterator[JSON]:
    """Yield the chunks of one request. The option `prefix` is litellm's name for the provider."""
    _installation()
    prefix, url = request.options.get("prefix"), request.base_url
    if prefix == "anthropic" and url:
        url = url.rstrip("/").removesuffix("/v1")  # litellm appends it.
    settings = {"label": "litellm", "env": _environment(request, signs_in=not prefix)}
    session = request.resources.keep(
        "litellm", lambda: closing(open_service(request.workspace, "litellm", settings))
    )
    arguments = {
        **request.parameters,
        "messages": [{k: v for k, v in m.items() if k != "native"} for m in request.messages],
        "tools": request.tools or None,
        "api_base": url and url.rstrip("/"),
        # litellm insists on a key, and local servers have none.
        "api_key": request.api_key or ("none" if prefix else None),
        "extra_headers": dict(request.headers) or None,
        "timeout": request.idle_seconds,
    }
    job = {"prefix": prefix or request.provider, "model": request.model, "arguments": arguments}
    failure = None
    for reply in session.call(job, request.cancel):
        if "failure" in reply:
            failure = reply  # The call is read to its end, so that the session stays warm.
        else:
            yield reply
    if failure:
        raise _error(request, failure)


def known_providers(workspace: Workspace, cancel: Cancel) -> list[str]:
    """The names of litellm's providers. It is asked once for each installation of it."""

    def ask() -> JSON:
        with closing(open_service(workspace, "litellm", {}, hosted=False)) as session:
            (reply,) = session.call({"list": "providers"}, cancel)
        if "failure" in reply:
            raise ProviderError(reply["message"])
        return reply["providers"]

    return list(workspace.cache.get("providers of litellm", _installation(), ask))


def _installation() -> str:
    if (spec := find_spec("litellm")) and spec.origin:
        return f"{spec.origin} {os.stat(spec.origin).st_ctime_ns}"
    python = shlex.quote(sys.executable)
    # uv makes environments that have no pip.
    install = f"{python} -m pip install" if find_spec("pip") else f"uv pip install -p {python}"
    from importlib.metadata import requires

    # Not `taskp[litellm]`: an installer might look that name up in an index, where we are not.
    extra = [line.partition(";") for line in requires("taskp") or ()]
    packages = [package.strip() for package, _, marker in extra if "litellm" in marker]
    raise ProviderError(
        "this provider needs litellm, which is not installed",
        code=ExitCode.CONFIG,
        hint=f"run: {install} {shlex.join(packages)}",
    )


def _error(request: ChatRequest, reply: JSON) -> ProviderError:
    match reply["failure"]:
        case "timeout":
            return stalled(request.idle_seconds)
        case "connection":
            return TransientError(reply["message"])
        case "status":
            return error_for(reply["status"], reply["body"], reply["retry_after"])
    return ProviderError(reply["message"])


def _environment(request: ChatRequest, *, signs_in: bool) -> dict[str, str]:
    """All of the caller's variables that litellm gets. It cannot find another provider's key."""
    workspace = request.workspace
    env = {f"{name}_proxy": proxy_setting(workspace.env, name) for name in ("http", "https")}
    if any(env.values()):
        direct = proxy_setting(workspace.env, "no")
        env["no_proxy"] = "*" if direct == "*" else f"{direct},localhost,127.0.0.1,::1".lstrip(",")
    file, directory = certificates(workspace)
    env |= {
        "HOME": str(workspace.home),
        "SSL_CERT_FILE": file or "",
        "SSL_CERT_DIR": directory or "",
    }
    if signs_in:
        word = request.provider.partition("_")[0]
        starts = (f"{word.upper()}_", f"{word.upper()}AI_", *SIGN_IN.get(word, ()))
        env |= {name: text for name, text in workspace.env.items() if name.startswith(starts)}
    return {name: text for name, text in sorted(env.items()) if text}
