"""Which pages and folders of a tree can be seen. Every way to a file passes through here."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple

from taskp import ExitCode, Place, TaskpError
from taskp_docs import Tree

SUFFIX = ".md"
DEPTH_LIMIT = 40


class Node(NamedTuple):
    """A page or a folder."""

    names: tuple[str, ...]
    """The way to it from the root, as a user names it."""
    relative: str
    """The same way, as a path."""
    real: str
    """Where it lies, with no link in the path."""
    is_page: bool = False
    linked: bool = False
    """The way to it leads through a link."""


class View:
    """A tree as its reader sees it. It remembers folders, so make one for each use."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.root = Node((), "", os.path.realpath(tree.directory))
        self._prefix = self.root.real.rstrip("/") + "/"
        self._entries: dict[Node, Mapping[str, os.DirEntry[str]]] = {}

    def children(self, folder: Node) -> Iterator[Node]:
        """What a folder shows."""
        return filter(None, (self._visible(folder, name) for name in self._scan(folder)))

    def chains(self, folder: Node) -> Iterator[Node]:
        """The children, with a folder that contains only another folder giving way to that one."""
        for node in self.children(folder):
            while not node.is_page:
                inner = list(islice(self.children(node), 2))
                if len(inner) != 1 or inner[0].is_page:
                    break
                node = inner[0]
            yield node

    def find(self, folder: Node, path: str) -> Node | None:
        """What `a:b` or `a/b` leads to. Only names that a folder contains match, so never `..`."""
        node: Node | None = folder
        for name in filter(None, path.replace("/", ":").split(":")):
            if node is None or node.is_page:
                return None
            exact = self._visible(node, name) or self._visible(node, name + SUFFIX)
            node = exact or self._alike(node, name)
        return node

    def page_at(self, path: str) -> Node | None:
        """The page at an absolute path, if it is one that the tree shows."""
        written, real = os.path.normpath(path), os.path.realpath(path)
        if self._is_open(written) and self._is_open(real) and _is_page(real):
            return Node((), written.removeprefix(self._prefix), real, True)
        return None

    def _alike(self, folder: Node, name: str) -> Node | None:
        wanted = (_folded(name), _folded(name) + SUFFIX)
        names = (n for n in self._scan(folder) if _folded(_action_name(n)) in wanted)
        found = [node for n in names if (node := self._visible(folder, n))]
        found = [node for node in found if not node.is_page] or found
        return found[0] if len(found) == 1 else None

    def _scan(self, folder: Node) -> Mapping[str, os.DirEntry[str]]:
        if folder not in self._entries:
            try:
                with os.scandir(folder.real) as found:
                    entries = sorted(found, key=lambda entry: (entry.name.casefold(), entry.name))
            except OSError:
                entries = []
            self._entries[folder] = {entry.name: entry for entry in entries}
        return self._entries[folder]

    def _visible(self, folder: Node, name: str) -> Node | None:
        if (entry := self._scan(folder).get(name)) is None:
            return None
        relative, is_link = f"{folder.relative}/{name}".lstrip("/"), entry.is_symlink()
        real = os.path.realpath(entry.path) if is_link else entry.path
        if os.path.isdir(real) if is_link else entry.is_dir():
            # One link on a way, and none to a folder above, keeps a tree finite and small.
            loops = is_link and (folder.linked or f"{folder.real}/".startswith(f"{real}/"))
            if loops or name == ".git" or relative.count("/") >= DEPTH_LIMIT:
                return None
            shown, end = name, "/"
        elif name.lower().endswith(SUFFIX) and (_is_page(real) if is_link else entry.is_file()):
            # Beside a folder of its name, a page keeps its suffix.
            stem = name[: -len(SUFFIX)]
            shown, end = stem if stem and not self._visible(folder, stem) else name, ""
        else:
            return None
        if (is_link or folder.linked) and not self._is_open(real + end):
            return None
        if self._excludes(relative + end):
            return None
        names = (*folder.names, _action_name(shown))
        node = Node(names, relative, real, not end, folder.linked or is_link)
        return node if node.is_page or any(self.children(node)) else None

    def _is_open(self, path: str) -> bool:
        """Whether it lies under the root, and neither it nor a folder above it is excluded."""
        relative = path.removeprefix(self._prefix)
        above = accumulate(f"{name}/" for name in relative.split("/")[:-1])
        return path.startswith(self._prefix) and not any(map(self._excludes, [*above, relative]))

    def _from_above(self) -> Iterator[str]:
        """What `docs/drafts` means where the root is `docs`: that slip must not leave it open."""
        for root in {os.path.normpath(self.tree.directory), self.root.real}:
            names = _folded(root).strip("/").split("/")
            for pattern in self.tree.exclude:
                words = _folded(pattern.strip()).removeprefix("./").strip("/").split("/")
                for depth in range(1, len(words)):
                    if words[:depth] == names[-depth:] and not self._root_holds(words[0]):
                        yield "/" + "/".join(words[depth:])

    def _root_holds(self, folded: str) -> bool:
        """Asked last, since `check` makes a view for each page and the root may have thousands."""
        return folded in map(_folded, self._scan(self.root))

    @cached_property
    def _excludes(self) -> Callable[[str], bool]:
        if not (patterns := _as_ignore_rules([*self.tree.exclude, *self._from_above()])):
            return lambda relative: False
        from pathspec import GitIgnoreSpec

        try:
            spec = GitIgnoreSpec.from_lines(patterns)
        except ValueError as error:
            place = Place(str(self.tree.path), self.tree.line)
            raise TaskpError(f"exclude: {error}", code=ExitCode.INVALID, place=place) from None
        return lambda relative: spec.match_file(_folded(relative))


def _as_ignore_rules(patterns: Sequence[str]) -> list[str]:
    """Unlike in .gitignore, a pattern with a slash inside matches at any depth."""
    rules = []
    for pattern in filter(None, (_folded(each.strip()) for each in patterns)):
        rooted = pattern.startswith(("/", "./"))
        rules.append(pattern.removeprefix(".") if rooted else f"**/{pattern.removeprefix('**/')}")
    return rules


def _is_page(real: str) -> bool:
    return real.lower().endswith(SUFFIX) and os.path.isfile(real)


def _action_name(name: str) -> str:
    return name.replace(":", "_")


def _folded(name: str) -> str:
    """Some file systems open one file under any of these spellings."""
    return unicodedata.normalize("NFC", name).casefold()
