"""The `app` kind of step, for a curated app that lists others: each is a run inside the run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from taskp import (
    ChildFrontend,
    Claim,
    ExitCode,
    Listing,
    Parts,
    Problem,
    Request,
    Skill,
    Step,
    TaskpError,
    Workspace,
    all_listings,
    did_you_mean,
    plain_text,
    plan_skill,
    require_trust,
    runnable,
)
from taskp.events import Event, Output
from taskp.files import read_bytes
from taskp_toolkit import toolkit_of
from taskp_toolkit.levels import Toolkit
from taskp_toolkit.skills import listing_of

if TYPE_CHECKING:
    from taskp import Run, StepCall


class _InPlace(ChildFrontend):
    """Gives the app all that the step itself would get: stdin, the terminal and its output."""

    output_limit = 0

    def __init__(self, call: StepCall) -> None:
        super().__init__(parent := call.run.frontend)
        self.stdin, self.terminal, self.pty = parent.stdin, parent.terminal, parent.pty
        self.share_stderr, self.merge_streams = parent.share_stderr, parent.merge_streams
        self._call = call

    def show(self, event: Event) -> None:
        if isinstance(event, Output):
            (self._call.write if event.stream == "stdout" else self._call.write_error)(event.data)
        else:
            super().show(event)


def run_app(call: StepCall) -> int:
    """Run the app, and end as it does."""
    run = call.run
    skill, arguments = _resolve(run, run.skill, call.step)
    request = Request(skill=skill, arguments=arguments, yes=run.request.yes, parent_step=call.index)
    result = run.child(request, frontend=_InPlace(call))
    if result.error:
        raise result.error
    return 0


def verify_app(run: Run, step: Step, parts: Parts) -> None:
    """Refuse now if it, or an app that it lists in turn, could not start."""

    def visit(owner: Skill, step: Step, trail: Sequence[str]) -> None:
        skill, arguments = _resolve(run, owner, step)
        env = run.workspace.env
        needs = [s.name for s in skill.inputs if s.needs_value and not env.get(s.env or "")]
        gates = {spec.name for spec in skill.inputs if spec.gate}
        if skill.ref in trail:
            raise _fault(step, f"{skill.ref} lists itself: {' -> '.join([*trail, skill.ref])}")
        if needs := [name for name in needs if name not in gates]:
            hint = "give it a default, or call the app from a cmd backend."
            raise _fault(step, f"{skill.ref} needs {needs[0]}, which a list cannot give", hint)
        if arguments and skill.arguments == "none":
            raise _fault(step, f"{skill.ref} takes no arguments")
        if skill.arguments in ("text", "words") and _could_be_inputs(skill, arguments):
            hint = f"call `taskp run {skill.ref}` from a cmd backend."
            raise _fault(step, f"a list cannot give {skill.ref} flags or inputs", hint)
        if skill.ref not in seen:
            seen.add(skill.ref)
            for inner in plan_skill(run.workspace, skill):
                if inner.kind == "app":
                    visit(skill, inner, [*trail, skill.ref])

    seen: set[str] = set()
    visit(run.skill, step, [run.skill.ref])


def entry_problems(workspace: Workspace, owner: Skill, steps: Sequence[Step]) -> Iterator[Problem]:
    """For `taskp check`: the entries of a list that name nothing."""
    for step in steps:
        try:
            if step.kind == "app":
                _listed(workspace, owner, step)
        except TaskpError as error:
            yield from error.problems


def describe_app(run: Run, step: Step, parts: Parts) -> str:
    """In a plan, what the app would run. A real run shows that when the app gets there."""
    if not run.request.dry_run:
        return plain_text(parts)
    skill, arguments = _resolve(run, run.skill, step)
    planned = run.child(Request(skill=skill, arguments=arguments, dry_run=True)).plan
    return "\n".join(each["text"].rstrip() for each in planned if each["text"])


def listed_claims(toolkit: Toolkit) -> Iterator[Claim]:
    """What a project adds to the lists of files other than its own."""
    for app in toolkit.apps("curated"):
        for step in app.details.get("steps", ()):
            for word in step["data"]["words"][:1]:
                listing = _find(toolkit.workspace, word.partition(":")[0])
                if listing and listing.scope != app.level.scope:
                    yield _claim(listing)


def _resolve(run: Run, owner: Skill, step: Step) -> tuple[Skill, list[str]]:
    """The skill that an entry names, and the words that are left for it."""
    workspace = run.workspace
    first, *words = step.data["words"]
    listing, actions = _listed(workspace, owner, step), first.split(":")[1:]
    if running := not run.request.dry_run:
        accepted = map(Path, run.descent().accepted)
        require_trust(workspace, run.frontend, [_claim(listing)], accepted=accepted)
    skill, words = listing.load(running), actions + words
    while skill.actions and words:
        if (action := skill.actions.get(word := words.pop(0))) is None:
            near = did_you_mean(word, skill.actions)
            raise _fault(step, f'{skill.ref} has no command "{word}"', near)
        skill = action
    return runnable(skill), words


def _could_be_inputs(skill: Skill, words: Sequence[str]) -> bool:
    """Whether the command line would take any of the words for more than a free argument."""
    has_places = any(spec.positional for spec in skill.inputs)
    return any(has_places or re.match(r"-[^0-9]", word) for word in words)


def _listed(workspace: Workspace, owner: Skill, step: Step) -> Listing:
    name = step.data["words"][0].partition(":")[0]
    if (listing := _find(workspace, name)) is None:
        near = did_you_mean(name, (each.name for each in all_listings(workspace)))
        raise _fault(step, f'{owner.ref} lists "{name}", which is not an app or skill', near)
    return listing


def _find(workspace: Workspace, name: str) -> Listing | None:
    """An app need not be enabled to be listed: that is how a step stays out of sight."""
    toolkit = toolkit_of(workspace)
    if toolkit and not toolkit.broken and name not in toolkit.enabled:
        for app in toolkit.definitions(name)[:1]:
            if not app.is_server:
                return listing_of(toolkit, app)
    return next(iter(all_listings(workspace, name)), None)


def _claim(listing: Listing) -> Claim:
    content = read_bytes(listing.path).decode(errors="backslashreplace")
    return Claim("steps for a curated app", listing.scope, listing.path, content, blocks=False)


def _fault(step: Step, message: str, hint: str | None = None) -> TaskpError:
    return TaskpError(message, code=ExitCode.INVALID, place=step.place, hint=hint)
