"""A model's prompt as text that can be compared from one run to the next."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Sequence
from difflib import unified_diff

from taskp import JSON, MASK, digest
from taskp_skill_tests.scratch import Scratch

SCRATCH = "<scratch>"
_TIME = r"[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?"
_DATE = r"\d{4}-\d\d-\d\d"
# A recording's date fits any date, since a fixture may happen to contain the day of the recording.
_WILDCARDS = {"<date>": _DATE, "<time>": _DATE + _TIME, MASK: ".+?"}
_DIFF_LINES = 60


def prompt_text(messages: Sequence[JSON], scratch: Scratch) -> str:
    """What is new to the model since its last turn, without IDs and scratch paths."""
    last = max((at for at, m in enumerate(messages) if m["role"] == "assistant"), default=-1)
    text = "\n".join(line for message in messages[last + 1 :] for line in _lines(message))
    text = re.sub(rf"{re.escape(str(scratch.temporary))}/[\w.-]+", f"{SCRATCH}/tmp/<name>", text)
    text = re.sub(r"tskp_[0-9a-f]{12}", "<id>", text.replace(str(scratch.root), SCRATCH))
    return re.sub(r"(?m)^Platform: \w+$", "Platform: <platform>", text)


def undated(text: str) -> str:
    """`text` with placeholders for today's date and times."""
    today = "|".join(time.strftime("%Y-%m-%d", now) for now in (time.localtime(), time.gmtime()))
    return re.sub(today, "<date>", re.sub(f"(?:{today}){_TIME}", "<time>", text))


def is_same(recorded: Sequence[str], prompt: str) -> bool:
    """Whether a prompt is the recorded one, which is given as lines."""
    lines = prompt.split("\n")
    return len(lines) == len(recorded) and all(map(_is_same_line, recorded, lines))


def difference(recorded: Sequence[str], prompt: str) -> str:
    """A unified diff from the recorded prompt to this one."""
    lines = list(unified_diff(recorded, undated(prompt).split("\n"), "recorded", "now", n=2))
    shown = [line.rstrip("\n") for line in lines[:_DIFF_LINES]]
    return "\n".join(shown + (["..."] if len(lines) > _DIFF_LINES else []))


def _is_same_line(recorded: str, line: str) -> bool:
    if recorded == line:
        return True
    pieces = re.split(f"({'|'.join(map(re.escape, _WILDCARDS))})", recorded)
    pattern = "".join(
        f"(?:{re.escape(piece)}|{_WILDCARDS[piece]})" if piece in _WILDCARDS else re.escape(piece)
        for piece in pieces
    )
    return bool(re.fullmatch(pattern, line))


def _lines(message: JSON) -> Iterator[str]:
    yield f"[{' '.join(filter(None, [message['role'], message.get('tool_call_id')]))}]"
    content = message.get("content") or ""
    for part in [{"text": content}] if isinstance(content, str) else content:
        yield part["text"] if "text" in part else f"[{part['type']} {digest(repr(part))[:12]}]"
