"""How a typed function becomes a tool: its definition for a model, and one checked call."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NotRequired, TypedDict, TypeVar, get_type_hints

from taskp.errors import TaskpError, describe_error
from taskp.frontend import DeclinedError, RefusedError
from taskp.plugin.lazy import Lazy, load
from taskp.records import JSON

if TYPE_CHECKING:
    from taskp.engine.context import Run
    from taskp.plugin.types import Tool
    from taskp.process import Cancel
    from taskp.project.workspace import Workspace

__all__ = [
    "RESULT_LIMIT",
    "FatalToolError",
    "Image",
    "ToolContext",
    "ToolDefinition",
    "ToolResult",
    "call_tool",
    "concern_about",
    "concern_flag",
    "has_concern",
    "read_docstring",
    "tool_definition",
]

F = TypeVar("F", bound=Callable[..., Any])

RESULT_LIMIT = 50_000
"""How many characters of a result reach a model. A tool that can page stays below it."""


class FatalToolError(TaskpError):
    """Raised by a tool to fail the step. Any other error goes to the model, which carries on."""


class ToolContext(NamedTuple):
    """What a tool works in. A parameter annotated with it is filled in, and hidden from models."""

    workspace: Workspace
    """The workspace, with the step's directory and environment."""
    cancel: Cancel
    """Set when the tool must stop."""
    run: Run | None = None
    """The run that calls it. None if the tool is called outside any."""
    step: int | None = None
    """The position in the run's plan of the step that calls it."""
    approved: str = ""
    """The concern that was approved together with the call, if the tool `has_concern`."""
    call: int = 0
    """The call's number in its step. A resume that repeats the call keeps it, so it can be part
    of a child's `Request.key`."""

    @property
    def cwd(self) -> Path:
        """Where relative paths start."""
        return self.workspace.cwd


class Image(NamedTuple):
    """A picture for a model."""

    media_type: str
    """Such as `image/png`."""
    data: str
    """In base64."""

    def to_part(self) -> dict[str, JSON]:
        """As a Chat Completions content part."""
        url = f"data:{self.media_type};base64,{self.data}"
        return {"type": "image_url", "image_url": {"url": url}}


class ToolResult(NamedTuple):
    """What a call gave. A tool may also return plain text, None, or any JSON value."""

    text: str = ""
    """What the model reads."""
    images: Sequence[Image] = ()
    """Pictures for the model."""
    failed: bool = False
    """The model is told that the call failed."""
    data: JSON = None
    """The result as structured data, for callers that can use it. `text` says the same."""
    refused: bool = False
    """It failed for want of an approval."""
    stop: TaskpError | None = None
    """Set if nobody could be asked for that approval. An agent step then stops with this error,
    and a resume makes the call again."""

    @classmethod
    def of_error(cls, error: TaskpError) -> ToolResult:
        """The failed result that tells a model of an error."""
        lines = [line for p in error.problems for line in (str(p), p.hint) if line]
        waits = error.status == "stopped" and not isinstance(error, DeclinedError)
        refused, stop = isinstance(error, RefusedError), error if waits else None
        return cls("\n".join(lines), failed=True, refused=refused, stop=stop)


class ToolDefinition(NamedTuple):
    """What a model is told of a tool."""

    name: str
    """The tool's name."""
    description: str
    """What it does."""
    schema: Mapping[str, JSON]
    """The JSON Schema of its arguments."""


def tool_definition(workspace: Workspace, tool: Tool) -> ToolDefinition:
    """A tool's name, description and JSON Schema. A cached lazy function is not imported.

    The docstring describes the tool, and the entries of its `Args:` section the parameters.
    Raises TaskpError if the function cannot be a tool.
    """
    if tool.schema is not None:
        return ToolDefinition(tool.name, tool.description, tool.schema)

    def derive() -> JSON:
        try:
            return _derive(load(tool.function))
        except (TypeError, NameError) as error:
            raise TaskpError(
                f"the function of the tool {tool.name} cannot be described: {error}",
                hint="give each parameter a JSON-compatible type, imported at run time.",
            ) from error

    if isinstance(tool.function, Lazy) and (source := _source(tool.function)):
        description, schema = workspace.cache.get(f"tool {tool.function.target}", source, derive)
    else:
        description, schema = derive()
    return ToolDefinition(tool.name, tool.description or description, schema)


def has_concern(
    concern: Callable[[ToolContext, JSON], str], *, flag: str = "--yes"
) -> Callable[[F], F]:
    """Mark a tool's function that asks for approval of some calls, so that nobody is asked twice.

    `concern(context, arguments)` gives the title of what it would ask, or nothing. The agent puts
    that in its own question about the call, and the function then finds it in `context.approved`.
    `flag` names what approves it in advance; with any other than `--yes`, that one does not.
    """

    def mark(function: F) -> F:
        vars(function).update(taskp_concern=concern, taskp_concern_flag=flag)
        return function

    return mark


def concern_about(tool: Tool, arguments: JSON, context: ToolContext) -> str:
    """What the tool would ask about these unchecked arguments, if it `has_concern`."""
    # Most tools have none; and of invalid arguments, the call itself will tell.
    with suppress(Exception):
        return str(vars(load(tool.function))["taskp_concern"](context, arguments))
    return ""


def concern_flag(tool: Tool) -> str:
    """The flag that approves the concerns of a tool that `has_concern`."""
    return str(vars(load(tool.function))["taskp_concern_flag"])


def call_tool(tool: Tool, arguments: JSON, context: ToolContext) -> ToolResult:
    """Validate the arguments and call the tool. A failure comes back as a failed result.

    A tool that has a `schema` is called as `function(arguments, context)`. Only a
    FatalToolError is raised.
    """
    try:
        if not isinstance(arguments, dict):
            raise TaskpError("invalid arguments: they must be a JSON object")
        function = load(tool.function)
        if tool.schema is None:
            value = function(**_bind(function, arguments, context))
        else:
            _check(tool.schema, arguments)
            value = function(arguments, context)
        if inspect.iscoroutine(value):
            import asyncio

            value = asyncio.run(value)
        return _result(value)
    except FatalToolError:
        raise
    except TaskpError as error:
        return ToolResult.of_error(error)
    except (Exception, SystemExit) as error:
        if context.run:
            context.run.report_crash(error)
        return ToolResult(describe_error(error), failed=True)


class _Signature(NamedTuple):
    fields: dict[str, Any]
    defaults: dict[str, Any]
    contexts: list[str]

    def table(self) -> Any:
        fields = {n: NotRequired[t] if n in self.defaults else t for n, t in self.fields.items()}
        return TypedDict("Arguments", fields)  # type: ignore[operator]


def _signature(function: Callable[..., Any]) -> _Signature:
    hints = get_type_hints(function, include_extras=True)
    found = _Signature({}, {}, [])
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"its parameter {name} cannot be given by name")
        if hints.get(name) is ToolContext:
            found.contexts.append(name)
            continue
        found.fields[name] = hints.get(name, Any)
        if parameter.default is not parameter.empty:
            found.defaults[name] = parameter.default
    return found


def _derive(function: Callable[..., Any]) -> JSON:
    from taskp.validation import json_schema

    signature = _signature(function)
    description, notes = read_docstring(inspect.getdoc(function) or "")
    schema = json_schema(signature.table())
    for name in signature.fields:
        entry = schema["properties"].pop(name)  # Put back in the signature's order.
        options = [option for option in entry.get("anyOf", ()) if option != {"type": "null"}]
        if name in signature.defaults and len(options) == 1:
            # Leaving it out says None as well, and not every provider takes a union.
            entry = {key: value for key, value in entry.items() if key != "anyOf"} | options[0]
        if "type" not in entry and all(isinstance(v, str) for v in entry.get("enum", [None])):
            entry["type"] = "string"
        if name in notes:
            entry.setdefault("description", notes[name])
        if isinstance(default := signature.defaults.get(name), str | int | float):
            entry["default"] = default
        schema["properties"][name] = entry
    return [description, schema]


def read_docstring(text: str) -> tuple[str, dict[str, str]]:
    """The docstring without its `Args:` section, and that section's entries."""
    section = re.search(r"^Args:\n(( +).*(?:\n(?: .*)?)*)", text, re.MULTILINE)
    if not section:
        return text, {}
    _, *entries = re.split(rf"(?m)^{section[2]}(\w+)(?: \(.*?\))?:", section[1])
    notes = {n: " ".join(t.split()) for n, t in zip(entries[::2], entries[1::2], strict=True)}
    return (text[: section.start()] + text[section.end() :]).strip(), notes


def _source(function: Lazy) -> bytes | None:
    from importlib.util import find_spec

    with suppress(ImportError, OSError, ValueError):
        if (spec := find_spec(function.target.partition(":")[0])) and spec.origin:
            return Path(spec.origin).read_bytes()
    return None


def _bind(
    function: Callable[..., Any], arguments: dict[str, JSON], context: ToolContext
) -> dict[str, Any]:
    import msgspec

    from taskp.pydantic_types import to_instance

    signature = _signature(function)
    known = f"the parameters are: {', '.join(signature.fields) or 'none'}."
    if unknown := [name for name in arguments if name not in signature.fields]:
        raise TaskpError(f'invalid arguments: there is no parameter "{unknown[0]}"', hint=known)
    # Models send null for what they mean to leave out, and numbers as text.
    given = {n: v for n, v in arguments.items() if v is not None or n not in signature.defaults}
    try:
        bound: dict[str, Any] = msgspec.convert(
            given, signature.table(), strict=False, dec_hook=to_instance
        )
    except msgspec.ValidationError as error:
        raise TaskpError(f"invalid arguments: {error}", hint=known) from None
    return bound | dict.fromkeys(signature.contexts, context)


def _check(schema: Mapping[str, JSON], arguments: dict[str, JSON]) -> None:
    from jsonschema import Draft202012Validator, validators
    from jsonschema.exceptions import best_match
    from referencing import Registry

    fault = None
    # A stranger's schema may be invalid; the tool is then the only judge of its arguments.
    with suppress(Exception):
        kind = validators.validator_for(schema, default=Draft202012Validator)
        # With an empty registry, a `$ref` is never fetched.
        fault = best_match(kind(schema, registry=Registry()).iter_errors(arguments))
    if fault:
        raise TaskpError(f"invalid arguments: {fault.message[:500]} - at `{fault.json_path}`")


def _result(value: Any) -> ToolResult:
    if isinstance(value, ToolResult):
        return value
    if value is None or isinstance(value, str):
        return ToolResult(value or "")
    import msgspec

    from taskp.pydantic_types import to_plain

    data = msgspec.to_builtins(value, str_keys=True, enc_hook=to_plain)
    return ToolResult(json.dumps(data, ensure_ascii=False), data=data)
