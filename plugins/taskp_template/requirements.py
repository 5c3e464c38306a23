"""What must be there before anything runs: programs, and what left-out steps would export."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator

from taskp import Run, TaskpError, selected_steps, step_label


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


def require_exports(run: Run) -> None:
    """Refuse `--from` or `--only` if a step would find empty what a left-out one exports."""
    chosen = selected_steps(run)
    missing: dict[str, int] = {}
    for index, step in enumerate(run.steps):
        text = step.template.text if step.kind == "bash" else ""
        lines = " ".join(re.findall(r"\bexport\s[^;\n]*", text))
        exported = set(re.findall(r"\s([A-Za-z_]\w*)(?==|\s|$)", lines))
        if index not in chosen:
            missing |= dict.fromkeys(exported - {*run.workspace.env, *run.env}, index)
            continue
        assigned = set(re.findall(r"\b(\w+)=", text))
        for name in re.findall(r"\$(?:\{(?!\w+:?[-=+?]))?(\w+)", text):
            if name in missing and name not in assigned:
                user, maker = step_label(run, index), step_label(run, missing[name])
                raise TaskpError(
                    f"{user} needs ${name} from {maker}, which is left out",
                    place=step.place,
                    hint=f"include it, or export {name} yourself.",
                )
        for name in exported:
            missing.pop(name, None)
