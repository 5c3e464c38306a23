"""The pages of offered docs folders, as MCP resources."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from urllib.parse import quote, unquote

from mcp import types

from taskp import Request, Skill, TaskpError, execute, find_skill
from taskp_mcp_server.catalog import ToolCatalog
from taskp_mcp_server.transcript import sendable

SCHEME = "taskp://docs/"
PAGE_SIZE = 200
_MARKDOWN = "text/markdown"


def list_resources(catalog: ToolCatalog, cursor: str | None) -> types.ListResourcesResult:
    """One page of the list. The cursor is an offset."""
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
        raise TaskpError("invalid cursor")
    offset = int(cursor or 0)
    pages = list(islice(_pages(catalog), offset, offset + PAGE_SIZE + 1))
    resources = [
        types.Resource(
            uri=SCHEME + quote(page.ref.replace(":", "/"), errors="surrogateescape"),
            name=sendable(page.ref),
            description=sendable(page.description),
            mime_type=_MARKDOWN,
        )
        for page in pages[:PAGE_SIZE]
    ]
    more = str(offset + PAGE_SIZE) if len(pages) > PAGE_SIZE else None
    return types.ListResourcesResult(resources=resources, next_cursor=more)


def read_resource(catalog: ToolCatalog, uri: str) -> types.ReadResourceResult:
    """A whole page, read by the same skill that the folder's tool runs."""
    name, _, path = unquote(uri.removeprefix(SCHEME), errors="surrogateescape").partition("/")
    skill = catalog.take(name) if uri.startswith(SCHEME) else None
    if not (isinstance(skill, Skill) and skill.mode == "docs"):
        raise TaskpError(f'no resource "{uri[:200]}"')
    result = execute(Request(skill=skill, inputs={"path": path}), catalog.workspace)
    if result.error:
        raise result.error
    page = types.TextResourceContents(uri=uri, mime_type=_MARKDOWN, text=sendable(result.output))
    return types.ReadResourceResult(contents=[page])


def _pages(catalog: ToolCatalog) -> Iterator[Skill]:
    for entry in catalog.survey().values():
        if entry.skill and entry.skill.mode == "docs":
            folder = find_skill(catalog.workspace, entry.ref, paths=False)
            yield from folder.leaves() if folder.actions else ()
