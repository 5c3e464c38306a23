"""Decides whether a value is harmless where it is read again, and words the refusal."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from taskp.errors import TaskpError
from taskp.shell.parser.nodes import Kind, Need
from taskp.shell.safety.evaluation import EVALUATORS, NUMBERS, PROMPTS, Evaluation
from taskp.shell.safety.programs import unwrap
from taskp.shell.safety.taint import fed, joined, reaching
from taskp.slots import INPUT_PREFIX, Slot

_PLAIN = (r"[A-Za-z0-9_./:@+,-]+", "a plain word (letters, digits and _./:@+,-)")
_KINDS: dict[Kind, tuple[str, str]] = {
    # With a leading zero bash would read 010 as eight.
    "integer": (r"[+-]?(0|[1-9][0-9]*)", "a decimal integer with no leading zero"),
    "digits": (r"-?[0-9]+", "a decimal integer"),
    "name": (r"[A-Za-z0-9_]+", "an ordinary name (letters, digits and _)"),
    "plain": _PLAIN,
    "quotable": _PLAIN,
    "operand": (r"(?s)(?![-+]).*", "a value that does not start with - or +"),
    "nothing": (r"(?!)", "the script's own text"),
}


def refuse_harmful(slots: Sequence[Slot], evaluation: Evaluation) -> None:
    """Raise for the first of `slots` whose value could act as code."""
    for number, needs in sorted(evaluation.needs.items()):
        for need in sorted(needs, key=lambda need: need.kind == "quotable"):
            _check(slots[number], need)
    seen: set[int] = set()
    for naming, command in evaluation.launches:
        names = [word.rpartition("/")[2] for n in naming for word in slots[n].text.split()]
        if not names or not EVALUATORS.isdisjoint(names):
            need = Need("plain", f"the arguments of the command {written(slots[min(naming)])}")
            given = [*unwrap(command.words)[1][1:], *fed(command, seen)]
            for number in sorted(reaching(joined(given))):
                _check(slots[number], need)


def refuse_harmful_inputs(evaluation: Evaluation, env: Mapping[str, str]) -> None:
    """Raise if an input's variable stands in arithmetic, which would run what is no number."""
    for name, need in evaluation.variables.items():
        is_input = name.startswith(INPUT_PREFIX) and need.kind in ("integer", "digits")
        if is_input and not re.fullmatch(r"[+-]?[0-9]*", env.get(name, "")):
            raise TaskpError(
                f"${name} stands in {need.where}, where only a decimal integer is safe",
                hint="give it a whole number, and declare the input as `type: integer`.",
            )


def written(slot: Slot, binding: str = "") -> str:
    """The slot as an author writes it, with its own filter or with another."""
    binding = binding or slot.binding
    return "{{" + slot.name + ("" if binding == "word" else f"|{binding}") + "}}"


def rule(slot: Slot, need: Need) -> str:
    """What passes at the slot's place, as the start of a sentence."""
    return f"{written(slot)} stands in {need.where}, where only {_KINDS[need.kind][1]} is safe"


def fix(slot: Slot, need: Need) -> str:
    """How an author makes the slot take any value, or only values that pass."""
    raw = f"If the value is meant as code, write {written(slot, 'raw')}."
    if need.kind in ("integer", "digits"):
        return f"give it a whole number, and declare the input as `type: number`. {raw}"
    if need.kind == "quotable":
        return f"write {written(slot, 'quote')}, which quotes it for the second shell. {raw}"
    if need.kind == "operand":
        return "start the word with text of your own, such as ./ before a path or %s as a format."
    if need.kind == "plain" and need.where.endswith((" -c", "eval", "trap", "ssh", "sh", "watch")):
        return (
            f"write {written(slot, 'quote')} as an argument in the inner script, outside that "
            f"script's quotes, or pass it on: sh -c 'echo \"$1\"' sh {written(slot, 'word')}. {raw}"
        )
    return f"give it such a value, or limit the input with `type: select`. {raw}"


def _check(slot: Slot, need: Need) -> None:
    if need.kind == "quotable" and slot.binding == "quote":
        return
    for word in slot.text.split() if slot.binding == "words" else [slot.text]:
        special = need.kind == "name" and (word in NUMBERS or word in PROMPTS)
        if special or not re.fullmatch(_KINDS[need.kind][0], word):
            shown = repr(word[:40]) + "..." * (len(word) > 40)
            raise TaskpError(
                f"{rule(slot, need)}; {'its value' if slot.secret else shown} is refused",
                place=slot.place,
                hint=fix(slot, need),
            )
