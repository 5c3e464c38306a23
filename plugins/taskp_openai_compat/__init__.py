"""Servers that speak Chat Completions: LM Studio, omlx and any `base_url`.

A provider plugin for such a server reuses `taskp_openai_compat.chat:stream`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from taskp import Provider, hookimpl, lazy

if TYPE_CHECKING:
    from taskp.providers import ApiType

LOCAL_PORTS = {"lmstudio": 1234, "omlx": 8000}


@hookimpl
def taskp_providers() -> Iterator[Provider | ApiType]:
    from taskp.providers import ApiType

    stream = lazy("taskp_openai_compat.chat:stream")
    yield ApiType(name="chat", stream=stream)
    for name, port in LOCAL_PORTS.items():
        yield Provider(name=name, stream=stream, base_url=f"http://localhost:{port}/v1")
