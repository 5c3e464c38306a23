"""The `fetch` tool: a web page as Markdown, from public addresses only."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import ConfigKey, Tool, hookimpl, lazy


@hookimpl
def taskp_tools() -> Iterator[Tool]:
    yield Tool(name="fetch", function=lazy("taskp_fetch.tool:fetch"), read_only=True)


@hookimpl
def taskp_settings() -> Iterator[ConfigKey]:
    yield ConfigKey(
        name="fetch.allow_hosts",
        type=list[str],
        default=(),
        description="Hosts that may be fetched although their address is not a public one.",
        example='["wiki.internal", "localhost:3000"]',
        needs_trust=True,
    )
