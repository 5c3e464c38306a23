"""A provider's `parameters` and `headers`, checked and ready to send."""

from __future__ import annotations

import re

from taskp import JSON, ExitCode, Run, TaskpError, secret_texts
from taskp_agent import HEADER_VARIABLE
from taskp_agent.models import Route

LITELLM_ARGUMENTS = {
    "extra_headers": "the provider's `headers`",
    "headers": "the provider's `headers`",
    "extra_body": "its fields directly under `parameters`",
    "api_base": "the provider's `base_url`",
    "api_key": "the provider's `api_key_env`",
    "api_version": "a query in the provider's `base_url`",
    "organization": 'the provider\'s `headers = { OpenAI-Organization = "..." }`',
    "timeout": "idle_timeout_ms under [ai]",
    "stream_timeout": "idle_timeout_ms under [ai]",
    "num_retries": "max_retries under [ai]",
    "max_retries": "max_retries under [ai]",
    "drop_params": None,
    "additional_drop_params": None,
    "allowed_openai_params": None,
    "enable_prompt_caching": None,
    "cache_control_injection_points": None,
}
"""What takes the place of each, on a provider that has the option `respelled`."""


def parameters(route: Route) -> dict[str, JSON]:
    """The plugin's defaults under the user's. Raises TaskpError for one that is litellm's."""
    options, own = route.provider.options, route.settings.get("parameters", {})
    respelled = LITELLM_ARGUMENTS | options["respelled"] if "respelled" in options else {}
    for name in (name for name in own if name in respelled):
        raise TaskpError(
            f"the API of {route.provider.name} has no field {name}, which its parameters set",
            code=ExitCode.CONFIG,
            hint=f"use {respelled[name]}." if respelled[name] else "remove it; it is not needed.",
        )
    return {**options.get("parameters", {}), **own}


def headers(run: Run, route: Route) -> dict[str, str]:
    """With each `${VARIABLE}` filled in. Raises TaskpError."""

    def fault(text: str) -> TaskpError:
        return TaskpError(f"a header of {route.provider.name} {text}", code=ExitCode.CONFIG)

    def fill(match: re.Match[str]) -> str:
        if not (value := run.workspace.env.get(match[1], "").strip()):
            raise fault(f"needs {match[1]}, which is not set")
        return value

    own = route.settings.get("headers", {})
    filled = {n: re.sub(HEADER_VARIABLE, fill, text) for n, text in own.items()}
    for name, value in filled.items():
        if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and re.fullmatch(r"[ -~]*", value)):
            raise fault(f"has a line break or another character that HTTP forbids: {name!r}")
        for secret in secret_texts(name.replace("-", "_"), value.removeprefix("Bearer ")):
            run.secrets.add(secret)
    return filled
