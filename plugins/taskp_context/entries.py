"""The entries of a skill's `context`: what is wrong with them, and how a run collects them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from taskp import (
    JSON,
    ContextSource,
    ExitCode,
    Parts,
    Place,
    Problem,
    Skill,
    Step,
    TaskpError,
    Template,
    Workspace,
    compile_text,
    fold_name,
    plain_text,
    variable_names,
)

if TYPE_CHECKING:
    from taskp import Run


class _Entry(NamedTuple):
    source: ContextSource
    templates: Mapping[str, Template]
    place: Place


def context_problems(
    workspace: Workspace, skill: Skill, steps: Sequence[Step], thorough: bool
) -> Iterator[Problem]:
    """Unknown types, keys and variables, and when `thorough` what may surprise in a command."""
    if thorough and steps and skill.mode == "template" and all(s.kind != "agent" for s in steps):
        hint = "add `mode: agent`."
        yield Problem("only a model reads context", skill.place("context"), hint, "warning")
    for number in range(len(skill.settings["context"])):
        try:
            entry = _entry(workspace, skill, number)
        except TaskpError as error:
            yield from error.problems
            continue
        for template in entry.templates.values():
            yield from template.unknown_names(variable_names(skill, steps))
            if thorough and entry.source.name == "command":
                from taskp.shell import review

                for parts in template.samples(workspace):
                    yield from review(parts, entry.place)


def collectors(run: Run) -> Iterator[tuple[str, Callable[[], list[JSON]]]]:
    """A label and a collector for each entry. One that is empty, or too early, adds nothing."""
    for number in range(len(run.skill.settings["context"])):
        entry = _entry(run.workspace, run.skill, number)
        names = {name for template in entry.templates.values() for name in template.names}
        awaited = sorted(names.intersection(variable_names(run.skill, run.steps)) - {*run.values})
        if awaited:
            yield f"{entry.source.name}, once {', '.join(awaited)} is captured", list
            continue
        fields = {name: run.render(template) or [] for name, template in entry.templates.items()}
        texts = [plain_text(parts).strip() for parts in fields.values()]
        if any(texts) or not fields:
            if entry.source.name == "command":
                from taskp import verify_script
                from taskp.shell import preview

                verify_script(run, fields["run"])
                texts = [preview(fields["run"]).strip()]
            yield " ".join([entry.source.name, *texts]), partial(_collect, run, entry, fields)


def _collect(run: Run, entry: _Entry, fields: Mapping[str, Parts]) -> list[JSON]:
    try:
        return list(entry.source.collect(run, fields))
    except TaskpError as error:
        message = run.mask_report(f"context {entry.source.name}: {error.message}")
        hint = error.hint and run.secrets.mask(error.hint)
        raise type(error)(message, place=entry.place, hint=hint) from None


def _entry(workspace: Workspace, skill: Skill, number: int) -> _Entry:
    place = skill.place(f"context.{number}")

    def invalid(message: str, hint: str) -> TaskpError:
        return TaskpError(message, code=ExitCode.INVALID, place=place, hint=hint)

    given = {fold_name(key): text for key, text in skill.settings["context"][number].items()}
    if not (kind := given.pop("type", None)):
        raise invalid("a context entry needs a type", "write {type: file, path: README.md}.")
    source = workspace.plugins.one(
        ContextSource, kind.strip().lower(), place=place, code=ExitCode.INVALID
    )
    keys = f"its keys are: {', '.join(['type', *source.fields])}."
    templates = {}
    for name in source.fields:
        if not (text := given.pop(fold_name(name), None)):
            raise invalid(f'context of type {source.name} needs the key "{name}"', keys)
        templates[name] = compile_text(workspace, skill, text, place.line)
    if given:
        raise invalid(f'context of type {source.name} has no key "{next(iter(given))}"', keys)
    return _Entry(source, templates, place)
