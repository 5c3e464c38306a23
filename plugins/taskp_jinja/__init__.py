"""`syntax: jinja`: loops and filters, with values that still never become code."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import Syntax, hookimpl, lazy


@hookimpl
def taskp_syntaxes() -> Iterator[Syntax]:
    yield Syntax(
        name="jinja",
        compile=lazy("taskp_jinja.structure:compile_jinja"),
        render=lazy("taskp_jinja.rendering:render"),
    )
