"""What `taskp check` says of `sources` and `outputs`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from taskp import Problem, Skill, Workspace, setting_items, setting_problems


def problems(workspace: Workspace, skill: Skill, thorough: bool) -> Iterator[Problem]:
    """Unknown variables; when `thorough`, source patterns that match nothing in the project."""
    sources = setting_items(skill, "sources")
    yield from setting_problems(workspace, skill, sources | setting_items(skill, "outputs"))
    directory = skill.settings.get("cwd", "{{__project__}}")
    directory = directory.replace("{{__project__}}", str(skill.scope.root))
    # Otherwise the files depend on the run: on where it starts, its inputs or what its needs make.
    is_known = skill.scope.kind != "global" and "{{" not in directory
    if not (thorough and is_known and "needs" not in skill.settings):
        return
    from taskp_incremental.patterns import Pattern, find_files

    for key, text in sources.items():
        with suppress(OSError):
            if "{{" not in text and find_files(workspace.cwd / directory, [Pattern([text])])[1]:
                message = f'sources: "{text}" matches nothing'
                yield Problem(message, skill.place(key), severity="warning")
