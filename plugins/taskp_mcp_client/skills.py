"""A server as a skill, whose actions are its tools."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from taskp import (
    JSON,
    Frontend,
    Lineage,
    Listing,
    Problem,
    Skill,
    SkillSource,
    TaskpError,
    Workspace,
    is_trusted,
    require_trust,
)
from taskp_mcp_client import NAME, Server
from taskp_mcp_client.client import cached_catalogue, fetch_catalogue, fetch_for_run
from taskp_mcp_client.names import action_name
from taskp_mcp_client.parameters import inputs_of
from taskp_mcp_client.servers import claim_of, config_error, fault_of, servers_by_name


def listing_of(workspace: Workspace, server: Server) -> Listing:
    """The server among the skills, as far as the cache knows it."""
    catalogue = cached_catalogue(workspace, server)
    tools = catalogue["tools"] if catalogue else {}
    fault = fault_of(server)
    return Listing(
        name=server.name,
        scope=server.scope,
        path=server.path,
        load=partial(_load, workspace, server, catalogue),
        explore=partial(_explore, workspace, server, catalogue),
        description=_description(server, catalogue),
        actions={action_name(name): tool["description"] for name, tool in tools.items()},
        error=fault and f"{server.path}: {config_error(server, fault).message}",
    )


def is_taken(workspace: Workspace, server: Server) -> bool:
    """Whether another source has a skill of the server's name, or another server has."""
    if servers_by_name(workspace)[server.name] != server:
        return True
    sources = (source for source in workspace.plugins.all(SkillSource) if source.name != NAME)
    found = (listing for source in sources for listing in source.find(workspace, server.name))
    return any(listing.name == server.name for listing in found)


def without_tools(name: str, known: bool) -> TaskpError:
    """Why a server has nothing to run."""
    why = f"MCP server {name} has no tools" if known else f"the tools of {name} are not known yet"
    return TaskpError(why, hint=f"`taskp mcp refresh {name}` asks the server.")


class Actions(Mapping[str, Skill]):
    """Makes each action when it is wanted: a run wants one of perhaps hundreds."""

    def __init__(self, skill: Skill, catalogue: JSON, renew: Callable[[], JSON] | None) -> None:
        self._skill, self._renew = skill, renew
        self._take(catalogue)

    def __getitem__(self, action: str) -> Skill:
        if action not in self._names and (renew := self._renew):
            self._renew = None
            self._take(renew())
        if self._tools is None:
            raise without_tools(self._skill.name, known=False)
        name = self._names[action]
        return replace(
            self._skill,
            ref=f"{self._skill.name}:{action}",
            description=self._tools[name]["description"],
            inputs=list(inputs_of(self._tools[name]["schema"])),
            settings={**self._skill.settings, "tool": name},
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def _take(self, catalogue: JSON) -> None:
        self._tools = catalogue and catalogue["tools"]
        self._names = {action_name(name): name for name in self._tools or ()}


def _load(workspace: Workspace, server: Server, catalogue: JSON, running: bool) -> Skill:
    """Naming a server in a run accepts it, as naming any of the project's skills does."""
    if not running or fault_of(server):
        return _skill(server, catalogue)
    if (lineage := Lineage.from_environment(workspace.env)).parent_id:
        # A script named it, and not the user.
        require_trust(
            workspace, Frontend(), [claim_of(server)], accepted=map(Path, lineage.accepted)
        )
    fetch = partial(fetch_for_run, workspace, server)
    if fresh := cached_catalogue(workspace, server, fresh=True):
        return _skill(server, fresh, renew=fetch)
    return _skill(server, fetch())


def _explore(workspace: Workspace, server: Server, catalogue: JSON) -> Skill:
    if not catalogue and not fault_of(server) and is_trusted(workspace, claim_of(server)):
        # From home: `npx` or `python -m` would otherwise run code that is in this directory.
        catalogue = fetch_catalogue(workspace, server, cwd=workspace.home)
    return _skill(server, catalogue)


def _skill(server: Server, catalogue: JSON, renew: Callable[[], JSON] | None = None) -> Skill:
    fault = fault_of(server)
    problems: list[Problem] = list(config_error(server, fault).problems) if fault else []
    skill = Skill(
        ref=server.name,
        scope=server.scope,
        path=server.path,
        mode=NAME,
        description=_description(server, catalogue),
        settings={"imported": True, "server": server.name},
        problems=problems,
    )
    actions = {} if fault else Actions(skill, catalogue, renew)
    # With no actions to match, any words must get as far as the step, which says why.
    return replace(skill, actions=actions, arguments="none" if actions else "verbatim")


def _description(server: Server, catalogue: JSON) -> str:
    about = server.description or (catalogue and catalogue["about"]) or "An MCP server"
    return about if catalogue else f"{about} (`taskp mcp refresh {server.name}` finds its tools)"
