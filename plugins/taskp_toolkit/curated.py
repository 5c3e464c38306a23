"""A curated app's commands and params, as actions and inputs."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Sequence

from taskp import JSON
from taskp_toolkit import LIST
from taskp_toolkit.backends import Param, Workflow
from taskp_toolkit.problems import Problems

OWN_BACKEND = "default"
"""The subcommand that runs the backend of a command which has subcommands too."""

_TYPES = {"str": "text", "int": "integer", "float": "number", "bool": "confirm"}
_CONSTANT = ("store_false", "store_const", "append_const")
"""Switches whose variable is not their own value. Their inputs are named after their flags."""
_ACTIONS = dict.fromkeys(("store_true", *_CONSTANT), "confirm") | {"count": "integer"}
_JSON_TYPES = {"integer": "integer", "number": "number", "confirm": "boolean"}


def read_commands(faults: Problems, app: str, commands: Sequence[JSON]) -> dict[str, JSON]:
    """`actions`; or `steps`, for the short form that lists other apps."""
    key = f"{app}.commands"
    if all(isinstance(command, dict) for command in commands):
        return {"actions": _actions(faults, key, commands)}
    return {"steps": [_listed_app(faults, f"{key}.{at}", c) for at, c in enumerate(commands)]}


def _listed_app(faults: Problems, key: str, entry: JSON) -> JSON:
    try:
        words = shlex.split(entry) if isinstance(entry, str) else []
    except ValueError:
        words = []
    if not words:
        hint = "`commands` lists either the names of apps, or tables with a name and a backend."
        faults.error(key, "this entry does not name an app", hint)
    data = {"words": words}
    return {"kind": "app", "text": entry, "title": entry, "line": faults.line(key), "data": data}


def _actions(faults: Problems, above: str, commands: Sequence[JSON]) -> dict[str, JSON]:
    actions: dict[str, JSON] = {}
    for at, command in enumerate(commands):
        key, name = f"{above}.{at}", command["name"]
        if name in actions:
            faults.error(key, f'two commands are called "{name}"')
        elif not re.fullmatch(r"[^:-][^:]*", name):
            faults.error(key, f'the name "{name}" must have no colon and no leading dash')
        action = {"description": command.get("description", ""), "line": faults.line(key)}
        inner = _actions(faults, f"{key}.subcommands", command.get("subcommands", ()))
        if command.get("backend"):
            action |= _runnable(faults, key, command)
            if OWN_BACKEND in inner:
                faults.error(key, f"{name} has both a backend and a subcommand {OWN_BACKEND}")
            inner = inner and {OWN_BACKEND: action} | inner
        elif not inner:
            faults.error(key, f"the command {name} needs a backend or subcommands")
        elif command.get("params"):
            faults.warn(f"{key}.params", f"the params of {name} do not reach its subcommands")
        about = {"description": action["description"], "line": action["line"]}
        actions[name] = about | {"actions": inner} if inner else action
    return actions


def _runnable(faults: Problems, key: str, command: JSON) -> dict[str, JSON]:
    inputs: list[JSON] = []
    params: dict[str, Param] = {}
    switched: dict[str, JSON] = {}
    actions: dict[str, str | None] = {}
    for at, given in enumerate(command.get("params", ())):
        place, action = f"{key}.params.{at}", given.get("action")
        spec, param = _input(faults, place, given)
        variable = given.get("dest") or spec["name"]
        if spec["name"] in params or actions.setdefault(variable, action) != action:
            faults.error(place, f'two params are called "{variable}"')
        elif action in _CONSTANT:
            _add_switch(faults, place, given, spec["name"], switched.setdefault(variable, {}))
        if "const" in given and action not in ("store_const", "append_const"):
            faults.warn(f"{place}.const", "const has no effect on this param")
        inputs.append(spec)
        params[spec["name"]] = param
    workflow = Workflow(faults, params, switched)
    workflow.add(command["backend"], f"{key}.backend")
    return {"inputs": inputs, "steps": workflow.finish()}


def _add_switch(faults: Problems, key: str, given: JSON, name: str, variable: JSON) -> None:
    """Note what a switch makes of its variable. Of several defaults the first counts."""
    action = given["action"]
    const, default = ("false", "true") if action == "store_false" else (given.get("const"), None)
    if const is None:
        faults.error(key, f'{action} needs the key "const"')
    variable.setdefault("name", given.get("dest") or name)
    variable.setdefault("switches", {})[name] = [given["name"], const]
    variable["gathers"] = action == "append_const"
    variable["default"] = variable.get("default") or given.get("default", default)


def _input(faults: Problems, key: str, given: JSON) -> tuple[JSON, Param]:
    written = given["name"]
    if not re.fullmatch(r"-[^\W\d]|(--)?[^\W\d][\w-]*", written):
        faults.error(key, f'"{written}" is not a valid param name', "write --flag, -f or a word.")
    elif written in ("-h", "--help"):
        faults.error(key, f"{written} always shows help, so no param can have that name")
    positional, action = not written.startswith("-"), given.get("action", "store")
    name = (action not in _CONSTANT and given.get("dest")) or written.lstrip("-").replace("-", "_")
    kind = _ACTIONS.get(action) or _TYPES[given.get("type", "str")]
    choices = [] if action in _ACTIONS or kind == "confirm" else given.get("choices", [])
    default = given.get("default") if action not in _CONSTANT else None
    required = given.get("required", positional and given.get("nargs") not in ("?", "*"))
    spec = {
        "name": name,
        "type": "select" if choices and kind == "text" else kind,
        "message": given.get("help", ""),
        "choices": choices,
        "required": required,
        "default": "false" if default is None and kind == "confirm" and not required else default,
        "positional": positional,
        "flags": [] if positional else [written],
        "gathers": "count" if action == "count" else "",
        "ask": False,
        "line": faults.line(key),
    }
    flag = f"--{written}" if positional else written
    if action in ("append", "extend") or given.get("nargs", "?") != "?":
        spec |= _list_fields(faults, key, given, spec)
        return spec, Param(flag, "words", "options" if spec["gathers"] == "flags" else "option")
    if isinstance(default, list):
        faults.error(f"{key}.default", "only a param with nargs or append takes a list")
    return spec, Param(flag, "value", "switch" if kind == "confirm" else "option")


def _list_fields(faults: Problems, key: str, given: JSON, item: JSON) -> dict[str, JSON]:
    """What turns the input for one word into the input for several."""
    nargs = given.get("nargs", "?")
    if not re.fullmatch(r"[?*+]|[1-9][0-9]{0,3}", nargs) or given.get("action") in _ACTIONS:
        faults.error(f"{key}.nargs", 'nargs is "?", "*", "+" or a number, for a param with values')
    items = {"type": _JSON_TYPES.get(item["type"], "string")}
    items |= {"enum": item["choices"]} if item["type"] == "select" else {}
    schema: dict[str, JSON] = {"type": "array", "items": items}
    if nargs.isdecimal() and given.get("action", "store") == "store":
        schema |= {"minItems": int(nargs), "maxItems": int(nargs)}
    default = [item["default"]] if isinstance(item["default"], str) else item["default"]
    return {
        "type": LIST,
        "choices": [],
        "options": {"type": item["type"], "choices": item["choices"]},
        "default": json.dumps(default, ensure_ascii=False) if default else None,
        "gathers": "flags" if nargs == "?" and not item["positional"] else "words",
        "schema": schema | ({"description": item["message"]} if item["message"] else {}),
    }
