"""After a confined command has changed a protected file, which any later process may execute.

The note is a file, so that it also holds back parent runs, a resume and `taskp runs undo`.
"""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from taskp import Approval, Run, TaskpError
from taskp.files import make_private_directory, write_atomically
from taskp_sandbox import MODE_VARIABLE, breach_file


def note_breach(run: Run, names: str) -> None:
    """From now on, start no process of the run or its relatives without a person's approval."""
    path = Path(breach_file(run))
    with suppress(OSError, TaskpError):  # The run must still fail by the breach itself.
        make_private_directory(path.parent)
        write_atomically(path, names.encode(errors="replace"), private=True)


def require_review(run: Run) -> None:
    """Return once a person has accepted the changes. Raises RefusedError."""
    path = Path(breach_file(run))
    with run.prompt_lock, suppress(FileNotFoundError):
        title = f"running commands after a confined one changed {path.read_text()}"
        detail = "They may execute what was changed. Review or revert it first."
        run.approve(Approval("step", title, detail, flag=f"{MODE_VARIABLE}=off", explicit=True))
        path.unlink()
