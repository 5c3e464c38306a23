"""Markdown checklists: reading them as a renderer would, and editing no more than is needed."""

from __future__ import annotations

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from taskp import JSON, TaskpError
from taskp_tasks.language import ENGLISH, Words
from taskp_tasks.storage import BOM, line_end

# Patterns stay text, so that reading a cached outline compiles none.
_LINE = r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+"
_BOX = r"\[([ xX\u00a0\u3000])\]\s+(?=\S)"
_BULLET = r"([ \t>]*)(?:(\d+)([.)])|([-+*]))"


class Item(NamedTuple):
    """One checkbox. Lines are counted from 0."""

    number: int
    """Its place among all the checkboxes of the file, from 1."""
    text: str
    done: bool
    line: int
    last_line: int
    """Where its text ends."""
    list_end: int
    """The line after the outermost list that contains it."""
    list_last: int
    """The line of that list's last entry."""


class Section(NamedTuple):
    """A heading, and the lines up to the next one of its rank or above."""

    level: int
    title: str
    line: int
    end: int
    own_end: int
    """Where its own text ends: at any heading or rule."""


class Outline(NamedTuple):
    """The headings and checkboxes of a text."""

    sections: Sequence[Section]
    items: Sequence[Item]

    @classmethod
    def from_json(cls, data: JSON) -> Outline:
        """An outline that has been through `json.dumps`."""
        return cls([Section(*row) for row in data[0]], [Item(*row) for row in data[1]])

    @property
    def title(self) -> str:
        """The first top-level heading, or empty."""
        return next((section.title for section in self.sections if section.level == 1), "")

    def find(
        self, items: Sequence[Item], earlier: Outline, ignoring: str = ""
    ) -> list[Item | None]:
        """What has become of items of an earlier outline, going by their headings and texts.

        `ignoring` is a pattern for the part of a text that may have changed.
        """
        then, now = earlier._identities(ignoring), self._identities(ignoring)
        found = dict(zip(now, self.items, strict=True))
        return [found.get(then[item.number - 1]) for item in items]

    def heading_of(self, item: Item) -> str:
        """The nearest heading above an item, or empty."""
        above = bisect(self.sections, item.line, key=lambda section: section.line)
        return self.sections[above - 1].title if above else ""

    def items_of(self, section: Section) -> list[Item]:
        """The checkboxes under a heading."""
        return [item for item in self.items if section.line <= item.line < section.end]

    def _identities(self, ignoring: str) -> list[tuple[str, str, int]]:
        met: Counter[tuple[str, str]] = Counter()
        identities = []
        for item in self.items:
            met[key := (self.heading_of(item), re.sub(ignoring, "", item.text))] += 1
            identities.append((*key, met[key]))
        return identities


def one_line(text: str) -> str:
    """`text` such that it cannot start a block of its own, nor make the file unreadable."""
    return " ".join(filter(None, (line.strip() for line in text.replace("\0", "").splitlines())))


def outline(text: str) -> Outline:
    """Parse a text. Text in a fence or a comment is neither heading nor checkbox."""
    from markdown_it import MarkdownIt

    text = text.removeprefix(BOM)
    lines = re.findall(_LINE, text)
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).disable(["inline", "text_join"])
    tokens = parser.parse(text)
    headings: list[tuple[int, str, int]] = []
    items: list[Item] = []
    boxes: list[tuple[str, bool, int, int]] = []
    depth, last_entry = 0, [0, 0]
    for at, token in enumerate(tokens):
        if token.type in ("bullet_list_close", "ordered_list_close") and not depth:
            start, end = last_entry
            while end > start + 1 and not lines[min(end, len(lines)) - 1].strip(" \t\r\n>"):
                end -= 1
            for box in boxes:
                items.append(Item(len(items) + 1, *box, end, start))
            boxes = []
        depth += token.nesting if token.tag == "li" else 0
        if not token.map:
            continue
        start, end = token.map
        if token.type == "list_item_open" and depth == 1:
            last_entry = token.map
        elif token.type == "hr" and not token.level:
            headings.append((0, "", start))
        elif token.type == "heading_open" and not token.level:
            # The parser would drop the end of a title such as "Learn C #".
            typed = lines[start].lstrip().lstrip("#") if "#" in token.markup else None
            headings.append((int(token.tag[1]), one_line(typed or tokens[at + 1].content), start))
        elif (
            token.type == "inline"
            and tokens[at - 2].type == "list_item_open"
            and tokens[at - 1].markup[:1] != "#"
            and (box_found := re.match(_BOX, token.content))
        ):
            words = one_line(token.content[box_found.end() :])
            boxes.append((words, box_found[1] in "xX", start, end - 1))
    return Outline(_sections(headings, len(lines)), items)


def _sections(headings: Sequence[tuple[int, str, int]], length: int) -> list[Section]:
    sections = []
    ends = [length] * 7  # By level: the nearest heading below that closes a section.
    own_end = length
    for level, title, line in reversed(headings):
        if level:
            sections.append(Section(level, title, line, ends[level], own_end))
            ends[level:] = [line] * (7 - level)
        own_end = line
    return sections[::-1]


class Checklist:
    """A text being edited. All that an edit does not name stays as it is, line ends included."""

    def __init__(self, text: str, known: Outline | None = None, words: Words = ENGLISH) -> None:
        self._bom = BOM if text.startswith(BOM) else ""
        self._lines: list[str] = re.findall(_LINE, text.removeprefix(BOM))
        self._eol = line_end(text)
        self._outline = known
        self._words = words

    @property
    def text(self) -> str:
        """The text as it is now."""
        return self._bom + "".join(self._lines)

    @property
    def outline(self) -> Outline:
        """Its outline as it is now."""
        self._outline = self._outline or outline(self.text)
        return self._outline

    def numbered_text(self) -> str:
        """The text to show, with plain line ends and each item's #number after its box."""
        lines = [line.rstrip("\r\n") for line in self._lines]
        for item in self.outline.items:
            lines[item.line] = lines[item.line].replace("]", f"] #{item.number}", 1)
        return "\n".join(lines)

    def numbered(self, numbers: Iterable[int]) -> list[Item]:
        """The items with these numbers. Raises TaskpError unless all exist."""
        items, wanted, _ = self.outline.items, list(dict.fromkeys(numbers)), self._words
        if missing := [str(number) for number in wanted if not 1 <= number <= len(items)]:
            raise TaskpError(
                _("no checkbox has the number {numbers}", numbers=", ".join(missing)),
                hint=_("they are numbered from 1 to {count}.", count=len(items))
                if items
                else _("there are none yet; one looks like `- [ ] text`."),
            )
        return [items[number - 1] for number in wanted]

    def tick(self, items: Iterable[Item], done: bool = True) -> None:
        """Tick or clear boxes."""
        known = list(self.outline.items)
        for item in items:
            if item.done != done:
                # Only list and quote markers can come before the box.
                before, _, rest = self._lines[item.line].partition("[")
                self._lines[item.line] = f"{before}[{'x' if done else ' '}{rest[1:]}"
                known[item.number - 1] = item._replace(done=done)
        self._outline = self.outline._replace(items=known)

    def annotate(self, item: Item, note: str, replacing: str = r"\Z") -> None:
        """End an item's text with `note`, in place of whatever the pattern matches there."""
        line = self._lines[item.last_line]
        body = line.rstrip()
        kept = re.sub(replacing, "", body, count=1)
        self._lines[item.last_line] = f"{kept} {one_line(note)}{line[len(body) :]}"
        self._outline = None

    def add_items(self, section: Section, texts: Sequence[str]) -> None:
        """Add open items to a section, after its last list of checkboxes."""
        if existing := self.outline.items_of(section):
            self.add_after(existing[-1], texts)
        else:
            self._insert_block(section.own_end, _entries(texts), len(texts), below=section.line)

    def add_after(self, item: Item, texts: Sequence[str]) -> None:
        """Add open items at the end of the list that contains `item`, in that list's style."""
        self._insert(item.list_end, _entries(texts, self._lines[item.list_last]), len(texts))

    def add_section(self, title: str, texts: Sequence[str], before: Section | None = None) -> None:
        """Add a second-level section of open items, at the end unless `before` another."""
        at = before.line if before else len(self._lines)
        self._insert_block(at, [f"## {one_line(title)}", *_entries(texts)], len(texts))

    def append(self, lines: Sequence[str]) -> None:
        """Add lines that contain no checkbox at the end, after an empty one."""
        self._insert_block(len(self._lines), lines, 0)

    def remove_section(self, section: Section) -> None:
        """Remove a heading and all that is under it."""
        start = section.line
        while section.end == len(self._lines) and start and not self._lines[start - 1].strip():
            start -= 1
        del self._lines[start : section.end]
        self._outline = None

    def _insert_block(self, at: int, new: Sequence[str], boxes: int, below: int = -1) -> None:
        while at and not self._lines[at - 1].strip():
            at -= 1
        above = [""] if at and at - 1 != below else []
        under = [""] if at < len(self._lines) and self._lines[at].strip() else []
        self._insert(at, [*above, *new, *under], boxes)

    def _insert(self, at: int, new: Sequence[str], boxes: int) -> None:
        _, count, lines = self._words, len(self.outline.items), list(self._lines)
        if at and not lines[at - 1].endswith(("\r", "\n")):
            lines[at - 1] += self._eol
        lines[at:at] = [line + self._eol for line in new]
        after = outline("".join(lines))
        if len(after.items) != count + boxes:
            raise TaskpError(
                _("checkboxes added at line {line} would not count as such", line=at + 1),
                hint=_("close the code fence or comment that is open there."),
            )
        self._lines, self._outline = lines, after


def _entries(texts: Sequence[str], like: str = "-") -> list[str]:
    found = re.match(_BULLET, like)
    indent, number, dot, bullet = found.groups() if found else ("", None, None, "-")
    return [
        f"{indent}{bullet or f'{int(number or 0) + step}{dot}'} [ ] {one_line(text)}"
        for step, text in enumerate(texts, 1)
    ]
