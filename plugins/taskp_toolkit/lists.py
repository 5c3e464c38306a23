"""The type of a param that takes several words."""

from __future__ import annotations

import json
import shlex

from taskp import JSON, Input, Workspace, parse_input


def parse_list(text: str, spec: Input, workspace: Workspace) -> list[JSON]:
    """A JSON array, or words as a shell splits them. The `options` describe each of them."""
    try:
        words = json.loads(text) if text.lstrip().startswith("[") else shlex.split(text)
    except (ValueError, RecursionError):
        raise ValueError("is neither words nor a JSON array") from None
    if spec.needs_value and not words:
        raise ValueError("has no value")
    if (wanted := (spec.schema or {}).get("maxItems", len(words))) != len(words):
        raise ValueError(f"must be {wanted} values")
    item = Input(name=spec.name, may_be_empty=True, **spec.options)
    return [parse_input(workspace, item, word).data for word in words]
