"""The `skill test` command."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic

import click

from taskp import (
    JSON,
    ExitCode,
    Frontend,
    Place,
    Problem,
    Skill,
    TaskpError,
    Workspace,
    find_action,
    find_skill,
    list_skills,
    plan_skill,
    require_trust,
)
from taskp.cli import complete_skill, console_run, duration, print_json, say, show
from taskp_sandbox.api import find_backend
from taskp_skill_tests import reports
from taskp_skill_tests.cases import Case, can_have_tests, case_files, read_cases
from taskp_skill_tests.coverage import Part, parts_of
from taskp_skill_tests.jobs import job_for, layout_for
from taskp_skill_tests.pool import run_jobs
from taskp_skill_tests.recordings import write_recording


@click.group("skill")
def skill() -> None:
    """Test skills offline."""


@skill.command(
    "test",
    epilog="""Examples:
taskp skill test  # every skill
taskp skill test deploy -k rollback
taskp skill test --coverage --junit report.xml""",
)
@click.argument("names", nargs=-1, metavar="[SKILL]...", shell_complete=complete_skill)
@click.option("-k", "keyword", metavar="TEXT", default="", help="Only cases with TEXT in the name.")
@click.option("--jobs", metavar="N", type=click.IntRange(1), help="Cases at once (default: CPUs).")
@click.option("--record", is_flag=True, help="Ask the real model, and save its turns for replay.")
@click.option("--coverage", is_flag=True, help="List the steps and hooks that no case reached.")
@click.option("--json", is_flag=True, help="Print one JSON object.")
@click.option(
    "--junit",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a JUnit XML report.",
)
@click.option(
    "--no-sandbox", is_flag=True, help="Let commands without a stub reach the real world."
)
@click.pass_obj
def test(
    workspace: Workspace,
    names: Sequence[str],
    keyword: str,
    jobs: int | None,
    record: bool,
    coverage: bool,
    json: bool,
    junit: Path | None,
    no_sandbox: bool,
) -> int:
    """Run the cases in tests/*.yaml beside the named skills, or all of the project's.

    Each runs in a scratch project, in the sandbox, with stubs for commands and for the model.
    Exits 1 if a case fails.
    """
    started, cwd = monotonic(), str(workspace.cwd)
    if junit and junit.is_file() and not junit.is_symlink():
        junit.unlink()  # If nothing runs, an earlier report must not stand for this one.
    entries: list[JSON] = []
    reached: set[str] = set()
    with console_run(workspace, json=json) as (frontend, cancel):
        try:
            cases = _select(workspace, names, keyword)
            _require_allowed(workspace, frontend, cases, no_sandbox)
            skills = {case.skill.path: case.skill for case in cases}
            layouts = {
                path: layout_for(workspace, each, record=record) for path, each in skills.items()
            }
            work = [(c, job_for(workspace, c, layouts[c.skill.path], record=record)) for c in cases]
        except TaskpError as error:
            if json:
                print_json({"passed": 0, "failed": 0, "cases": [], "error": str(error.problems[0])})
            raise
        count = jobs or os.cpu_count() or 1
        for case, outcome in run_jobs(
            workspace, work, cancel, count=count, confined=not no_sandbox
        ):
            entries.append(entry := reports.case_json(case, outcome, cwd))
            reached.update(outcome["reached"])
            if not json:
                show(reports.case_text(entry))
            if outcome["turns"] and write_recording(case, outcome["turns"]):
                say(f"  recorded {os.path.relpath(case.recording, cwd)}")
    failed = sum(bool(entry["failures"]) for entry in entries)
    result = {"passed": len(entries) - failed, "failed": failed, "cases": entries, "error": None}
    if coverage:
        result["coverage"] = reports.coverage_json(_parts(workspace, names, reached), cwd)
    if json:
        print_json(result)
    else:
        took = duration(round((monotonic() - started) * 1000))
        show(f"\n{result['passed']} passed, {failed} failed ({took})")
        if coverage:
            show(reports.coverage_text(result["coverage"]))
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_bytes(reports.junit_xml(entries))  # It may be a device or a pipe.
    return ExitCode.FAILED if failed else 0


def _select(workspace: Workspace, names: Sequence[str], keyword: str) -> list[Case]:
    """The cases to run. Raises TaskpError for an invalid file or skill, or if there are none."""
    cases: dict[tuple[Place, str], Case] = {}
    problems: list[Problem] = []
    for name in names or [name for name, path in _project_skills(workspace) if case_files(path)]:
        whole = find_skill(workspace, name.partition(":")[0])
        chosen = find_action(whole, name.split(":")[1:])
        for leaf in chosen.leaves():
            plan_skill(workspace, leaf)
        found, faults = read_cases(whole)
        found = [case for case in found if f"{case.skill.ref}:".startswith(f"{chosen.ref}:")]
        if not (found or faults):
            raise _no_tests(chosen)
        cases |= {(case.place, case.name): case for case in found}
        problems += faults
    if any(problem.severity == "error" for problem in problems):
        raise TaskpError.of(list(dict.fromkeys(problems)))
    for problem in problems:
        workspace.warn(str(problem))
    if not cases:
        hint = "put cases in tests/*.yaml beside a SKILL.md. `taskp init NAME` writes an example."
        raise TaskpError("no skill of this project has tests", code=ExitCode.NOT_FOUND, hint=hint)
    wanted = keyword.casefold()
    if kept := [c for c in cases.values() if wanted in f"{c.skill.ref}: {c.name}".casefold()]:
        return kept
    raise TaskpError(f'no case has "{keyword}" in its name', code=ExitCode.NOT_FOUND)


def _no_tests(skill: Skill) -> TaskpError:
    hint = "put cases in tests/*.yaml beside it."
    if not can_have_tests(skill.path):
        hint = "only a SKILL.md can have tests. It may call this one with `taskp run`."
    place = Place(str(skill.path))
    return TaskpError(f"{skill.ref} has no tests", code=ExitCode.NOT_FOUND, place=place, hint=hint)


def _project_skills(workspace: Workspace) -> list[tuple[str, Path]]:
    own = [each for each in list_skills(workspace) if each.scope.kind != "global"]
    return [(each.name, each.path) for each in own if can_have_tests(each.path)]


def _require_allowed(
    workspace: Workspace, frontend: Frontend, cases: Sequence[Case], no_sandbox: bool
) -> None:
    """Each skill needs the trust that running it would."""
    workspace.require_plugins()
    for each in {case.skill.ref: case.skill for case in cases}.values():
        own = [] if each.scope.kind == "global" else [each.scope.root]
        require_trust(workspace, frontend, [each.claim] if each.claim else [])
        require_trust(workspace, frontend, accepted=own)
    if not (no_sandbox or find_backend(workspace)):
        raise TaskpError(
            "no sandbox works on this machine, so a command without a stub could do real harm",
            code=ExitCode.CONFIG,
            hint="install bubblewrap. On a machine that is itself disposable, pass --no-sandbox.",
        )


def _parts(workspace: Workspace, names: Sequence[str], reached: set[str]) -> list[Part]:
    """Those of the named skills, or of all in the project, with or without tests."""
    parts = []
    for name in dict.fromkeys(names or [name for name, _ in _project_skills(workspace)]):
        with suppress(TaskpError):  # A broken skill without tests.
            parts += parts_of(workspace, find_skill(workspace, name), reached)
    return parts
