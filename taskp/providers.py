"""What a provider plugin works with: the request, and the errors that the agent acts on.

A provider only carries a request to a model and yields Chat Completions chunks. Retries and the
assembly of text and tool calls happen above it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import field
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, overload

from taskp.errors import TaskpError
from taskp.plugin.state import StateKey
from taskp.plugin.types import Provider
from taskp.records import JSON, record

if TYPE_CHECKING:
    from collections.abc import Iterable

    from taskp.engine.context import Run
    from taskp.engine.masking import Secrets
    from taskp.process import Cancel
    from taskp.project.workspace import Workspace

_HIDDEN: StateKey[set[str]] = StateKey()

__all__ = [
    "ApiType",
    "AuthenticationError",
    "ChatRequest",
    "ContextOverflowError",
    "ProviderError",
    "Resources",
    "TransientError",
    "certificates",
    "error_for",
    "hide_variables",
    "key_variables",
    "proxy_for",
    "proxy_setting",
    "stalled",
]

T = TypeVar("T")
DETAIL_LIMIT = 400

_OVERFLOW = re.compile(
    r"context.{0,20}(length|window|size|limit|overflow)|(prompt|input) (is )?too long"
    r"|token count.{0,30}exceeds|exceed.{0,20}(token limit|max length)",
    re.I,
)
_NO_CREDIT = re.compile(r"insufficient.(quota|balance)|exceeded_current_quota", re.I)
_BUSY = re.compile(r"overloaded|rate.?limit|server_error|unavailable|api_error|timeout_error", re.I)
_BAD_KEY = re.compile(r"API.key.(not valid|invalid)", re.I)


class ProviderError(TaskpError):
    """A request failed, and sending it again would not help."""

    http_status: int | None = None
    """The HTTP status, if the server refused the request."""


class TransientError(ProviderError):
    """A request failed, and is worth sending again, after `retry_after` seconds if that is set."""

    def __init__(
        self, message: str, *, retry_after: float | None = None, hint: str | None = None
    ) -> None:
        super().__init__(message, hint=hint)
        self.retry_after = retry_after
        """The seconds that the server asked us to wait."""


class AuthenticationError(ProviderError):
    """The key was refused. The agent names the variable that it came from."""


class ContextOverflowError(ProviderError):
    """The conversation is too long for the model. The agent continues from a summary."""


class Resources(ExitStack):
    """What a provider keeps from one request to the next. It is closed when the step ends."""

    def __init__(self) -> None:
        super().__init__()
        self._kept: dict[str, Any] = {}

    @overload
    def keep(self, name: str, open: Callable[[], AbstractContextManager[T]]) -> T:
        """The resource of this name, such as a connection, entered on first use."""

    @overload
    def keep(self, name: str, open: Callable[[], T]) -> T:
        """The value of this name, such as a token, made on first use."""

    def keep(self, name: str, open: Callable[[], Any]) -> Any:
        """What `open` returned on first use. A context manager is entered."""
        if name not in self._kept:
            value = open()
            is_managed = isinstance(value, AbstractContextManager)
            self._kept[name] = self.enter_context(value) if is_managed else value
        return self._kept[name]


@record
class ChatRequest:
    """One request to a model. Use `dataclasses.replace` to pass on a changed one."""

    provider: str
    """The provider's name."""
    model: str
    """The model's name, without the provider."""
    messages: Sequence[JSON]
    """In Chat Completions form, as are `tools`. The first is the system prompt."""
    tools: Sequence[JSON] = ()
    """The definitions of the tools that the model may call."""
    shared_prefix: int = 0
    """How many characters at the start of the system prompt are the same in every run."""
    output_schema: JSON = None
    """The skill's `output_schema`. The system prompt has it too, so a provider may ignore it."""
    context_tokens: int | None = None
    """The provider's setting of that name."""
    base_url: str | None = None
    """The endpoint."""
    api_key: str | None = None
    """The key, if the provider needs one."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Extra HTTP headers: the provider's setting `headers`."""
    parameters: Mapping[str, JSON] = field(default_factory=dict)
    """Further fields for the body: the provider's option `parameters`, under the user's."""
    options: Mapping[str, JSON] = field(default_factory=dict)
    """The provider's own `options`."""
    idle_seconds: float
    """How long the model may stay silent. Raise TransientError after that."""
    workspace: Workspace
    """Take proxies and other variables from its `env`, never from `os.environ`."""
    cancel: Cancel
    """Once it is set, stop soon, by returning or raising."""
    resources: Resources
    """For what should last from one request to the next."""
    secrets: Secrets
    """The run's. Add a token that you make, and it is masked in all that taskp shows or stores."""

    @property
    def system_parts(self) -> list[str]:
        """The system prompt, split after `shared_prefix`, which is where a cache marker goes."""
        text, at = self.messages[0]["content"], self.shared_prefix
        return [part for part in (text[:at], text[at:]) if part.strip()]

    def __repr__(self) -> str:
        return f"<request to {self.provider}/{self.model}>"  # Never the key.


@record
class ApiType:
    """A wire format, which `api_type` in `[ai.providers.<name>]` chooses."""

    hook: ClassVar[str] = "taskp_providers"
    kind: ClassVar[str] = "api type"

    name: str
    """The value of `api_type` that selects it."""
    stream: Callable[[ChatRequest], Iterable[JSON]]
    """Send one request and yield Chat Completions chunks."""
    key_env: Sequence[str] = ()
    """Variables in which it may find keys by itself."""
    options: Mapping[str, JSON] = field(default_factory=dict)
    """Passed on to `stream`."""
    providers: Callable[[Workspace, Cancel], Collection[str]] | None = None
    """For one that goes by the provider's name: the names that it knows."""


def error_for(status: int, body: JSON, retry_after: str | None = None) -> ProviderError:
    """The error for an HTTP status and a body (JSON or text), also for one inside a stream."""
    error = _classify(status, body, retry_after)
    error.http_status = status
    return error


def _classify(status: int, body: JSON, retry_after: str | None) -> ProviderError:
    whole = body if isinstance(body, str) else json.dumps(body)
    error = body[0] if isinstance(body, list) and body else body
    error = (error.get("error") or error) if isinstance(error, dict) else error
    if isinstance(error, dict):
        code = str(error.get("code"))
        status = int(code) if status == 200 and re.fullmatch(r"[45]\d\d", code) else status
        # OpenRouter's own message says only that the model's maker returned an error.
        raw = metadata.get("raw") if isinstance(metadata := error.get("metadata"), dict) else None
        error = error.get("message") or error.get("detail") or whole
        error = f"{error}: {raw}" if raw else error
    detail = " ".join(str(error)[: DETAIL_LIMIT * 10].split())[:DETAIL_LIMIT] or "no message"
    message = f"an error in the answer: {detail}" if status == 200 else f"HTTP {status}: {detail}"
    if status == 401 or _BAD_KEY.search(whole):
        return AuthenticationError(message)
    if status == 413 or (status != 429 and _OVERFLOW.search(whole)):
        return ContextOverflowError(message)
    busy = status in (408, 409, 429) or status >= 500 or (status == 200 and _BUSY.search(whole))
    if busy and not _NO_CREDIT.search(whole):
        return TransientError(message, retry_after=_seconds(retry_after))
    hint = "check the model's name and the provider's base_url." if status == 404 else None
    return ProviderError(message, hint=hint)


def stalled(seconds: float) -> TransientError:
    """The error for a model that was silent for `idle_seconds`."""
    hint = "a slow model needs a larger idle_timeout_ms under [ai]."
    return TransientError(f"the stream stalled: no data for {seconds:g} s", hint=hint)


def hide_variables(run: Run, names: Iterable[str]) -> None:
    """Count these among the run's `key_variables`."""
    run.state.setdefault(_HIDDEN, set()).update(names)


def key_variables(run: Run) -> set[str]:
    """The variables that may contain a provider's key, which a model's commands must not see."""
    plugins = run.workspace.plugins
    offers: list[Provider | ApiType] = [*plugins.all(Provider), *plugins.all(ApiType)]
    names = {name for offer in offers for name in offer.key_env}
    names.update(plugins.gather("taskp_key_variables", workspace=run.workspace))
    above = key_variables(run.parent) if run.parent else ()
    return names.union(run.state.get(_HIDDEN) or (), above)


def proxy_setting(env: Mapping[str, str], name: str) -> str:
    """The proxy for `http` or `https` as a URL, or the list `no`. Empty if `env` has none."""
    names = [f"{name}_proxy", *(["all_proxy"] if name != "no" else [])]
    text = next(filter(None, (env.get(each) or env.get(each.upper()) for each in names)), "")
    return f"http://{text}" if text and name != "no" and "://" not in text else text


def proxy_for(env: Mapping[str, str], scheme: str, address: str) -> str | None:
    """The URL of the proxy that `env` names for a `host:port`, if any."""
    if not (proxy := proxy_setting(env, scheme)):
        return None
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    return None if proxy_bypass_environment(address, {"no": proxy_setting(env, "no")}) else proxy


def certificates(workspace: Workspace) -> tuple[str | None, str | None]:
    """The file and the directory of the certificates to trust. Neither: the system's."""
    env = workspace.env
    file = env.get("SSL_CERT_FILE") or env.get("REQUESTS_CA_BUNDLE") or env.get("CURL_CA_BUNDLE")
    file, directory = (p and str(workspace.cwd / p) for p in (file, env.get("SSL_CERT_DIR")))
    return file or None, directory or None


def _seconds(retry_after: str | None) -> float | None:
    if not retry_after:
        return None
    if re.fullmatch(r"\d+(\.\d+)?", retry_after.strip(), re.ASCII):
        return float(retry_after)
    import time
    from email.utils import mktime_tz, parsedate_tz

    date = parsedate_tz(retry_after)
    return max(mktime_tz(date) - time.time(), 0) if date else None
