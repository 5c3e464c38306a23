"""A variable that a script makes from a secret, such as its base64, is a secret too."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from taskp.credentials import is_secret_name, secret_texts, url_credentials
from taskp.errors import TaskpError
from taskp.plugin.state import StateKey
from taskp.shell.program import visible
from taskp.shell.variables import Variable
from taskp.slots import Parts, Slot

if TYPE_CHECKING:
    from taskp.engine.context import Run

_HOLDERS: StateKey[set[str]] = StateKey()
"""The variables and files that scripts have made from secrets."""
_OUTPUT = "TASKP_CAPTURE"
# What another program prints after it was given a secret is its answer, such as a query's rows.
_ENCODERS = r"\b(?:base(?:32|64|nc)|htpasswd|mkpasswd|node|openssl|perl|php|python[\d.]*|ruby)\b"


def mark_derived(
    run: Run, parts: Parts, env: Mapping[str, str], changes: Sequence[Variable]
) -> list[Variable]:
    """`changes`, with those flagged and masked that the script made from a secret."""
    derived, holders = _derived(run, parts, env, changes), run.state.setdefault(_HOLDERS, set())
    holders -= {each.name for each in changes}
    holders |= derived
    for each in changes:
        for text in each.texts if each.name in derived else ():
            _mask(run, text)
    return [each._replace(secret=True) if each.name in derived else each for each in changes]


def mask_derived_output(run: Run, parts: Parts, env: Mapping[str, str], output: str) -> None:
    """Mask what a step captures, if its script made that from a secret."""
    if _OUTPUT in _derived(run, [f"{_OUTPUT}=$(\n", *parts, "\n)"], env, ()):
        _mask(run, output.strip())


def _mask(run: Run, text: str) -> None:
    # The rest of a text around a secret that is masked already stays readable.
    if run.secrets.mask(text) == text:
        for secret in secret_texts("", text, suspect=True):
            run.secrets.add(secret)


def _derived(
    run: Run, parts: Parts, env: Mapping[str, str], changes: Sequence[Variable]
) -> set[str]:
    """The variables and files into which the script lets a secret flow."""
    holders = run.state.setdefault(_HOLDERS, set())
    code = visible("".join(part for part in parts if isinstance(part, str)), run.variables)[1]

    def is_masked(text: str) -> bool:
        return run.secrets.mask(text) != text

    def is_secret(slot: Slot) -> bool:
        return slot.secret or is_masked(slot.text)

    words = set(re.findall(r"\w+", code))
    inherited = (Variable(name, env[name], exported=True) for name in words & env.keys())
    sources = {name for name in holders if name in words or not name.isidentifier()} | {
        each.name
        for each in (*inherited, *run.variables, *changes)
        if each.name in words and each.kind != "unavailable"
        for text in each.texts
        if is_masked(text)
        or url_credentials(text)
        or (is_secret_name(each.name) and (each.exported or each.name.isupper()))
    }
    if not (sources or any(isinstance(part, Slot) and is_secret(part) for part in parts)):
        return set()
    from taskp.shell.safety.analysis import analyse, marked
    from taskp.shell.safety.graph import Form

    text, slots = marked(parts)
    functions = [each.value for each in run.variables if each.kind == "function"]
    try:
        graph = analyse(text, slots, earlier=functions).evaluation.graph
    except TaskpError:
        return {each.name for each in changes if each.texts}
    sources |= {str(number) for number, slot in enumerate(slots) if is_secret(slot)}
    least = Form.POSSIBLE if re.search(_ENCODERS, code) else Form.PART
    return {
        holder for node in sources for holder, form in graph.reach(node).holders if form >= least
    }
