"""A tree of backends as the flat list of steps that the core runs."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable, Mapping
from itertools import count
from typing import Literal, NamedTuple

from taskp import JSON, did_you_mean, input_variable
from taskp.shell import ends_in_simple_command
from taskp_toolkit.problems import Problems
from taskp_toolkit.variables import names_in, split

TITLE_LIMIT = 60

_NEEDS = {
    "cmd": ("command",),
    "mcp": ("app", "tool"),
    "composite": ("steps",),
    "conditional": ("condition", "branches"),
}
_MAY_HAVE = {"cmd": ("capture", "async"), "mcp": ("args", "capture"), "composite": ("parallel",)}
_ANY_MAY_HAVE = ("type", "name", "description", "required", "append")
_BASH_FORM = re.compile(r"(?<![$\\])\$(?:\{[#!]|\{(?![\w-]+(?:\}|:-)))?(\w+)")


class Param(NamedTuple):
    """The kinds of node that stand for a param: where a command names it, and where not."""

    flag: str
    named: Literal["value", "words"]
    appended: Literal["option", "options", "switch"]


class _Around(NamedTuple):
    """What a backend inherits from those that contain it."""

    guards: tuple[JSON, ...] = ()
    lane: tuple[int, ...] = ()
    needs: tuple[int, ...] = ()
    required: bool = True
    append: bool = True


class Workflow:
    """Gathers the steps of one command. `switched` are the variables that switches set."""

    def __init__(
        self, faults: Problems, params: Mapping[str, Param], switched: Mapping[str, JSON]
    ) -> None:
        self._faults, self._params, self._switched = faults, params, switched
        self._backends: list[tuple[JSON, str, _Around]] = []
        self._numbers = count()
        self._captures: set[str] = set()
        self._unappended: dict[str, str] = {}
        """The params that a script has no place for, each with that script's key."""

    def add(self, backend: JSON, key: str) -> None:
        """Take the command's backend."""
        self._captures = _captures_in(backend)
        self._add(backend, key, _Around())

    def finish(self) -> list[JSON]:
        """The steps, as JSON."""
        steps: list[JSON] = []
        made: dict[str, list[tuple[int, ...]]] = {}
        for backend, key, around in self._backends:
            step = self._step(backend, key, around)
            guarding = [name for guard in around.guards for name in names_in(guard[0])]
            names = [*guarding, *names_in(step["nodes"])]
            capture = backend.get("capture")
            for name in [*names, *filter(None, [capture])]:
                if any(_side_by_side(around.lane, lane) for lane in made.get(name, ())):
                    self._faults.error(
                        key, f'"{name}" is captured by a step that runs in parallel with it'
                    )
            if capture in self._switched:
                self._faults.error(key, f'the capture "{capture}" has the name of a param')
            if capture in guarding:
                self._faults.error(key, f'"{capture}" chose this branch, and cannot change in it')
            made.setdefault(capture, []).append(around.lane)
            title = " ".join((backend.get("name") or step["title"]).split())
            steps.append(
                step
                | {
                    "title": title[:TITLE_LIMIT] + ("..." if len(title) > TITLE_LIMIT else ""),
                    "guards": around.guards,
                    "names": names,
                    "line": self._faults.line(key),
                    "capture": capture,
                    "optional": not around.required,
                    "lane": around.lane,
                    "needs": around.needs,
                }
            )
        for name, key in self._unappended.items():
            variable = input_variable(name)
            if not any(name in step["names"] or variable in str(step["nodes"]) for step in steps):
                why = "this script neither names it nor ends in a simple command"
                self._faults.warn(key, f"{self._params[name].flag} has no effect: {why}")
        return steps

    def _add(self, backend: JSON, key: str, around: _Around) -> list[int]:
        """Gives the steps whose failure ends the optional composite around this backend."""
        kind = backend.get("type", "cmd")
        allowed = (*_NEEDS[kind], *_MAY_HAVE.get(kind, ()), *_ANY_MAY_HAVE)
        missing = [name for name in _NEEDS[kind] if not backend.get(name)]
        for name in missing:
            self._faults.error(key, f'a {kind} backend needs the key "{name}"')
        for name in (name for name in backend if name not in allowed):
            self._faults.error(f"{key}.{name}", f"{name} cannot be used with a {kind} backend")
        if missing:
            return []
        own = {name: backend[name] for name in ("required", "append") if name in backend}
        around = around._replace(**own)
        fallible: list[int] = []
        if kind == "composite":
            group = next(self._numbers)
            for at, step in enumerate(backend["steps"]):
                if backend.get("parallel"):
                    inside = around._replace(lane=(*around.lane, group, at))
                else:
                    inside = around._replace(needs=(*around.needs, *fallible))
                fallible += self._add(step, f"{key}.steps.{at}", inside)
        else:
            fallible += () if around.required else [len(self._backends)]
            self._backends.append((backend, key, around))
        for value, branch in backend.get("branches", {}).items() if kind == "conditional" else ():
            condition = self._nodes(backend["condition"], f"{key}.condition")
            guards = (*around.guards, [condition, list(backend["branches"]), value])
            fallible += self._add(branch, f"{key}.branches.{value}", around._replace(guards=guards))
        return fallible if backend.get("required", True) else []

    def _step(self, backend: JSON, key: str, around: _Around) -> JSON:
        match backend.get("type"):
            case "mcp":
                text = json.dumps(backend.get("args", {}), ensure_ascii=False)
                data = {"server": backend["app"], "tool": backend["tool"]}
                title = f"{backend['app']} {backend['tool']}"
                # A tool gets a list as one JSON array.
                nodes = [
                    ["value", *node[1:]] if node[0] == "words" else node
                    for node in self._nodes(text, f"{key}.args")
                ]
                return {"kind": "mcp", "nodes": nodes, "data": data, "title": title}
            case "conditional":
                nodes = self._nodes(backend["condition"], f"{key}.condition")
                data = {"branches": list(backend["branches"])}
                title = f"choose by {backend['condition']}"
                return {"kind": "branch", "nodes": nodes, "data": data, "title": title}
        return self._command(backend, key, around)

    def _command(self, backend: JSON, key: str, around: _Around) -> JSON:
        command, place = backend["command"], f"{key}.command"
        if backend.get("async") and backend.get("capture"):
            self._faults.error(key, "a command that runs in the background has nothing to capture")
        nodes: list[JSON] = []
        if is_list := isinstance(command, list):
            for word in command:
                if nodes:
                    nodes.append(" ")
                nodes += self._nodes(word, place, shlex.quote) or ["''"]
        else:
            command = command.rstrip(" \t\n")
            nodes = self._nodes(command, place, in_bash=True)
        if around.append and (is_list or ends_in_simple_command(command)):
            mentioned = names_in(nodes)
            nodes += [
                [param.appended, name, param.flag]
                for name, param in self._params.items()
                if name not in mentioned
            ]
        elif around.append:
            self._unappended |= dict.fromkeys(self._params, place)
        data = {"program": is_list, "background": backend.get("async", False)}
        if is_list and data["background"] and "${" not in command[0]:
            data["starts"] = command[0]
        title = " ".join(command) if is_list else command
        return {"kind": "cmd", "nodes": nodes, "data": data, "title": title}

    def _nodes(
        self, text: str, key: str, quote: Callable[[str], str] = str, *, in_bash: bool = False
    ) -> list[JSON]:
        """`quote` is for the author's own text. `in_bash`: other variables are the shell's."""
        known = [*self._switched, *self._params, *sorted(self._captures)]
        for name in dict.fromkeys(_BASH_FORM.findall(text) if in_bash else ()):
            if name in known and not _is_the_shells(name, text):
                hint = f"write ${{{name}}}; for bash's other forms, start with {name}=${{{name}}}."
                self._faults.error(
                    key, f"{name} is not a bash variable, so it would be empty", hint
                )
        nodes: list[JSON] = []
        for piece in filter(None, split(text)):
            if isinstance(piece, str):
                nodes.append(quote(piece))
                continue
            written, fallback, spelling = piece
            if any(name in known for name in re.findall(r"\$\{(\w+)", fallback or "")):
                self._faults.error(key, f"the fallback of {written} cannot contain a variable")
            name = written if written in known else written.replace("-", "_")
            if name in known:
                nodes.append([*self._named(name), None if fallback is None else quote(fallback)])
            elif in_bash and (fallback is not None or _is_the_shells(written, text)):
                nodes.append(spelling)
            elif fallback is not None:
                nodes.append(quote(fallback))
            else:
                near = did_you_mean(name, known) or "declare it under `params`."
                hint = f"{near} Write ${spelling} to pass it on as it is."
                self._faults.error(key, f'unknown variable "{written}"', hint)
        return nodes

    def _named(self, name: str) -> tuple[str, JSON]:
        """The kind of node for `${name}`, and where its value comes from."""
        if variable := self._switched.get(name):
            return "words" if variable["gathers"] else "value", variable
        return self._params[name].named if name in self._params else "value", name


def _side_by_side(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether two lanes part within one parallel composite. They alternate composite and branch."""
    parting = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(parting, 0) % 2 == 1


def _is_the_shells(name: str, script: str) -> bool:
    """Anything else is a typo, and bash would put nothing in its place."""
    name = name.partition("-")[0]
    return name.isupper() or bool(
        re.search(rf"(?<![\w{{$/-])(?<!\{{[#!]){re.escape(name)}\b", script)
    )


def _captures_in(backend: JSON) -> set[str]:
    inner = [*backend.get("steps", ()), *backend.get("branches", {}).values()]
    own = {backend["capture"]} if backend.get("capture") else set()
    return own.union(*map(_captures_in, inner))
