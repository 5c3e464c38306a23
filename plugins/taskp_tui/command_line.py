"""The `taskp run` command that does what a form did."""

from __future__ import annotations

import os
import shlex

from taskp import Run, as_text, fold_name, starts_runs

_ESCAPES = {"\n": "\\n", "\t": "\\t", "\\": "\\\\", "'": "\\'"}


def quote(word: str) -> str:
    """One word for bash or zsh, on one line and with no character that a screen would act on."""
    if word.isprintable():
        return shlex.quote(word)
    spelled = (
        _ESCAPES.get(each)
        or (each if each.isprintable() else "".join(f"\\x{byte:02x}" for byte in os.fsencode(each)))
        for each in word
    )
    return f"$'{''.join(spelled)}'"


def command_line(run: Run) -> str:
    """The command. Passwords are left out, so that it asks for them."""
    request, mask = run.request, run.secrets.mask
    flags = []
    for name, given in request.inputs.items():
        if name in run.values and not run.values[name].secret:
            flags += ["--set", f"{name}={mask(as_text(given))}"]
    # The TUI's options are for a model, and the command line refuses some where none can run.
    options = request.options if starts_runs(run.workspace, run.steps) else {}
    for name, given in options.items():
        flags += [f"--{name}", *([] if given is True else [as_text(given)])]
    # After the name of a verbatim skill, every word is the skill's own, as is an input's flag.
    inputs = {fold_name(spec.name) for spec in run.skill.inputs}
    in_front = run.skill.arguments == "verbatim" or not inputs.isdisjoint(["set", *options])
    words = [*flags, run.skill.ref] if in_front else [run.skill.ref, *flags]
    words += ["--", *map(mask, request.arguments)] if request.arguments else []
    return " ".join(map(quote, ["taskp", "run", *words]))
