"""Ollama, through its own API, since only that can be told how large a context to use."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from taskp import Provider, hookimpl, lazy

if TYPE_CHECKING:
    from taskp.providers import ApiType


@hookimpl
def taskp_providers() -> Iterator[Provider | ApiType]:
    from taskp.providers import ApiType

    stream = lazy("taskp_ollama.chat:stream")
    yield ApiType(name="ollama", stream=stream)
    yield Provider(name="ollama", stream=stream, base_url="http://localhost:11434/v1")
