"""The `check` command."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import click

from taskp import (
    JSON,
    ExitCode,
    Place,
    Problem,
    TaskpError,
    Workspace,
    all_listings,
    find_skill,
    skill_problems,
)
from taskp.cli import (
    STDOUT,
    announce_problems,
    complete_skill,
    find_command,
    paint_problem,
    print_json,
    say,
    show,
)


@click.command(
    "check",
    epilog="""Examples:
taskp check  # every skill
taskp check deploy --json""",
)
@click.argument("skills", nargs=-1, metavar="[SKILL]...", shell_complete=complete_skill)
@click.option("--json", is_flag=True, help="Print a JSON array of problems.")
@click.pass_obj
def check(workspace: Workspace, skills: Sequence[str], json: bool) -> int:
    """Report every problem in the named skills, or in all of them, and run nothing.

    Exits 3 if there is an error, and 0 for warnings alone.
    """
    checked = list(_problems(workspace, skills))
    # Skills that share a file share its problems.
    found = {problem: name for name, problems in reversed(checked) for problem in problems}
    ordered = sorted(found, key=lambda problem: problem.place or Place(""))
    errors = sum(problem.severity == "error" for problem in ordered)
    if json:
        print_json([_as_json(found[problem], problem) for problem in ordered])
    else:
        for problem in ordered:
            show(f"{paint_problem(problem.format(str(workspace.cwd)), STDOUT)}\n")
        counts = {"skill": len(checked), "error": errors, "warning": len(ordered) - errors}
        tally = (f"{count} {noun}{'' if count == 1 else 's'}" for noun, count in counts.items())
        say(", ".join(tally), "red" if errors else "yellow" if ordered else "green")
    announce_problems(workspace, ordered)
    return ExitCode.INVALID if errors else 0


def _problems(workspace: Workspace, names: Sequence[str]) -> Iterator[tuple[str, list[Problem]]]:
    for name in names:
        yield name, skill_problems(workspace, find_skill(workspace, name), thorough=True)
    for listing in () if names else all_listings(workspace):
        try:
            problems = skill_problems(workspace, listing.load(False), thorough=True)
        except TaskpError as error:
            problems = list(error.problems)
        if listing.error and not any(problem.severity == "error" for problem in problems):
            message = listing.error.removeprefix(f"{listing.path}: ")
            problems.append(Problem(message, Place(str(listing.path))))
        if find_command(workspace, listing.name):
            message = f"`taskp {listing.name}` is a taskp command, and does not run this skill"
            hint = f"use `taskp run {listing.name}`, or rename it."
            problems.append(Problem(message, Place(str(listing.path)), hint, "warning"))
        yield listing.name, problems


def _as_json(skill: str, problem: Problem) -> JSON:
    return {
        "skill": skill,
        "severity": problem.severity,
        "message": problem.message,
        "path": problem.place and problem.place.path,
        "line": (problem.place and problem.place.line) or None,
        "hint": problem.hint,
    }
