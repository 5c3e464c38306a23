"""Decides whether a value is harmless where it is evaluated, and words the refusal."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from taskp.errors import TaskpError
from taskp.shell.parser.nodes import Kind, Need
from taskp.shell.safety.graph import Form, Use
from taskp.shell.safety.variables import NUMBERS, PROMPTS
from taskp.slots import INPUT_PREFIX, Slot

_SUBSTITUTION = r"`|\$[({\[]|[<>]\(|\$\Z"
_SUBSCRIPT_TOKEN = (
    r"""\["[\w .-]*"\]|\['[\w .-]*'\]|(?P<start>(?<=\w)\[)|(?P<bracket>[][])|(?P<quote>["'\\])"""
    rf"|(?P<active>{_SUBSTITUTION})"
)
_ESCAPE = r"\\(?:u00|x)([0-7][0-9a-fA-F])|%([0-7][0-9a-fA-F])|\\0?([01]?[0-7]{2})"


class Rule(NamedTuple):
    """What passes at a place, in words and as a test."""

    passes: str
    allows: Callable[[str], object]


def has_active_subscript(text: str, *, even_partly: bool = False) -> bool:
    """Whether `text` contains `name[...]` with a substitution in it, which arithmetic would run.

    `even_partly` also counts a text that could complete such a subscript, or be decoded to one.
    """
    if even_partly:
        text = "a" + re.sub(_ESCAPE, _decoded, text)
    depth, is_quoted = 0, False
    for token in re.finditer(_SUBSCRIPT_TOKEN, text):
        if not depth:
            depth = int(token.lastgroup == "start")
        elif token.lastgroup == "active":
            return True
        elif token.lastgroup == "quote":
            is_quoted = True  # A bracket may now be hidden, so the subscript may never end.
        elif token.lastgroup and not is_quoted:
            depth += 1 if token[0] == "[" else -1
    return even_partly and bool(depth) and not is_quoted


def _decoded(escape: re.Match[str]) -> str:
    return chr(int(escape[3], 8) if escape[3] else int(escape[1] or escape[2], 16))


def _only(pattern: str) -> Callable[[str], object]:
    return lambda text: re.fullmatch(pattern, text)


def _without(pattern: str) -> Callable[[str], object]:
    return lambda text: not re.search(pattern, text)


_WORD = "a plain word (letters, digits and _./:@+,-)"
_PLAIN = Rule(_WORD, _only(r"[A-Za-z0-9_./:@+,-]+"))
_LOOSELY_PLAIN = Rule(_WORD, _only(r"[\w./:@+,-]*"))
_INERT = Rule(
    "text without a substitution, a line break or any of ;&|<>", _without(r"[;&|<>\n`]|\$[({\[]")
)
_NO_SUBSTITUTION = Rule("text without a substitution", _without(_SUBSTITUTION))
NO_SUBSCRIPT = Rule(
    "text without a substitution in a subscript",
    lambda text: not has_active_subscript(text, even_partly=True),
)
_NO_EFFECT = Rule(
    "text without a substitution or an assignment",
    _without(rf"{_SUBSTITUTION}|(?<![=!])=(?!=)|\w\s*(?:\+\+|--)|(?:\+\+|--)\s*\w"),
)
_FOREIGN = Rule("a word of letters, digits and _.-", _only(r"[\w.-]*"))
_NO_QUOTES = Rule("text without quotes, backslashes or semicolons", _without(r"""['"`\\;]"""))
_FORMAT = Rule(
    "text without % or a backslash",
    lambda text: not re.search(r"[%\\]", text) and NO_SUBSCRIPT.allows(text),
)
_OPERAND = Rule("a value that does not start with - or +", _without(r"\A[-+]"))

# For a value that is written at the place itself.
_DIRECT: dict[Kind, Rule] = {
    # With a leading zero bash would read 010 as eight.
    "integer": Rule("a decimal integer with no leading zero", _only(r"[+-]?(0|[1-9][0-9]*)")),
    "digits": Rule("a decimal integer", _only(r"-?[0-9]+")),
    "name": Rule(
        "an ordinary name (letters, digits and _)",
        lambda text: re.fullmatch(r"\w+", text, re.A) and text not in NUMBERS | PROMPTS,
    ),
    "plain": _PLAIN,
    "quotable": _PLAIN,
    "quoted": _PLAIN,
    "nothing": Rule("the script's own text", lambda text: False),
}
# For one that arrives by way of something else: if it is there whole, in part, or possibly.
_INDIRECT: dict[Kind, tuple[Rule, Rule, Rule]] = {
    "integer": (_NO_EFFECT, NO_SUBSCRIPT, NO_SUBSCRIPT),
    "digits": (_NO_EFFECT, NO_SUBSCRIPT, NO_SUBSCRIPT),
    "name": (_NO_SUBSTITUTION, NO_SUBSCRIPT, NO_SUBSCRIPT),
    "subscript": (_NO_SUBSTITUTION, _NO_SUBSTITUTION, NO_SUBSCRIPT),
    "split": (NO_SUBSCRIPT, NO_SUBSCRIPT, NO_SUBSCRIPT),
    "plain": (_LOOSELY_PLAIN, _LOOSELY_PLAIN, _INERT),
    "quotable": (_LOOSELY_PLAIN, _LOOSELY_PLAIN, _INERT),
    "nothing": (_LOOSELY_PLAIN, _LOOSELY_PLAIN, _INERT),
    "inert": (_INERT, _INERT, _INERT),
    "foreign": (_FOREIGN, _FOREIGN, _NO_QUOTES),
    "format": (_FORMAT, NO_SUBSCRIPT, NO_SUBSCRIPT),
    "operand": (_OPERAND, NO_SUBSCRIPT, NO_SUBSCRIPT),
}
_IN_QUOTES = Rule("text without quotes, backslashes or $", _without(r"""['"`\\$]"""))
_WHOLE_NUMBER = Rule("a decimal integer", _only(r"[ \t]*[+-]?[0-9]*[ \t]*"))


def rule_for(slot: Slot, use: Use) -> Rule | None:
    """What passes at a use of `slot`, or None if anything does."""
    kind, is_direct = use.need.kind, not use.via and use.form >= Form.TEXT
    if kind == "quotable" and use.form == Form.QUOTED:
        return None
    if slot.name.isdigit() or slot.name.startswith(INPUT_PREFIX):
        # An argument or an input's variable, which bash expands as it does any other.
        if is_direct and kind in ("integer", "digits"):
            return _WHOLE_NUMBER
    elif is_direct and kind in _DIRECT:
        return _DIRECT[kind]
    elif is_direct and kind in ("split", "subscript") and slot.binding != "words":
        return None
    if use.need.is_whole and use.form == Form.POSSIBLE:
        return _LOOSELY_PLAIN
    if kind == "quoted":
        return _IN_QUOTES if use.form >= Form.PART else _INERT
    if kind == "literal":
        signs = "_./:@+,=-".replace(use.need.delimiter, "")
        literal = Rule(f"letters, digits, spaces and {signs}", _only(rf"[\w {signs}]*"))
        return literal if use.form >= Form.PART else _NO_QUOTES
    return _INDIRECT[kind][Form.TEXT - max(Form.POSSIBLE, min(use.form, Form.TEXT))]


def check(slot: Slot, use: Use) -> None:
    """Raise if the value of `slot` could act as code at `use`."""
    if (rule := rule_for(slot, use)) is None:
        return
    is_split = slot.binding == "words" and not use.via and use.form >= Form.TEXT
    for word in slot.text.split() if is_split else [slot.text]:
        if not rule.allows(word):
            raise refusal(slot, use, rule, word)


def refusal(slot: Slot, use: Use, rule: Rule, text: str) -> TaskpError:
    """The error for `text`, which `rule` does not allow."""
    shown = "its value" if slot.secret else repr(text[:40]) + ("..." if len(text) > 40 else "")
    message = f"{describe(slot, use, rule)}; {shown} is refused"
    return TaskpError(message, place=slot.place, hint=fix(slot, use))


def written(slot: Slot, binding: str = "") -> str:
    """The slot as an author writes it, with its own filter or with another."""
    binding = binding or slot.binding
    return slot.spelling or "{{" + slot.name + ("" if binding == "word" else f"|{binding}") + "}}"


def describe(slot: Slot, use: Use, rule: Rule) -> str:
    """Where the slot arrives and what passes there, as the start of a sentence."""
    is_there = use.form >= Form.TEXT and not use.via and not use.need.hint
    verb = "is used in" if is_there else "reaches" if use.form >= Form.PART else "may reach"
    via = f" through {'$' if use.via.isidentifier() else ''}{use.via}" if use.via else ""
    return f"{written(slot)} {verb} {use.need.where}{via}, where only {rule.passes} is safe"


def fix(slot: Slot, use: Use) -> str:
    """How an author makes the slot take any value, or only values that pass."""
    need = use.need
    raw = "" if slot.spelling else f" If the value is meant as code, write {written(slot, 'raw')}."
    if need.hint:
        return need.hint + raw
    if need.kind in ("integer", "digits", "subscript"):
        return f"give it a whole number, and declare the input as `type: integer`.{raw}"
    if need.kind == "split":
        return "put the operands of [ in double quotes, or use [[ ... ]]."
    if need.kind == "operand":
        return "start the word with text of your own, such as ./ before a path or %s as a format."
    if not _is_script(need):
        return f"give it such a value, or limit the input with `type: select`.{raw}"
    if slot.spelling or use.form < Form.TEXT:
        return (
            'quote it for the second shell with $(printf %q "$name"), outside that script\'s '
            'quotes, or pass it on: sh -c \'echo "$1"\' sh "$name".'
        )
    if need.kind == "quotable" and slot.binding != "quote":
        return f"write {written(slot, 'quote')}, which quotes it for the second shell.{raw}"
    return (
        f"write {written(slot, 'quote')} as an argument in the inner script, outside that "
        f"script's quotes, or pass it on: sh -c 'echo \"$1\"' sh {written(slot, 'word')}.{raw}"
    )


def _is_script(need: Need) -> bool:
    endings = (" -c", "eval", "trap", "sh", "watch")
    return need.kind in ("quotable", "quoted") or need.where.endswith(endings)
