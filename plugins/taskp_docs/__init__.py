"""A folder of Markdown as a skill, whose actions are its pages. Other plugins may use `Tree`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from taskp import (
    ConfigKey,
    Executor,
    Listing,
    Problem,
    Scope,
    Skill,
    SkillSource,
    StepKind,
    Workspace,
    config_path,
    hookimpl,
    lazy,
)

NAME = "docs"
"""What the mode, the step kind and the config table are all called."""

EXAMPLE = """\
[docs.handbook]
directory = "docs"
exclude = ["drafts", "_*.md"]"""


class Tree(NamedTuple):
    """A folder of Markdown as somebody declared it."""

    name: str
    scope: Scope
    path: Path
    """The file that declares it."""
    directory: Path
    exclude: Sequence[str] = ()
    includes: bool = True
    description: str = ""
    line: int = 0
    problems: Sequence[Problem] = ()
    """Warnings about its declaration."""

    def listing(self) -> Listing:
        """The tree among the skills. No folder is read until one is wanted."""
        from taskp_docs.skills import listing_of

        return listing_of(self)


@hookimpl
def taskp_settings() -> Iterator[ConfigKey]:
    yield ConfigKey(
        name=NAME,
        type=lazy("taskp_docs.schema:Trees"),
        description="Folders of Markdown, by name. Each is a skill whose actions are its pages.",
        example=EXAMPLE,
        whole_entries=True,
    )


@hookimpl
def taskp_skill_sources() -> Iterator[SkillSource]:
    yield SkillSource(name=NAME, find=_find, order=20)


@hookimpl
def taskp_executors() -> Iterator[Executor | StepKind]:
    yield Executor(name=NAME, plan=lazy("taskp_docs.skills:plan"))
    yield StepKind(name=NAME, run=lazy("taskp_docs.skills:print_page"))


@hookimpl
def taskp_check_skill(skill: Skill, thorough: bool) -> Iterable[Problem]:
    if not (thorough and skill.mode == NAME and "tree" in skill.settings):
        return ()
    from taskp_docs.skills import page_problems

    return page_problems(skill)


def _find(workspace: Workspace, name: str | None) -> Iterator[Listing]:
    for scope, tables in workspace.config.layers(NAME):
        for called, table in tables.items() if scope in workspace.scopes else ():
            if name in (None, called):
                written = Path(table["directory"])
                at_home = written.parts[:1] == ("~",)
                directory = workspace.home.joinpath(*written.parts[1:]) if at_home else written
                fields = table | {"directory": scope.root / directory}
                yield Tree(called, scope, config_path(scope), **fields).listing()
