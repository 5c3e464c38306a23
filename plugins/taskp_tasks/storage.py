"""Files that people edit too: found without leaving the project, locked, and kept byte for byte."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from taskp import ExitCode, Place, TaskpError
from taskp.files import decode_text, locked_directory, read_bytes, write_atomically
from taskp_tasks.language import ENGLISH, Words

BOM = "\ufeff"


def confined(root: Path, relative: str | Path, _: Words = ENGLISH) -> Path:
    """`root / relative`, unless it leads out of `root`, into `.git` or to another kind of file.

    A cloned repository chooses its links and its config, and must not choose what we overwrite.
    """
    path = root / relative
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(root):
        message = _("{path} leads outside the project, to {real}", path=relative, real=real)
    elif ".git" in str(real.relative_to(root)).lower().split("/") or (
        real.suffix != path.suffix and not real.is_dir()
    ):
        message = _("{path} leads to {real}, which is not a task's file", path=relative, real=real)
    else:
        return path
    hint = _("use a plain file or folder inside {root}.", root=root)
    raise TaskpError(message, code=ExitCode.CONFIG, place=Place(str(path)), hint=hint)


def locked(path: Path, _: Words = ENGLISH, *, shared: bool = False) -> AbstractContextManager[None]:
    """Hold the lock of a project's directory."""
    message = _("another command has locked {path}", path=path)
    busy = TaskpError(message, hint=_("wait for it, or stop it."))
    return locked_directory(path, busy, shared=shared)


def read_exactly(path: Path, *, code: int = ExitCode.INVALID) -> str:
    """A UTF-8 file's text, with its BOM and its own line ends."""
    content = read_bytes(path, code=code)
    decode_text(content, path, code=code)
    return content.decode()


def line_end(text: str) -> str:
    """The line end that a text uses first."""
    first = text.partition("\n")[0]
    if "\r" in first[:-1]:
        return "\r"
    return "\r\n" if first.endswith("\r") else "\n"


def save(path: Path, content: str | bytes, _: Words = ENGLISH) -> None:
    """Replace a file in one move, which is on the disk before whatever we do next."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    with _reported(path, _):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove(path: Path, _: Words = ENGLISH) -> None:
    """Delete a file, if it is there."""
    with _reported(path, _):
        path.unlink(missing_ok=True)


def make_directory(path: Path, _: Words = ENGLISH) -> None:
    """Create a directory, if it is not there."""
    with _reported(path, _):
        path.mkdir(parents=True, exist_ok=True)


@contextmanager
def _reported(path: Path, _: Words) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = _("cannot change {name}: {reason}", name=path.name, reason=error.strerror)
        raise TaskpError(message, place=Place(str(path))) from None
