"""What a model is told of a run: its output, masked and capped, or why it failed."""

from __future__ import annotations

import json
from typing import TypeVar

from mcp import types

from taskp import Excerpt, Secrets, TaskpError
from taskp.tools import RESULT_LIMIT, ToolResult

T = TypeVar("T")

REMARKS_LIMIT = 4_000
FAILURE_LIMIT = 16_000
_START = 15_000
_END = RESULT_LIMIT - _START - REMARKS_LIMIT - 500


def new_excerpt(secrets: Secrets) -> Excerpt:
    """Keeps as much of a stream's start and end as a result has room for."""
    gap = "[{:,} bytes left out here; for all of it, have the output written to a file]"
    return Excerpt(secrets, start=_START, end=_END, gap=gap)


def sendable(data: T) -> T:
    """JSON data without the lone surrogates of a name that is not UTF-8, which end a session."""
    clean: T = json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
    return clean


def end_of(text: str, limit: int) -> str:
    """The last `limit` characters, saying so if there were more."""
    return text if len(text) <= limit else f"[earlier output left out]\n{text[-limit:]}"


def text_result(*texts: str, failed: bool = False) -> types.CallToolResult:
    """A result with a block for each text that is not empty."""
    return types.CallToolResult(
        content=[types.TextContent(text=sendable(text)) for text in texts if text], is_error=failed
    )


def naming(run_id: str, result: types.CallToolResult) -> types.CallToolResult:
    """`result`, with its run's ID as the last block and in `_meta`."""
    result.content.append(types.TextContent(text=f"Run ID: {run_id}"))
    result.meta = {"taskp/run_id": run_id}
    return result


def error_text(error: TaskpError, cwd: str, hint: str | None = None) -> str:
    """An error as the command line shows it, with `hint` in place of its own if one is given."""
    problems = [p for p in error.problems if p.severity == "error"]
    # A quoted line of the skill could contain a password's default.
    return "\n".join(p._replace(hint=hint or p.hint).format(cwd, quote=False) for p in problems)


def tool_result(result: ToolResult, secrets: Secrets) -> types.CallToolResult:
    """The result of a plugin's tool."""
    excerpt = new_excerpt(secrets)
    excerpt.add(result.text.encode(errors="replace"))
    answer = text_result(excerpt.text() or ("" if result.images else "Done."), failed=result.failed)
    answer.content += [
        types.ImageContent(data=image.data, mime_type=image.media_type) for image in result.images
    ]
    if isinstance(result.data, dict) and len(result.text) <= _START + _END:
        answer.structured_content = sendable(secrets.mask_json(result.data))
    return answer
