"""The rules under `[gateway.policy]`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from taskp import Approval, Verdict, Workspace, config_path


def judge(workspace: Workspace, approval: Approval) -> Verdict | None:
    """The strictest verdict of any rule."""
    tool = approval.name.casefold() if approval.kind == "tool" else None
    command = _command(approval)
    for action in ("deny", "ask"):
        for path, rule in _rules(workspace, f"{action}_tools"):
            if tool and fnmatchcase(tool, rule.strip().casefold()):
                return Verdict(action, f'{path} has "{rule}" in {action}_tools')
        for path, rule in _rules(workspace, f"{action}_commands"):
            if rule.strip() and _words(rule) in _words(command):
                return Verdict(action, f'{path} has "{rule}" in {action}_commands')
    return None


def _rules(workspace: Workspace, key: str) -> Iterator[tuple[Path, str]]:
    # Every file's list counts. In the merged config a project's would replace the user's.
    for scope, rules in workspace.config.layers(f"gateway.policy.{key}"):
        yield from ((config_path(scope), rule) for rule in rules)


def _command(approval: Approval) -> str:
    if approval.kind == "tool":
        return str(approval.arguments.get("command", ""))
    return "" if approval.name == "agent" else approval.detail  # A prompt is only prose.


def _words(text: str) -> str:
    """Its words, each between spaces, however they were quoted or spread over lines."""
    unquoted = re.sub(r"""\\\n|\$(?=['"])|['"\\]""", "", text.casefold())
    return " {} ".format(" ".join(re.findall(r"[\w.-]+|\S", unquoted)))
