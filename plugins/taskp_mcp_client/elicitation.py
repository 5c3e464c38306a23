"""Putting a server's question (MCP elicitation) to the person."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from taskp import JSON, Question, as_text, is_secret_name, yes_or_no

if TYPE_CHECKING:
    from taskp import Run

_TYPES = {"integer": (int,), "number": (int, float), "array": (list,)}


def ask_user(run: Run | None, server: str, form: JSON) -> JSON:
    """The result to send back. Only a person answers: `--yes` and defaults alone never do."""
    schema = form.get("requestedSchema")
    if run is None or schema is None:
        return {"action": "cancel"}
    fields, required = schema.get("properties") or {}, schema.get("required") or ()
    offer = "Answer it?" if fields else "Accept?"
    agreed = run.ask(Question(f"{server} asks: {form['message']} {offer}", widget="toggle"))
    if not yes_or_no(agreed):
        if agreed is None:
            run.notify(f"{server} asked a question, but this run cannot prompt", "warning")
        return {"action": "cancel" if agreed is None else "decline"}
    content = {}
    for name, field in fields.items():
        question = _question(name, field, name in required)
        text = run.ask(question)
        if text is None or (text and question.fault(text)) or (question.required and not text):
            return {"action": "cancel"}
        if question.secret:
            run.secrets.add(text)
        if text:
            content[name] = _value(field, text)
    return {"action": "accept", "content": content}


def _question(name: str, field: JSON, required: bool) -> Question:
    choices = field.get("enum") or [option["const"] for option in field.get("oneOf", ())]
    kind = field.get("type")

    def fault(text: str) -> str | None:
        if not text:
            return "a value is required" if required else None
        try:
            is_valid = kind not in _TYPES or type(_value(field, text)) in _TYPES[kind]
        except ValueError:
            is_valid = False
        return None if is_valid else f"enter a JSON {kind}"

    return Question(
        ": ".join(filter(None, [field.get("title") or name, field.get("description")])),
        widget="toggle" if kind == "boolean" else "choice" if choices else "line",
        choices=choices,
        default=as_text(field["default"]) if field.get("default") is not None else None,
        secret=field.get("format") == "password" or (kind == "string" and is_secret_name(name)),
        required=required,
        fault=fault,
    )


def _value(field: JSON, text: str) -> JSON:
    if field.get("type") == "boolean":
        return bool(yes_or_no(text))
    return json.loads(text) if field.get("type") in _TYPES else text
