"""What the picker says of the selected entry."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from taskp import (
    MASK,
    Input,
    Skill,
    Workspace,
    computed_facts,
    input_type,
    plan_skill,
    shown_settings,
)
from taskp.cli import harmless
from taskp_tui.entries import Entry
from taskp_tui.text import (
    ACCENT,
    BOLD,
    DIM,
    Line,
    error_lines,
    fit,
    one_line,
    text_width,
)

BODY_LIMIT = 30_000


def heading(workspace: Workspace, entry: Entry) -> list[Line]:
    """What is known without reading the skill: its name, description and origin."""
    path = entry.listing.path
    if path.is_relative_to(workspace.cwd):
        where = str(path.relative_to(workspace.cwd))
    else:
        where = (
            f"~/{path.relative_to(workspace.home)}"
            if path.is_relative_to(workspace.home)
            else str(path)
        )
    origin = f"  {entry.listing.scope.kind} · {one_line(where)}"
    described = bool(entry.description and entry.listing.description) or not entry.listing.error
    return [
        [(BOLD, entry.name), (DIM, origin)],
        *([[("", entry.description)]] if described else []),
    ]


def details(workspace: Workspace, entry: Entry, width: int) -> list[Line]:
    """Its inputs and rendered text, or its error. This reads files, and starts nothing."""
    try:
        skill = entry.listing.load(False)
        for name in entry.ref.split(":")[1:]:
            skill = skill.actions.get(name, skill)
        if entry.listing.error or not skill.actions:
            for leaf in skill.leaves():
                plan_skill(workspace, leaf)
        if entry.listing.error:
            return [(), [("", one_line(entry.listing.error))]]
        return [line for part in _parts(workspace, skill, width) if part for line in [(), *part]]
    except Exception as error:
        return [(), *error_lines(error, workspace.cwd)]


def _parts(workspace: Workspace, skill: Skill, width: int) -> Iterator[Sequence[Line]]:
    from taskp_tui.markdown import render

    yield _table([(spec.name, *_facts(workspace, spec)) for spec in skill.inputs])
    yield _table([(name, text, "") for name, text in shown_settings(workspace, skill).items()])
    yield _table([(name, action.description, "") for name, action in skill.actions.items()])
    text = f"{skill.preamble}\n\n{skill.body}"
    text = text[:BODY_LIMIT] + ("\n\n…" if len(text) > BODY_LIMIT else "")
    yield render(harmless(text.replace("\r", "")), width)


def _facts(workspace: Workspace, spec: Input) -> tuple[str, str]:
    facts = ["|".join(spec.choices) or spec.type]
    if spec.default:
        facts.append(f"default {MASK if input_type(workspace, spec).secret else spec.default}")
    facts += computed_facts(spec)
    facts += ["positional"] if spec.positional else []
    facts += [] if spec.required else ["optional"]
    facts += [f"${spec.env}"] if spec.env else []
    return spec.message, ", ".join(facts)


def _table(rows: Sequence[tuple[str, str, str]]) -> list[Line]:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widest = max((text_width(name) for name, _, _ in cells), default=0)
    return [
        [*fit([(ACCENT, name)], widest + 2), ("", text + ("  " if text else "")), (DIM, facts)]
        for name, text, facts in cells
    ]
