"""Where a bash text uses its arguments. The `$1` in `awk '{print $1}'` is not the script's."""

from __future__ import annotations

import re

_USE = r"""(?P<use>\$(?:[1-9@*#]|\{#\}|\{[#!]?(?:[1-9][0-9]*|[@*])(?:[^{}$"'()\\]*\})?))"""
_EXPANDING = re.compile(rf"""\\.|\$\$|{_USE}|\$\(|\"""", re.DOTALL)
_BARE = re.compile(
    rf"""\\.|\$\$|{_USE}|\$'(?:[^'\\]|\\.)*'|'[^']*'|(?<![^\s;&|(])#[^\n]*|["()]|<<<"""
    r"""|<<-?[ \t]*(?P<quote>['"\\]?)(?P<end>[A-Za-z_][\w.-]*)['"]?|\n"""
    r"""|(?P<loop>\bfor +\w+[ \t]*(?=;|\n|do\b)|\bgetopts\b)""",
    re.DOTALL,
)


def argument_uses(text: str) -> list[tuple[int, int]]:
    """The span of each `$1`, `"$@"` and the like, in order."""
    uses: list[tuple[int, int]] = []
    opened: list[str] = []
    documents: list[tuple[str, bool]] = []
    at = 0
    while token := (_EXPANDING if opened[-1:] == ['"'] else _BARE).search(text, at):
        at, groups = token.end(), token.groupdict()
        if groups["use"] or groups.get("loop"):
            uses.append(token.span())
        elif groups.get("end"):
            documents.append((groups["end"], not groups["quote"]))
        elif token[0] == "\n":
            for end, expands in documents:
                closing = re.compile(rf"(?m)^\t*{re.escape(end)}$|\Z").search(text, at)
                assert closing
                found = _EXPANDING.finditer(text, at, closing.start()) if expands else ()
                uses += [each.span() for each in found if each["use"]]
                at = min(closing.end() + 1, len(text))
            documents = []
        elif (token[0], *opened[-1:]) in (('"', '"'), (")", "(")):
            opened.pop()
        elif token[0] in ('"', "(", "$("):
            opened.append(token[0][-1])
    return uses
