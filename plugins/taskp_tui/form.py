"""A skill's inputs, all on one screen."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from prompt_toolkit.buffer import Buffer

from taskp import (
    MASK,
    Input,
    Question,
    Request,
    Skill,
    Value,
    Workspace,
    execute,
    input_question,
    parse_input,
)
from taskp_tui.fields import Field, LinesField, make_field
from taskp_tui.notices import Page
from taskp_tui.run_screen import RunScreen
from taskp_tui.screen import ALT_ENTER, Keys, Screen
from taskp_tui.text import (
    BOLD,
    DIM,
    POINTER,
    Line,
    clip,
    indented,
    key_help,
    one_line,
    padded,
    rule,
    styled_lines,
    wrap,
)

if TYPE_CHECKING:
    from taskp_tui.app import App


class Form(Screen):
    """Collects the request for one skill, and starts it or shows its plan."""

    def __init__(self, app: App, workspace: Workspace, skill: Skill) -> None:
        # An empty field that stands for "left out" must not be checked as the empty text.
        inputs = [
            replace(spec, may_be_empty=False) if _can_be_left_out(spec) else spec
            for spec in skill.inputs
            # The run asks for these, since their commands need its trust and the other answers.
            if not spec.is_computed
        ]
        skill = replace(skill, inputs=inputs)
        self._app, self._workspace, self._skill = app, workspace, skill
        self.fields = [self._field(spec) for spec in skill.inputs]
        if skill.arguments != "none":
            question = Question("Arguments", required=False, fault=self._arguments_fault)
            self.fields.append(make_field(question, workspace.cwd))
        self._at = self._first_row = 0

    @property
    def buffer(self) -> Buffer | None:
        return self.fields[self._at].buffer

    def keys(self) -> Keys:
        return {
            **dict.fromkeys(("tab", "down"), lambda: self._move(1)),
            **dict.fromkeys(("s-tab", "up"), lambda: self._move(-1)),
            **dict.fromkeys(("enter", ALT_ENTER), self._confirm),
            **dict.fromkeys(("escape", "c-c"), self._app.back),
            "c-r": self.run,
            "c-o": lambda: self.run(eager=True),
            "c-t": self.show_plan,
            **self.fields[self._at].keys(),
        }

    def run(self, *, eager: bool = False) -> None:
        """Start the run, if every answer will do. With `eager`, each step gets the terminal."""
        if self._check_all():
            self._app.push(
                RunScreen(self._app, self._request(), can_edit=bool(self.fields), eager=eager)
            )

    def show_plan(self) -> None:
        """Show what a run would do, if every answer will do."""
        if not self._check_all():
            return
        app, request = self._app, self._request(dry_run=True)

        def go_ahead() -> None:
            app.back()
            self.run()

        def show(plan: str) -> None:
            title, _, rest = plan.partition("\n")
            lines = [[(BOLD * text[:1].isdigit(), text)] for [(_, text)] in styled_lines(rest)]
            app.push(Page(title, lines, app.back, go_ahead))

        app.wait(
            f"Planning {self._skill.ref}", lambda: execute(request, app.workspace()).output, show
        )

    def draw(self, width: int, height: int) -> Sequence[Line]:
        rows: list[Line] = []
        room = height - 4
        for at, field in enumerate(self.fields):
            focused = at == self._at
            optional = "" if field.question.required else "  optional"
            label = [(BOLD * focused, one_line(field.question.message)), (DIM, optional)]
            block = [*wrap(label, width - 3), *field.draw(width - 3, focused=focused)]
            if focused:
                lowest = max(self._first_row, len(rows) + len(block) - room)
                # Of a block that is taller than the screen, the answer matters most.
                self._first_row = lowest if len(block) > room else min(lowest, len(rows))
            rows += [*indented(block, POINTER if focused else ("", "  ")), ()]
        self._first_row = max(0, min(self._first_row, len(rows) - 1 - room))
        field, skill = self.fields[self._at], self._skill
        enter = ("Enter", "run" if field is self.fields[-1] else "next")
        keys = [*([] if isinstance(field, LinesField) else [enter]), *field.help]
        keys += [("Ctrl-R", "run"), ("Ctrl-T", "plan"), ("Esc", "back"), ("Tab", "move")]
        keys += [("Ctrl-O", "run on terminal")]
        title = [(BOLD, f" {one_line(skill.ref)}  "), (DIM, one_line(skill.description))]
        return [
            clip(title, width),
            rule(width),
            *padded(rows[self._first_row :], room),
            rule(width, note=f"{self._at + 1}/{len(self.fields)}"),
            key_help(keys, width),
        ]

    def _field(self, spec: Input) -> Field:
        workspace = self._workspace
        question = input_question(workspace, self._skill, spec, {})
        supplied_by = spec.env if spec.env and workspace.env.get(spec.env) else ""
        return make_field(
            question._replace(fault=_guarded(question.fault)), workspace.cwd, supplied_by
        )

    def _confirm(self) -> None:
        if self._at == len(self.fields) - 1:
            self.run()
        elif self.fields[self._at].check():
            self._focus(self._at + 1)

    def _move(self, by: int) -> None:
        if (field := self.fields[self._at]).text.text:
            field.check()
        self._focus((self._at + by) % len(self.fields))

    def _focus(self, at: int) -> None:
        self._at = at
        if any("{" in spec.message for spec in self._skill.inputs):
            self._reword()

    def _reword(self) -> None:
        """A message may quote earlier answers."""
        workspace, earlier = self._workspace, dict[str, Value]()
        for spec, field in zip(self._skill.inputs, self.fields, strict=False):
            if "{" in spec.message:
                message = input_question(workspace, self._skill, spec, earlier).message
                field.question = field.question._replace(message=message)
            text = workspace.env[field.supplied_by] if field.value is None else field.value
            if not field.question.fault(text):
                value = parse_input(workspace, spec, text)
                earlier[spec.name] = Value(MASK, MASK) if value.secret and text else value

    def _check_all(self) -> bool:
        faulty = [at for at, field in enumerate(self.fields) if not field.check()]
        if faulty:
            self._focus(faulty[0])
        return not faulty

    def _request(self, *, dry_run: bool = False) -> Request:
        skill = self._skill
        inputs = {
            spec.name: field.value
            for spec, field in zip(skill.inputs, self.fields, strict=False)
            if field.value is not None and (field.value or not _can_be_left_out(spec))
        }
        free = "" if skill.arguments == "none" else self.fields[-1].value or ""
        return Request(
            skill=skill.ref,
            inputs=inputs,
            arguments=self._words(free),
            options=self._app.options,
            dry_run=dry_run,
        )

    def _words(self, text: str) -> list[str]:
        """A prompt takes prose, with its apostrophes. A command or a function takes words."""
        is_prose = self._skill.body and self._skill.arguments != "words"
        return ([text] if text else []) if is_prose else shlex.split(text)

    def _arguments_fault(self, text: str) -> str | None:
        try:
            self._words(text)
        except ValueError as error:
            return str(error).lower()
        return None


def _can_be_left_out(spec: Input) -> bool:
    """What the command line would not ask for stays left out, which may differ from empty."""
    return not (spec.ask or spec.required or spec.default)


def _guarded(fault: Callable[[str], str | None]) -> Callable[[str], str | None]:
    """A third party's parser that crashes must not cost the user what they typed."""

    def check(text: str) -> str | None:
        try:
            return fault(text)
        except Exception as error:
            return f"its type could not check it ({type(error).__name__})"

    return check
