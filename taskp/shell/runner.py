"""Starts bash on a bound script, and reads what it reports."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from taskp.shell.bash import bash
from taskp.shell.binding import Script
from taskp.shell.pipes import Channel
from taskp.shell.program import Program, command, compose
from taskp.shell.variables import Variable

if TYPE_CHECKING:
    from taskp.process import Exit


class ScriptResult(NamedTuple):
    """How a script ended, and what it left behind."""

    exit: Exit
    """How bash ended."""
    changes: Sequence[Variable] = ()
    """The variables and functions that it set or unset."""
    failures: Sequence[bytes] = ()
    """What bash said of the commands that failed, in a private form."""

    @property
    def exports(self) -> dict[str, str | None]:
        """The variables that it exported, and those that it unset (None)."""
        return {
            each.name: None if each.kind == "unset" else each.value
            for each in self.changes
            if each.kind == "unset" or (each.exported and each.kind == "text")
        }


def run_script(
    script: Script,
    start: Callable[[Sequence[str], Sequence[int]], Exit],
    *,
    env: Mapping[str, str],
    may_overtake: bool = False,
    args: Sequence[str] = (),
    strict: bool = True,
    state: Collection[Variable] = (),
    keep_exports: bool = False,
    keep_cwd: bool = False,
    channel: Channel | None = None,
) -> ScriptResult:
    """Run `script` with `args` as `$1`..., under `-e -o pipefail` if `strict`.

    `start` runs the command line that it is given, passing on the file descriptors. The script's
    values and the `state` reach bash through a pipe, never through arguments or a file. Its
    changes are gathered only with `keep_exports`. `may_overtake` says that its stderr may reach a
    terminal before its stdout. `channel` is that of a bash which is waiting already.
    """
    with closing(channel or Channel()) as pipes:
        program = compose(
            script,
            pipes.fds,
            env=env,
            state=state,
            strict=strict,
            keep_state=keep_exports,
            keep_cwd=keep_cwd,
            may_overtake=may_overtake,
        )
        code = command(pipes.inbound)
        if program.is_plain and not (channel or script.secret):
            # Outside `eval`, a lone program takes the shell's place.
            code = command(pipes.inbound, script.text)
        report = bytearray()
        pipes.send(program.data)
        with pipes.receiving(report, large=program.lists):
            ended = start(bash_argv(code, args, strict=strict), pipes.fds)
    records = bytes(report).split(b"\2\0")[:-1]
    if program.must_finish and not ended.code and b"D" not in records:
        ended = ended._replace(code=1)
    failures = [record[1:] for record in records if record.startswith(b"F")]
    if not program.lists:
        return ScriptResult(ended, (), failures)
    listings = [record for record in records if record.startswith(b"S")]
    return ScriptResult(ended, _changes(script, program, listings, state, keep_cwd), failures)


def bash_argv(code: str, args: Sequence[str] = (), *, strict: bool = True) -> list[str]:
    """The command line that runs `code`."""
    options = ["-e", "-o", "pipefail"] if strict else []
    return [bash(), "--norc", *options, "-c", "--", code, "bash", *args]


def _changes(
    script: Script,
    program: Program,
    listings: Sequence[bytes],
    state: Collection[Variable],
    keep_cwd: bool,
) -> list[Variable]:
    from taskp.shell.listing import changes, mentioned_values

    if len(listings) < 2:
        from taskp.shell.assignments import assigned

        reason = "the script that sets it ended without passing it on"
        names = assigned(script.text)
        return [Variable(name, reason, "unavailable", names[name]) for name in names]
    depth, cwd, previous, after = listings[-1].split(b"\0", 3)
    before = listings[0].split(b"\0", 3)[3]
    bound = dict(script.variables)
    if program.text != script.text:
        for each in state:
            bound |= mentioned_values(each) if each.kind == "function" else {}
    found = changes(before, after, bound, old_bash=program.must_finish)
    if depth not in (b"S1 ", b"S2 exit"):  # It ended inside a function, whose locals were listed.
        declared = re.findall(r"\blocal\s[^\n;]*", program.text)
        local = set(re.findall(r"\s(\w+)(?==|\s|$)", " ".join(declared)))
        found = [each for each in found if each.name not in local]
    if keep_cwd and cwd[1:]:
        found.append(Variable("PWD", os.fsdecode(cwd[1:]), "directory"))
        if previous[1:]:
            found.append(Variable("OLDPWD", os.fsdecode(previous[1:])))
    return found
