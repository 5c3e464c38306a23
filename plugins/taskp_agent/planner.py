"""An agent skill's plan: one step, whose text is the prompt."""

from __future__ import annotations

from taskp import (
    JSON,
    ExitCode,
    Place,
    Segment,
    Skill,
    Step,
    TaskpError,
    Template,
    Workspace,
    compile_segments,
    compile_text,
)


def plan(skill: Skill, workspace: Workspace) -> list[Step]:
    """The one step. For an action, the text above the first action goes with it."""
    place = Place(str(skill.path), skill.body_line)
    if not skill.body.strip():
        hint = "write the model's instructions below the frontmatter."
        raise TaskpError(f"{skill.ref} has no text", code=ExitCode.INVALID, place=place, hint=hint)
    segments = [Segment(skill.body, skill.body_line)]
    if skill.preamble.strip():
        segments.insert(0, Segment(skill.preamble, skill.preamble_line))

    def compile_all() -> JSON:
        return compile_segments(workspace, skill, segments)

    if skill.syntax:
        name = f"prompt of {skill.ref} at {skill.path}"
        compiled = workspace.cache.get(name, repr([skill.syntax, segments]), compile_all)
    else:
        compiled = compile_all()
    *preamble, body = (Template(*template) for template in compiled)
    check = {key: skill.settings[key] for key in ("until", "retry") if key in skill.settings}
    others = list(preamble)
    if "until" in check:
        others.append(compile_text(workspace, skill, check["until"], skill.place("until").line))
    for other in others:
        # So that the core checks their variables, and knows that they are used.
        body = body._replace(names={**other.names, **body.names})
    return [
        Step(
            kind="agent",
            template=body,
            title=skill.ref,
            data={"preamble": preamble, **check},
            timeout_ms=skill.settings.get("timeout"),
        )
    ]
