"""From the text of a tasak.yaml to plain JSON that needs no further checks, for the cache."""

from __future__ import annotations

import re
from pathlib import Path

from taskp import JSON, ExitCode, Place, TaskpError, match_name
from taskp.shell import ends_in_simple_command
from taskp.yamlfile import Document, parse_yaml
from taskp_toolkit import schema
from taskp_toolkit.arguments import argument_uses
from taskp_toolkit.curated import read_commands
from taskp_toolkit.problems import Problems

_META_KEYS = {
    "cmd": ("command",),
    "docs": ("directory", "dir", "exclude", "respect_include"),
    "mcp": ("command", "args", "env"),
    "mcp-remote": ("server_url", "url", "headers"),
    "python-plugin": ("plugin_path",),
}
_TYPES_OF_KEYS = {
    "command": ("cmd", "mcp"),
    "commands": ("curated",),
    "config": ("mcp",),
    "plugin_path": ("python-plugin",),
    "python_executable": ("python-plugin",),
}


def parse_file(text: str, path: Path) -> JSON:
    """The file's settings and apps. An app's errors stay with it; others raise TaskpError."""
    document = parse_yaml(text, Place(str(path), 1))
    tables = document.data or {}
    if not isinstance(tables, dict):
        message = f"{path.name} must be lines of `key: value`"
        raise TaskpError(message, code=ExitCode.INVALID, place=Place(str(path), 1))
    own = [key for key in tables if match_name(key, schema.Head.__annotations__)]
    faults = Problems(document)
    head = faults.validate(schema.Head, {key: tables[key] for key in own})
    if faults.has_errors:
        raise TaskpError.of(faults.problems)
    config, python = head.get("apps_config", {}), head.get("plugins", {}).get("python", {})
    # It is a switch, or else one more folder of scripts.
    everything = python.get("auto_enable_all", "")
    switch = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    folder = [everything] if everything and everything.lower() not in switch else []
    return {
        "header": head.get("header", "").strip(),
        "isolate": config.get("isolate", False),
        "enabled": _listed(config.get("enabled_apps")),
        "enabled_line": faults.line("apps_config.enabled_apps"),
        "all_scripts": switch.get(everything.lower(), True) if everything else None,
        "script_folders": _listed(python.get("search_paths")) + folder,
        "python": python.get("python_executable"),
        "warnings": [*document.warnings, *faults.problems],
        "apps": {name: _app(document, name) for name in tables if name not in own},
    }


def _app(document: Document, name: str) -> JSON:
    faults = Problems(document)
    app = faults.validate(schema.App, document.data[name], name) or {}
    meta = app.get("meta", {})
    if not re.fullmatch(r"[^\s:-][^\s:]*", name):
        faults.error(name, f'the name "{name}" must have no space or colon, and no leading dash')
    _check_placing(faults, name, document.data[name], app)
    details = {} if faults.has_errors else _details(faults, name, app, meta)
    texts = [app.get("name"), app.get("description") or meta.get("description")]
    return {
        "type": app.get("type"),
        "description": "\n".join(dict.fromkeys(text.strip() for text in texts if text)),
        "line": faults.line(name),
        "problems": faults.problems,
        **details,
    }


def _check_placing(faults: Problems, name: str, written: JSON, app: JSON) -> None:
    """An `exclude` that is one level too high must not leave its pages open."""
    own = _META_KEYS.get(app.get("type"), ())
    for key in written if isinstance(written, dict) else ():
        if match_name(key, own) and not match_name(key, schema.App.__annotations__):
            faults.error(f"{name}.{key}", f"{key} belongs under meta")
    for key in app.get("meta", ()):
        if key not in (*own, "description"):
            faults.warn(f"{name}.meta.{key}", f"meta.{key} has no effect on this app")
        elif key in app and key != "description":
            faults.error(f"{name}.meta.{key}", f"{key} is given both here and next to meta")
    for key, types in _TYPES_OF_KEYS.items():
        if key in app and app.get("type") not in (*types, None):
            faults.warn(f"{name}.{key}", f"{key} has no effect on this app")


def _details(faults: Problems, name: str, app: JSON, meta: JSON) -> dict[str, JSON]:
    def needed(value: JSON, key: str) -> JSON:
        if not (value.strip() if isinstance(value, str) else value):
            faults.error(name, f'the {app["type"]} app {name} needs the key "{key}"')
        return value

    command = app.get("command") or meta.get("command")
    match app.get("type"):
        case "cmd":
            return _command(needed(command, "meta.command") or "")
        case "curated":
            return read_commands(faults, name, needed(app.get("commands"), "commands") or [])
        case "docs":
            if isinstance(glob := meta.get("exclude"), str) and re.search(r"[,\s]", glob.strip()):
                hint = "write a list, as in [drafts, notes.md]."
                faults.error(f"{name}.meta.exclude", "this would be taken as one glob", hint)
            return {
                "directory": needed(meta.get("directory") or meta.get("dir"), "meta.directory"),
                "exclude": _listed(meta.get("exclude")),
                "includes": meta.get("respect_include", True),
            }
        case "mcp":
            needed(command or app.get("config"), "meta.command")
            given = {"command": command, "args": meta.get("args"), "env": meta.get("env")}
            return {"config": app.get("config"), "server": given}
        case "mcp-remote":
            url = needed(meta.get("server_url") or meta.get("url"), "meta.server_url")
            return {"config": None, "server": {"url": url, "headers": meta.get("headers")}}
        case "python-plugin":
            script = meta.get("plugin_path") or app.get("plugin_path")
            return {"script": script, "python": app.get("python_executable")}
    types = "cmd, curated, docs, mcp, mcp-remote or python-plugin"
    faults.error(name, f'{name} needs the key "type"', f"it is {types}.")
    return {}


def _command(command: str | list[str]) -> dict[str, JSON]:
    """What to run, and what becomes of the arguments."""
    if isinstance(command, list):
        return {"argv": command}
    uses = argument_uses(command)
    appends = not uses and ends_in_simple_command(command)
    return {"text": command, "uses": uses, "appends": appends}


def _listed(words: str | list[str] | None) -> list[str]:
    return [words] if isinstance(words, str) else words or []
