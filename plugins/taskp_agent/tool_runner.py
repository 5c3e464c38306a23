"""Running a model's tool calls: parse, approve, run, mask and cap."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from taskp import JSON, Approval, RefusedError, Tool, truncate_middle
from taskp.tools import (
    RESULT_LIMIT,
    ToolContext,
    ToolResult,
    call_tool,
    concern_about,
    concern_flag,
    tool_definition,
)
from taskp_agent.models import inherited_option
from taskp_agent.step_context import StepContext
from taskp_agent.tool_resolution import FAIL

PARALLEL_CALLS = 8
SUMMARY_LIMIT = 200


class ToolRunner:
    """The tools of one step, by their names on the wire."""

    def __init__(
        self, step_context: StepContext, tools: Mapping[str, Tool], context: ToolContext
    ) -> None:
        self._step_context, self._tools, self._context = step_context, tools, context
        self._asks = bool(inherited_option(step_context.run, "approve"))
        run = step_context.run
        live = run.workspace.plugins.gather("taskp_agent_live_prompts", run=run)
        self._prompts = dict.fromkeys([*(t.prompt for t in tools.values() if t.prompt), *live])
        self.refused: list[str] = []
        """The calls that got no approval, a line for each."""
        self.definitions = [self._define(name, tool) for name, tool in tools.items()]

    def prompts(self) -> list[str]:
        """What the tools and plugins have to tell the model, as of now."""
        texts = (prompt(self._step_context.run) for prompt in self._prompts)
        return [self._step_context.mask(text) for text in texts if text]

    def run(self, calls: Sequence[JSON], finished: int) -> Iterator[tuple[JSON, ToolResult]]:
        """Each call with its result, in order. Adjacent read-only calls run in parallel.

        `finished` counts the step's earlier calls. Raises RefusedError at a call that needs an
        approval which nobody can be asked for.
        """
        for reads, neighbours in groupby(calls, self._only_reads):
            group = list(neighbours)
            numbers = range(finished + 1, (finished := finished + len(group)) + 1)
            if reads and len(group) > 1:
                from concurrent.futures import ThreadPoolExecutor

                with ThreadPoolExecutor(PARALLEL_CALLS) as pool:
                    results: Iterable[ToolResult] = list(pool.map(self._call, group, numbers))
            else:
                results = map(self._call, group, numbers)
            stop = None
            for call, result in zip(group, results, strict=True):
                if not result.stop:
                    yield call, result
                elif reads:  # Its neighbours have run already.
                    stop = stop or result.stop
                else:
                    raise result.stop
            if stop:
                raise stop

    def _define(self, name: str, tool: Tool) -> JSON:
        _, description, schema = tool_definition(self._context.workspace, tool)
        parameters = {"type": "object", "properties": {}, **schema}
        function = {"name": name, "description": description, "parameters": parameters}
        return {"type": "function", "function": function}

    def _only_reads(self, call: JSON) -> bool:
        tool = self._tools.get(call["function"]["name"])
        return bool(tool and tool.read_only)

    def _call(self, call: JSON, number: int) -> ToolResult:
        step_context, function, started = self._step_context, call["function"], time.monotonic()
        step_context.check()
        tool = self._tools.get(function["name"])
        name = tool.name if tool else function["name"]
        arguments, fault = _parse(function["arguments"])
        summary = name if step_context.secret else self._summary(name, arguments)
        step_context.tool_started(call["id"], name, arguments, summary)
        if not arguments:
            # Some servers refuse a whole conversation with arguments that are not an object.
            function["arguments"] = "{}"
        if tool is None:
            fault = f'there is no tool "{name}"; the tools are: {", ".join(self._tools) or "none"}'
        context, result = self._context._replace(call=number), ToolResult(fault, failed=True)
        if tool is FAIL:
            tool.function(arguments, context)
        elif tool and not fault:
            result = self._use(tool, arguments, context)
        if stop := result.stop:
            stop = RefusedError(f"{summary}: {stop.message}", hint=stop.hint)
        elif result.refused:
            self.refused.append(summary)
        text = cap(step_context.mask(result.text))
        duration_ms = round((time.monotonic() - started) * 1000)
        step_context.tool_finished(call["id"], name, text, result.failed, duration_ms)
        text = f"Error: {text}" if result.failed else text or "(no output)"
        return result._replace(text=text, stop=stop)

    def _use(self, tool: Tool, arguments: dict[str, JSON], context: ToolContext) -> ToolResult:
        detail = "\n".join(_shown(name, _text(value)) for name, value in arguments.items())
        concern = concern_about(tool, arguments, context)
        title = concern or f"the call to {tool.name}"
        required = bool(concern) or (self._asks and not tool.read_only)
        flag = concern_flag(tool) if concern else "--yes"
        approval = Approval("tool", title, detail, tool.name, arguments, required)
        try:
            self._step_context.run.approve(approval._replace(flag=flag, explicit=flag != "--yes"))
        except RefusedError as error:
            return ToolResult.of_error(error)
        self._step_context.check()
        return call_tool(tool, arguments, context._replace(approved=concern))

    def _summary(self, name: str, arguments: Mapping[str, JSON]) -> str:
        leading = ("command", "pattern", "path", "url", "skill", "question")
        shown = [arguments[key] for key in leading if key in arguments] or arguments.values()
        line = self._step_context.mask(" ".join([name, *map(_text, shown)]))
        return " ".join(line[:SUMMARY_LIMIT].split()) + ("…" if len(line) > SUMMARY_LIMIT else "")


def cap(text: str) -> str:
    """The start and the end of a text that is too long for a model, with a note between."""
    if len(text) <= RESULT_LIMIT:
        return text
    gap = (
        f"[Cut: {{:,}} of {len(text):,} characters are left out here. "
        "To see them, call the tool again and ask for a smaller part.]"
    )
    return truncate_middle(text, RESULT_LIMIT - 200, gap)


def _parse(text: str) -> tuple[dict[str, JSON], str]:
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError) as error:
        return {}, f"invalid arguments: they are not JSON ({error})"
    if arguments is None or isinstance(arguments, dict):
        return arguments or {}, ""
    return {}, "invalid arguments: they must be a JSON object"


def _shown(name: str, text: str) -> str:
    """An argument for a person to judge. No line of its value can pass for another argument."""
    return f"{name}:\n{text}".replace("\n", "\n  ") if "\n" in text else f"{name}: {text}"


def _text(value: JSON) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
