"""Claude Code, through `claude --print`."""

from __future__ import annotations

import json

from taskp import JSON
from taskp.providers import ProviderError
from taskp_coding_agents.program import CALL_SECONDS, SERVER, Job, Program, Start

_ARGUMENTS = (
    *("--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"),
    *("--tools", "", "--disable-slash-commands", "--strict-mcp-config"),
    *("--permission-mode=dontAsk", f"--allowedTools=mcp__{SERVER}"),
    # The user's settings may say how to sign in, which --bare would ignore.
    "--setting-sources=user",
    "--no-session-persistence",
)
_VARIABLES = {
    # Or an `@path` anywhere in the prompt would attach that file, whatever the policy says.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": "0",
    "MCP_TOOL_TIMEOUT": str(CALL_SECONDS * 1000),
    "MAX_MCP_OUTPUT_TOKENS": "200000",
    "ENABLE_TOOL_SEARCH": "false",
}


class Claude(Program):
    """All of its own tools can be turned off, and its first event shows that they are."""

    name, title, vendor = "claude", "Claude Code", "anthropic"

    def start(self, job: Job) -> Start:
        arguments = [*_ARGUMENTS, f"--system-prompt-file={job.system_file}"]
        arguments += [f"--model={job.model}"] if job.model else []
        if job.server:
            server = {"command": job.server[0], "args": job.server[1:]}
            arguments.append(f"--mcp-config={json.dumps({'mcpServers': {SERVER: server}})}")
        # In --settings too, since the user's settings win over the environment.
        settings = {"disableAllHooks": True, "env": _VARIABLES}
        arguments.append(f"--settings={json.dumps(settings)}")
        content: list[JSON] = [
            {"type": "image", "source": {"type": "base64", **image._asdict()}}
            for image in job.images
        ]
        # A prompt that starts with a slash would be taken for one of its own commands.
        content.append({"type": "text", "text": f"Your task:\n\n{job.prompt}"})
        message = {"type": "user", "message": {"role": "user", "content": content}}
        return Start(arguments, _VARIABLES, f"{json.dumps(message)}\n")

    def read(self, event: JSON) -> None:
        match event:
            case {"type": "system", "subtype": "init", "tools": tools}:
                if own := [name for name in tools if not name.startswith(f"mcp__{SERVER}__")]:
                    raise ProviderError(f"its own tools are not off: {', '.join(own)}")
            case {"type": "assistant", "message": {"content": blocks}}:
                self.remarks += [block["text"] for block in blocks if block["type"] == "text"]
            case {"type": "result", "subtype": "success", "is_error": False, "usage": usage}:
                self.answer, self.finish_reason = (
                    event["result"],
                    event.get("stop_reason") or "stop",
                )
                cached = usage.get("cache_read_input_tokens", 0)
                fresh = usage["input_tokens"] + usage.get("cache_creation_input_tokens", 0)
                self._count(fresh + cached, cached, usage["output_tokens"])
            case {"type": "result", "subtype": subtype}:
                self.error = event.get("result") or "; ".join(event.get("errors", ())) or subtype
