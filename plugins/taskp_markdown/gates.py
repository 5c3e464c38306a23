"""Guessing whether a confirm that does not say `gate:` decides if the run starts."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

from taskp import JSON, input_variable

# Frontmatter whose use of a value changes nothing that the steps do.
_BESIDE_THE_STEPS = ("hooks", "inputs", "description")


def guess_gate(name: str, text: str, keys: Mapping[str, JSON], whole_file: str) -> bool | None:
    """`Input.gate` for a confirm of the skill or action that has this text and these keys."""
    is_template = keys["mode"].strip().lower() == "template"

    def is_in(text: str) -> bool:
        tags = " ".join(re.findall(r"\{[{%][^{}]*", text))
        # How a step in another language reads a value.
        tags += " ".join(["", *re.findall(r"""\binputs(?:\.get\(|\[|\.)\s*["']?([\w-]+)""", text)])
        return name in re.findall(r"[\w-]+", tags) or input_variable(name) in re.findall(
            r"TASKP_INPUT_\w+", text
        )

    def settings(beside: bool) -> str:
        chosen = [value for key, value in keys.items() if (key in _BESIDE_THE_STEPS) == beside]
        return json.dumps(chosen, ensure_ascii=False)

    if is_template:
        text, whole_file = _without_examples(text), _without_examples(whole_file)
    if is_in(settings(beside=False)) or (not is_template and is_in(text)):
        return False
    if is_in(text) or is_in(settings(beside=True)):
        return None
    # One that the actions share, and another of them reads, is an ordinary value.
    return not is_in(whole_file)


def _without_examples(text: str) -> str:
    """What template mode ignores does not count: a comment must not disarm a gate."""
    from taskp_markdown.blocks import blocks

    lines = text.split("\n")
    for block in blocks(text):
        if block.kind in ("comment", "fence") and not block.is_step:
            lines[block.start : block.end] = [""] * (block.end - block.start)
    return "\n".join(lines)
