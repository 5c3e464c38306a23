"""One attempt at one step: what its kind is given, and where its output goes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from taskp.engine.buffers import Tail
from taskp.engine.context import LOG_LIMIT, Run
from taskp.engine.labels import LabelledLines
from taskp.engine.launch import Launch
from taskp.engine.shell_call import check_available
from taskp.errors import TaskpError
from taskp.events import Output
from taskp.process import Exit, Streams
from taskp.shell.variables import Variable, as_variables
from taskp.skills.inputs import VALUE_LIMIT
from taskp.skills.plan import Step
from taskp.slots import Parts

if TYPE_CHECKING:
    from taskp.process import Cancel
    from taskp.shell.failure import Failure

KILLED_STATUS = 137
SIGPIPE_STATUS = 141
TIMEOUT_STATUS = 124
STDERR_TAIL = 4000


class StepCall:
    """What a step kind gets: the step, its rendered text, and the means to run it."""

    def __init__(self, run: Run, index: int, parts: Parts, cwd: Path) -> None:
        self.run = run
        """The run."""
        self.index = index
        """The step's position in the plan, from 0."""
        self.step: Step = run.steps[index]
        """The step."""
        self.parts = parts
        """Its rendered text."""
        self.cwd = cwd
        """Its working directory."""
        self.cancel: Cancel = run.cancel
        """Set when the step must stop."""
        self.timeout_ms: int | None = self.step.timeout_ms
        """The step's own time limit."""
        self.exports: dict[str, str | None] = {}
        """Variables for later steps and hooks."""
        self.changes: list[Variable] = []
        """The variables and functions that the step set. `close` adds `exports` to them."""
        self.reader_left = False
        """The reader of taskp's stdout has closed it, as after `| head -1`."""
        self.failure: Failure | None = None
        """The command that made its script fail, if that is known."""
        self._stdout = Tail(VALUE_LIMIT + 1) if self.step.capture or self.step.secret else None
        self._lines = LabelledLines(self.step.label, self._emit) if self.step.label else None
        self._was_killed = False
        self._stderr = run.side_output(index)
        # What a secret step prints is known to be secret only when it has ended.
        self._withheld = Tail(LOG_LIMIT) if self.step.secret else None

    def write(self, data: bytes, *, markdown: bool = False) -> None:
        """Write to the step's stdout. `markdown` marks a finished answer, for display."""
        if self._stdout:
            self._stdout.add(data)
        if self.step.secret or self.step.quiet:
            return
        if self.run.undoing:  # The run's output is what its steps made.
            self._stderr(data)
        elif self._lines:
            self._lines(data)
        else:
            self._emit(data, markdown)

    def write_error(self, data: bytes) -> None:
        """Write to the step's stderr."""
        (self._withheld.add if self._withheld else self._stderr)(data)

    @property
    def streams(self) -> Streams:
        """For a process that is the step: it gets whatever the front end lends."""
        frontend, alone = self.run.frontend, self.step.lane is None
        is_shown = not (self.step.secret or self.step.label or self.run.secrets)
        is_taken = self._stdout or self.step.quiet or self.run.separate_streams or self.run.undoing
        merged = frontend.merge_streams and is_shown and not is_taken
        return Streams(
            stdout=self.write,
            stderr=self.write if merged else self.write_error,
            stdin=frontend.stdin and alone and (not self.run.undoing or os.isatty(0)),
            terminal=frontend.terminal if alone else None,
            pty=frontend.pty and alone and self._stdout is None,
            stderr_pty=frontend.share_stderr and alone and is_shown,
        )

    @property
    def process_timeout_ms(self) -> int | None:
        """The time limit for a process that is the step."""
        limit: int | None = self.timeout_ms or self.run.workspace.config["cli.command_timeout_ms"]
        return limit

    def environment(self) -> dict[str, str]:
        """The environment for a process that the step starts."""
        return self.run.environment(self.index) | {"PWD": str(self.cwd)}

    def shell(self, parts: Parts, args: Sequence[str] = (), *, strict: bool = True) -> int:
        """Run `parts` in bash as the step, and return its status. `strict` is `-e -o pipefail`."""
        ended = self.run.shell(parts, self._launch(), args=args, strict=strict, keep_exports=True)
        self.changes += ended.changes
        if (
            self._stdout
            and not self.step.secret
            and (self.run.secrets or "$" in self.step.template.text)
        ):
            from taskp.engine.derived import mask_derived_output

            output = os.fsdecode(self._stdout.bytes())
            mask_derived_output(self.run, parts, self.environment(), output)
        if strict and ended.exit.code and not (ended.exit.cancelled or ended.exit.timed_out):
            from taskp.shell.failure import find_failure

            said = self.run.log.text()[-STDERR_TAIL:]
            self.failure = find_failure(ended.failures, parts, self.step.template.text, said)
        return self._status(ended.exit)

    def process(
        self, argv: Sequence[str], *, stdin: bytes | None = None, pipes: Mapping[str, bytes] = {}
    ) -> int:
        """Run a program as the step, and return its status.

        Each of `pipes` is an environment variable that names a file, from which the program can
        read that data once. The data is never on disk.
        """
        from taskp.shell.pipes import sending

        launch = self._launch(argv)
        launch.pass_fds += self.run.frontend.descriptors
        check_available(self.run, self.parts, launch, is_bash=False)
        if stdin is not None:
            launch.streams = launch.streams._replace(stdin=stdin)
        with ExitStack() as stack:
            for name, data in pipes.items():
                launch.pass_fds.append(stack.enter_context(sending(data)))
                launch.env[name] = f"/dev/fd/{launch.pass_fds[-1]}"
            return self._status(self.run.launch(launch))

    def close(self) -> None:
        """End the attempt: learn its secrets, then pass on what was held back."""
        changes = [*self.changes, *as_variables(self.exports)]
        self.changes = self.run.secrets.learn(changes, all_secret=self.step.secret)
        if self._withheld and self._stdout:
            from taskp.engine.secret_output import learn_stdout, shown_stderr

            secrets, stderr = self.run.secrets, self._withheld.bytes()
            learn_stdout(secrets, self._stdout.bytes(), is_captured=bool(self.step.capture))
            script = self.step.template.text
            self._stderr(shown_stderr(secrets, stderr, script, is_complete=not self._was_killed))
        self._stderr.flush()
        if self._lines:
            self._lines.flush()

    def stderr_tail(self) -> str:
        """The end of its stderr with secrets masked, once it is closed."""
        return self.run.mask_report(self._stderr.tail.text())[-STDERR_TAIL:]

    def captured(self) -> str:
        """Its stdout, less the last newline."""
        assert self._stdout is not None
        data = self._stdout.bytes().removesuffix(b"\n")
        if self._stdout.truncated or len(data) > VALUE_LIMIT:
            hint = "write it to a file, and capture the path."
            raise TaskpError("its output is larger than the 10 MB limit for a capture", hint=hint)
        if b"\0" in data:
            raise TaskpError("its output contains a NUL byte, which cannot be captured")
        return os.fsdecode(data)

    def _emit(self, data: bytes, markdown: bool = False) -> None:
        try:
            self.run.emit(Output(self.run, self.index, "stdout", data, markdown))
        except BrokenPipeError:
            self.reader_left = True
            raise

    def _launch(self, argv: Sequence[str] = ()) -> Launch:
        return Launch(
            "step",
            argv=argv,
            cwd=self.cwd,
            env=self.environment(),
            streams=self.streams,
            cancel=self.cancel,
            timeout_ms=self.process_timeout_ms,
            step=self.index,
        )

    def _status(self, ended: Exit) -> int:
        self._was_killed = ended.timed_out or ended.cancelled or ended.code == KILLED_STATUS
        if ended.timed_out:
            hint = None if self.timeout_ms else "cli.command_timeout_ms in config.toml sets that."
            raise StepTimeoutError(f"timed out after {self.process_timeout_ms} ms", hint=hint)
        if ended.cancelled:
            return ended.code or 128 + (self.cancel.signal or 0)
        return ended.code


class StepTimeoutError(TaskpError):
    """A step ran out of time."""


class ReaderLeftError(TaskpError):
    """The reader of the run's stdout has closed it. A pipeline ends quietly on that."""
