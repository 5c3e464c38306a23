"""Reading the words of `taskp run`: taskp's flags, the skill, its actions and its inputs."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from taskp.cli.flags import ALWAYS_OURS, Flag, claimed_flags, input_flag, is_toggle, own_flags
from taskp.engine.request import Request
from taskp.errors import ExitCode, TaskpError, did_you_mean
from taskp.names import match_name
from taskp.plugin.types import RunOption
from taskp.project.workspace import Workspace
from taskp.skills.discovery import find_action, find_skill, raise_errors, sole_action
from taskp.skills.inputs import VALUE_LIMIT, FileText, parse_input, unknown_input
from taskp.skills.model import Input, Skill
from taskp.skills.planner import plan_skill


class UsageError(TaskpError):
    """The command line cannot be read."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, code=ExitCode.NOT_FOUND, hint=hint)


def given_inputs(pairs: Sequence[str], file_pairs: Sequence[str], cwd: Path) -> dict[str, str]:
    """The inputs that `--set` and `--set-file` give."""
    if not all("=" in pair for pair in (*pairs, *file_pairs)):
        raise UsageError("--set needs NAME=VALUE, and --set-file NAME=PATH")
    typed: dict[str, str] = {}
    files: dict[str, str] = {}
    for given, words in ((typed, pairs), (files, file_pairs)):
        for name, _, value in (pair.partition("=") for pair in words):
            _give(given, name, value)
    read = {name: _read_value(name, path, cwd) for name, path in files.items()}
    if twice := typed.keys() & read.keys():
        raise UsageError(f"{min(twice)} is given both with --set and with --set-file")
    return typed | read


def _give(inputs: dict[str, str], name: str, value: str) -> None:
    # Taking the last would drop a value in silence: `--host a --host b` reads like both.
    if inputs.setdefault(name, value) != value:
        raise UsageError(f"{name} is given twice, with different values", "it takes one value.")


class RunLine:
    """What the words say so far. It is filled in place, so that an error can honour `--json`."""

    def __init__(self) -> None:
        self.flags: dict[str, Any] = {}
        self.name: str | None = None
        self.skill: Skill | None = None
        self.inputs: dict[str, str] = {}
        self.arguments: list[str] = []

    def request(self, workspace: Workspace) -> Request:
        """The request that the words make."""
        assert self.skill
        flags, names = self.flags, [spec.name for spec in self.skill.inputs]
        given = given_inputs(flags.get("set", ()), flags.get("set_file", ()), workspace.cwd)
        inputs: dict[str, str] = {}
        for name, value in given.items():
            _give(inputs, match_name(name, names) or name, value)
        for name, value in self.inputs.items():
            if inputs.setdefault(name, value) != value:
                raise UsageError(f"{name} is given both as a flag and with --set")
        plugin_options = [option.name for option in workspace.plugins.all(RunOption)]
        return Request(
            skill=self.skill,
            inputs=inputs,
            arguments=self.arguments,
            options={name: flags[name] for name in plugin_options if name in flags},
            dry_run="dry_run" in flags,
            force="force" in flags,
            yes="yes" in flags,
            yes_to=[step for steps in flags.get("yes_to", ()) for step in steps.split(",")],
            undo="never" if "no_undo" in flags else "on_failure",
            jobs=flags.get("jobs"),
            confirm_steps="step" in flags,
            start_at=flags.get("from"),
            only=[step for steps in flags.get("only", ()) for step in steps.split(",")],
        )


def parse_line(
    workspace: Workspace, given: Sequence[str], line: RunLine, *, running: bool = True
) -> None:
    """Read the words into `line`. With `running`, the skill is loaded for a real run."""
    own = {name: flag for flag in own_flags(workspace) for name in flag.names}
    words = list(given)
    while words and words[0].startswith("-"):
        if not _take_own(own, words, line.flags):
            line.flags |= {"json": True} if "--json" in words else {}
            near = did_you_mean(words[0], own) or "an input's flag goes after the skill's name."
            raise UsageError(f"unknown flag {_flag(words[0])}", near)
    if not words:
        return
    line.name = words.pop(0)
    # Until the skill is known, only what may be one of our flags can be looked at.
    ahead = words[: words.index("--")] if "--" in words else words
    looking = {"help", "dry_run"} & set(line.flags) or {"-h", "--help", "--dry-run"} & set(ahead)
    early = {"json": True} if "--json" in ahead and "json" not in line.flags else {}
    line.flags |= early
    line.skill = skill = find_skill(workspace, line.name, running=running and not looking)
    while words and skill.actions and not words[0].startswith("-"):
        line.skill = skill = find_action(skill, words.pop(0).split(":"))
    helping = "help" in line.flags or {"-h", "--help"} & set(ahead)
    if not (helping or any(word in skill.actions for word in ahead)):
        line.skill = skill = sole_action(skill)
    raise_errors(skill)
    if early and (skill.arguments == "verbatim" or "--json" in claimed_flags(workspace, skill)):
        del line.flags["json"]
    if skill.arguments == "verbatim":
        while words and words[0] in ("--help", "--dry-run"):
            _take_own(own, words, line.flags)
        line.arguments = words[1:] if words[:1] == ["--"] else words
    else:
        _take_rest(workspace, own, words, line, skill)


def _take_rest(
    workspace: Workspace,
    all_own: Mapping[str, Flag],
    words: list[str],
    line: RunLine,
    skill: Skill,
) -> None:
    claimed = claimed_flags(workspace, skill)
    own = {name: flag for name, flag in all_own.items() if name not in claimed}
    given, flags_before = list(words), dict(line.flags)
    free: list[str] = []
    while words:
        word = words[0]
        if word == "--":
            free += words[1:]
            break
        if _is_free(word):
            free.append(words.pop(0))
        elif word[2:3] not in ("", "=") and (name := _claimed(skill).get(word[:2])):
            spec = next(spec for spec in skill.inputs if spec.name == name)
            bare = spec.gathers == "count" or is_toggle(workspace, spec)
            words[:1] = [word[:2], f"-{word[2:]}"] if bare else [f"{word[:2]}={word[2:]}"]
        elif name := _claimed(skill).get(flag := word.partition("=")[0]):
            words[0] = f"--{name}{word.removeprefix(flag)}"
            _take_input(workspace, own, words, line, skill)
        elif not _take_own(own, words, line.flags):
            _take_input(workspace, own, words, line, skill)
        if skill.actions and free:
            # An action may follow a flag, which may turn out to be that action's.
            line.skill = action = find_action(skill, free.pop().split(":"))
            line.flags, line.inputs = flags_before, {}
            del given[-len(words) - 1]
            _take_rest(workspace, all_own, given, line, action)
            return
    named = {*line.inputs, *(pair.partition("=")[0] for pair in line.flags.get("set", ()))}
    places = [spec for spec in skill.inputs if spec.positional and spec.name not in named]
    for at, spec in enumerate(places, 1):
        if spec.gathers == "words":
            spare = len(free) - sum(later.needs_value for later in places[at:])
            _gather(line, spec, free, spare)
        elif free:
            line.inputs[spec.name] = free.pop(0)
    line.arguments = free


def _is_free(word: str) -> bool:
    return not word.startswith("-") or word == "-" or word[1] in "0123456789"


def _gather(line: RunLine, spec: Input, words: list[str], most: int) -> None:
    """Move the first words, at most so many, to the end of an input's array."""
    if (most := min(most, (spec.schema or {}).get("maxItems", most))) > 0:
        earlier = json.loads(line.inputs.get(spec.name, "[]"))
        line.inputs[spec.name] = json.dumps(earlier + words[:most], ensure_ascii=False)
        del words[:most]


def _claimed(skill: Skill) -> dict[str, str]:
    """The input that each of its other spellings gives."""
    pairs = ((flag, spec.name) for spec in skill.inputs for flag in spec.flags)
    return {flag: name for flag, name in pairs if flag not in ALWAYS_OURS}


def _take_own(own: Mapping[str, Flag], words: list[str], flags: dict[str, Any]) -> bool:
    """Take one of taskp's flags, with its value, off the front of `words`, if one is there."""
    word = words[0]
    if word.startswith("--"):
        name, equals, attached = word.partition("=")
    else:
        name, equals, attached = word[:2], word[2:], word[2:]
    if (option := own.get(name)) is None:
        return False
    key = option.key
    words.pop(0)
    if not option.metavar:
        if equals and word.startswith("--"):
            raise UsageError(f"{name} takes no value")
        words[:0] = [f"-{attached}"] if attached else []
        flags[key] = True
    else:
        text = attached if equals else _value_of(name, words, own)
        try:
            value = option.type(text)
        except ValueError:
            raise UsageError(f'{name} cannot be "{text}"') from None
        flags[key] = [*flags.get(key, ()), value] if option.repeats else value
    return True


def _take_input(
    workspace: Workspace,
    own: Mapping[str, Flag],
    words: list[str],
    line: RunLine,
    skill: Skill,
) -> None:
    word = words.pop(0)
    flag, equals, value = word.partition("=")
    specs = {spec.name: spec for spec in skill.inputs}
    name = match_name(flag[2:], specs) if flag.startswith("--") else None
    negated = match_name(flag[5:], specs) if flag.startswith("--no-") and not equals else None
    flags = [*own, *map(input_flag, skill.inputs)]
    if name and specs[name].gathers in ("flags", "words"):
        given = [value if equals else _value_of(flag, words, flags)]
        while specs[name].gathers == "words" and not equals and words and _is_free(words[0]):
            if len(given) == (specs[name].schema or {}).get("maxItems"):
                break
            given.append(words.pop(0))
        _gather(line, specs[name], given, len(given))
    elif name and equals:
        _give(line.inputs, name, value)
    elif name and specs[name].gathers == "count":
        so_far = line.inputs.get(name, "")
        line.inputs[name] = str(int(so_far) + 1 if so_far.isdecimal() else 1)
    elif name and is_toggle(workspace, specs[name]):
        # `--push false` must never mean true.
        explicit = bool(words) and _is_answer(workspace, skill, specs[name], words[0])
        _give(line.inputs, name, words.pop(0) if explicit else "true")
    elif name:
        _give(line.inputs, name, _value_of(flag, words, flags))
    elif negated and is_toggle(workspace, specs[negated]):
        _give(line.inputs, negated, "false")
    else:
        near = did_you_mean(flag, [*map(input_flag, skill.inputs), *own])
        hint = near or unknown_input("", specs).hint
        if skill.actions:
            hint = f"name an action first: {', '.join(list(skill.actions)[:30])}."
        else:
            plan_skill(workspace, skill)  # If the skill is broken, that is the better message.
        raise UsageError(f"unknown flag {_flag(word)}", hint)


def _flag(word: str) -> str:
    """A flag without its value, which may be a password."""
    return word.partition("=")[0] if word.startswith("--") else word[:2]


def _is_answer(workspace: Workspace, skill: Skill, spec: Input, word: str) -> bool:
    """Whether the word after a toggle's flag is its value. A lone `1` may be an argument."""
    if len(word) < 2 and (skill.arguments != "none" or any(s.positional for s in skill.inputs)):
        return False
    try:
        parse_input(workspace, spec, word)
    except TaskpError:
        return False
    return True


def _value_of(flag: str, words: list[str], flags: Collection[str]) -> str:
    # Taking `--dry-run` for the value that someone forgot would start a real run.
    if not words or words[0].partition("=")[0] in flags:
        hint = f"if {_flag(words[0])} is the value, join them with =." if words else None
        raise UsageError(f"{flag} needs a value", hint)
    return words.pop(0)


def _read_value(name: str, path: str, cwd: Path) -> str:
    try:
        if path == "-":
            data = sys.stdin.buffer.read(VALUE_LIMIT + 1)
        else:
            with open(cwd / os.path.expanduser(path), "rb") as file:
                data = file.read(VALUE_LIMIT + 1)
    except OSError as error:
        raise TaskpError(f"{name}: cannot read {path}: {str(error.strerror).lower()}") from None
    return FileText(os.fsdecode(data))
