"""The test that `taskp init --from` writes: every program is a stub that succeeds."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from taskp import JSON
from taskp.shell import outline

# The shell's own commands, and filters, which would break a pipeline if they printed nothing.
_LEFT_REAL = re.compile(
    r"alias|bash|break|builtin|cd|command|continue|declare|echo|eval|exec|exit|export|false|kill"
    r"|local|mapfile|popd|printf|pushd|pwd|read|readonly|return|set|shift|shopt|source|test|time"
    r"|trap|true|type|ulimit|umask|unset|wait"
    r"|awk|basename|cut|date|dirname|mkdir|mktemp|sort|tr|uniq|wc"
)
_SAMPLES = {"integer": "1", "path": ".", "password": "not-a-real-password"}


def first_case(inputs: Sequence[JSON], scripts: Sequence[JSON]) -> dict[str, JSON]:
    """A case that runs every step, with empty stand-ins for the files that the steps need."""
    values = {each["name"]: _SAMPLES.get(each["type"], "example") for each in inputs}
    stubs: dict[str, JSON] = {}
    files: dict[str, str] = {}
    setup: list[str] = []
    folder = PurePosixPath()
    for script in scripts:
        if script["shell"] or script["role"] or script["excluded"]:
            continue
        text = "".join(values.get(name, text) for text, name in script["pieces"])
        for program, *words in (each.words for each in outline([text]).commands if each.words):
            if program in ("cd", "pushd") and words and _is_relative(words[0]):
                folder /= words[0]
                setup.append(f"mkdir -p {shlex.quote(str(folder))}")
            elif program in ("source", ".") and words and _is_relative(words[0]):
                files[str(folder / words[0])] = ""
            elif "/" in program and _is_relative(program):
                files[str(folder / program)] = "#!/bin/sh\n"
            elif re.fullmatch(r"\w[\w.+@-]{0,100}", program) and not _LEFT_REAL.fullmatch(program):
                stubs[program] = {}
    case = {
        "name": "runs to its end",
        "inputs": values,
        "files": {name: text for name, text in files.items() if ".." not in name.split("/")},
        "setup": "; ".join(dict.fromkeys(setup)),
        "approve": True,
        "stubs": stubs,
        "expect": {"status": "success"},
    }
    return {key: value for key, value in case.items() if value}


def _is_relative(word: str) -> bool:
    return bool(re.fullmatch(r"[\w.][\w./@+ -]*", word))
