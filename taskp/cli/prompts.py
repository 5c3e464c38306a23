"""Asking a person on the terminal. Everything is drawn on stderr, so stdout still pipes."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from textwrap import indent
from typing import Any

from prompt_toolkit import Application, PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.completion import PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.output import create_output
from prompt_toolkit.validation import ValidationError, Validator

from taskp.cli.console import harmless, paint, say, write_error
from taskp.frontend import Approval, Question, yes_or_no
from taskp.process import Cancel
from taskp.slots import MASK

VISIBLE_CHOICES = 10
NO_CHOICE = "(none)"


def ask(question: Question, cancel: Cancel) -> str:
    """The answer. Raises KeyboardInterrupt if the person, or a signal, interrupts."""
    with create_app_session(output=create_output(sys.stderr)):
        if question.widget == "toggle":
            answer = _toggle(question, cancel)
            shown = "Yes" if answer == "true" else "No"
        elif question.widget == "choice":
            shown = answer = _choose(question, cancel)
        else:
            answer = _type(question, cancel)
            shown = MASK if question.secret and answer else answer
    record = f"{paint('?', 'green')} {paint(question.message, 'bold')} {paint(shown, 'cyan')}\n"
    write_error(record.encode(errors="replace"))
    return answer


def approve(approval: Approval, cancel: Cancel) -> bool:
    """Show what is about to happen, in full, and ask. Enter alone says no."""
    if approval.prose:
        say(f"\n{approval.prose}\n")
    if approval.detail:
        say(indent(approval.detail.rstrip(), "    ", lambda _: True))
    return ask(Question(approval.question, widget="toggle", default="false"), cancel) == "true"


def _title(question: Question, help_text: str = "") -> StyleAndTextTuples:
    return [("ansigreen", "? "), ("bold", harmless(question.message) + " "), ("dim", help_text)]


def _run(app: Application[str], cancel: Cancel, start: Any) -> str:
    def break_off() -> None:
        if app.is_running and not app.is_done:
            app.exit(exception=KeyboardInterrupt)

    with ExitStack() as stack:

        def watch() -> None:
            loop = app.loop
            assert loop
            stack.enter_context(cancel.on_cancel(lambda: loop.call_soon_threadsafe(break_off)))

        # Terminals that do not report the cursor's place would only delay us and add a warning.
        app.output.enable_cpr = "TERM" in os.environ  # type: ignore[attr-defined]
        app.renderer.cpr_not_supported_callback = None
        return str(start(pre_run=watch, handle_sigint=False))


def _type(question: Question, cancel: Cancel) -> str:
    default = question.default or ""

    class Checked(Validator):
        def validate(self, document: Document) -> None:
            if fault := question.fault(document.text or default):
                raise ValidationError(len(document.text), harmless(fault))

    lines = question.widget == "lines"
    session: PromptSession[str] = PromptSession(
        _title(question, "(Esc, then Enter, ends it)\n" if lines else ""),
        multiline=lines,
        is_password=question.secret,
        placeholder=[("dim", MASK if question.secret else harmless(default))] if default else None,
        completer=PathCompleter(expanduser=True) if question.widget == "path" else None,
        complete_while_typing=False,
        validator=Checked(),
        validate_while_typing=False,
        prompt_continuation="",
        erase_when_done=True,
    )
    return _run(session.app, cancel, partial(session.prompt, default=question.initial)) or default


def _menu(keys: KeyBindings, draw: Any, cancel: Cancel) -> str:
    @keys.add("c-c")
    @keys.add("c-d")
    def _(event: KeyPressEvent) -> None:
        event.app.exit(exception=KeyboardInterrupt)

    window = Window(
        FormattedTextControl(draw, show_cursor=False), wrap_lines=True, dont_extend_height=True
    )
    app: Application[str] = Application(
        Layout(HSplit([window])), key_bindings=keys, erase_when_done=True
    )
    return _run(app, cancel, app.run)


def _toggle(question: Question, cancel: Cancel) -> str:
    keys = KeyBindings()
    starts_on = bool(yes_or_no(question.default))
    answer = starts_on
    typed = ""

    # The answer waits for Enter, or the "es" of a typed "yes" would answer the next question.
    @keys.add("<any>")
    def _(event: KeyPressEvent) -> None:
        nonlocal answer, typed
        if event.data in ("y", "Y", "n", "N"):
            answer = event.data in "yY"
            typed = "Yes" if answer else "No"

    @keys.add("backspace")
    def _(event: KeyPressEvent) -> None:
        nonlocal answer, typed
        answer, typed = starts_on, ""

    @keys.add("enter")
    def _(event: KeyPressEvent) -> None:
        event.app.exit(result="true" if answer else "false")

    help_text = "(Y/n) " if starts_on else "(y/N) "
    return _menu(keys, lambda: [*_title(question, help_text), ("ansicyan", typed)], cancel)


def _choose(question: Question, cancel: Cancel) -> str:
    options = [*question.choices, *([] if question.required else [""])]
    at = options.index(question.default) if question.default in options else 0
    typed = ""
    keys = KeyBindings()

    def matching() -> Sequence[str]:
        found = [option for option in options if typed.casefold() in option.casefold()]
        return sorted(found, key=lambda option: bool(typed) and option != typed)

    def draw() -> StyleAndTextTuples:
        text = [*_title(question, "" if typed else "(↑↓, or type to narrow)"), ("", typed)]
        first = max(0, at - VISIBLE_CHOICES + 1)
        for index, option in list(enumerate(matching()))[first : first + VISIBLE_CHOICES]:
            style, mark = ("ansicyan", ">") if index == at else ("", " ")
            text.append((style, f"\n{mark} {harmless(option) or NO_CHOICE}"))
        return text

    def move(by: int) -> Any:
        def handler(event: KeyPressEvent) -> None:
            nonlocal at
            at = (at + by) % max(len(matching()), 1)

        return handler

    for key, by in {"up": -1, "c-p": -1, "s-tab": -1, "down": 1, "c-n": 1, "tab": 1}.items():
        keys.add(key)(move(by))

    @keys.add("<any>")
    def _(event: KeyPressEvent) -> None:
        nonlocal typed, at
        if event.data.isprintable():
            typed, at = typed + event.data, 0

    @keys.add("backspace")
    def _(event: KeyPressEvent) -> None:
        nonlocal typed, at
        typed, at = typed[:-1], 0

    @keys.add("enter")
    def _(event: KeyPressEvent) -> None:
        if found := matching():
            event.app.exit(result=found[at])

    return _menu(keys, draw, cancel)
