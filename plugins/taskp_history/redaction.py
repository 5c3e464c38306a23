"""Which parts of a record's entries may hold a secret, and taking it out of them.

IDs, statuses, paths and plugins' notes are left alone: a short password must not make a record
unreadable.
"""

from __future__ import annotations

from collections.abc import Iterable

from taskp import JSON, Secrets

_FREE_TEXT = ("title", "text", "detail", "error", "message", "settings")
_VALUE_TABLES = ("inputs", "options")


def redact(entry: JSON, secrets: Secrets) -> JSON:
    """`entry` without any of the secrets."""
    if not secrets:
        return entry
    redacted = {}
    for key, content in entry.items():
        if key in _FREE_TEXT:
            content = secrets.mask_json(content)
        elif key in ("plan", "kept"):
            content = [redact(step, secrets) for step in content]
        elif key in _VALUE_TABLES:
            content = {name: _redact_value(value, secrets) for name, value in content.items()}
        elif key == "arguments":
            content = [_redact_value(value, secrets) for value in content]
        elif key == "captured" and content:
            content = _redact_value(content, secrets)
        redacted[key] = content
    return redacted


def join_output(entries: Iterable[JSON]) -> list[JSON]:
    """The entries with each stretch of output in one piece, since a secret may span two."""
    joined: list[JSON] = []
    stretches: dict[int | None, JSON] = {}
    for entry in entries:
        if entry["type"] != "output":
            if entry["type"] in ("attempt", "start", "finish", "gap"):
                stretches.pop(entry.get("step"), None)
                stretches.pop(None, None)
        elif stretch := stretches.get(entry["step"]):
            stretch["text"] += entry["text"]
            continue
        else:
            stretches[entry["step"]] = entry
        joined.append(entry)
    return joined


def _redact_value(value: JSON, secrets: Secrets) -> JSON:
    """Resume must never use a masked value in place of the true one, so it is marked."""
    text, data = secrets.mask(value["text"]), value.get("data")
    if text == value["text"] and secrets.mask_json(data) == data:
        return value
    return {"text": text, "withheld": True}
