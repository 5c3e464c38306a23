"""MCP servers as skills, and as tools for agent skills. Other plugins may use `Server`."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from taskp import (
    JSON,
    Command,
    ConfigKey,
    Executor,
    Listing,
    Result,
    Scope,
    Service,
    SkillSource,
    StateKey,
    StepKind,
    ToolSet,
    Workspace,
    config_path,
    hookimpl,
    hookspec,
    lazy,
)

if TYPE_CHECKING:
    from taskp import Claim, Run
    from taskp_mcp_client.client import RunClients

CLIENTS: StateKey[RunClients] = StateKey()

NAME = "mcp"
"""What the mode, the step kind, the tool set and the service are all called."""

EXAMPLE = """\
[mcp.servers.github]
command = "npx"
args = ["-y", "@modelcontextprotocol/server-github"]
env = { GITHUB_TOKEN = "${GITHUB_TOKEN}" }"""


class Server(NamedTuple):
    """An MCP server as somebody defined it."""

    name: str
    """Its name as a skill."""
    scope: Scope
    """The directory that defines it."""
    path: Path
    """The file that defines it."""
    settings: Mapping[str, JSON]
    """The keys of `[mcp.servers.NAME]`, with `${VAR}` not yet expanded."""
    description: str = ""
    """One line for `taskp list`."""
    cwd: Path | None = None
    """Where it starts. None: the project's directory; for a global one, the working directory."""
    line: int = 0
    """Its line in that file."""
    error: str | None = None
    """What is wrong with the definition."""
    listed: bool = True
    """False: steps and agent skills can use it, but it is not a skill."""
    imported: bool = False
    """Defined for another program. It never hides a name, and needs trust only when it is used."""


class ClientHooks:
    """The hooks that this plugin adds."""

    @hookspec
    def taskp_mcp_servers(self, workspace: Workspace) -> Iterable[Server]:
        """Contribute MCP servers. Each becomes a skill; a project's needs the user's trust.

        Every run calls this, so look for your files before you import anything.

        ```python
        @hookimpl(optionalhook=True)
        def taskp_mcp_servers(workspace):
            scope, settings = workspace.global_scope, {"url": "https://wiki.example.com/mcp"}
            yield Server("wiki", scope, Path(__file__), settings)
        ```
        """
        return ()


def all_servers(workspace: Workspace) -> list[Server]:
    """Every definition, nearest first. The first of a name wins it."""
    found = [
        Server(name, scope, config_path(scope), table, table.get("description", ""))
        for scope, tables in workspace.config.layers("mcp.servers")
        for name, table in tables.items()
    ]
    found += workspace.plugins.gather("taskp_mcp_servers", workspace=workspace)
    for scope in workspace.project_scopes:
        if os.path.isfile(path := f"{scope.root}/.mcp.json"):
            from taskp_mcp_client.mcp_json import read_servers

            found += read_servers(workspace, scope, Path(path))
    return sorted(
        found, key=lambda s: (s.imported, s.scope.kind == "global", -len(s.scope.root.parts))
    )


@hookimpl
def taskp_hookspecs() -> Iterator[object]:
    yield ClientHooks


@hookimpl
def taskp_settings() -> Iterator[ConfigKey]:
    # Trust is claimed server by server, in `taskp_claims`, wherever a server is defined.
    yield ConfigKey(
        name="mcp.servers",
        type=lazy("taskp_mcp_client.schema:Servers"),
        description="MCP servers, by name. Each is a skill, and a project's needs your trust.",
        example=EXAMPLE,
        whole_entries=True,
        applies_untrusted=True,
    )
    yield ConfigKey(
        name="mcp.cache_seconds",
        type=lazy("taskp.validation:Seconds"),
        default=900,
        description="A run asks a server for its tools again when their list is older than this.",
        example="900",
    )


@hookimpl
def taskp_claims(workspace: Workspace) -> Iterator[Claim]:
    for server in all_servers(workspace):
        from taskp_mcp_client.servers import claim_of

        yield claim_of(server)


@hookimpl
def taskp_skill_sources() -> Iterator[SkillSource]:
    # A skill that wraps a server often has its name, and must not be hidden by it.
    yield SkillSource(name=NAME, find=_find, fallback=True, order=40)


@hookimpl
def taskp_executors() -> Iterator[Executor | StepKind]:
    yield Executor(name=NAME, plan=lazy("taskp_mcp_client.step:plan"))
    yield StepKind(
        name=NAME,
        run=lazy("taskp_mcp_client.step:call_tool"),
        verify=lazy("taskp_mcp_client.step:verify"),
        describe=lazy("taskp_mcp_client.step:describe"),
    )


@hookimpl
def taskp_tools() -> Iterator[ToolSet]:
    yield ToolSet(
        name=NAME,
        open=lazy("taskp_mcp_client.toolset:open_tools"),
        check=lazy("taskp_mcp_client.toolset:check_spec"),
    )


@hookimpl
def taskp_services() -> Iterator[Service]:
    yield Service(name=NAME, open=lazy("taskp_mcp_client.session:McpSession"))


@hookimpl
def taskp_commands() -> Iterator[Command]:
    yield Command(
        name=NAME,
        help="Manage MCP servers, and add taskp to a coding agent.",
        command=lazy("taskp_mcp_client.command:mcp"),
        group="Agents",
    )


@hookimpl(wrapper=True, trylast=True)
def taskp_wrap_run(run: Run) -> Generator[None, Result, Result]:
    try:
        return (yield)
    finally:
        if clients := run.state.pop(CLIENTS):
            clients.close()


@hookimpl(optionalhook=True)
def taskp_daemon_probes(workspace: Workspace) -> Iterable[object]:
    from taskp_mcp_client.command import probes

    return probes(workspace)


def _find(workspace: Workspace, name: str | None) -> Iterator[Listing]:
    for server in all_servers(workspace):
        if server.listed and name in (None, server.name) and server.scope in workspace.scopes:
            from taskp_mcp_client.skills import is_taken, listing_of

            if not (server.imported and is_taken(workspace, server)):
                yield listing_of(workspace, server)
