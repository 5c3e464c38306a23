"""Applying a skill's `allowed-tools` and `disallowed-tools` to its tool calls."""

from __future__ import annotations

import os
import re
import shlex
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from taskp import Approval, Problem, Run, Skill, TaskpError, Verdict, did_you_mean
from taskp.shell import simple_command
from taskp_sandbox.policy import DENIALS, Denial
from taskp_tools import RULE_KEYS
from taskp_tools.access import named_path, real_path
from taskp_tools.command_patterns import covers, mentions
from taskp_tools.patterns import escape, expand_braces, matches_path, split_start
from taskp_tools.tool_rules import TOOL_NAMES, Rule, describe_rules, entries, parse_rules, unclosed

GUARDED = ("bash", "write", "edit", "fetch")
"""The tools that need approval where `allowed-tools` does not cover the call."""


def apply_native(run: Run) -> Iterator[tuple[str, str]]:
    """Put a native skill's keys into force, and yield their lines of the plan."""
    settings = run.skill.settings
    rules = {key: list(parse_rules(settings[key])) for key in RULE_KEYS if key in settings}
    permissions = Permissions(run, rules.get("allowed-tools"), rules.get("disallowed-tools", []))
    run.approvers["tools"] = permissions.judge
    yield from ((key, describe_rules(each) or "none") for key, each in rules.items())


def native_problems(skill: Skill) -> Iterator[Problem]:
    """What is wrong with a native skill's keys."""
    for key in RULE_KEYS:
        value, place = skill.settings.get(key), skill.place(key)
        yield from unclosed(key, value, place)
        for entry in entries(value):
            if not any(parse_rules(entry)):
                hint = did_you_mean(entry.partition("(")[0], TOOL_NAMES)
                hint = hint or "it takes the built-in tools; leave others out of `tools`."
                problem = Problem(f'{key} cannot apply "{entry}"', place, hint)
                yield problem._replace(severity="warning") if key == "allowed-tools" else problem


class Permissions:
    """The two lists of one run. With `allowed` None, no call needs approval for want of a rule."""

    def __init__(
        self,
        run: Run,
        allowed: Sequence[Rule] | None,
        disallowed: Sequence[Rule],
        folders: Mapping[str, str] | None = None,
    ) -> None:
        own = {"CLAUDE_SKILL_DIR": str(run.skill.path.parent), "CLAUDE_PROJECT_DIR": str(run.cwd)}
        self._folders = own | dict(folders or {})
        names = "|".join(map(re.escape, self._folders))
        self._variable = re.compile(rf"\$\{{({names})\}}|\$({names})\b|\{{baseDir\}}")
        self._run, self._allowed, self._disallowed = run, allowed, disallowed
        self.trusted = True
        """False: `allowed` does not count yet."""
        run.state[DENIALS] = list(self._denials())

    def judge(self, approval: Approval) -> Verdict | None:
        """The objection to a tool call, if there is one."""
        name = approval.name
        if approval.kind != "tool":
            return None
        # Whoever may not edit a file may not overwrite it either.
        limits = _patterns(self._disallowed, name, *(["edit"] if name == "write" else []))
        for pattern in limits:
            if pattern is None or self._applies(pattern, approval, surely=False):
                rule = describe_rules([(name, pattern)])
                return Verdict("deny", f"the skill's disallowed-tools names {rule}")
        if name == "bash" and limits and not simple_command(_text(approval, "command")):
            return Verdict("ask", "too complex to check against disallowed-tools")
        if self._allowed is None or name not in GUARDED:
            return None
        allowed = _patterns(self._allowed, name)
        if not any(p is None or self._applies(p, approval, surely=True) for p in allowed):
            return Verdict("ask", "not in the skill's allowed-tools")
        return None if self.trusted else Verdict("ask", "allowed only after `taskp trust`")

    def _denials(self) -> Iterator[Denial]:
        """The rules about paths, which the sandbox and searches obey too."""
        for tool, pattern in self._disallowed:
            if pattern and tool in ("read", "edit"):
                for glob in expand_braces(self._absolute(pattern)):
                    folder, rest = split_start(glob)
                    start = os.path.realpath(os.path.join(folder, "" if "*" in rest else rest))
                    yield Denial(tool == "read", partial(_may_match, glob), start)

    def _applies(self, pattern: str, approval: Approval, *, surely: bool) -> bool:
        """Whether the pattern covers the call: beyond doubt, or else in any likely reading."""
        try:
            if approval.name == "bash":
                command = _text(approval, "command")
                # A variable may be written with quotes or without; its value gets its own.
                pattern = re.sub(r"""(["'])((?:\$|\{baseDir)[^\s"']*)\1""", r"\2", pattern)
                pattern = self._expand(pattern, shlex.quote)
                if not surely:
                    return mentions(pattern, command)
                # Elsewhere, the same words may start another program.
                here = real_path(self._named(_text(approval, "cwd"))) == self._run.cwd
                return here and covers(pattern, command)
            if approval.name == "fetch":
                host = urlsplit(_text(approval, "url").strip()).hostname or ""
                return matches_path(pattern.removeprefix("domain:").strip().lower(), host)
            if approval.name in ("skill", "taskp_run"):
                name = _text(approval, "skill")
                return any(_may_match(pattern, each) for each in (name, name.partition(":")[0]))
            glob, named = self._absolute(pattern), self._named(_text(approval, "path"))
            if surely:
                return matches_path(glob, str(real_path(named)))
            return any(
                _may_match(glob, str(p)) for p in (real_path(named), os.path.normpath(named))
            )
        except (TaskpError, ValueError):
            return not surely

    def _expand(self, pattern: str, quote: Callable[[str], str]) -> str:
        def value(found: re.Match[str]) -> str:
            return quote(self._folders[found[1] or found[2] or "CLAUDE_SKILL_DIR"])

        return self._variable.sub(value, pattern)

    def _named(self, text: str) -> Path:
        return named_path(self._run.workspace, text)

    def _absolute(self, pattern: str) -> str:
        """`//a` is absolute, `~/a` at home, `/a` and `a/b` in the project, `a` anywhere in it."""
        workspace = self._run.workspace
        pattern = self._expand(pattern, lambda folder: "/" + escape(os.path.realpath(folder)))
        pattern += "**" if pattern.endswith("/") else ""
        if pattern.startswith("//"):
            return pattern
        if pattern.startswith("~/"):
            return escape(str(workspace.home)) + pattern[1:]
        return f"{escape(str(workspace.project_root))}/{'' if '/' in pattern else '**/'}{pattern}"


def _patterns(rules: Sequence[Rule], *names: str) -> list[str | None]:
    return [pattern for tool, pattern in rules if tool in names]


def _may_match(glob: str, path: str) -> bool:
    """A match on a file system that ignores case and Unicode forms, as that of macOS does."""
    return matches_path(*(unicodedata.normalize("NFC", text.casefold()) for text in (glob, path)))


def _text(approval: Approval, name: str) -> str:
    return str(approval.arguments.get(name) or "")
