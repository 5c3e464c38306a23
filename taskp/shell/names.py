"""Which variables and functions a script may use, judged from its text."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

_RUN_TEXT = frozenset({"source", "eval", "trap", "alias", "compgen"})
NAMING_BUILTINS = frozenset(
    {"declare", "typeset", "local", "export", "readonly", "unset", "getopts", "let"}
    | {"read", "mapfile", "readarray"}
)
_COMMAND = r"(?m)(?:^|[;&|(){!]|\b(?:do|then|else|if|elif|while|until|command|builtin|time)\b)"
# Each pattern is compiled only for a script that contains the text before it.
_COMPUTED = (
    (". ", r"(?<![^\s;&|({])\. "),
    ("${!", r"\$\{!(?!\w+\[[@*]\])"),
    ("((", r"\(\([^\n)$]{0,500}+\$"),
    ("$[", r"\$\["),
    ("-v", r"-v[ \t]*+[^\s$`]{0,100}+[$`]"),
    ("=", r"""=[^\s=]*+[ \t]++"?[$`]"""),
)
# An expansion in the command's name, as in `$(minikube docker-env)`, may give any builtin.
_COMPUTED_COMMAND = _COMMAND + r"[ \t]*+[^\s=;&|()<>{}$`!]{0,100}+[$`]"
_LISTING = _COMMAND + r"[ \t]*+(?:set|declare|typeset)(?: +-[pfFaAi]+)?[ \t]*+(?:$|[;|>)])"
_COMPUTED_ARGUMENT = (
    rf"\b(?:{'|'.join(sorted(NAMING_BUILTINS))})\b"
    r"(?:\\\n|[^\n;]){0,2000}?\s(?:-[a-zA-Z]*n|[^\s=$`{*?<]{0,100}+[$`{*?])"
)


class Names(NamedTuple):
    """What a script may do with the run's state. A function's name ends in `()`."""

    reads: frozenset[str]
    """Every word of it that could name a variable or function."""
    computed: bool
    """It may use any other name too, as `source`, `eval` and `${!name}` can."""


@lru_cache(maxsize=256)
def script_names(text: str) -> Names:
    """The names that a script may read or set. It errs on the side of too many."""
    words = set(re.findall(r"[A-Za-z_]\w*+", text))
    if "-v" in text or "read" in words:  # `printf -vNAME` and `read -raNAME`
        words.update(re.findall(r"\s-(?:v|[ers]*a)([A-Za-z_]\w*+)", text))
    commands = set(re.findall(r"""[^\s;&|()<>"'`\\$=]++""", text))
    patterns = [pattern for sign, pattern in _COMPUTED if sign in text]
    if "$" in text or "`" in text:
        patterns.append(_COMPUTED_COMMAND)
    if words & {"set", "declare", "typeset"}:
        patterns.append(_LISTING)
    if words & NAMING_BUILTINS:
        patterns.append(_COMPUTED_ARGUMENT)
    computed = bool(words & _RUN_TEXT) or any(re.search(each, text) for each in patterns)
    return Names(frozenset([*words, *(f"{word}()" for word in commands)]), computed)
