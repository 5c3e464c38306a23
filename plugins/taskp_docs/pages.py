"""A page's title, and its text with the pages that it includes."""

from __future__ import annotations

import os
import re
from pathlib import Path

from taskp import Place, Problem, TaskpError
from taskp.files import read_text
from taskp_docs.tree import Node, View

TEXT_LIMIT = 10_000_000
NESTING_LIMIT = 40
TITLE_LIMIT = 100

_INCLUDE = re.compile(r"[ \t]*@([^\s@].*\.md)[ \t]*", re.IGNORECASE)
_TITLE = re.compile(
    r"\s*---\r?\n(?:(?!---).*\n)*?title:[ \t]*[\"']?(?P<given>.*?)[\"']?[ \t]*\r?\n"
    r"|(?:\s*---\r?\n(?:.*\n)*?---\r?\n)?(?:(?!```|~~~).*\n)*?#{1,6}[ \t]+(?P<heading>.*)"
)


def title_of(page: Node) -> str:
    """The `title` of its frontmatter, else its first heading, if that is near the top."""
    try:
        with open(page.real, "rb", buffering=0) as file:
            head = file.read(1024).decode("utf-8-sig", errors="replace")
    except OSError:
        return ""
    found = _TITLE.match(head)
    return (found["given"] or found["heading"] or "").strip()[:TITLE_LIMIT] if found else ""


class Reader:
    """Reads pages of one tree. `warnings` gathers the includes that were left as they are."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._texts: dict[str, str] = {}
        self._room = TEXT_LIMIT
        self.warnings: list[Problem] = []

    def read(self, page: Node, above: tuple[Node, ...] = ()) -> str:
        """The page's text, without its last line end. Raises TaskpError."""
        if page.real not in self._texts:
            lines = read_text(Path(page.real)).removesuffix("\n").split("\n")
            for at, line in enumerate(lines if self._view.tree.includes else ()):
                if include := _INCLUDE.fullmatch(line):
                    text = self._included(include[1], Place(page.real, at + 1), (*above, page))
                    lines[at] = line if text is None else text
            self._texts[page.real] = "\n".join(lines)
        return self._texts[page.real]

    def _included(self, name: str, place: Place, trail: tuple[Node, ...]) -> str | None:
        page = self._view.page_at(os.path.join(os.path.dirname(place.path), name))
        if page is None:
            # One message, so that it does not tell whether a hidden file exists.
            message = f"@{name} is not a page of {self._view.tree.name}, so the line is unchanged"
            self.warnings.append(Problem(message, place, severity="warning"))
            return None
        if any(page.real == above.real for above in trail):
            cycle = " -> ".join(node.relative for node in (*trail, page))
            raise TaskpError(f"a page includes itself: {cycle}", place=place)
        if len(trail) > NESTING_LIMIT:
            raise TaskpError(f"includes are nested more than {NESTING_LIMIT} deep", place=place)
        text = self.read(page, trail)
        self._room -= len(text)
        if self._room < 0:
            raise TaskpError(f"includes add more than {TEXT_LIMIT // 10**6} MB", place=place)
        return text
