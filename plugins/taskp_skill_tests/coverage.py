"""Which steps, undo steps and hooks the cases have reached."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from taskp import Place, Skill, Workspace, plan_skill
from taskp_skill_tests.scratch import scratch_of

if TYPE_CHECKING:
    from taskp import Run


class Part(NamedTuple):
    """A step, an undo step or a hook."""

    skill: str
    kind: str
    title: str
    place: Place
    reached: bool


@contextmanager
def noting_coverage(run: Run) -> Iterator[None]:
    """Note what a run inside a case has reached, once it has ended."""
    try:
        yield
    finally:
        reached = [
            _key(run.skill, kind, result.index)
            for kind, results in (("step", run.results.values()), ("undo", run.undone))
            for result in results
            if result.status in ("success", "failed", "cancelled")
        ]
        hooks = [(hook["phase"], hook["line"]) for hook in run.extra.get("hooks", ())]
        scratch_of(run.workspace).note("reached", [*reached, *_hook_keys(run.skill, hooks)])


def parts_of(workspace: Workspace, skill: Skill, reached: Collection[str]) -> list[Part]:
    """Every part of a skill and its actions."""
    from taskp_hooks.commands import skill_hooks

    parts: dict[str, Part] = {}

    def add(key: str, leaf: Skill, kind: str, title: str, place: Place | None) -> None:
        parts.setdefault(key, Part(leaf.ref, kind, title, place or leaf.place(), key in reached))

    for leaf in skill.leaves():
        for index, step in enumerate(plan_skill(workspace, leaf)):
            title = f"step {index + 1}" + (f" ({step.title})" if step.title else "")
            add(_key(leaf, "step", index), leaf, "step", title, step.place)
            if step.undo:
                add(_key(leaf, "undo", index), leaf, "undo", f"undo of {title}", step.undo.place)
        hooks = list(skill_hooks(workspace, leaf))
        keys = _hook_keys(leaf, [(hook.phase, hook.place and hook.place.line) for hook in hooks])
        for key, hook in zip(keys, hooks, strict=True):
            add(key, leaf, "hook", f"{hook.phase} hook", hook.place)
    return list(parts.values())


def _key(skill: Skill, kind: str, index: int) -> str:
    return f"{_file(skill)}:{skill.action}:{kind}:{index}"


def _hook_keys(skill: Skill, hooks: Iterable[tuple[str, object]]) -> Iterator[str]:
    """By phase and line, since actions share the hooks that they inherit."""
    counts: Counter[tuple[str, object]] = Counter()
    for hook in hooks:
        counts[hook] += 1
        yield f"{_file(skill)}:{hook}:{counts[hook]}"


def _file(skill: Skill) -> str:
    """The same for a skill and for its copy."""
    return str(skill.path).removeprefix(str(skill.scope.root))
