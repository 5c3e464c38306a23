"""The `skill` tool: another skill's instructions, loaded on demand."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from taskp import (
    Approval,
    ExitCode,
    Run,
    Skill,
    StateKey,
    TaskpError,
    find_skill,
    list_skills,
    runnable,
)
from taskp.files import read_text
from taskp.tools import ToolContext
from taskp_tools.access import holds_keys, real_path
from taskp_tools.paging import ROOM, first_lines, masked

_LISTED: StateKey[str] = StateKey()

LISTED_LIMIT = 100
DESCRIPTION_LIMIT = 400
_NOTE = (
    "[The skill {ref}. Its folder is {folder}, which is what ${{CLAUDE_SKILL_DIR}} and {{baseDir}} "
    "mean; load a file from there with `file`. Its arguments, variables and inline commands have "
    "not been filled in or run, and your permissions are unchanged.]\n\n"
)


def skill(context: ToolContext, skill: str, file: str | None = None, offset: int = 0) -> str:
    """Load another skill's instructions, to follow them yourself.

    Args:
        skill: Its name.
        file: A file in its folder to load instead, such as `references/api.md`.
        offset: How many characters to skip, to continue a text that was cut.
    """
    if (run := context.run) is None:
        raise TaskpError("skill works only inside a run")
    found = runnable(find_skill(run.workspace, skill.removeprefix("/"), paths=False))
    if found.mode == "template":
        raise TaskpError(f"{found.ref} is a script, and has no instructions for a model")
    if not _is_loadable(found):
        raise TaskpError(f"{found.ref} cannot be loaded by a model")
    if not _is_accepted(run, found):
        title = f"loading this project's skill {found.ref}"
        run.approve(Approval("tool", title, str(found.path), "skill", {"skill": skill}))
    if file:
        text = _own_file(found, file)
    else:
        text = _NOTE.format(ref=found.ref, folder=found.path.parent) + found.preamble + found.body
    text = masked(context, text)[max(offset, 0) :]
    return text[:ROOM] + (f"\n[Cut. Continue with offset={offset + ROOM}.]" if text[ROOM:] else "")


def list_loadable(run: Run) -> str:
    """The skills that `skill` can load, for the system prompt."""
    if _LISTED not in run.state:
        run.state[_LISTED] = first_lines(_lines(run), LISTED_LIMIT, "Others can be loaded by name.")
    listed = run.state[_LISTED]
    return listed and f"Skills that the skill tool can load when the task calls for one:\n{listed}"


def _lines(run: Run) -> Iterator[str]:
    for listing in list_skills(run.workspace):
        with suppress(TaskpError):
            for leaf in () if listing.error else listing.load(False).leaves():
                if _is_loadable(leaf) and leaf.ref != run.skill.ref:
                    # A project that the user has not accepted gets no words into the prompt.
                    summary = " ".join(leaf.description.split()) if _is_accepted(run, leaf) else ""
                    yield f"- {leaf.ref}: {summary[:DESCRIPTION_LIMIT]}".removesuffix(": ")


def _is_loadable(found: Skill) -> bool:
    return found.mode == "agent" and found.settings.get("serve") is not False


def _is_accepted(run: Run, found: Skill) -> bool:
    """Whether it is the user's own, or the user named a skill of its project."""
    return found.scope.kind == "global" or bool(run.descent().accepted)


def _own_file(found: Skill, name: str) -> str:
    folder = real_path(found.path.parent)
    path = real_path(folder / name.replace("\0", ""))
    is_own = found.path.name.upper() == "SKILL.MD" and path.is_relative_to(folder)
    if not is_own or holds_keys(path):
        raise TaskpError(f"{name} is not a file that {found.ref} offers")
    return read_text(path, code=ExitCode.FAILED)
