"""Warnings about a script that can be given before it runs."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator, Sequence

from taskp.errors import Place, Problem, TaskpError
from taskp.shell.bash import bash
from taskp.shell.parser.nodes import SLOT, Command, Word, slots_in
from taskp.shell.parser.parser import DECLARATIONS
from taskp.shell.safety.analysis import Analysis, analyse, marked, reference
from taskp.shell.safety.graph import Form, Use
from taskp.shell.safety.policy import NO_SUBSCRIPT, describe, fix, rule_for, written
from taskp.shell.safety.programs import SHELLS, joined, program, unwrap
from taskp.shell.safety.tracker import uses_of
from taskp.slots import INPUT_PREFIX, Parts, Slot

_BUILTINS = DECLARATIONS | {":", "[", "cd", "echo", "eval", "printf", "read", "set", "test", "trap"}


def review(parts: Parts, place: Place) -> list[Problem]:
    """What may go wrong in the script that starts at `place`. No slot's text is looked at."""
    raw = [part for part in parts if isinstance(part, Slot) and part.binding == "raw"]
    problems = [
        _warning(
            f"{written(slot)} runs its value as code",
            slot.place or place,
            "drop |raw unless everyone who can set this value may run any command.",
        )
        for slot in raw
    ]
    text, slots = marked([p._replace(text="raw") if isinstance(p, Slot) else p for p in parts])
    slots = [slot._replace(place=slot.place or place) for slot in slots]
    try:
        analysis = analyse(text, slots)
    except TaskpError as error:
        return [*problems, *error.problems] if slots else problems
    problems += () if raw else _syntax_errors(analysis, place)
    # In a script that never closes something, the syntax error is the one thing to fix.
    if analysis.found.unsure and problems:
        return problems
    problems += _evaluated(analysis, slots, place)
    for command in analysis.found.commands:
        _, words = unwrap(command.words)
        if words:
            name = program(words[0])
            problems += _exposed_secrets(command, analysis, slots)
            problems += _closed_pipe(command, name, words[1:], place, text)
    problems += _unexpanded(analysis, place)
    return sorted(dict.fromkeys(problems), key=lambda problem: problem.place or place)


def _warning(message: str, place: Place | None, hint: str) -> Problem:
    return Problem(message, place, hint, "warning")


def _evaluated(analysis: Analysis, slots: Sequence[Slot], place: Place) -> Iterator[Problem]:
    """The values that a run would refuse unless they are plain."""
    graph = analysis.evaluation.graph
    for number, slot in enumerate(slots):
        uses = uses_of(graph, number, slot)
        if warning := _restriction(slot, uses):
            yield warning
        elif slot.binding == "quote" and not (uses or graph.reach(str(number)).holders):
            yield _warning(
                f"no second shell reads {written(slot)} here, so its quotes stay in the value",
                slot.place,
                f"write {written(slot, 'word')}, which needs no quoting, unless it goes in code.",
            )
    for name in (name for name in graph.edges if name.startswith(INPUT_PREFIX)):
        uses = [use for use in graph.reach(name).uses if use.need.kind not in ("integer", "digits")]
        if warning := _restriction(Slot(name, "", place=place, spelling=f"${name}"), uses):
            yield warning


def _restriction(slot: Slot, uses: Sequence[Use]) -> Problem | None:
    for use in uses:
        rule = rule_for(slot, use)
        is_narrow = rule is NO_SUBSCRIPT or use.need.kind == "operand" or use.need.namers
        if rule and use.form > Form.POSSIBLE and not (is_narrow or use.need.fits_real_values):
            return _warning(describe(slot, use, rule), slot.place, fix(slot, use))
    return None


def _exposed_secrets(
    command: Command, analysis: Analysis, slots: Sequence[Slot]
) -> Iterator[Problem]:
    name = program(command.words[0])
    if name in _BUILTINS or name in analysis.found.functions:
        return
    for slot in (slots[number] for number in slots_in(joined(command.words).text)):
        if slot.secret:
            yield _warning(
                f"the secret {written(slot)} is among the arguments, which other users can see",
                slot.place,
                f"pipe it in with printf %s {written(slot)}, or put NAME={written(slot)} before "
                "the command.",
            )


def _closed_pipe(
    command: Command, name: str, words: Sequence[Word], place: Place, text: str
) -> Iterator[Problem]:
    if not command.feeders or name not in ("head", "grep"):
        return
    quiet = any(re.fullmatch(r"-[A-Za-z]*q[A-Za-z]*|--quiet|--silent", w.text) for w in words)
    if (name == "head" or quiet) and "+o pipefail" not in text:
        reader, instead = ("grep -q", "grep ... >/dev/null") if quiet else ("head", "sed -n 1,10p")
        yield _warning(
            f"`| {reader}` stops reading early, which can fail the step with status 141",
            place.down(command.line),
            f"use `| {instead}`, which reads to the end, or `set +o pipefail`.",
        )


def _unexpanded(analysis: Analysis, place: Place) -> Iterator[Problem]:
    # A second shell, such as that of trap or sh -c, expands the variable itself.
    for_a_shell = [
        word.text
        for command in analysis.found.commands
        if any(program(word) in (*SHELLS, "eval", "trap", "envsubst") for word in command.words)
        for word in command.words
    ]
    expanded = set(re.findall(r"\$\{?(TASKP_\w+)", " ".join(for_a_shell)))
    for line, text in analysis.found.single_quoted:
        for offset, row in enumerate(text.split("\n")):
            for name in re.findall(r"\$\{?(TASKP_\w+)", row):
                if name not in expanded:
                    yield _warning(
                        f"${name} is in single quotes, where bash does not expand it",
                        place.down(line + offset),
                        f'write it in double quotes: "${name}".',
                    )


def _syntax_errors(analysis: Analysis, place: Place) -> Iterator[Problem]:
    def fill(match: re.Match[str]) -> str:
        quoting = analysis.found.sites[int(match[1])].quoting
        return "1" if quoting == "inline" else reference("value", quoting)

    # Nothing runs under -n, so a `shopt -s extglob` in the script has to be granted up front.
    options = ["-O", "extglob"] if "extglob" in analysis.text else []
    judged = subprocess.run(
        [bash(), "--norc", *options, "-n"],
        input=os.fsencode(SLOT.sub(fill, analysis.text)),
        capture_output=True,
        env={"LC_ALL": "C"},
        check=False,
    )
    if complaint := re.search(r"line (\d+): (?:warning: )?(.*)", os.fsdecode(judged.stderr)):
        line = min(int(complaint[1]) - 1, analysis.text.rstrip("\n").count("\n"))
        yield _warning(f"bash: {complaint[2]}", place.down(line), "fix the script's syntax.")
