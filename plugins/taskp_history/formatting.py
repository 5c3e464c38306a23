"""Records as a person reads them, and as JSON."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from taskp import JSON
from taskp.cli import duration, paint, table, timestamp
from taskp_history.reader import Attempt, SavedRun, Summary

STDOUT = 1
VALUE_WIDTH = 200
LABEL_WIDTH = 60
MESSAGE_LINES = 20
_LOOKS = {
    "success": ("✓", "green"),
    "failed": ("✗", "red"),
    "skipped": ("-", "dim"),
    "running": ("…", "cyan"),
}
_COLOUR_OR_CURSOR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_PROVENANCE = ("user", "host", "commit")
_WHO = {
    "user": "by the user",
    "yes": "by --yes",
    "policy": "by a policy",
    "nobody": "without a prompt (not interactive)",
}


def runs_table(runs: Sequence[Summary], *, named: bool = False) -> str:
    """One line for each run. `named`: a row of a batch is named by its cells."""
    rows: list[list[str | tuple[str, str]]] = [
        [
            (run.id, "cyan"),
            (named and _brief(run.header.get("label") or "", LABEL_WIDTH))
            or (f"↳ {run.skill}" if run.header["parent_id"] else run.skill),
            (run.status, _look(run.status)[1]),
            timestamp(run.started),
            duration(run.end["duration_ms"]) if run.end else "",
            (run.header["caller"], "dim"),
            (run.end.get("error") or "", "dim"),
        ]
        for run in runs
    ]
    headings = ["ID", "SKILL", "STATUS", "STARTED", "TIME", "CALLER", ""]
    return table([headings, *rows], header=True, optional=(5, 6, 4, 3))


def run_text(run: SavedRun, children: Sequence[Summary]) -> str:
    """A run with its steps, their times and their output."""
    header, attempt = run.header, run.last.entry
    mark, style = _look(run.status)
    facts = [
        ("started", f"{timestamp(run.started)} from {header['caller']}"),
        ("in", header["cwd"]),
    ]
    facts += [("parent", header["parent_id"])] if header["parent_id"] else []
    facts += [(name, f"= {_brief(value['text'])}") for name, value in run.last.inputs.items()]
    facts += [(f"--{name}", _brief(value["text"])) for name, value in attempt["options"].items()]
    if words := [word["text"] for word in attempt["arguments"]]:
        facts.append(("arguments", _brief(shlex.join(words))))
    facts[2:2] = [("by", _who(first))] if "user" in (first := run.attempts[0].entry) else []
    lines = [_paint(f"{mark} {run.skill}: {run.status} ({run.id})", f"bold {style}")]
    lines += [f"  {_paint(name, 'dim')} {_paint(text)}" for name, text in facts]
    for each in run.attempts:
        lines.append("")
        if each is not run.attempts[0]:
            again = f"Resumed {timestamp(each.entry['at'])} from {each.entry['caller']}"
            again += f", by {_who(each.entry)}" if "user" in each.entry else ""
            lines.append(_paint(again, "bold"))
        lines += _attempt_lines(each, run.status if each is run.last else "killed")
    lines += [
        _paint(f"  {index + 1}. {step['title']}: not reached", "dim")
        for index, step in enumerate(run.last.plan)
        if index not in run.last.finished and index not in run.last.under_way
    ]
    if children:
        lines += ["", _paint("Child runs", "bold"), runs_table(children, named=True)]
    return "\n".join(lines)


def run_json(run: SavedRun, children: Sequence[Summary]) -> JSON:
    """The object of `runs show --json`."""
    attempt = run.last.entry
    return run.to_json() | {
        "inputs": {name: value["text"] for name, value in run.last.inputs.items()},
        "arguments": [word["text"] for word in attempt["arguments"]],
        "options": {name: value["text"] for name, value in attempt["options"].items()},
        "usage": run.end.get("usage"),
        "attempts": [
            _attempt_json(each, run.status if each is run.last else "killed")
            for each in run.attempts
        ],
        "children": [child.to_json() | {"label": child.header.get("label")} for child in children],
    }


def _attempt_json(attempt: Attempt, unended: str) -> JSON:
    by_step = _by_step(attempt)
    steps = []
    for index, events in by_step.items():
        if index is not None:
            step, result = attempt.plan[index], attempt.finished.get(index, {"status": unended})
            steps.append(
                {"step": index + 1, "id": step["id"], "title": step["title"]}
                | {key: result.get(key) for key in ("status", "exit_code", "duration_ms", "error")}
                | {
                    "captured": result.get("captured", {}).get("text"),
                    "exported": result.get("exported", []),
                    "output": _output(events),
                    "transcript": [each["message"] for each in events if each["type"] == "message"],
                }
            )
    return {
        "caller": attempt.entry["caller"],
        **{key: attempt.entry.get(key) for key in _PROVENANCE},
        "steps": steps,
        "undo": [
            {"step": each["step"] + 1}
            | {key: each.get(key) for key in ("status", "exit_code", "duration_ms", "error")}
            for each in attempt.events
            if each["type"] == "undo"
        ],
        "approvals": [
            {
                key: each.get(key)
                for key in ("kind", "title", "detail", "granted", "by", *_PROVENANCE)
            }
            for each in attempt.events
            if each["type"] == "approval"
        ],
        "hook_output": _output(by_step.get(None, ())),
    }


def _attempt_lines(attempt: Attempt, unended: str) -> Iterator[str]:
    by_step = _by_step(attempt)
    by_step.pop(None, None)
    for name, text in attempt.entry.get("settings", {}).items():
        yield _paint(f"{name}: {text}", "dim")
    hook_output: list[JSON] = []
    entries: list[JSON] = [*attempt.events, {"type": "last"}]
    for at, entry in enumerate(entries):
        step: Any = entry.get("step")
        if step is None and entry["type"] in ("output", "gap"):
            hook_output.append(entry)
            continue
        if hook_output:
            yield from [_paint("  hooks", "dim"), *_quoted(_output(hook_output))]
            hook_output = []
        if step in by_step:
            yield from _step_lines(attempt, step, by_step.pop(step), unended)
        elif entry["type"] == "approval":
            by = f"by {entry['flag']}" if entry.get("flag") else _WHO[entry["by"]]
            verdict = f"{'approved' if entry['granted'] else 'refused'} {by}"
            verdict += f" ({_who(entry)})" if "user" in entry else ""
            about = entry["detail"] if entry["kind"] == "resume" else entry["title"]
            yield _paint(f"? {about}: {verdict}", "cyan")
        elif entry["type"] == "undoing":
            yield _paint(f"Undo {timestamp(entry['at'])}, by {_who(entry)}", "bold")
        elif entry["type"] == "undo_children":
            yield _paint(
                f"↶ {step + 1}. {attempt.plan[step]['title']}: undid its child runs", "cyan"
            )
        elif entry["type"] == "undo_start" and entry["attempt"] == 1:
            yield from _undo_lines(attempt, step, entries[at:])
        elif entry["type"] == "warning":
            yield _paint(f"! {entry['text']}", "yellow")
        elif entry["type"] == "end":
            outcome = f"{entry['status']} after {duration(entry['duration_ms'])}"
            yield _paint(
                ": ".join(filter(None, [outcome, entry["error"] or entry.get("skipped")])), "dim"
            )


def _step_lines(
    attempt: Attempt, index: int, events: Sequence[JSON], unended: str
) -> Iterator[str]:
    result = attempt.finished.get(index, {"status": unended})
    status, tries = result["status"], result.get("attempts", 0)
    notes = [] if status == "success" else [status]
    notes += [f"exit status {result['exit_code']}"] if result.get("exit_code") else []
    notes += [duration(result["duration_ms"])] if tries else []
    notes += [f"{tries} attempts"] if tries > 1 else []
    mark, style = _look(status)
    title = _paint(f"{mark} {index + 1}. {attempt.plan[index]['title']}", style)
    yield f"{title} {_paint('(' + ', '.join(notes) + ')', 'dim')}"
    for entry in events:
        yield from _message_lines(entry["message"]) if entry["type"] == "message" else ()
    yield from _quoted(_output(events))
    if status == "failed" and attempt.entry.get("shared_stderr"):
        yield _paint("    stderr may have gone straight to the terminal, unrecorded", "dim")
    if names := result.get("exported"):
        yield _paint(f"    exported {', '.join(names)}", "dim")


def _undo_lines(attempt: Attempt, index: int, following: Sequence[JSON]) -> Iterator[str]:
    own = [entry for entry in following if entry.get("step") == index]
    end = next((at for at, entry in enumerate(own) if entry["type"] == "undo"), len(own))
    status = own[end]["status"] if end < len(own) else "did not finish"
    outcome, style = ("undone", "cyan") if status == "success" else (f"undo {status}", "red")
    yield _paint(f"↶ {index + 1}. {attempt.plan[index]['title']}: {outcome}", style)
    yield from _quoted(_output(own[:end]))


def _who(entry: JSON) -> str:
    commit = f" at commit {entry['commit'][:12]}" if entry["commit"] else ""
    return f"{entry['user']}@{entry['host']}{commit}"


def _message_lines(message: JSON) -> Iterator[str]:
    """In brief; `--json` has all of it. The final answer is the step's output."""
    role, content, calls = message.get("role"), message.get("content"), message.get("tool_calls")
    if role == "system" or (role == "assistant" and not calls):
        return
    if isinstance(content, list):
        content = "\n".join(part.get("text") or f"[{part.get('type')}]" for part in content)
    lines = (content or "").splitlines()
    more = [f"[{len(lines) - MESSAGE_LINES} more lines]"] if len(lines) > MESSAGE_LINES else []
    functions = [call.get("function", {}) for call in calls or ()]
    called = [f"→ {each.get('name')} {_brief(each.get('arguments', ''))}" for each in functions]
    for number, line in enumerate([*lines[:MESSAGE_LINES], *more, *called]):
        yield _paint(f"    {'' if number else f'{role}:':<11}{line}", "dim")


def _by_step(attempt: Attempt) -> dict[int | None, list[JSON]]:
    by_step: dict[int | None, list[JSON]] = {}
    undoing: set[int] = set()
    for entry in attempt.events:
        if entry["type"] == "undo_start":
            undoing.add(entry["step"])
        if (
            "step" in entry
            and entry["step"] not in undoing
            and not entry["type"].startswith("undo")
        ):
            by_step.setdefault(entry["step"], []).append(entry)
    return by_step


def _output(events: Sequence[JSON]) -> str:
    pieces = [
        f"\n[{entry['bytes']} bytes were not kept]\n" if entry["type"] == "gap" else entry["text"]
        for entry in events
        if entry["type"] in ("output", "gap")
    ]
    # A character may have come in two pieces.
    return os.fsencode("".join(pieces)).decode(errors="replace")


def _quoted(output: str) -> Iterator[str]:
    for line in _COLOUR_OR_CURSOR.sub("", output).removesuffix("\n").split("\n") if output else ():
        # Of a progress bar, its last state.
        yield _paint("    │ ", "dim") + _paint(line.rstrip("\r").rpartition("\r")[2])


def _look(status: str) -> tuple[str, str]:
    return _LOOKS.get(status, ("!", "yellow"))


def _brief(text: str, width: int = VALUE_WIDTH) -> str:
    line = " ".join(text[: width + 1].splitlines())
    return line[:width] + ("..." if len(text) > width else "")


def _paint(text: str, style: str | None = None) -> str:
    return paint(text, style, STDOUT)
