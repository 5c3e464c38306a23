"""The programs that must be installed before anything runs."""

from __future__ import annotations

import shutil
from collections.abc import Iterator

from taskp import Run, TaskpError


def require_programs(run: Run) -> Iterator[tuple[str, str]]:
    """Refuse the run if a program is missing. A dry run only says so."""
    wanted = run.skill.settings["requires"]
    names = wanted.replace(",", " ").split() if isinstance(wanted, str) else wanted
    search = run.env.get("PATH") or run.workspace.env.get("PATH")
    missing = [n for n in names if not shutil.which(run.cwd / n if "/" in n else n, path=search)]
    if missing and not run.request.dry_run:
        raise TaskpError(
            f"{run.skill.ref} requires {', '.join(missing)}, which cannot be found",
            place=run.skill.place("requires"),
            hint="install it, or add its directory to PATH.",
        )
    yield "requires", ", ".join(f"{name} (missing)" if name in missing else name for name in names)
