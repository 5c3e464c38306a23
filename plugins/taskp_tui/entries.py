"""What the picker offers: each skill, or each of its actions."""

from __future__ import annotations

from collections.abc import Iterator

from taskp import Listing, Skill, Workspace, list_skills
from taskp_tui.search import fold
from taskp_tui.text import one_line

DESCRIPTION_LIMIT = 1024


class Entry:
    """One row of the picker."""

    __slots__ = ("description", "folded", "is_recent", "listing", "name", "ref")

    def __init__(self, listing: Listing, ref: str, description: str, context: str = "") -> None:
        self.listing, self.ref = listing, ref
        self.name = one_line(ref)
        described = " · ".join(filter(None, [description.strip(), context.strip()]))
        self.description = one_line(described[:DESCRIPTION_LIMIT])
        self.folded = fold(self.name), fold(self.description)
        self.is_recent = False


def list_entries(workspace: Workspace) -> list[Entry]:
    """The entries of every source, those that ran lately first and broken ones last."""
    entries = [entry for listing in list_skills(workspace) for entry in _entries(listing)]
    recent: list[str] = []
    if has_history(workspace):
        from taskp_history import recent_skills

        recent = recent_skills(workspace)
    for entry in entries:
        entry.is_recent = entry.ref in recent
    places = {ref: place for place, ref in enumerate(recent)}
    return sorted(entries, key=lambda e: (places.get(e.ref, len(recent)), bool(e.listing.error)))


def entries_under(listing: Listing, skill: Skill) -> list[Entry]:
    """The entries of a group of actions that its listing did not spell out."""
    return [Entry(listing, leaf.ref, leaf.description) for leaf in skill.leaves()]


def has_history(workspace: Workspace) -> bool:
    """Whether the history plugin may be used."""
    return any(p.name == "history" and p.state == "active" for p in workspace.plugins.plugins)


def _entries(listing: Listing) -> Iterator[Entry]:
    if listing.error or not listing.actions:
        yield Entry(listing, listing.name, listing.description or listing.error or "")
        return
    for action, description in listing.actions.items():
        yield Entry(listing, f"{listing.name}:{action}", description, listing.description)
