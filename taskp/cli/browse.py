"""`taskp`, `taskp list` and `taskp show`. None of them runs any of a project's code."""

from __future__ import annotations

from collections.abc import Sequence

import click

from taskp.cli import complete_skill
from taskp.cli.command_table import find_command
from taskp.cli.console import STDOUT, harmless, paint, print_json, say, show
from taskp.cli.layout import Cell, paragraph, table
from taskp.errors import TaskpError
from taskp.plugin.types import SkillSource
from taskp.project.workspace import Workspace
from taskp.skills.discovery import all_listings, find_action, find_skill, list_skills
from taskp.skills.model import Listing
from taskp.skills.plan import Step

NO_SKILLS = "No skills here. `taskp init NAME` creates one."
FOOTER = "`taskp NAME --help` describes a skill; `taskp --help` lists the commands."


@click.command("list")
@click.option("-g", "--global", "only_global", is_flag=True, help="Only your global skills.")
@click.option("-l", "--local", "only_local", is_flag=True, help="Only this project's skills.")
@click.option("--json", is_flag=True, help="Print a JSON array.")
@click.pass_obj
def list_(workspace: Workspace, only_global: bool, only_local: bool, json: bool) -> None:
    """List the skills, nearest first. A broken one is shown with its error."""
    winners: dict[str, Listing] = {}
    for listing in all_listings(workspace):
        if only_global == only_local or (listing.scope.kind == "global") == only_global:
            winners.setdefault(listing.name, listing)
    if json:
        from taskp.cli.skill_help import listing_json

        print_json([listing_json(listing) for listing in winners.values()])
    elif winners:
        rows: list[list[Cell]] = [
            [(s.name, "bold cyan"), (s.scope.kind, "dim"), _summary(workspace, s)]
            for s in winners.values()
        ]
        show(table(rows))
    else:
        say(NO_SKILLS)


@click.command(
    "show",
    epilog="""Examples:
taskp show deploy
taskp show db:migrate --json""",
)
@click.argument("skill", shell_complete=complete_skill)
@click.argument("actions", nargs=-1, metavar="[ACTION]...")
@click.option("--json", is_flag=True, help="Print a JSON object.")
@click.pass_obj
def show_(workspace: Workspace, skill: str, actions: Sequence[str], json: bool) -> None:
    """Describe a skill or action: its inputs, its steps and where it comes from."""
    from taskp.cli.skill_help import describe_skill, skill_json
    from taskp.skills.planner import inspect_skill

    found = find_action(find_skill(workspace, skill, exploring=True), actions)
    steps, problems = ((), found.problems) if found.actions else inspect_skill(workspace, found)
    errors = [problem for problem in problems if problem.severity == "error"]
    if json:
        described = skill_json(workspace, found)
        described["steps"] = [
            {"id": s.id, "title": s.title, "kind": s.kind, "undo": s.undo is not None}
            | {"confirm": s.confirm, "commit": s.commit}
            for s in steps
        ]
        print_json(described | ({"error": str(errors[0])} if errors else {}))
    else:
        show(describe_skill(workspace, found))
        if len(steps) > 1 or any(map(_marks, steps)):
            rows: list[list[Cell]] = [
                [(f"{n}.", "dim"), s.title, (s.id or "", "cyan"), (_marks(s), "yellow")]
                for n, s in enumerate(steps, 1)
            ]
            show(f"\n{paint('Steps:', 'bold', STDOUT)}\n{table(rows, '  ')}")
        mode = f"{found.mode} mode, " if found.mode and not found.actions else ""
        show(paragraph(f"\n{found.path} ({mode}{found.scope.kind})", "dim"))
    if errors:
        raise TaskpError.of(errors)


def _marks(step: Step) -> str:
    """The attributes of a step that are worth knowing before a run."""
    marks = [name for name in ("confirm", "manual", "commit", "parallel") if getattr(step, name)]
    if step.undo:
        marks.append("undo always" if step.undo.always else "undo")
    return ", ".join(marks)


def print_overview(workspace: Workspace) -> None:
    """The header, and one line for each skill: the first level of an agent's search."""
    for source in workspace.plugins.all(SkillSource):
        if source.header and (header := source.header(workspace)):
            show(f"{harmless(header)}\n")
    rows: list[list[Cell]] = [
        [(s.name, "bold cyan"), _summary(workspace, s, actions=False)]
        for s in list_skills(workspace)
    ]
    show(table(rows) if rows else NO_SKILLS)
    show(paragraph(f"\n{FOOTER}", "dim"))


def _summary(workspace: Workspace, listing: Listing, *, actions: bool = True) -> Cell:
    if listing.error:
        return f"broken: {listing.error.removeprefix(f'{workspace.cwd}/')}", "red"
    summary = listing.description
    if find_command(workspace, listing.name):
        summary = f"(as `taskp run {listing.name}`; a command has its name) {summary}"
    if not (actions and listing.actions):
        return summary
    names = [*list(listing.actions)[:8], *(["..."] if len(listing.actions) > 8 else [])]
    return f"{summary} [{', '.join(names)}]"
