"""The `write` and `edit` tools. Both keep a file's mode, line ends and BOM."""

from __future__ import annotations

import os
import re
from pathlib import Path
from threading import Lock

from taskp import MASK, ExitCode, TaskpError
from taskp.files import read_bytes, write_atomically
from taskp.tools import ToolContext, has_concern
from taskp_sandbox import FLAG
from taskp_tools.access import judge, require
from taskp_tools.lookalikes import require_existing
from taskp_tools.paging import masked

SIZE_LIMIT = 50_000_000
BOM = "\ufeff"
# Agents that share a process may edit one file at the same moment.
_changing = Lock()


@has_concern(lambda context, arguments: judge(context, arguments["path"], "writing")[1], flag=FLAG)
def write(context: ToolContext, path: str, content: str) -> str:
    """Create a file, with any missing directories, or replace all of its content.

    Args:
        path: Absolute, or relative to the working directory.
        content: The whole text of the file.
    """
    if path.endswith("/"):
        hint = "write a file in it, and the directory is made too."
        raise TaskpError(f"cannot write {path}: it names a directory", hint=hint)
    real = require(context, "write", path, change="writing")
    with _changing:
        existed = real.exists()
        old = _load(real) if existed else ""
        if MASK in content and masked(context, old) != old:
            raise TaskpError(
                f"{path} contains a secret that you saw as {MASK}, and this would destroy it",
                hint="change the other parts with edit.",
            )
        if "\ufffd" in content and re.search("[\udc80-\udcff]", old):
            raise TaskpError(
                f"{path} is not UTF-8, and this would destroy the bytes that you saw as \ufffd",
                hint="change the other parts with edit.",
            )
        if "\n" in old:
            content = _with_line_ends(content, like=old)
        if old.startswith(BOM):
            content = BOM + content.removeprefix(BOM)
        _save(real, path, content)
    return f"{'Replaced' if existed else 'Created'} {path}."


@has_concern(lambda context, arguments: judge(context, arguments["path"], "editing")[1], flag=FLAG)
def edit(context: ToolContext, path: str, oldString: str, newString: str) -> str:
    """Replace one piece of text in a file. It must occur exactly once.

    Args:
        path: Absolute, or relative to the working directory.
        oldString: The exact text to replace, with enough around it to be unique.
        newString: What takes its place.
    """
    if not oldString:
        raise TaskpError("oldString is empty", hint="write creates a file.")
    real = require(context, "edit", path, change="editing")
    require_existing(real, f"cannot edit {path}")
    # A model sees every line end as a newline.
    wanted = re.compile(r"\r?\n".join(map(re.escape, re.split(r"\r?\n", oldString))))
    with _changing:
        text = _load(real)
        if "\0" in text:
            raise TaskpError(f"cannot edit {path}: it is binary, or text in UTF-16")
        if not (found := wanted.search(text)):
            hint = "read the file again, and copy the text with its white space."
            raise TaskpError(f"oldString is not in {path}", hint=hint)
        start, end = found.span()
        line = text.count("\n", 0, start) + 1
        if again := wanted.search(text, start + 1 + text.startswith("\r\n", start)):
            other = text.count("\n", 0, again.start()) + 1
            raise TaskpError(
                f"oldString is in {path} more than once, first on lines {line} and {other}",
                hint="include more of the text around it.",
            )
        new = _with_line_ends(newString, like=found[0] if "\n" in found[0] else text)
        _save(real, path, text[:start] + new + text[end:])
    return f"Edited {path} at line {line}."


def _with_line_ends(text: str, like: str) -> str:
    return re.sub(r"\r?\n", "\r\n" if like.count("\r\n") * 2 > like.count("\n") else "\n", text)


def _load(real: Path) -> str:
    """Bytes that are not UTF-8 pass through `_save` unchanged."""
    return read_bytes(real, limit=SIZE_LIMIT, code=ExitCode.FAILED).decode(errors="surrogateescape")


def _save(real: Path, path: str, text: str) -> None:
    # Renaming over a file needs no right to write to it.
    if real.exists() and not (os.access(real, os.W_OK) and real.stat().st_mode & 0o222):
        raise TaskpError(f"cannot write {path}: it is read-only")
    content = text.encode(errors="surrogateescape")
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        if real.exists() and real.stat().st_nlink > 1:
            _overwrite(real, content)
        else:
            write_atomically(real, content)
    except OSError as error:
        raise TaskpError(f"cannot write {path}: {str(error.strerror).lower()}") from None


def _overwrite(real: Path, content: bytes) -> None:
    """In place, since a rename would part the file from its other names."""
    with open(real, "r+b") as file:
        old = file.read()
    try:
        _fill(real, content)
    except OSError:
        _fill(real, old)
        raise


def _fill(real: Path, content: bytes) -> None:
    # Truncating last keeps the old blocks, so the old content fits again on a full disk.
    with open(real, "r+b") as file:
        file.write(content)
        file.truncate()
