"""Which variables and functions a script may read and set, judged from its text."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

_COMMAND = (
    r"(?:^|[;&|(){!]|\b(?:do|then|else|if|elif|while|until|command|builtin|time)\b|=\S*+[^\S\n])"
    r"[^\S\n]*+"
)
_COMPUTED = (
    r"(?m)\b(?:source|eval|trap|alias|compgen)\b|(?<![^\s;&|({])\.\s|\$\{!(?!\w+\[[@*]\])"
    r"|\(\([^\n)]*+(?<=\$)|\(\([^\n)$]*+\$|\$\[|-v\s*+[^\s$`]*+[$`]"
    # An expansion that names the command, as in `$(minikube docker-env)`, may be any builtin.
    rf"|{_COMMAND}[^\s=;&|()<>{{}}$`]*+[$`]"
    rf"|{_COMMAND}(?:set|declare|typeset)(?:\s++-[a-zA-Z]*[pfFaAi]\w*+)?[^\S\n]*+(?:$|[;|>)])"
    r"|\b(?:declare|typeset|local|export|readonly|unset|read|mapfile|readarray|getopts|let)\b"
    r"(?:\\\n|[^\n;]){0,2000}?\s(?:-[a-zA-Z]*n|[^\s=$`{*?<]*+[$`{*?])"
)


class Names(NamedTuple):
    """What a script does with the run's state. A function's name ends in `()`."""

    reads: frozenset[str]
    """Every word of it that could name a variable or function."""
    computed: bool
    """It may use any other name too, as `source`, `eval` and `${!name}` can."""


@lru_cache(maxsize=256)
def script_names(text: str) -> Names:
    """The names that a script may use. It errs on the side of too many."""
    words = re.findall(r"[A-Za-z_]\w*+", text)
    # `printf -vNAME` and `read -raNAME` join the name to an option.
    words += re.findall(r"\s-(?:v|[ers]*a)([A-Za-z_]\w*+)", text)
    commands = re.findall(r"""[^\s;&|()<>"'`\\$=]++""", text)
    reads = frozenset([*words, *(f"{word}()" for word in commands)])
    return Names(reads, bool(re.search(_COMPUTED, text)))
