"""From what was typed to a value. Each ValueError completes a sentence about the text."""

from __future__ import annotations

import json
import math
import os
import re

from taskp import JSON, Input, Workspace, yes_or_no


def confirm(text: str, spec: Input, workspace: Workspace) -> bool:
    """Yes or no, as people and programs spell them."""
    if (answer := yes_or_no(text)) is None:
        raise ValueError("is not yes or no")
    return answer


def integer(text: str, spec: Input, workspace: Workspace) -> int:
    """A whole number in decimal digits."""
    if not re.fullmatch(r"[+-]?[0-9]{1,300}", text.strip()):
        raise ValueError("is not a whole number")
    return int(text)


def number(text: str, spec: Input, workspace: Workspace) -> int | float:
    """A finite number, with a point and no separators."""
    if not re.fullmatch(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?", text.strip()):
        how = "; write it with a decimal point and no separators" if "," in text else ""
        raise ValueError(f"is not a number{how}")
    if len(text) > 400 or not math.isfinite(float(text)):
        raise ValueError("is too large")
    return float(text) if re.search("[.eE]", text) else int(text)


def path(text: str, spec: Input, workspace: Workspace) -> str:
    """A path with `~` expanded. A leading `-` gets `./`, so that no command takes it for a flag."""
    if text == "~" or text.startswith("~/"):
        return f"{workspace.home}{text[1:]}"
    return f"./{text}" if text.startswith("-") and text != "-" else os.path.expanduser(text)


def json_value(text: str, spec: Input, workspace: Workspace) -> JSON:
    """Any JSON."""
    try:
        return json.loads(text, parse_constant=int)  # int refuses NaN and Infinity, as JSON does.
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not JSON: {error}") from None
