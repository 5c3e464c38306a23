"""Parsing a SKILL.md into the plain JSON that the cache contains."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from taskp import (
    JSON,
    Executor,
    Place,
    Problem,
    SkillKey,
    TaskpError,
    Workspace,
    did_you_mean,
    match_name,
)
from taskp.yamlfile import split_frontmatter
from taskp_markdown.blocks import blocks
from taskp_markdown.folders import skill_name
from taskp_markdown.frontmatter import PORTABLE_KEYS, Frontmatter
from taskp_markdown.gates import guess_gate

DEFAULT_SYNTAX = "braces"
_ACTION_HEADING = re.compile(r"action[ \t]*:[ \t]*(.*)", re.IGNORECASE)
_OWN_FENCE = re.compile(r"[`~\s](agent|manual|confirm|undo|capture)(?![^\s=])")
_OWN_FIELDS = ("name", "description", "mode", "syntax", "inputs", "args")


class _Section(NamedTuple):
    text: str
    line: int
    trailing: str = ""
    """For an action: the other `##` sections between it and the next action."""


def is_native(workspace: Workspace, frontmatter: Mapping[str, JSON]) -> bool:
    """Whether a file has taskp's `mode`, `inputs` or `actions`, not another program's namesake."""
    keys = {key.strip().lower(): value for key, value in frontmatter.items()}
    mode, inputs, actions = keys.get("mode"), keys.get("inputs"), keys.get("actions")
    modes = [executor.name for executor in workspace.plugins.all(Executor)]
    return bool(
        # A misspelled mode is an error to report, and no reason to hand the file to a model.
        (isinstance(mode, str) and get_close_matches(mode.lower(), ["template", *modes], 1, 0.75))
        or (isinstance(inputs, list) and (not inputs or any(isinstance(i, dict) for i in inputs)))
        or (isinstance(actions, dict) and actions)
    )


def _procedure_sign(frontmatter: Mapping[str, JSON], body: str) -> str | None:
    """What only a taskp skill would have. A run that ignored it would still succeed."""
    keys = (key for key in frontmatter if match_name(key, ("until", "needs", "lock", "dotenv")))
    lines = body.split("\n")
    fences = (_OWN_FENCE.search(lines[block.start]) for block in blocks(body) if block.is_step)
    return next(keys, None) or next((f"the `{each[1]}` fence" for each in fences if each), None)


def parse_skill(workspace: Workspace, text: str, path: Path) -> JSON:
    """The fields of the skill and of each action, and their problems. Raises TaskpError."""
    document, body, body_line = split_frontmatter(text, str(path))

    def has(*names: str) -> bool:
        return any(match_name(k, names) and v is not None for k, v in document.data.items())

    looks_portable = any(match_name(key, PORTABLE_KEYS) for key in document.data)
    if looks_portable and not has("mode", "inputs", "actions"):
        if sign := _procedure_sign(document.data, body):
            key = next(key for key in document.data if match_name(key, PORTABLE_KEYS))
            raise TaskpError(
                f"{key} makes this file an Agent Skill, in which {sign} would be ignored",
                place=document.place(key),
                hint="add `mode: template` to run its fences as steps, or `mode: agent`.",
            )
        return {"portable": True}
    front = Frontmatter(workspace, document)
    problems = front.problems
    # A mode that could not be read must not turn into another one.
    default_mode = "" if has("mode") else "agent" if front.skill.get("always") else "template"
    shared = {"mode": default_mode, "syntax": DEFAULT_SYNTAX} | front.skill
    if shared.pop("disable-model-invocation", False):
        shared["serve"] = False
    if shared.get("name", skill_name(path)) != skill_name(path):
        message = f'it runs as "{skill_name(path)}", the name of its folder'
        problems.append(
            Problem(message, document.place("name"), "use the same name for both.", "warning")
        )
    if not front.skill.get("description") and not has("description"):
        problems.append(Problem("it has no description", Place(str(path), 1), severity="warning"))

    preamble, sections = _split_actions(body, Place(str(path), body_line), front, problems)
    merging = {key.name for key in workspace.plugins.all(SkillKey) if key.merges}
    actions = {}
    for name, own in front.actions.items():
        lines = front.lines[name]
        if (section := sections.get(name)) is None and not own.get("needs"):
            message = f'the action "{name}" has no section'
            problems.append(
                Problem(message, Place(str(path), lines[""]), f"add `## action:{name}`.")
            )
        keys = shared | {"description": ""} | own
        keys |= {key: shared[key] | own[key] for key in merging & shared.keys() & own.keys()}
        inherited = {k: n for k, n in front.lines[None].items() if k.split(".")[0] not in own}
        text = preamble + (section.text if section else "")
        everywhere = text if "inputs" in own else body
        actions[name] = _fields(keys, inherited | lines, section, text, everywhere)
        if section and actions[name]["mode"] == "template":
            problems += _stray_steps(name, section, str(path))
    return {
        "portable": False,
        "skill": _fields(shared, front.lines[None], _Section(body, body_line), body, body),
        "actions": actions,
        "preamble": {"preamble": preamble, "preamble_line": body_line},
        "problems": problems,
    }


def _fields(
    keys: Mapping[str, JSON],
    lines: Mapping[str, int],
    body: _Section | None,
    text: str,
    whole_file: str,
) -> JSON:
    inputs = []
    for number, entry in enumerate(keys.get("inputs", ())):
        if entry and "name" in entry:
            name, kind = entry["name"], entry.get("type", "text").strip().lower()
            gate = entry.get("gate", False)
            if kind == "confirm" and "gate" not in entry:
                gate = guess_gate(name, text, keys, whole_file)
            line = lines.get(f"inputs.{number}", 0)
            fields = entry | {"type": kind, "gate": gate, "line": line}
            for key in "default", "choices":
                if isinstance(fields.get(key), dict):
                    fields[f"{key}_command"] = fields.pop(key)["run"].strip()
            inputs.append(fields)
    return {
        "description": keys.get("description", "").strip(),
        "mode": keys["mode"].strip().lower() if body else "",
        "syntax": keys["syntax"].strip().lower(),
        "inputs": inputs,
        "arguments": "words" if keys.get("args") else "none",
        "settings": {key: value for key, value in keys.items() if key not in _OWN_FIELDS},
        "lines": lines,
        "body": body.text if body else "",
        "body_line": body.line if body else 1,
    }


def _split_actions(
    body: str, start: Place, front: Frontmatter, problems: list[Problem]
) -> tuple[str, dict[str, _Section]]:
    """The text above the first action, and each action's section."""
    if not _ACTION_HEADING.search(body):
        return "", {}
    lines = body.split("\n")
    headings = list(_second_level_headings(body))
    sections: dict[str, _Section] = {}
    first = name = None
    ends = [*(at for at, _ in headings[1:]), len(lines)]
    for (at, title), end in zip(headings, ends, strict=False):
        if not (found := _ACTION_HEADING.fullmatch(title)):
            if name:
                trailing = sections[name].trailing + "\n".join([*lines[at:end], ""])
                sections[name] = sections[name]._replace(trailing=trailing)
            continue
        first = at if first is None else first
        if (name := match_name(found[1], front.actions)) is None:
            hint = did_you_mean(found[1], front.actions) or "declare it under `actions`."
            problems.append(Problem(f'there is no action "{found[1]}"', start.down(at), hint))
        elif name in sections:
            problems.append(Problem(f'the action "{name}" has two sections', start.down(at)))
        else:
            sections[name] = _Section("\n".join([*lines[at + 1 : end], ""]), start.line + at + 1)
    return "\n".join([*lines[: first or 0], ""]), sections


def _stray_steps(action: str, section: _Section, path: str) -> Iterator[Problem]:
    """A `## Verify` that was meant as part of an action must not be skipped in silence."""
    from taskp_markdown.blocks import blocks

    start = Place(path, section.line + section.text.count("\n"))
    for block in blocks(section.trailing) if section.trailing else ():
        if block.is_step:
            message = f'this fence would never run: the action "{action}" ends at the ## above it'
            hint = "use ### inside an action, or mark the fence `skip`."
            yield Problem(message, start.down(block.start), hint)


def _second_level_headings(body: str) -> Iterator[tuple[int, str]]:
    from taskp_markdown.blocks import blocks

    for block in blocks(body):
        if block.opens_section:
            yield block.start, block.text
