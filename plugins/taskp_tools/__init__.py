"""The standard tools of agent mode: a shell, files, search, questions and other skills."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import Tool, hookimpl, lazy


@hookimpl
def taskp_tools() -> Iterator[Tool]:
    yield Tool(name="bash", function=lazy("taskp_tools.bash:bash"))
    yield Tool(name="read", function=lazy("taskp_tools.read:read"), read_only=True)
    yield Tool(name="write", function=lazy("taskp_tools.edit:write"))
    yield Tool(name="edit", function=lazy("taskp_tools.edit:edit"))
    yield Tool(name="glob", function=lazy("taskp_tools.glob:glob"), read_only=True)
    yield Tool(name="grep", function=lazy("taskp_tools.grep:grep"), read_only=True)
    yield Tool(name="ask_user", function=lazy("taskp_tools.ask_user:ask_user"), read_only=True)
    yield Tool(
        name="taskp_run",
        function=lazy("taskp_tools.taskp_run:taskp_run"),
        prompt=lazy("taskp_tools.taskp_run:list_runnable"),
    )
