"""Which of a skill's inputs a model may set, and how its arguments become a request."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

from taskp import (
    JSON,
    Input,
    Request,
    Skill,
    TaskpError,
    Workspace,
    did_you_mean,
    input_schema,
    input_type,
    match_name,
)
from taskp_mcp_server.names import wire_name

# The regular expressions that mean the same in Python and, with the `u` flag, in JavaScript.
_ESCAPE = r"\\[dDwWsSnrt^$\\.*+?()\[\]{}|/]"
_PORTABLE = re.compile(
    rf"(?:{_ESCAPE}|\\[bB]|\[\^?+(?:(?!\\[dDwWsS]-[^\]])(?:{_ESCAPE})|\\-|[^\\\[\]])+\]|\((?:\?[:=!]|(?!\?))"
    r"|(?:[*+?]|\{\d+(?:,\d*)?\})(?!\+)|[^\\\[\]{}(*+?])*"
)


class Parameters:
    """The parameters of one skill's tool: neither its passwords nor its gating confirms."""

    def __init__(self, workspace: Workspace, skill: Skill) -> None:
        self._workspace, self._skill = workspace, skill
        self._inputs = {
            wire_name(spec.name): spec
            for spec in skill.inputs
            if not (spec.gate or input_type(workspace, spec).secret)
        }
        self.free: str | None = None
        """The parameter that contains free arguments, if the skill takes any."""
        if skill.arguments != "none":
            self.free = "arguments"
            while any(spec.name == self.free for spec in skill.inputs):
                self.free = f"more_{self.free}"

    def schema(self) -> dict[str, JSON]:
        """The tool's JSON Schema."""
        properties = {
            name: _portable(input_schema(self._workspace, spec))
            for name, spec in self._inputs.items()
        }
        if self.free:
            properties[self.free] = {
                "type": "array",
                "items": {"type": "string"},
                "description": "Free arguments, one for each word of a command line.",
            }
        env = self._workspace.env
        required = [
            n for n, s in self._inputs.items() if s.needs_value and not env.get(s.env or "")
        ]
        return object_schema(properties, required)

    def request(self, arguments: Mapping[str, JSON]) -> Request:
        """The request for a call. The run checks the values, as it does the command line's."""
        given = dict(arguments)
        free = given.pop(self.free, None) if self.free else None
        if not isinstance(free, list | None) or not all(isinstance(w, str) for w in free or ()):
            raise TaskpError(f"{self.free} must be an array of strings")
        inputs: dict[str, JSON] = {}
        for typed, value in given.items():
            # Only our own exact names are passed on: the core would also take a gate or a capture.
            if (name := match_name(typed, self._inputs)) is None:
                raise self._unknown(typed)
            spec = self._inputs[name]
            if spec.name in inputs:
                raise TaskpError(f"{name} is given twice")
            inputs[spec.name] = _as_typed(spec, value)
        return Request(skill=self._skill, inputs=inputs, arguments=free or ())

    def how_to_supply(self, spec: Input) -> str:
        """What to tell a model of an input that has no value."""
        if spec.gate:
            return f"{spec.name} is a confirmation, which only the user can give."
        if wire_name(spec.name) in self._inputs:
            return f'pass the parameter "{wire_name(spec.name)}".'
        source = f"set {spec.env}" if spec.env else "give the input an `env:` and set that variable"
        return (
            f"{spec.name} is a password, which is never a parameter: the user must {source}"
            " in the environment of `taskp serve`."
        )

    def _unknown(self, typed: str) -> TaskpError:
        specs = {spec.name: spec for spec in self._skill.inputs}
        names = [*self._inputs, *filter(None, [self.free])]
        if name := match_name(typed, specs):
            hint = self.how_to_supply(specs[name])
        else:
            listed = f"the parameters are: {', '.join(names)}." if names else "it takes none."
            hint = did_you_mean(typed, names) or listed
        return TaskpError(f'{self._skill.ref} has no parameter "{typed[:100]}"', hint=hint)


def object_schema(properties: Mapping[str, JSON], required: list[str]) -> dict[str, JSON]:
    """The schema of an object with these properties and no others."""
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | ({"required": required} if required else {})


def output_schema(skill: Skill) -> JSON:
    """The schema of an agent skill's answer, if MCP can carry it: it must describe an object."""
    schema = skill.settings.get("output_schema") if skill.mode == "agent" else None
    if "sources" in skill.settings:  # A run that is up to date has no answer.
        return None
    return schema if schema and schema.get("type") == "object" else None


def _portable(schema: dict[str, JSON]) -> dict[str, JSON]:
    """A client would reject the whole tool for a pattern in Python's syntax. The run checks it."""
    if (pattern := schema.get("pattern")) and not _PORTABLE.fullmatch(pattern):
        note = f"Must match the regular expression {schema.pop('pattern')}"
        schema["description"] = f"{schema.get('description', '')} {note}".lstrip()
    return schema


def _as_typed(spec: Input, value: JSON) -> JSON:
    """A person types a JSON string in quotes; a model's has lost them on the way."""
    nullable = value is None and '"null"' in json.dumps(spec.schema)
    if spec.type == "json" and (nullable or isinstance(value, str)):
        return json.dumps(value, ensure_ascii=False)
    return value
