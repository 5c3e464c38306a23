"""What a model is told of a run: its output, masked and capped, or why it failed."""

from __future__ import annotations

import json
from typing import TypeVar

from mcp import types

from taskp import Secrets, Tail, TaskpError
from taskp.tools import RESULT_LIMIT, ToolResult

T = TypeVar("T")

REMARKS_LIMIT = 4_000
FAILURE_LIMIT = 16_000
_START = 15_000
_END = RESULT_LIMIT - _START - REMARKS_LIMIT - 500


class Excerpt:
    """The start and the end of a stream, masked before it is cut, so that no secret is halved."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._mask = secrets.stream()
        self._start = b""
        self._end = Tail(_END)

    def add(self, data: bytes) -> None:
        """Append bytes."""
        self._keep(self._mask.feed(data))

    def text(self) -> str:
        """What is kept, once the stream has ended."""
        self._keep(self._mask.flush())
        gap = f"\n{_left_out(self._end.total - _END)}\n" if self._end.truncated else ""
        kept = self._start + gap.encode() + self._end.bytes()
        # A later step may have shown that something in it was secret.
        return self._secrets.mask(kept.decode(errors="replace"))

    def _keep(self, data: bytes) -> None:
        room = _START - len(self._start)
        self._start += data[:room]
        self._end.add(data[room:])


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


def error_text(error: TaskpError, cwd: str, hint: str | None = None) -> str:
    """An error as the command line shows it, with `hint` in place of its own if one is given."""
    problems = [p for p in error.problems if p.severity == "error"]
    # A quoted line of the skill could hold a password's default.
    return "\n".join(p._replace(hint=hint or p.hint).format(cwd, quote=False) for p in problems)


def tool_result(result: ToolResult, secrets: Secrets) -> types.CallToolResult:
    """The result of a plugin's tool."""
    excerpt = Excerpt(secrets)
    excerpt.add(result.text.encode(errors="replace"))
    answer = text_result(excerpt.text() or ("" if result.images else "Done."), failed=result.failed)
    answer.content += [
        types.ImageContent(data=image.data, mime_type=image.media_type) for image in result.images
    ]
    if isinstance(result.data, dict) and len(result.text) <= _START + _END:
        answer.structured_content = sendable(secrets.mask_json(result.data))
    return answer


def _left_out(size: int) -> str:
    return f"[{size:,} bytes left out here; for all of it, have the output written to a file]"
