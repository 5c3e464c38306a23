"""Folders and pages as skills, and the step that prints one."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from taskp import (
    ExitCode,
    Input,
    Listing,
    Place,
    Problem,
    Skill,
    Step,
    TaskpError,
    Template,
    Workspace,
    did_you_mean,
)
from taskp_docs import NAME, Tree
from taskp_docs.pages import Reader, title_of
from taskp_docs.tree import Node, View

if TYPE_CHECKING:
    from taskp import StepCall

PATH = Input(
    name="path",
    message="A page to read or a folder to list, such as guides/intro. Leave it out for the top.",
    required=False,
    ask=False,
)


def listing_of(tree: Tree) -> Listing:
    """The tree among the skills."""
    faults = [Problem(fault, Place(str(tree.path), tree.line)) for fault in _faults(tree)]
    description = tree.description or f"The pages in {tree.directory.name}/"

    def load(running: bool) -> Skill:
        declared = [str(tree.directory), list(tree.exclude), tree.includes]
        top = Skill(
            ref=tree.name,
            scope=tree.scope,
            path=tree.path,
            mode=NAME,
            description=description,
            inputs=[PATH],
            inputs_select_action=True,
            settings={"tree": declared},
            problems=[*faults, *tree.problems],
        )
        view = View(tree)
        return top if faults else replace(top, actions=Pages(view, view.root, top))

    error = str(faults[0]) if faults else None
    return Listing(
        name=tree.name,
        scope=tree.scope,
        path=tree.path,
        load=load,
        description=description,
        error=error,
    )


class Pages(Mapping[str, Skill]):
    """What a folder contains. Reaching one page reads only the folders on the way to it."""

    def __init__(self, view: View, folder: Node, top: Skill) -> None:
        self._view, self._folder, self._top = view, folder, top
        self._known: dict[str, Node] = {}

    def __getitem__(self, name: str) -> Skill:
        node = self._known.get(name) or self._view.find(self._folder, name)
        if node is None or node == self._folder:
            raise KeyError(name)
        return Skill(
            ref=":".join([self._top.ref, *node.names]),
            scope=self._top.scope,
            path=Path(node.real),
            mode=NAME,
            description=title_of(node) if node.is_page else "",
            actions={} if node.is_page else Pages(self._view, node, self._top),
            settings={"tree": self._top.settings["tree"], "page": node.relative},
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())

    def __bool__(self) -> bool:
        return any(self._view.children(self._folder))

    def _all(self) -> dict[str, Node]:
        if not self._known:
            depth, nodes = len(self._folder.names), self._view.chains(self._folder)
            self._known = {":".join(node.names[depth:]): node for node in nodes}
        return self._known


def plan(skill: Skill, workspace: Workspace) -> Sequence[Step]:
    """The one step, which prints."""
    if "tree" not in skill.settings:
        hint = "declare a folder under [docs.NAME] in config.toml."
        raise TaskpError("only a folder has the mode docs", place=skill.place("mode"), hint=hint)
    text = f"print {skill.settings.get('page', 'a page or folder')}"
    return [Step(kind=NAME, template=Template.literal(text), title=skill.ref)]


def print_page(call: StepCall) -> int:
    """Write the skill's page; for a whole tree, what its `path` leads to."""
    skill = call.run.skill
    view = _view_of(skill)
    node = _page_of(view, skill) or _follow(view, call.run.values[PATH.name].text)
    if node.is_page:
        reader = Reader(view)
        text = reader.read(node)
        for warning in reader.warnings:
            call.run.notify(str(warning), "warning")
    else:
        text = "\n".join(_lines(view, node)) or "There are no pages."
    call.write(f"{text}\n".encode(errors="replace"))
    return 0


def page_problems(skill: Skill) -> Sequence[Problem]:
    """What is wrong with a page's text and its includes."""
    view = _view_of(skill)
    reader = Reader(view)
    try:
        if page := _page_of(view, skill):
            reader.read(page)
    except TaskpError as error:
        return error.problems
    return reader.warnings


def _faults(tree: Tree) -> Iterator[str]:
    if ":" in tree.name:
        yield "the name of a folder of docs cannot contain a colon"
    if not os.path.isdir(tree.directory):
        yield f"{tree.name}: {tree.directory} is not a directory"
    elif not os.access(tree.directory, os.R_OK | os.X_OK):
        yield f"{tree.name}: {tree.directory} cannot be read"


def _view_of(skill: Skill) -> View:
    directory, exclude, includes = skill.settings["tree"]
    return View(Tree(skill.name, skill.scope, skill.path, Path(directory), exclude, includes))


def _page_of(view: View, skill: Skill) -> Node | None:
    if "page" not in skill.settings:
        return None
    if page := view.page_at(os.path.join(view.root.real, skill.settings["page"])):
        return page
    raise TaskpError(f"{skill.ref} is no longer a page", code=ExitCode.NOT_FOUND)


def _follow(view: View, path: str) -> Node:
    node = view.root
    for name in path.replace("/", ":").split(":"):
        if (found := view.find(node, name)) is None:
            near = did_you_mean(name, (child.names[-1] for child in view.children(node)))
            hint = near or "give a folder, or no path, to list the pages."
            raise TaskpError(f'no page or folder "{path}"', code=ExitCode.NOT_FOUND, hint=hint)
        node = found
    return node


def _lines(view: View, folder: Node) -> Iterator[str]:
    for node in view.chains(folder):
        path = "/".join(node.names)
        yield f"{path}  {title_of(node)}".rstrip() if node.is_page else f"{path}/"
