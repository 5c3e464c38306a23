"""A request on its way to the litellm service, and its replies on the way back."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing

from taskp import JSON, ExitCode, Provider, did_you_mean
from taskp.providers import ChatRequest, ProviderError, TransientError, error_for, stalled
from taskp.services import open_service

PROXIES = ("http_proxy", "https_proxy", "all_proxy")
CA_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
SIGN_IN = {
    "bedrock": ("AWS_",),
    "sagemaker": ("AWS_",),
    "vertex": ("GOOGLE_APPLICATION_", "GOOGLE_CLOUD_", "CLOUDSDK_"),
    "huggingface": ("HF_",),
}
"""How the variables of a provider begin, where that is not with its name."""


def stream(request: ChatRequest) -> Iterator[JSON]:
    """Yield the chunks of one request. Without the option `prefix`, litellm knows the provider."""
    prefix, url, key = request.options.get("prefix"), request.base_url, request.api_key
    if prefix == "anthropic" and url:
        url = url.rstrip("/").removesuffix("/v1")
    settings = {"label": "litellm", "env": _environment(request, signs_in=not prefix)}
    session = request.resources.keep(
        "litellm", lambda: closing(open_service(request.workspace, "litellm", settings))
    )
    arguments = {
        **request.parameters,
        "messages": request.messages,
        "tools": request.tools or None,
        "api_base": url and url.rstrip("/"),
        # litellm insists on a key, and local servers have none.
        "api_key": key or ("none" if prefix else None),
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


def _error(request: ChatRequest, reply: JSON) -> ProviderError:
    match reply["failure"]:
        case "timeout":
            return stalled(request.idle_seconds)
        case "connection":
            return TransientError(reply["message"])
        case "status":
            return error_for(reply["status"], reply["body"], reply["retry_after"])
        case "provider":
            ours = [provider.name for provider in request.workspace.plugins.all(Provider)]
            hint = (
                f"give it a base_url under [ai.providers.{request.provider}]. If the slash is part"
                " of the model's own name, put its provider before that."
            )
            return ProviderError(
                f'there is no provider "{request.provider}"',
                code=ExitCode.CONFIG,
                hint=did_you_mean(request.provider, [*ours, *reply["known"]]) or hint,
            )
    return ProviderError(reply["message"])


def _environment(request: ChatRequest, *, signs_in: bool) -> dict[str, str]:
    """All of the caller's variables that litellm gets. It cannot find another provider's key."""
    workspace = request.workspace
    given = {name: text for name, text in workspace.env.items() if text}
    env = {"HOME": str(workspace.home)}
    for name in (*PROXIES, "no_proxy"):
        if proxy := given.get(name) or given.get(name.upper()):
            env[name] = proxy
    if env.keys() & PROXIES and env.get("no_proxy") != "*":
        env["no_proxy"] = ",".join(filter(None, [env.get("no_proxy"), "localhost,127.0.0.1,::1"]))
    if file := next((given[name] for name in CA_FILES if name in given), None):
        env["SSL_CERT_FILE"] = str(workspace.cwd / file)
    if signs_in:
        word = request.provider.partition("_")[0]
        starts = (f"{word.upper()}_", f"{word.upper()}AI_", *SIGN_IN.get(word, ()))
        env |= {name: text for name, text in sorted(given.items()) if name.startswith(starts)}
    return env
