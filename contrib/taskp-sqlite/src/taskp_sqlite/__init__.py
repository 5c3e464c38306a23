"""The tool `sql` and the context source `sqlite`, which read SQLite databases."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import ConfigKey, ContextSource, Tool, hookimpl, lazy


@hookimpl
def taskp_tools() -> Iterator[Tool]:
    yield Tool(name="sql", function=lazy("taskp_sqlite.queries:sql"), read_only=True)


@hookimpl
def taskp_context_sources() -> Iterator[ContextSource]:
    collect = lazy("taskp_sqlite.queries:collect")
    yield ContextSource(name="sqlite", fields=["database", "query"], collect=collect)


@hookimpl
def taskp_settings() -> Iterator[ConfigKey]:
    positive = lazy("taskp.validation:Positive")
    yield ConfigKey(
        name="sqlite.max_rows",
        type=positive,
        default=1000,
        description="The most rows that one query gives.",
        example="1000",
    )
    yield ConfigKey(
        name="sqlite.timeout_ms",
        type=positive,
        default=10_000,
        description="How long one query may take.",
        example="10000",
    )
