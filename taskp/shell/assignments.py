"""What a script that did not run would have set, and whether another script depends on it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from taskp.shell.listing import NOT_CARRIED
from taskp.shell.parser.nodes import Command
from taskp.shell.parser.parser import DECLARATIONS, read


@lru_cache(maxsize=4096)
def assigned(text: str) -> Mapping[str, bool]:
    """The variables and functions that a script sets by name, and whether it exports each."""
    # Tags of a template that has not been rendered.
    text = re.sub(r"\{\{\s*(?:[#/]|else)[^{}]*\}\}|\{%.*?%\}", "", text)
    try:
        found, _ = read(re.sub(r"\{\{[^{}]*\}\}|\0", "_", text))
    except RecursionError:
        return {}
    names = {f"{name}()": False for name in found.functions}
    names |= {name: False for name, _ in found.stores}
    local: set[str] = set()
    for command in found.commands:
        program = command.words[0].text if command.words else ""
        exports = program == "export" or any(w.text == "-x" for w in command.words[1:2])
        for word in _targets(command):
            if name := re.match(r"[A-Za-z_]\w*(?=\+?=|\[|$)", word):
                local |= {name[0]} if program == "local" else set()
                names[name[0]] = exports or names.get(name[0], False)
    return {n: x for n, x in names.items() if n not in local and not re.fullmatch(NOT_CARRIED, n)}


def _targets(command: Command) -> Iterator[str]:
    program, *words = [word.text for word in command.words] or [""]
    if not command.words:
        yield from (word.text for word in command.assignments)
    elif program in DECLARATIONS and not {"-f", "-p", "-F"} & set(words):
        yield from words
    elif program == "printf" and words[:1] == ["-v"]:
        yield from words[1:2]
    elif program in ("read", "mapfile", "readarray"):
        with_value = r"-\w*[dinNptu]" if program == "read" else r"-\w*[dnOsuCc]"
        for before, word in zip(["", *words], words, strict=False):
            if not re.fullmatch(with_value, before):
                yield word


def extends(text: str, name: str) -> bool:
    """Whether a script builds a variable from its own earlier value, as `PATH=bin:$PATH` does."""
    return bool(re.search(rf"\b{name}(?:\+=|=[^\s;]*?\$\{{?{name}\b)", text))


def depends_on(text: str, name: str, *, exported: bool) -> bool:
    """Whether a script may use the value that `name` has when the script starts."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    word = re.escape(name.removesuffix("()"))
    if name.endswith("()"):
        used = re.search(rf"(?<![\w$./=-]){word}(?![\w./=-])", text)
        return bool(used) and name not in assigned(text)
    # Another program spells a variable in its own way, as in `os.environ["NAME"]`.
    bare = rf"\b{word}\b(?!=)" if exported else rf"(?:\(\([^\n]{{0,200}}?|=)\b{word}\b(?![=(./-])"
    if not exported and not re.search(r"\(\(|\$\{!|\beval\b|\s-\w*n\s", text):
        bare = r"(?!)"
    uses = [m.start() for m in re.finditer(rf"\$\{{?[#!]?{word}\b|\b{word}\+=|{bare}", text)]
    # The start of a name that is put together, as in `TASKP_INPUT_$key` or `${!TASKP_INPUT_@}`.
    stems = re.finditer(r"""\b(\w+_)(?:["']?\s*\+|["']*[$`{%]|[@*]\})""", text)
    if any(name.startswith(stem[1]) for stem in stems) and name not in assigned(text):
        return True
    if not uses or name not in assigned(text):
        return bool(uses)
    first = re.search(rf"(?<![\w${{]){word}(?:=|\s|;|\[|$)", text)
    return (
        not first or uses[0] < first.start() or extends(text[first.start() :].split("\n")[0], name)
    )


def has_fallback(text: str, name: str, *, may_be_empty: bool) -> bool:
    """Whether a script provides for `name` being unset, as `${NAME:-default}` does.

    With `may_be_empty`, one `${NAME:-}` or `[ -n "$NAME" ]` shows that its author has.
    """
    word = re.escape(name)
    if may_be_empty and re.search(
        rf'\$\{{{word}:?[-+=]|-[nz] +"?\$\{{?{word}\b|-v +{word}\b', text
    ):
        return True
    rest = re.sub(rf"""\$\{{{word}:?[-=](?!["']*\}})""", "", text)
    return rest != text and not re.search(rf"\b{word}\b", rest)


def may_import(text: str) -> bool:
    """Whether a script sets variables that it does not name, as `source` does."""
    return bool(
        re.search(r"(?m)(?:^|[;&|{]|then|do)\s*(?:source|eval|\.)\s|export\s+\"?[$`]", text)
    )


def expanded(text: str) -> set[str]:
    """The variables that a script expands with no fallback and does not set, less bash's own."""
    unquoted = re.sub(r"""("(?:[^"\\]|\\.)*+")|'[^']*'|\\.|(?m:^[ \t]*#.*)""", r"\1", text)
    names = set(re.findall(r"(?<!\\)\$(?:\{(?!\w+:?[-=+]))?([A-Za-z_]\w*)", unquoted))
    own = rf"{NOT_CARRIED}|HOSTNAME|HOSTTYPE|MACHTYPE|OSTYPE|REPLY|MAPFILE|SHELL|TERM|PATH"
    local = set(re.findall(r"\b(\w+)=", text))
    return {n for n in names - local - assigned(text).keys() if not re.fullmatch(own, n)}
