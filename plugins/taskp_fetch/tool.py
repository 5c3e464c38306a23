"""The `fetch` tool."""

from __future__ import annotations

from typing import Annotated

from taskp.tools import RESULT_LIMIT, ToolContext
from taskp.validation import Meta
from taskp_fetch.pages import fetch_text

PAGE_LIMIT = RESULT_LIMIT - 500


def fetch(
    context: ToolContext,
    url: str,
    maxLength: Annotated[int, Meta(ge=1)] = PAGE_LIMIT,
    offset: Annotated[int, Meta(ge=0)] = 0,
) -> str:
    """Get the text at a public URL. HTML comes back as Markdown.

    Args:
        url: With http:// or https://.
        maxLength: The most characters to return.
        offset: How many characters to skip, to continue where a result was cut.
    """
    text = fetch_text(context.workspace, url, context.cancel)
    text = context.run.secrets.mask(text) if context.run else text
    end = offset + min(maxLength, PAGE_LIMIT)
    if end < len(text):
        note = f"[Cut at character {end} of {len(text)}; continue with offset={end}.]"
        return f"{text[offset:end]}\n{note}"
    return text[offset:] or f"[nothing here: the text has {len(text)} characters]"
