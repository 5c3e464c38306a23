"""Reading the files that people edit, writing files without leaving half of one, and locks."""

from __future__ import annotations

import os
import re
import stat
import time
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from taskp.errors import ExitCode, Place, Problem, TaskpError

__all__ = [
    "decode_text",
    "lock",
    "locked_directory",
    "make_private_directory",
    "read_bytes",
    "read_text",
    "write_atomically",
]

FILE_LIMIT = 5_000_000


def read_bytes(path: Path, *, limit: int = FILE_LIMIT, code: int = ExitCode.INVALID) -> bytes:
    """The content of a regular file of at most `limit` bytes."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            reason = "it is not a regular file"
        elif status.st_size > limit:
            reason = f"it is larger than the limit of {limit / 1e6:g} MB"
        else:
            with open(path, "rb", buffering=0) as file:
                return file.read()
    except OSError as error:
        reason = str(error.strerror).lower()
    raise TaskpError(f"cannot read {path.name}: {reason}", code=code, place=Place(str(path)))


def decode_text(content: bytes, path: Path, *, code: int = ExitCode.INVALID) -> str:
    """UTF-8 as text, without a BOM and with every line ending in a newline alone."""
    try:
        text = content.decode("utf-8-sig")
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
        line = text.count("\n", 0, text.index("\0")) + 1
        reason = "; it contains a NUL byte"
    except UnicodeDecodeError as error:
        line, reason = content.count(b"\n", 0, error.start) + 1, ""
    if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or content.count(0) > len(content) / 4:
        line, reason = 0, "; it looks like UTF-16"
    raise TaskpError(
        f"{path.name} is not UTF-8 text{reason}",
        code=code,
        place=Place(str(path), line),
        hint="save it with the encoding UTF-8.",
    )


def no_break_space(text: str, start: Place) -> Problem | None:
    """The likely cause of a syntax error in text that was pasted from a web page."""
    if found := re.search(r"(?m)(?:^ *|[:=-] ?)\xa0|\xa0 ?=", text):
        place = start.down(text.count("\n", 0, found.start()))
        return Problem(
            "this line contains a no-break space", place, "replace it with a plain space."
        )
    return None


def read_text(path: Path, *, limit: int = FILE_LIMIT, code: int = ExitCode.INVALID) -> str:
    """A UTF-8 file as `decode_text` gives it. Raises TaskpError with `code`."""
    return decode_text(read_bytes(path, limit=limit, code=code), path, code=code)


def make_private_directory(path: Path) -> Path:
    """Create `path`, and any missing directory above it, for this user alone."""
    if not path.is_dir():
        make_private_directory(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_atomically(
    path: Path, content: bytes, *, private: bool = False, durable: bool = True
) -> None:
    """Replace a file in one move, keeping its mode and any link that leads to it.

    `durable` waits until the content is on the disk. Raises OSError.
    """
    path = Path(os.path.realpath(path))
    temporary = path.with_name(f".{path.name[:100]}.{os.urandom(6).hex()}.tmp")
    descriptor = os.open(
        temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666
    )
    try:
        with open(descriptor, "wb") as file:
            if not private and path.exists():
                os.fchmod(descriptor, stat.S_IMODE(path.stat().st_mode))
            file.write(content)
            if durable:
                file.flush()
                os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def lock(descriptor: int, *, shared: bool = False, seconds: float = 0) -> bool:
    """Lock an open file against other processes and threads, or give up after `seconds`.

    The lock is the kernel's: it ends when the file is closed, or its holder dies.
    """
    import fcntl

    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.005)


@contextmanager
def locked_directory(
    path: Path, busy: Exception, *, shared: bool = False, seconds: float = 60
) -> Iterator[None]:
    """Hold a directory's `lock`, which leaves no file behind. Raises `busy` after `seconds`."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if not lock(descriptor, shared=shared, seconds=seconds):
            raise busy
        yield
    finally:
        os.close(descriptor)
