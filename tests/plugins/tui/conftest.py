"""The real `taskp` on a pseudo-terminal, seen through a terminal emulator."""

import os
import signal
import termios
import time
from contextlib import suppress

import pexpect
import pyte
import pytest

KEYS = {
    "Enter": "\r",
    "Esc": "\x1b",
    "Tab": "\t",
    "Shift-Tab": "\x1b[Z",
    "Alt-Enter": "\x1b\r",
    "Up": "\x1b[A",
    "Down": "\x1b[B",
    "Right": "\x1b[C",
    "Home": "\x1b[H",
    "End": "\x1b[F",
    "PgDn": "\x1b[6~",
} | {f"Ctrl-{letter}": chr(ord(letter) - 64) for letter in "CORTUZ"}
# Whatever starts the tests may ignore these, and a child would inherit that.
SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)


class Tui:
    def __init__(self, project, argv, size, env):
        self.raw = b""
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self.process = pexpect.spawn(
            argv[0],
            argv[1:],
            cwd=project.root,
            env=project.env | {"TASKP_DEBUG": "1"} | env,
            dimensions=size[::-1],
            preexec_fn=lambda: [signal.signal(number, signal.SIG_DFL) for number in SIGNALS],
        )
        self.process.delaybeforesend = None

    @property
    def lines(self):
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return ["".join(row[x].data for x in range(self.screen.columns)).rstrip() for row in rows]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def is_restored(self):
        """Whether a shell would find the terminal as it left it."""
        flags = termios.tcgetattr(self.process.child_fd)[3]
        wanted = termios.ECHO | termios.ICANON | termios.ISIG
        return (
            flags & (wanted | termios.TOSTOP) == wanted
            and self.raw.rfind(b"\x1b[?1049l") >= self.raw.rfind(b"\x1b[?1049h")
            and not self.screen.cursor.hidden
        )

    @property
    def is_lent(self):
        return os.tcgetpgrp(self.process.child_fd) != self.process.pid

    @property
    def edits_lines(self):
        return bool(termios.tcgetattr(self.process.child_fd)[3] & termios.ICANON)

    @property
    def echoes(self):
        return self.process.getecho()

    def press(self, *keys):
        """Press named keys, and type any other text."""
        self.process.send("".join(KEYS.get(key, key) for key in keys))
        return self

    def see(self, *texts):
        return self.until(lambda: all(text in self.text for text in texts), texts)

    def lose(self, text):
        return self.until(lambda: text not in self.text, f"no {text}")

    def until(self, condition, what="a condition"):
        deadline = time.monotonic() + 60
        while True:
            is_alive = self._read()
            if condition():
                return self
            assert is_alive and time.monotonic() < deadline, f"wanted {what} in:\n{self.text}"

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        self.process.setwinsize(lines, columns)
        return self

    def end(self):
        """The exit status, or minus the signal."""
        self.until(lambda: not self._read(), "the end")
        self.process.wait()
        return -self.process.signalstatus if self.process.signalstatus else self.process.exitstatus

    def _read(self):
        """Take output until it pauses, so that no half-drawn frame is judged."""
        try:
            for _ in range(50):
                data = self.process.read_nonblocking(65536, 0.02)
                self.raw += data
                self._stream.feed(data)
        except pexpect.TIMEOUT:
            pass
        except pexpect.EOF:
            return False
        return True


@pytest.fixture
def tui(project):
    """Starts `taskp WORDS...`, by default `taskp tui`, or else the program `argv`."""
    started = []

    def start(*words, size=(80, 24), env=None, argv=None):
        argv = argv or [*project.command, *(words or ["tui"])]
        started.append(Tui(project, argv, size, env or {}))
        return started[-1]

    yield start
    for each in started:
        if each.process.isalive() and not each.process.closed:
            each.process.kill(signal.SIGHUP)
            with suppress(AssertionError):
                each.end()
        each.process.close(force=True)


@pytest.fixture
def skill(project):
    """Writes a skill from its steps' code, and any frontmatter."""

    def write(name, *steps, keys="", description="A skill", at=None):
        fences = (
            step if step.startswith(("`", "#")) else f"```bash\n{step}\n```" for step in steps
        )
        body = "\n\n".join(fences)
        project.skill(name, f"---\ndescription: {description}\n{keys}\n---\n{body}\n", at=at)

    return write
