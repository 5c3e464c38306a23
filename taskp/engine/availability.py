"""Refusing a script that would find a variable empty, because its value could not be had."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from taskp.engine.rendering import step_label
from taskp.engine.scripts import note_variable
from taskp.engine.selection import selected_steps
from taskp.errors import TaskpError
from taskp.shell.assignments import (
    assigned,
    depends_on,
    expanded,
    extends,
    has_fallback,
    may_import,
)
from taskp.shell.program import visible
from taskp.shell.variables import Variable
from taskp.skills.plan import Step
from taskp.skills.template import RESERVED
from taskp.slots import Parts, input_variable

if TYPE_CHECKING:
    from taskp.engine.context import Run

LEFT_OUT = "is left out"
_CHANGES_DIRECTORY = r"(?m)(?:^|[;&{]|\bthen|\bdo)\s*(?:cd|pushd|popd)\b(?![^\n(]*\)\s*$)"
_LARGEST_SCRIPT = 1_000_000
_SCRIPT_SUFFIXES = (".sh", ".bash", ".env", ".envrc", ".py", ".js", ".mjs", ".ts", ".rb", ".pl")


class Gap(NamedTuple):
    """Why a variable has no value."""

    reason: str
    """Completes the phrase "needs $NAME"."""
    hint: str | None = None
    exported: bool = True
    left_out: bool = False
    """An unbroken run would have had a value, so not even the script's own default will do."""


def require_available(
    run: Run,
    parts: Parts,
    env: Mapping[str, str],
    cwd: Path,
    index: int | None,
    unfinished: Mapping[int, str],
    *,
    is_bash: bool = True,
) -> None:
    """Raise TaskpError if the script of a step, or of a hook (None), reads what is unavailable.

    `unfinished` says, for each step before it that did not do its work, why not.
    """
    if index is not None and run.steps[index].keep_cwd and not run.undoing:
        _require_directory(run, _text(parts), unfinished)
    gaps = dict(_of_values(run, env))
    if index is not None and run.steps[index].label:
        gaps |= _of_neighbours(run, index, env)
    for at, why in unfinished.items():
        gaps |= _of_step(run, at, why, env)
    gaps = {name: gap for name, gap in gaps.items() if not run.variables.get(name)}
    gaps |= _of_entries(run.variables)
    if not is_bash:
        gaps = {name: gap for name, gap in gaps.items() if gap.exported}
    text = visible(_text(parts), run.variables)[1]
    text += _environment_reads(run.steps[index]) if index is not None else ""
    gaps |= _of_imports(run, text, env, unfinished) if is_bash else {}
    cleans_up = index is None or run.undoing
    if found := _first_needed(text, gaps, run, cwd, cleans_up=cleans_up):
        name, gap = found
        hook = (
            f"the {env.get('TASKP_HOOK_PHASE')} hook did not run, since " if index is None else ""
        )
        raise TaskpError(f"{hook}it needs {_shown(name)}{gap.reason}", hint=gap.hint)


def verify_available(run: Run, planned: Iterable[tuple[int, Step, Parts | None]]) -> None:
    """The same before the first step, for values too large and steps that are left out."""
    if run.results and not run.request.only:
        return  # Its state is restored step by step.
    chosen, env = selected_steps(run), run.environment()
    gaps = dict(_of_values(run, env))
    left_out: dict[int, str] = {}
    known = dict(env)
    warned: set[str] = set()
    mover: int | None = None
    for index, step, parts in planned:
        if index not in chosen and index not in run.results:
            left_out[index] = LEFT_OUT
            new = _of_step(run, index, LEFT_OUT, env)
            gaps |= {name: gap for name, gap in new.items() if not run.variables.get(name)}
            mover = index if _moves(step) and not run.variables.get("PWD") else mover
        if parts is not None and mover is not None and step.keep_cwd:
            if not _starts_with_absolute_cd(_text(parts)):
                raise TaskpError(
                    f"{step_label(run, index)} starts in the directory of"
                    f" {step_label(run, mover)}, which {LEFT_OUT}",
                    place=step.place,
                    hint="include it, or name the directory with --set PWD=...",
                )
            mover = None
        if parts is None or step.kind not in ("bash", "program"):
            continue
        text, label = _text(parts) + _environment_reads(step), step_label(run, index)
        missing = _of_imports(run, _text(parts), known, left_out) | gaps
        found = _first_needed(text, missing, run, run.cwd / (step.cwd or ""), cleans_up=False)
        if found:
            name, gap = found
            raise TaskpError(
                f"{label} needs {_shown(name)}{gap.reason}", place=step.place, hint=gap.hint
            )
        for name in [*assigned(text), input_variable(step.capture or "")]:
            gaps.pop(name, None)
            known[name] = ""
        # A program may read an export that no script names, as psql reads PGHOST.
        for name, gap in gaps.items():
            if not (gap.left_out and gap.exported) or name in warned or name.startswith("TASKP_"):
                continue
            if name in env:
                message = f"{label} would get your own ${name} in place of the one{gap.reason}"
                raise TaskpError(message, place=step.place, hint=gap.hint)
            warned.add(name)
            run.notify(f"{label} runs without ${name}{gap.reason}", "warning")


def stand_in(run: Run, name: str, text: str) -> bool:
    """Take `--set name=text` for a variable that a left-out step sets. False if there is none."""
    chosen = selected_steps(run)
    if name == "PWD" and any(_moves(s) for at, s in enumerate(run.steps) if at not in chosen):
        directory = os.path.abspath(run.cwd / os.path.expanduser(text))
        run.variables.provide([Variable(name, directory, "directory")])
        return True
    makers = (_assigned(run, at) for at in range(len(run.steps)) if at not in chosen)
    exported = [names[name] for names in makers if name in names]
    imports = any(may_import(s.template.text) for at, s in enumerate(run.steps) if at not in chosen)
    if not (exported or (imports and re.fullmatch(r"[A-Z_][A-Z\d_]*", name))):
        return False
    variable = Variable(
        name, text, exported=any(exported) or not exported or name in run.workspace.env
    )
    run.variables.provide(learnt := run.secrets.learn([variable]))
    note_variable(run, name, text, secret=learnt[0].secret)
    return True


def _moves(step: Step) -> bool:
    """Whether a step may leave the next one in another directory."""
    return step.keep_cwd and bool(re.search(_CHANGES_DIRECTORY, step.template.text))


def _require_directory(run: Run, text: str, unfinished: Mapping[int, str]) -> None:
    """Under `--force`, a `cd` that failed must not leave later steps in the old directory."""
    for at in unfinished:
        failed = (run.results[at].command or "") if at in run.results else ""
        later = [text, *(run.plan[i].template.text for i in run.results if i > at)]
        if re.match(r"(?:cd|pushd)\s", failed) and not any(map(_starts_with_absolute_cd, later)):
            raise TaskpError(f"it needs the directory of {step_label(run, at)}, whose cd failed")


def _starts_with_absolute_cd(text: str) -> bool:
    return bool(re.match(r"""\s*cd\s+["']?(?:[/~]|\$\{?HOME\b|\{\{__)""", text))


def _of_neighbours(run: Run, index: int, env: Mapping[str, str]) -> dict[str, Gap]:
    """What the steps that run in parallel with this one set."""
    group = (run.steps[index].lane or ())[:1]
    return {
        name: Gap(f" from {step_label(run, at)}, which runs in parallel with it", exported=False)
        for at, step in enumerate(run.steps)
        if at != index and step.label and (step.lane or ())[:1] == group
        for name in _assigned(run, at)
        if name not in env and name not in _assigned(run, index)
    }


def _of_entries(entries: Iterable[Variable]) -> dict[str, Gap]:
    return {
        each.name: Gap(f", but {each.value}", exported=each.exported or each.name.isupper())
        for each in entries
        if each.kind == "unavailable"
    }


def _of_values(run: Run, env: Mapping[str, str]) -> Iterator[tuple[str, Gap]]:
    for name in list(run.values):
        if name not in RESERVED and (variable := input_variable(name)) not in env:
            hint = f"write {{{{{name}}}}}, which takes up to 10 MB."
            yield variable, Gap(", which is too large for the environment", hint)


def _of_step(run: Run, index: int, why: str, env: Mapping[str, str]) -> dict[str, Gap]:
    step, left_out = run.plan[index], why == LEFT_OUT
    reason = f" from {step_label(run, index)}, which {why}"

    def gap(given: str, exported: bool) -> Gap:
        hint = "include it." if given.endswith("()") else f"include it, or pass --set {given}=..."
        return Gap(reason, hint if left_out else None, exported, left_out)

    gaps = {
        name: gap(name, exported or name in env)
        for name, exported in _assigned(run, index).items()
        if not (name in env and extends(step.template.text, name))
    }
    if step.capture and step.capture not in run.values:
        gaps[input_variable(step.capture)] = gap(step.capture, True)
    return gaps


def _of_imports(
    run: Run, text: str, env: Mapping[str, str], unfinished: Mapping[int, str]
) -> dict[str, Gap]:
    """Any variable that nothing else sets may have come from a step's `source` or `eval`."""
    makers = [at for at in unfinished if may_import(run.plan[at].template.text)]
    if not makers or may_import(text):
        return {}
    why = unfinished[makers[-1]]
    reason = f", which may come from {step_label(run, makers[-1])}, which {why}"
    return {
        name: Gap(reason, f"include it, or pass --set {name}=..." if why == LEFT_OUT else None)
        for name in expanded(text)
        if name not in env and not run.variables.get(name) and not name.startswith("TASKP_")
    }


def _assigned(run: Run, index: int) -> Mapping[str, bool]:
    step = run.plan[index]
    if step.kind != "bash":
        return {}
    names = dict(assigned(step.template.text))
    sourced = re.findall(r"(?:\bsource|(?<![^\s;&|])\.) +(\S+)", step.template.text)
    for text in _scripts(run, " ".join(sourced), run.cwd / (step.cwd or "")):
        names = {**assigned(text), **names}
    return names


def _first_needed(
    text: str, gaps: Mapping[str, Gap], run: Run, cwd: Path, *, cleans_up: bool
) -> tuple[str, Gap] | None:
    if not gaps:
        return None
    for script in [text, *_scripts(run, text, cwd)]:
        has_stem = re.search(r"""_(?:["']?\s*\+|["']*[$`{%]|[@*]\})""", script)
        for name, gap in gaps.items():
            if not (has_stem or name.removesuffix("()") in script):
                continue
            if script is not text and (
                name in assigned(text) or not (gap.exported or may_import(text))
            ):
                continue
            is_handled = has_fallback(script, name, may_be_empty=cleans_up)
            if is_handled and (cleans_up or not gap.left_out):
                continue
            if depends_on(script, name, exported=gap.exported):
                return name, gap
    return None


def _scripts(run: Run, text: str, cwd: Path) -> Iterator[str]:
    """The text of the script files that a script names."""
    for name in ("skill_dir", "project", "cwd"):
        spelled = rf"\{{\{{ *__{name}__ *\}}\}}|\$\{{?TASKP_{name.upper()}\b\}}?"
        folder = run.values[f"__{name}__"].text.replace("\\", "\\\\").replace(" ", "\0")
        text = re.sub(spelled, folder, text)
    for word in dict.fromkeys(re.findall(r"[^\s;&|()<>`]++", re.sub(r"[\"']", "", text))):
        path = cwd / os.path.expanduser(word.replace("\0", " "))
        with suppress(OSError):
            if path.is_file() and path.stat().st_size < _LARGEST_SCRIPT:
                data = path.read_bytes()
                if data.startswith(b"#!") or word.endswith(_SCRIPT_SUFFIXES):
                    yield os.fsdecode(data)


def _environment_reads(step: Step) -> str:
    """The variables that code in another language looks up, as bash would spell them."""
    code = step.template.text if step.kind == "program" else ""
    names = re.findall(r"""(?i)\b(?:get)?env(?:iron)?(?:\.get|\.fetch)?[.[(]["']?(\w+)""", code)
    return "".join(f"\n${name}" for name in names)


def _text(parts: Parts) -> str:
    """A script with only those values in it that are code, or a path to some."""
    return "".join(
        part
        if isinstance(part, str)
        else part.text
        if part.binding == "raw"
        else f"{{{{{part.name}}}}}"
        for part in parts
    )


def _shown(name: str) -> str:
    return f"the function {name[:-2]}" if name.endswith("()") else f"${name}"
