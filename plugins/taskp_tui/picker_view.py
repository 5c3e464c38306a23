"""How the picker looks. This needs no prompt-toolkit, so it can be on the screen before that is."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from itertools import groupby

from taskp_tui.entries import Entry
from taskp_tui.search import Search
from taskp_tui.text import (
    ACCENT,
    BAD,
    BOLD,
    CURSOR,
    DIM,
    MATCH,
    POINTER,
    WARNING,
    Line,
    clip,
    fit,
    indented,
    key_help,
    one_line,
    padded,
    rule,
    spread,
    text_width,
    window_start,
)

SIDE_BY_SIDE = 110
"""From this many columns on, the preview is next to the list."""
HELP = [("↑↓", "move"), ("Enter", "run"), ("Ctrl-T", "plan"), ("PgUp/PgDn", "preview")]
PLACEHOLDER: Line = [CURSOR, (DIM, "Search skills")]
NO_SKILLS: list[Line] = [
    [(BOLD, "There are no skills here yet.")],
    [],
    [("", "Make one with "), (ACCENT, "taskp init NAME"), ("", ", or write")],
    [(ACCENT, ".taskp/skills/NAME/SKILL.md"), ("", " yourself.")],
]


class PickerView:
    """The entries, which of them match, and which is selected."""

    def __init__(self) -> None:
        self.entries: Sequence[Entry] | None = None
        self.matches: Sequence[Entry] = ()
        self.at = 0
        self.leaving = "quit"
        self.warning = ""
        self._query = ""
        self._search = Search[Entry](())
        self._name_width = 0

    @property
    def selected(self) -> Entry | None:
        """The entry that Enter would open."""
        return self.matches[self.at] if self.matches else None

    def offer(self, entries: Sequence[Entry]) -> None:
        """Take the entries."""
        self.entries, self._search = entries, Search(entries)
        self.search(self._query)
        self._name_width = max((text_width(entry.name) for entry in entries), default=0)

    def search(self, text: str) -> None:
        """Take a new query, and select its best match."""
        self._query, self.at = text, 0
        self.matches = self._search.rank(text)

    def move(self, by: int) -> None:
        """Select a neighbour; the list's ends are neighbours too."""
        self.at = (self.at + by) % max(len(self.matches), 1)

    def draw(
        self, width: int, height: int, typed: Line, preview: Callable[[int, int], Sequence[Line]]
    ) -> list[Line]:
        """The whole screen. `preview` draws the selected entry at a given size."""
        count = "" if self.entries is None else f"{len(self.matches)}/{len(self.entries)} "
        top = spread([(f"{ACCENT} {BOLD}", "› "), *typed], [(DIM, count)], width)
        room = height - 3
        if not self.entries or room < 9:
            body = self._list(width, room)
        elif width >= SIDE_BY_SIDE:
            left = width * 9 // 20
            sides = self._list(left - 1, room), padded(preview(width - left - 3, room), room)
            body = [[*fit(a, left), (DIM, "│ "), *b] for a, b in zip(*sides, strict=True)]
        else:
            rows = min(len(self.entries), room * 9 // 20)
            below = indented(preview(width - 2, room - rows - 1))
            body = [*self._list(width, rows), rule(width), *below]
        keys = [("Esc", self.leaving)]
        if self.entries != []:
            keys = [*HELP, *keys, ("Ctrl-O", "run on terminal")]
        warning = [(WARNING, f"warning: {one_line(self.warning)}")] if self.warning else []
        return [top, rule(width, warning), *padded(body, room), key_help(keys, width)]

    def _list(self, width: int, height: int) -> list[Line]:
        if not self.matches:
            note = "Looking for skills…" if self.entries is None else "Nothing matches."
            lines = NO_SKILLS if self.entries == [] else [[(DIM, note)]]
            return padded(indented(lines, ("", "  ")), height)
        first = window_start(self.at, len(self.matches), height)
        return padded([self._row(e, width) for e in self.matches[first : first + height]], height)

    def _row(self, entry: Entry, width: int) -> Line:
        is_selected, is_broken = entry is self.selected, bool(entry.listing.error)
        in_name, in_description = self._search.positions(entry)
        style = f"{BAD if is_broken else ACCENT * is_selected} {BOLD * is_selected}"
        name = _highlighted(entry.name, style, in_name, width)
        gap = max(min(self._name_width, width * 2 // 5) - text_width(entry.name), 0) + 2
        room = width - text_width(entry.name) - gap - 12
        # A match far into the description must still be seen.
        first = min(in_description, default=0)
        skip = max(first - 6, 0) if text_width(entry.description[: first + 6]) > room else 0
        described = _highlighted(
            ("…" if skip else "") + entry.description[skip:],
            "" if is_selected else DIM,
            {at - skip + bool(skip) for at in in_description},
            width,
        )
        line = [POINTER if is_selected else ("", "  "), *name, ("", " " * gap), *described]
        if is_broken or entry.is_recent:
            return spread(line, [(BAD, "broken ") if is_broken else (DIM, "recent ")], width)
        return clip(line, width)


def _highlighted(text: str, style: str, places: Collection[int], limit: int) -> Line:
    if not places:
        return [(style, text[:limit])]
    runs = groupby(enumerate(text[:limit]), key=lambda pair: pair[0] in places)
    return [(MATCH if hit else style, "".join(c for _, c in pairs)) for hit, pairs in runs]
