"""Which of an imported skill's tool calls need the user's approval."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from taskp import Approval, Run, TaskpError, Verdict, is_trusted
from taskp.shell import simple_command
from taskp_agent_skills import KEY
from taskp_agent_skills.claims import claim_of, describe_rules
from taskp_agent_skills.commands import covers, mentions
from taskp_tools.access import named_path, real_path
from taskp_tools.patterns import escape, matches_path

HARMLESS = ("read", "glob", "grep", "ask_user")
"""They change nothing and send nothing, and they ask by themselves outside the project."""
_FOLDER = re.compile(r"\$\{CLAUDE_SKILL_DIR\}|\$CLAUDE_SKILL_DIR\b|\{baseDir\}")


class Policy:
    """The skill's `allowed-tools` and `disallowed-tools`, for one run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._allowed = run.skill.settings[KEY]["allowed"]
        self._disallowed = run.skill.settings[KEY]["disallowed"]
        claim = claim_of(run.skill)
        self._trusted = claim is None or is_trusted(run.workspace, claim)

    def summary(self) -> str:
        """What runs without approval, for the plan."""
        if not self._allowed:
            return "none, so commands, writes and fetches need approval"
        untrusted = "" if self._trusted else " (counts only after `taskp trust`)"
        return describe_rules(self._allowed) + untrusted

    def judge(self, approval: Approval) -> Verdict | None:
        """The objection to a tool call, if there is one."""
        if approval.kind != "tool":
            return None
        limits = self._patterns(self._disallowed, approval.name)
        for pattern in limits:
            if pattern is None or self._applies(pattern, approval, surely=False):
                rule = describe_rules([(approval.name, pattern)])
                return Verdict("deny", f"the skill's disallowed-tools names {rule}")
        if approval.name == "bash" and limits and not simple_command(_text(approval, "command")):
            return Verdict("ask", "too involved to check against disallowed-tools")
        if approval.name == "grep" and self._patterns(self._disallowed, "read"):
            return Verdict("ask", "it may reach files that disallowed-tools names")
        if approval.name in HARMLESS:
            return None
        allowed = self._patterns(self._allowed, approval.name)
        if not any(p is None or self._applies(p, approval, surely=True) for p in allowed):
            return Verdict("ask", "not in the skill's allowed-tools")
        return None if self._trusted else Verdict("ask", "allowed only after `taskp trust`")

    def _patterns(self, rules: Iterable[tuple[str, str | None]], name: str) -> list[str | None]:
        # Whoever may not edit a file may not overwrite it either.
        names = (name, "edit") if rules is self._disallowed and name == "write" else (name,)
        return [pattern for tool, pattern in rules if tool in names]

    def _applies(self, pattern: str, approval: Approval, *, surely: bool) -> bool:
        """Whether the pattern speaks of the call: beyond doubt, or else in any likely reading."""
        folder = str(self._run.skill.path.parent)
        try:
            if approval.name == "bash":
                command = _text(approval, "command")
                quoted = re.sub(r"""(["']?)(\0[^\s"']*)\1""", r"\2", _FOLDER.sub("\0", pattern))
                pattern = quoted.replace("\0", shlex.quote(folder))
                if not surely:
                    return mentions(pattern, command)
                # Elsewhere, the same words may start another program.
                here = self._real(_text(approval, "cwd")) == self._run.cwd
                return here and covers(pattern, command)
            if approval.name == "fetch":
                host = urlsplit(_text(approval, "url").strip()).hostname or ""
                return matches_path(pattern.removeprefix("domain:").strip().lower(), host)
            pattern = _FOLDER.sub(lambda _: "/" + escape(os.path.realpath(folder)), pattern)
            return matches_path(self._absolute(pattern), str(self._real(_text(approval, "path"))))
        except (TaskpError, ValueError):
            return not surely

    def _real(self, text: str) -> Path:
        return real_path(named_path(self._run.workspace, text))

    def _absolute(self, pattern: str) -> str:
        """`//a` is absolute, `~/a` at home, `/a` and `a/b` in the project, `a` anywhere in it."""
        workspace = self._run.workspace
        pattern += "**" * pattern.endswith("/")
        if pattern.startswith("//"):
            return pattern
        if pattern.startswith("~/"):
            return escape(str(workspace.home)) + pattern[1:]
        return f"{escape(str(workspace.project_root))}/{'**/' * ('/' not in pattern)}{pattern}"


def _text(approval: Approval, name: str) -> str:
    return str(approval.arguments.get(name) or "")
