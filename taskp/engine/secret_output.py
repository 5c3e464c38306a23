"""What a `secret` step printed: which of it to mask from now on, and which of it may be shown."""

from __future__ import annotations

import os
import re

from taskp.credentials import secret_texts
from taskp.engine.masking import LINE_LIMIT, Secrets
from taskp.slots import MASK

# One entry of bash's `set -x` trace, whose quoted words may span lines.
_TRACE = r"""(?m)\++ (?:\$'(?:\\.|[^'\\])*+'|'[^']*+'|\\.|[^\n])*+\n?"""
_TRACE_NOTE = "(stderr is not shown: it may contain the trace of a secret step)\n"
_UNKNOWN_NOTE = "(stderr is not shown: the step was killed before its secrets were known)\n"


def learn_stdout(secrets: Secrets, stdout: bytes, *, is_captured: bool) -> None:
    """A capture is a secret whatever it looks like. Other output may be just `Logged in`."""
    text = os.fsdecode(stdout)
    if is_captured:
        secrets.add(text)
        return
    for line in [text, *text.split("\n", LINE_LIMIT)]:
        for secret in secret_texts("", line, suspect=True):
            secrets.add(secret)


def shown_stderr(secrets: Secrets, stderr: bytes, script: str, *, is_complete: bool) -> bytes:
    """The step's stderr, with the arguments in its trace masked, since any may be a secret.

    `is_complete`: the step ended by itself, so what it set and printed is known and masked.
    """
    text = os.fsdecode(stderr)
    if not text:
        return b""
    if not is_complete:
        return _UNKNOWN_NOTE.encode()
    if not re.search(r"\b(?:set|(?:ba)?sh)\s+-\w*x|xtrace", script) and not re.search(
        r"(?m)^\++ ", text
    ):
        return stderr
    if "PS4" in script or not (trace := re.findall(_TRACE, text)):
        return _TRACE_NOTE.encode()
    # An error message may repeat a value that no variable contains, such as a command's argument.
    seen = Secrets()
    for word in set(re.findall(r"""[^\s'"=]+""", "".join(trace))):
        for secret in secret_texts("", word, suspect=True):
            seen.add(secret)
    return os.fsencode(seen.mask(secrets.mask(re.sub(_TRACE, _command_only, text))))


def _command_only(entry: re.Match[str]) -> str:
    command = re.match(r"\++ [\w./:-]*[= ]?", entry[0])
    assert command
    return command[0] + (MASK if entry[0][command.end() :].strip() else "") + "\n"
