"""Codex, through `codex exec`."""

from __future__ import annotations

import json
from base64 import b64decode

import tomlkit

from taskp import JSON
from taskp.process import Streams, run_process
from taskp.providers import ProviderError
from taskp_coding_agents.program import CALL_SECONDS, SERVER, Job, Program, Start

LOOKUP_MS = 60_000
_FEATURES = (
    *("shell_tool", "unified_exec", "shell_snapshot", "view_image", "image_generation"),
    *("browser_use", "browser_use_external", "in_app_browser", "computer_use", "artifact"),
    *("apps", "plugins", "tool_suggest", "skill_mcp_dependency_install", "hooks", "memories"),
    *("multi_agent", "multi_agent_v2", "goals", "sleep_tool", "workspace_dependencies"),
    *("request_permissions_tool", "standalone_web_search", "unbounded_connection_retries"),
)
_SETTINGS = {
    "approval_policy": "never",
    "web_search": "disabled",
    "agents.enabled": False,
    "notify": [],
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "include_environment_context": False,
    # It would tell the model that nothing can be written, which is not true of our tools.
    "include_permissions_instructions": False,
    "tool_output_token_limit": 60_000,
}


class Codex(Program):
    """Some of its models keep `apply_patch` and a JavaScript tool whatever the settings say."""

    name, title, vendor = "codex", "Codex", "openai"
    caveat = "Codex keeps its apply_patch and script tools, under its read-only sandbox"

    def start(self, job: Job) -> Start:
        # It refuses a feature that it does not know, and they change from version to version.
        known = {line.split(" ")[0] for line in _ask(job, "features", "list").splitlines()}
        features = _overrides({f"features.{name}": False for name in _FEATURES if name in known})
        theirs = json.loads(_ask(job, "mcp", "list", "--json", *features))
        servers: dict[str, JSON] = {each["name"]: {"enabled": False} for each in theirs}
        if job.server:
            servers[SERVER] = {
                "command": job.server[0],
                "args": job.server[1:],
                "required": True,
                "default_tools_approval_mode": "approve",
                "tool_timeout_sec": CALL_SECONDS,
                "omit_tools_from": ["deferred", "code_mode"],
            }
        own = {"mcp_servers": servers, "model_instructions_file": str(job.system_file)}
        arguments = [
            "exec",
            "--json",
            "--ephemeral",
            "--skip-git-repo-check",
            "--sandbox=read-only",
        ]
        arguments += [*features, *_overrides(_SETTINGS | own)]
        arguments += [f"--model={job.model}"] if job.model else []
        for number, image in enumerate(job.images):
            path = job.system_file.with_name(f"{number}.{image.media_type.rpartition('/')[2]}")
            path.write_bytes(b64decode(image.data))
            arguments.append(f"--image={path}")
        return Start(arguments, {}, job.prompt)

    def read(self, event: JSON) -> None:
        match event:
            case {"item": {"type": "command_execution" | "web_search" as tool}}:
                raise ProviderError(f"its own tools are not off: {tool}")
            case {"type": "item.completed", "item": {"type": "agent_message", "text": text}}:
                self.remarks.append(text)
            case {"type": "turn.completed", "usage": usage}:
                self.answer = self.remarks[-1] if self.remarks else ""
                cached = usage.get("cached_input_tokens", 0)
                self._count(usage["input_tokens"], cached, usage["output_tokens"])
            case {"type": "turn.failed", "error": {"message": message}}:
                self.error = message


def _ask(job: Job, *words: str) -> str:
    out, said = bytearray(), bytearray()
    ended = run_process(
        [*job.command, *words],
        cwd=str(job.cwd),
        env=job.env,
        streams=Streams(out.extend, said.extend),
        cancel=job.cancel,
        timeout_ms=LOOKUP_MS,
    )
    if ended.code:
        why = said.decode(errors="replace").strip()[-1000:]
        raise ProviderError(f"`codex {' '.join(words[:2])}` failed: {why}")
    return out.decode(errors="replace")


def _overrides(settings: dict[str, JSON]) -> list[str]:
    return [f"--config={key}={_toml(value)}" for key, value in settings.items()]


def _toml(value: JSON) -> str:
    holder = tomlkit.array()
    holder.append(value)  # In an array, a table is written inline.
    return holder.as_string()[1:-1]
