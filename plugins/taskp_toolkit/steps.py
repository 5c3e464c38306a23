"""The `toolkit` mode, and its `cmd` and `branch` kinds of step."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from taskp import JSON, Parts, Place, Skill, Step, TaskpError, Template, Workspace, plain_text
from taskp_toolkit import NAME, SYNTAX

if TYPE_CHECKING:
    from taskp import Run, StepCall


def plan(skill: Skill, workspace: Workspace) -> Sequence[Step]:
    """The steps of a workflow, or the one step of a `cmd` app or script."""
    if NAME not in skill.settings:
        message = "only an app in tasak.yaml has the mode toolkit"
        raise TaskpError(message, place=skill.place("mode"))
    own = skill.settings[NAME]
    if "steps" in own:
        return [_step(step, str(skill.path), own["cwd"]) for step in own["steps"]]
    return [
        Step(
            kind="cmd",
            template=Template.literal(own.get("text") or shlex.join(own["argv"])),
            title=skill.ref,
            data={key: own[key] for key in ("argv", "uses", "appends") if key in own},
            cwd=own["cwd"],
            own_exit_code=True,
        )
    ]


def run_command(call: StepCall) -> int:
    """Run the command, with the run's arguments."""
    data, arguments = call.step.data, call.run.request.arguments
    if "argv" in data:
        return call.process([*data["argv"], *arguments])
    return call.shell(_script(call.step, call.parts, arguments), arguments, strict=False)


def verify_command(run: Run, step: Step, parts: Parts) -> None:
    """Refuse arguments that would be lost, and values that bash would run."""
    data, arguments = step.data, run.request.arguments
    if arguments and not ("argv" in data or data.get("uses") or data.get("appends")):
        raise TaskpError(
            f"{run.skill.ref} takes no arguments",
            place=run.skill.place(NAME),
            hint='its command does not end in a simple one; write "$@" where they belong.',
        )
    if arguments or "argv" not in data:
        from taskp import verify_script

        verify_script(run, _script(step, parts, arguments), arguments)


def describe_command(run: Run, step: Step, parts: Parts) -> str:
    """The command with its values quoted in place."""
    from taskp.shell import preview

    text, arguments = preview(parts), shlex.join(run.request.arguments)
    if step.data.get("uses") and arguments:
        return f"set -- {arguments}\n{text}"
    return f"{text.rstrip()} {arguments}".rstrip() + (" &" if step.data.get("background") else "")


def choose_branch(call: StepCall) -> int:
    """The branches' steps look at the value themselves; this one fails if none will run."""
    _require_branch(call.step, call.parts)
    return 0


def verify_branch(run: Run, step: Step, parts: Parts) -> None:
    """Refuse a value that names no branch, unless that may pass."""
    if not step.optional:
        _require_branch(step, parts)


def _require_branch(step: Step, parts: Parts) -> None:
    from taskp_toolkit.variables import choose, text_of

    if choose(text_of(parts), branches := step.data["branches"]) is None:
        message = f'there is no branch for "{plain_text(parts)[:100]}"'
        raise TaskpError(message, place=step.place, hint=f"there are: {', '.join(branches)}.")


def _step(given: JSON, path: str, cwd: str | None) -> Step:
    if "text" in given:
        template = Template.literal(given["text"])
    else:
        names = dict.fromkeys(given["names"], given["line"])
        template = Template(SYNTAX, path, [given["guards"], given["nodes"]], names)
    return Step(
        kind=given["kind"],
        template=template,
        title=given["title"],
        place=Place(path, given["line"]),
        data=given["data"],
        capture=given.get("capture"),
        quiet=bool(given.get("capture")),
        cwd=cwd if given["kind"] == "cmd" else None,
        optional=given.get("optional", False),
        own_exit_code=given["kind"] in ("cmd", "app"),
        lane=tuple(given.get("lane", ())) or None,
        needs=given.get("needs", ()),
    )


def _script(step: Step, parts: Parts, arguments: Sequence[str]) -> Parts:
    if "argv" in step.data:
        # It starts without a shell, but its program may be one.
        return [f'exec -- {shlex.join(step.data["argv"])} "$@"']
    if arguments and step.data.get("appends"):
        return [plain_text(parts).rstrip(" \t\n") + ' "$@"']
    # A list names a program, never a builtin or a keyword.
    parts = ["exec -- ", *parts] if step.data.get("program") else parts
    if step.data.get("background"):
        parts = ["{ ", *parts, "\n} </dev/null &"]
    if "starts" in step.data:
        # Nobody sees a background job's status, so a program that is not there fails up front.
        program = shlex.quote(step.data["starts"])
        parts = [f"type -P -- {program} >/dev/null || exec -- {program}\n", *parts]
    return parts
