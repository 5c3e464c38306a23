"""The skills of every source, and which of them a name means."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from taskp.errors import ExitCode, TaskpError, describe_error, did_you_mean
from taskp.plugin.types import SkillSource
from taskp.skills.model import Listing, Skill

if TYPE_CHECKING:
    from taskp.project.scope import Scope
    from taskp.project.workspace import Workspace


def all_listings(workspace: Workspace, name: str | None = None) -> list[Listing]:
    """Every skill, or every one of a name, hidden ones too. The first of a name wins it."""
    ranked: list[tuple[tuple[bool, bool, int, int], Listing]] = []
    for source in workspace.plugins.all(SkillSource):
        try:
            found = [item for item in source.find(workspace, name) if name in (None, item.name)]
        except TaskpError:
            raise
        except Exception as error:
            problem = f"the skill source {source.name} failed: {describe_error(error)}"
            if name is not None:
                # It may contain this name, and another skill must not run in its place.
                raise TaskpError(problem, hint="fix or disable its plugin.") from error
            workspace.warn(problem)
            continue
        for listing in found:
            ranked.append(((source.fallback, *_distance(listing.scope), source.order), listing))
    return [listing for _, listing in sorted(ranked, key=lambda pair: (pair[0], pair[1].name))]


def list_skills(workspace: Workspace) -> list[Listing]:
    """The skill that each name means, nearest scope first."""
    winners: dict[str, Listing] = {}
    for listing in all_listings(workspace):
        winners.setdefault(listing.name, listing)
    return list(winners.values())


def find_skill(
    workspace: Workspace,
    ref: str,
    *,
    running: bool = False,
    exploring: bool = False,
    paths: bool = True,
    seen_from: Scope | None = None,
) -> Skill:
    """The skill or action that `ref` names. Unless `running` or `exploring`, nothing starts.

    `ref` may be the path of a file or folder. Pass `paths=False` when a model or a client chose it.
    With `seen_from`, the skills of nearer scopes are left out.
    """
    name, *actions = ref.split(":")
    listings = all_listings(workspace, name)
    if seen_from:
        listings = [each for each in listings if _distance(each.scope) >= _distance(seen_from)]
    if paths and not listings:
        # A path or a heading may contain a colon itself.
        if actions and (listings := _at_path(workspace, ref)):
            actions = []
        listings = listings or _at_path(workspace, name)
    if not listings:
        near = did_you_mean(name, (listing.name for listing in all_listings(workspace)))
        if seen_from and all_listings(workspace, name):
            near = "only a nearer project has one, and a skill cannot need a nearer project's."
        if paths and ("/" in name or ".md" in name.lower()):
            near = "there is no Markdown file, and no folder with a SKILL.md, at that path."
        hints = [near or "`taskp list` shows the skills here.", workspace.plugins.absent()]
        hint = " ".join(filter(None, hints))
        raise TaskpError(f'no skill named "{name}"', code=ExitCode.NOT_FOUND, hint=hint)
    chosen = listings[0]
    if running and chosen.scope.kind != "global":
        for hidden in [listing for listing in listings if listing.scope.kind == "global"][:1]:
            workspace.warn(f"{chosen.path} shadows your global skill {name} ({hidden.path})")
    skill = chosen.explore() if exploring and chosen.explore else chosen.load(running)
    return find_action(skill, actions)


def _distance(scope: Scope) -> tuple[bool, int]:
    return scope.kind == "global", -len(scope.root.parts)


def _at_path(workspace: Workspace, path: str) -> list[Listing]:
    for source in sorted(workspace.plugins.all(SkillSource), key=lambda source: source.order):
        if source.open and (listing := source.open(workspace, path)):
            return [listing]
    return []


def find_action(skill: Skill, names: Sequence[str]) -> Skill:
    """The action that a path of names leads to."""
    for name in names:
        if (action := skill.actions.get(name)) is None:
            raise_errors(skill)
            hint = did_you_mean(name, skill.actions) or _actions_hint(skill)
            message = f'{skill.ref} has no action "{name}"'
            raise TaskpError(message, code=ExitCode.NOT_FOUND, hint=hint)
        skill = action
    return skill


def sole_action(skill: Skill) -> Skill:
    """A skill's only action, if it has one alone and that needs no input; else the skill."""
    # Without a mode it only groups other skills, and its name stands for none of them.
    if len(skill.actions) == 1 and skill.mode:
        (action,) = skill.actions.values()
        if not action.actions and not any(spec.needs_value for spec in action.inputs):
            return action
    return skill


def runnable(skill: Skill) -> Skill:
    """What running `skill` means, or an error that names its actions."""
    if not (skill := sole_action(skill)).actions:
        return skill
    raise_errors(skill)
    raise TaskpError(
        f"{skill.ref} needs an action, such as {skill.ref}:{next(iter(skill.actions))}",
        code=ExitCode.NOT_FOUND,
        hint=_actions_hint(skill),
    )


def raise_errors(skill: Skill) -> None:
    """Raise the errors that were found while reading the skill, if there are any."""
    if any(problem.severity == "error" for problem in skill.problems):
        raise TaskpError.of(skill.problems)


def _actions_hint(skill: Skill) -> str | None:
    names = list(skill.actions)
    more = ", ..." if len(names) > 30 else "."
    return f"its actions are: {', '.join(names[:30])}{more}" if names else None
