"""Finding a skill."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from prompt_toolkit.buffer import Buffer

from taskp import Workspace, find_skill
from taskp_tui.background import Work
from taskp_tui.entries import Entry, entries_under, list_entries
from taskp_tui.fields import edited_rows
from taskp_tui.pager import Pager
from taskp_tui.picker_view import PLACEHOLDER, PickerView
from taskp_tui.preview import details, heading
from taskp_tui.screen import Keys, Screen
from taskp_tui.text import Line

if TYPE_CHECKING:
    from taskp_tui.app import App

# A preview waits this long, so that it takes no time from keys that follow each other closely.
PREVIEW_DELAY_SECONDS = 0.04


class Picker(Screen):
    """A query, the entries that match it, and a preview of the selected one."""

    def __init__(self, app: App, workspace: Workspace, listing: Work[list[Entry]]) -> None:
        self._app, self._workspace = app, workspace
        self._view = PickerView()
        self._typed = Buffer(multiline=False, on_text_changed=lambda b: self._view.search(b.text))
        self._pager = Pager()
        self._previewed: tuple[Entry | None, int] = (None, 0)
        self._previews: dict[tuple[Entry, int], list[Line]] = {}
        self._is_rendering = False
        self._await(listing)

    @property
    def buffer(self) -> Buffer:
        return self._typed

    def reload(self) -> None:
        """Start over: a run may have changed the skills, and which of them are recent."""
        self._typed.text = ""
        self._workspace = workspace = self._app.workspace()
        self._await(Work(lambda: list_entries(workspace)))

    def keys(self) -> Keys:
        return {
            **self._pager.page_keys(),
            **dict.fromkeys(("up", "c-p", "c-k", "s-tab"), lambda: self._move(-1)),
            **dict.fromkeys(("down", "c-n", "tab"), lambda: self._move(1)),
            **dict.fromkeys(("escape", "c-c"), self._app.back),
            **({} if self._typed.text else {"c-d": self._app.back}),
            "enter": lambda: self._open("enter"),
            "c-o": lambda: self._open("terminal"),
            "c-t": lambda: self._open("plan"),
        }

    def draw(self, width: int, height: int) -> Sequence[Line]:
        self._take_listing()
        self._view.leaving = "quit" if self._app.is_home(self) else "back"
        typed = edited_rows(self._typed, width - 15, 1)[0] if self._typed.text else PLACEHOLDER
        return self._view.draw(width, height, typed, self._preview)

    def _await(self, listing: Work[list[Entry]]) -> None:
        self._listing: Work[list[Entry]] | None = listing
        listing.then(self._app.refresh)

    def _take_listing(self, patience: float = 0) -> None:
        if (listing := self._listing) and listing.wait(patience):
            self._listing = None
            self._previews.clear()
            self._view.offer(listing.result())
            self._view.warning = "; ".join(self._workspace.warnings)

    def _move(self, by: int) -> None:
        self._take_listing(self._app.PATIENCE_SECONDS)
        self._view.move(by)

    def _open(self, how: Literal["enter", "terminal", "plan"]) -> None:
        app = self._app
        # Keys that were typed ahead must meet the whole list.
        self._take_listing(app.PATIENCE_SECONDS)
        if listing := self._listing:
            app.wait("Looking for skills", listing.result, lambda _: self._open(how))
            return
        if (entry := self._view.selected) is None:
            return
        from taskp import plan_skill
        from taskp_tui.form import Form

        def load() -> Form | Picker:
            workspace = app.workspace()
            # As `taskp NAME` does, Enter starts a server whose tools are not known yet.
            unknown, is_plan = not entry.listing.actions, how == "plan"
            skill = find_skill(
                workspace, entry.ref, running=unknown and not is_plan, exploring=unknown and is_plan
            )
            if skill.actions and not entry.listing.error:
                return Picker(app, workspace, Work(lambda: entries_under(entry.listing, skill)))
            for leaf in skill.leaves():  # Nobody should fill in a form for a broken skill.
                plan_skill(workspace, leaf)
            return Form(app, workspace, skill)

        def show(screen: Form | Picker) -> None:
            if isinstance(screen, Picker) or screen.fields:
                app.push(screen)
            if isinstance(screen, Form) and how == "plan":
                screen.show_plan()
            elif isinstance(screen, Form) and not screen.fields:
                screen.run(eager=how == "terminal")

        app.wait(f"Opening {entry.ref}", load, show)

    def _preview(self, width: int, height: int) -> Sequence[Line]:
        if (entry := self._view.selected) is None:
            return ()
        if self._previewed != (entry, width):
            self._previewed = (entry, width)
            self._pager.show(0)
        rendered = self._previews.get((entry, width))
        self._pager.items = [*heading(self._workspace, entry), *(rendered or ())]
        if rendered is None and not self._is_rendering:
            self._is_rendering = True
            Work(lambda: self._render(entry, width), PREVIEW_DELAY_SECONDS).then(self._app.refresh)
        return self._pager.draw(width, height)

    def _render(self, entry: Entry, width: int) -> None:
        if self._previewed == (entry, width):
            self._previews[entry, width] = details(self._workspace, entry, width)
        self._is_rendering = False
