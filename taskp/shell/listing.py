"""Learns what a script set, from bash's own listing of its variables before and after it."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping
from string import ascii_letters

from taskp.shell.binding import PREFIX
from taskp.shell.parser.escapes import quote_ansi, unescape_ansi
from taskp.shell.variables import Variable

Bound = Mapping[str, str | tuple[str, ...]]

# Bash's own, and those that are settings of one shell, as its options are.
NOT_CARRIED = (
    rf"{PREFIX}.*|BASH(?!_ENV$)(?:_.*|OPTS|PID)?|COMP_WORDBREAKS|COPROC.*|DIRSTACK"
    r"|EPOCH(?:REALTIME|SECONDS)|E?UID|FUNCNAME|GROUPS|HISTCMD|IFS|LINENO|OLDPWD|OPTARG|OPTERR"
    r"|OPTIND|PIPESTATUS|POSIXLY_CORRECT|PPID|PWD|S?RANDOM|SECONDS|SHELLOPTS|SHLVL|_"
    r"|(?:builtin|eval)\(\)"
)
_DOUBLE = r'"(?:[^"\\]++|\\.)*+"'
_ANSI = r"\$'(?:[^'\\]++|\\.)*+'"
_WORD = rf"{_DOUBLE}|{_ANSI}"
_VALUE = rf"""(?:{_WORD}|'[^']*+'|\\.|[^\n])*+"""
_DECLARATION = rf"(?s)declare -([\w-]+) (\w+)(?:=({_VALUE}))?\n"
_ELEMENT = rf"(?s)\[({_WORD}|[^\]]*)\]=({_WORD})"


def lister(names: Collection[str] | None, *, functions: bool) -> str:
    """Code that lists these variables (None: all), and perhaps the functions, for `changes`."""
    if names is None:
        # A bare `declare -p` would list the bound values too, and has another form in bash 3.2.
        starts = " ".join(f'"${{!{letter}@}}"' for letter in ascii_letters)
        listed = (
            f'local {PREFIX}n; {PREFIX}n=("${{!_@}}"); builtin declare -pA;'
            f' builtin declare -p {starts} "${{{PREFIX}n[@]##{PREFIX}*}}"'
        )
    else:
        listed = f"builtin declare -p {' '.join(names) or '_'}"
    gap = r"builtin printf '\1\0'"
    defined = f"builtin declare -F; {gap}; builtin declare -f" if functions else gap
    return f"{listed}; {gap}; {defined}"


def changes(before: bytes, after: bytes, bound: Bound, *, old_bash: bool) -> list[Variable]:
    """What differs between two listings. `bound` are the values that a function may mention."""
    if before == after:
        return []
    old, new = (_entries(os.fsdecode(listing)) for listing in (before, after))
    changed = [Variable(name, kind="unset") for name in old if name not in new]
    for name, (flags, text) in new.items():
        if old.get(name) == (flags, text):
            continue
        if name.endswith("()"):
            changed.append(_function(name, text, "x" in flags, bound))
        else:
            changed.append(_variable(name, flags, text, old_bash))
    return [each for each in changed if not _is_bashs_own(each)]


def declaration(variable: Variable) -> str:
    """Code that gives a new bash the variable or function."""
    name, kind = variable.name, variable.kind
    if kind == "function":
        values = [f"{key}={quote_ansi(text)}" for key, text in variable.items if "[" not in key]
        words = [f"{key[:-2]}+=({quote_ansi(text)})" for key, text in variable.items if "[" in key]
        export = [f"export -f {quote_ansi(name[:-2])}"] if variable.exported else []
        return "; ".join([*values, *words, f"eval {quote_ansi(variable.value)}", *export])
    flags = variable.attributes + ("x" if variable.exported else "")
    if "n" in flags:
        return f"declare -{flags} {name}={quote_ansi(variable.value)}"
    if kind == "text":
        code = f"{name}={quote_ansi(variable.value)}"
    else:
        key = quote_ansi if kind == "map" else str
        items = " ".join(f"[{key(at)}]={quote_ansi(text)}" for at, text in variable.items)
        code = f"declare -{'A' if kind == 'map' else 'a'} {name}; {name}=({items})"
    # Afterwards, so that bash does not evaluate the value of an integer again.
    return f"{code}; declare -{flags} {name}" if flags else code


def _is_bashs_own(change: Variable) -> bool:
    if change.name in ("COLUMNS", "LINES"):  # It sets them after each command on a terminal.
        return change.kind == "text" and not change.exported
    return bool(re.fullmatch(NOT_CARRIED, change.name))


def _entries(listing: str) -> dict[str, tuple[str, str]]:
    """The flags and the text of each variable and function."""
    variables, names, functions = listing.split("\1\0")
    found = re.findall(_DECLARATION, variables)
    entries = {name: (flags, text) for flags, name, text in found if text or flags in "aA"}
    return entries | dict(_functions(names, functions))


def _functions(names: str, text: str) -> Iterator[tuple[str, tuple[str, str]]]:
    listed = re.findall(r"declare -(f\w*) (.+)", names)
    end = len(text)
    for flags, name in reversed(listed):
        head = f"{name} () \n"
        start = max(text.rfind(f"\n{head}", 0, end), text.rfind(f"\nfunction {head}", 0, end)) + 1
        body = text[start:end].removesuffix(f"declare -{flags} {name}\n")
        yield f"{name}()", (flags, body)
        end = start


def _function(name: str, text: str, exported: bool, bound: Bound) -> Variable:
    """Each script numbers its values from 0, so a function takes its own along under new names."""
    own = f"{PREFIX}f{os.fsencode(name[:-2]).hex()}_"
    renamed: dict[str, str] = {}

    def rename(match: re.Match[str]) -> str:
        return (
            renamed.setdefault(match[0], f"{own}{len(renamed)}") if match[0] in bound else match[0]
        )

    text = re.sub(rf"{PREFIX}\w+", rename, text)
    items: list[tuple[str, str]] = []
    for old, new in renamed.items():
        value = bound[old]
        items += [(new, value)] if isinstance(value, str) else [(f"{new}[]", w) for w in value]
    return Variable(name, text, "function", exported, items=tuple(items))


def mentioned_values(function: Variable) -> Bound:
    """The values that a function took along, by the names in its text."""
    values: dict[str, str | tuple[str, ...]] = {}
    for key, text in function.items:
        values[key.removesuffix("[]")] = (*values.get(key[:-2], ()), text) if "[" in key else text
    return values


def _variable(name: str, flags: str, text: str, old_bash: bool) -> Variable:
    # A constant is not carried as one, so that a later step may source the same file again.
    attributes = "".join(flag for flag in flags if flag in "ilnu")
    variable = Variable(name, exported="x" in flags, attributes=attributes)
    if "a" not in flags.lower():
        return variable._replace(value=_unquoted(text, old_bash))
    if text.startswith("'"):  # Before bash 4.4.
        text = _unescape_bytes(text[1:-1].replace("'\\''", "'"), old_bash)
    items = [
        (_unquoted(key, old_bash), _unquoted(item, old_bash))
        for key, item in re.findall(_ELEMENT, text)
    ]
    return variable._replace(kind="map" if "A" in flags else "array", items=tuple(items))


def _unquoted(word: str, old_bash: bool) -> str:
    if word.startswith("$'"):
        return os.fsdecode(os.fsencode(unescape_ansi(word[2:-1])))
    if word.startswith('"'):
        return _unescape_bytes(re.sub(r'\\([$`"\\])', r"\1", word[1:-1]), old_bash)
    return word


def _unescape_bytes(text: str, old_bash: bool) -> str:
    """Bash 3.2 lists the bytes 1 and 127 with its internal escape before them."""
    return re.sub("\x01([\x01\x7f])", r"\1", text) if old_bash else text
