"""Putting values into paths, globs and URLs, where they stay text."""

from __future__ import annotations

import re
from urllib.parse import quote, unquote

from taskp import Parts, Secrets, Slot, TaskpError, Values
from taskp_tools.patterns import escape


def as_path(parts: Parts) -> str:
    """The parts joined as they are."""
    return "".join(part if isinstance(part, str) else part.text for part in parts)


def as_glob(parts: Parts) -> str:
    """A glob in which a value matches only itself, unless it is the whole glob or `raw`."""
    filled = [part for part in parts if as_path([part])]
    if len(filled) == 1:
        return as_path(filled)
    return "".join(
        escape(part.text) if isinstance(part, Slot) and part.binding != "raw" else as_path([part])
        for part in filled
    )


def as_url(parts: Parts, values: Values, secrets: Secrets) -> str:
    """A URL in which a value stays in its own part: the host, the path or one query value.

    A value that starts the URL is a URL itself, and is left as it is.
    """
    url = ""
    for part in parts:
        if isinstance(part, str) or part.binding == "raw" or not url.strip():
            url += as_path([part])
            continue
        text = part.text if _is_encoded(part, values) else _encoded(part, url)
        if part.secret:
            secrets.add(text)
        url += text
    return url.strip()


def _is_encoded(slot: Slot, values: Values) -> bool:
    """Whether the `url` filter has been at it."""
    filtered = slot.name not in values or values[slot.name].text != slot.text
    return filtered and "%" in slot.text and quote(unquote(slot.text), safe="") == slot.text


def _encoded(slot: Slot, before: str) -> str:
    if "?" in before or "#" in before:
        return quote(slot.text, safe="", errors="surrogateescape")
    if "/" in before.partition("://")[2]:
        if ".." in slot.text.split("/"):
            raise TaskpError(
                f'the value of "{slot.name}" contains "..", which would leave the path'
            )
        return quote(slot.text, safe="/@:", errors="surrogateescape")
    if not re.fullmatch(r"[\w.-]*(:[0-9]+)?", slot.text):
        raise TaskpError(
            f'the value of "{slot.name}" is used as the host of a URL, but is not a host name',
            hint="if it belongs to the path, write a / before it.",
        )
    return slot.text
