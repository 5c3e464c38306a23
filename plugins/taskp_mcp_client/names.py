"""Names for tools in places that allow fewer characters than the protocol does."""

from __future__ import annotations

import re

from taskp import digest, safe_tool_name


def model_name(server: str, tool: str) -> str:
    """What a model calls a tool. It depends on no other tool, so it never changes."""
    name = f"{server}__{tool}"
    # Only with no `__` in the server's part does the name say where that part ends.
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name) and "__" not in f"{server}_":
        return name
    return safe_tool_name(re.sub(r"^(?![A-Za-z])", "_", f"{server[:20]}__{tool}"), server, tool)


def action_name(tool: str) -> str:
    """What a user calls a tool: its own name, unless the command line would take that apart."""
    spelled = re.sub(r"^-|^$|[\s:]", "_", tool)
    return tool if spelled == tool else f"{spelled}_{digest(tool)[:8]}"
