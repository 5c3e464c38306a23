"""`taskp mcp install`: adding `taskp serve` to a coding agent's config."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from taskp import JSON, ExitCode, Place, Provider, TaskpError, Workspace, list_skills
from taskp.files import read_bytes, read_text, write_atomically
from taskp_tasks.jsonfile import JsonFile

NAME = "taskp"
# `taskp serve` answers within 240 s, even if the run continues.
TIMEOUT_SECONDS = 300
STARTUP_SECONDS = 30
# The server must see the same history as a `taskp resume` in the user's terminal.
_DIRECTORIES = ("XDG_STATE_HOME", "XDG_CACHE_HOME")


def install(workspace: Workspace, client: str) -> tuple[Path, bool]:
    """Add or complete the entry, keeping all else. Returns the file, and whether it changed."""
    variables = sorted(set(_variables(workspace)))
    on_path = shutil.which(NAME, path=workspace.env.get("PATH"))
    argv = [NAME, "serve"] if on_path else [sys.executable, "-P", "-m", NAME, "serve"]
    entry: dict[str, JSON] = {"command": argv[0], "args": argv[1:]}
    root = workspace.project_root
    if client == "codex":
        path = Path(workspace.env.get("CODEX_HOME") or workspace.home / ".codex") / "config.toml"
        return path, _save(path, _codex_config(path, entry, variables))
    name, table = {
        "claude": (".mcp.json", "mcpServers"),
        "gemini": (".gemini/settings.json", "mcpServers"),
        "opencode": ("opencode.json", "mcp"),
    }[client]
    if not Path(os.path.realpath(path := root / name)).is_relative_to(root):
        raise TaskpError(f"{name} is a link that points outside the project", code=ExitCode.CONFIG)
    file, keys = JsonFile(path), [table, NAME]
    if file.get(keys, dict) is None:
        file.set(keys, {"type": "local", "command": argv} if client == "opencode" else entry)
    if client != "claude" and file.get([*keys, "timeout"]) is None:
        file.set([*keys, "timeout"], TIMEOUT_SECONDS * 1000)
    for variable in variables if client == "gemini" else ():
        if file.get([*keys, "env", variable]) is None:
            file.set([*keys, "env", variable], f"${{{variable}}}")
    return path, _save(path, file.text)


def _variables(workspace: Workspace) -> Iterator[str]:
    """The names of the variables that the skills read. Codex and Gemini CLI pass on no others."""
    for listing in list_skills(workspace):
        with suppress(TaskpError):
            if not (skill := listing.load(False)).inputs_select_action:
                yield from (spec.env for leaf in skill.leaves() for spec in leaf.inputs if spec.env)
    keys = [name for provider in workspace.plugins.all(Provider) for name in provider.key_env]
    keys += workspace.plugins.gather("taskp_key_variables", workspace=workspace)
    yield from (name for name in (*keys, *_DIRECTORIES) if workspace.env.get(name))


def _codex_config(path: Path, entry: dict[str, JSON], variables: list[str]) -> str:
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    try:
        document = tomlkit.parse(read_text(path, code=ExitCode.CONFIG) if path.exists() else "")
        servers = document.setdefault("mcp_servers", tomlkit.table(is_super_table=True))
        if NAME not in servers:
            servers[NAME] = entry
        table = servers[NAME]
        table.setdefault("startup_timeout_sec", STARTUP_SECONDS)
        table.setdefault("tool_timeout_sec", TIMEOUT_SECONDS)
        if missing := [name for name in variables if name not in table.get("env_vars", ())]:
            table.setdefault("env_vars", tomlkit.array()).extend(missing)
    except (TOMLKitError, TypeError, AttributeError) as error:
        message = f"cannot edit {path.name}: {error}"
        raise TaskpError(message, code=ExitCode.CONFIG, place=Place(str(path))) from None
    text = document.as_string()
    return text.replace("\n", "\r\n") if path.exists() and b"\r\n" in read_bytes(path) else text


def _save(path: Path, text: str) -> bool:
    content = text.encode(errors="surrogateescape")
    if path.exists() and read_bytes(path) == content:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    return True
