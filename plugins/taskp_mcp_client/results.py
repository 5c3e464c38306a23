"""A tool's result as text."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator

from taskp import JSON, TaskpError, Workspace


def result_text(result: JSON, binary: Callable[[str, str], str]) -> str:
    """Every block, each from a new line. `binary` gives the text for a media type and base64."""
    texts = list(_blocks(result["content"], binary))
    if "structuredContent" in result and not any(b["type"] == "text" for b in result["content"]):
        texts.append(json.dumps(result["structuredContent"], ensure_ascii=False))
    return "\n".join([*(text.removesuffix("\n") for text in texts[:-1]), *texts[-1:]])


def save_file(workspace: Workspace, media_type: str, data: str) -> str:
    """Write a binary block to a private temporary file, and give its path."""
    import base64
    import mimetypes
    import tempfile

    suffix = mimetypes.guess_extension(media_type.partition(";")[0]) or ".bin"
    try:
        content = base64.b64decode(data)
        with tempfile.NamedTemporaryFile(
            prefix="taskp-", suffix=suffix, dir=workspace.env.get("TMPDIR") or None, delete=False
        ) as file:
            file.write(content)
    except (ValueError, OSError) as error:
        raise TaskpError(f"the tool ran, but its {media_type} cannot be saved: {error}") from None
    return file.name


def _blocks(content: JSON, binary: Callable[[str, str], str]) -> Iterator[str]:
    for block in content:
        body = block.get("resource", block)
        if "text" in body:
            yield body["text"]
        elif (data := body.get("data", body.get("blob"))) is not None:
            yield binary(body.get("mimeType", "application/octet-stream"), data)
        else:
            yield " ".join(filter(None, [body.get("uri"), body.get("name")]))
