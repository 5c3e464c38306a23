"""Binds values to bash so that they never become code, and runs the result."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from taskp.shell.assignments import assigned
    from taskp.shell.binding import Script, bind
    from taskp.shell.lint import review
    from taskp.shell.names import Names, script_names
    from taskp.shell.outlines import Invocation, Outline, command_end, outline
    from taskp.shell.previews import preview
    from taskp.shell.runner import ScriptResult
    from taskp.shell.simple import ends_in_simple_command, simple_command
    from taskp.shell.variables import Variable, as_variables

__all__ = [
    "Invocation",
    "Names",
    "Outline",
    "Script",
    "ScriptResult",
    "Variable",
    "as_variables",
    "assigned",
    "bind",
    "command_end",
    "ends_in_simple_command",
    "outline",
    "preview",
    "review",
    "script_names",
    "simple_command",
]

_MODULES = {
    "Invocation": "outlines",
    "Names": "names",
    "Outline": "outlines",
    "Script": "binding",
    "ScriptResult": "runner",
    "Variable": "variables",
    "as_variables": "variables",
    "assigned": "assignments",
    "bind": "binding",
    "command_end": "outlines",
    "ends_in_simple_command": "simple",
    "outline": "outlines",
    "preview": "previews",
    "review": "lint",
    "script_names": "names",
    "simple_command": "simple",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # A step without values should not pay for importing the parser.
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(
            name, getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
        )
