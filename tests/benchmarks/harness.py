"""What a row of the benchmark is written with. README.md, beside this file, has an example."""

import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

OURS = "taskp"
MB = 1_000_000

_STOPWATCH = [sys.executable, "-I", "-S", str(Path(__file__).with_name("stopwatch.py"))]
# Nothing else is inherited: no keys, proxies, TASKP_* settings or PYTHONDONTWRITEBYTECODE.
_INHERITED = ("PATH", "LANG", "LC_ALL", "USER", "LOGNAME", "PYTHONPYCACHEPREFIX")


class Failed(Exception):
    """The tool did not do the row's work, so it gets no time."""


@dataclass(frozen=True)
class Sample:
    """One measurement: seconds, and peak resident memory in bytes where it is known."""

    seconds: float
    memory: int | None = None


@dataclass(frozen=True)
class Target:
    """Upper limits for taskp: its time `over` a peer's as a `ratio`, in `ms`, or memory in `mb`."""

    ratio: float | None = None
    over: str = "ts"
    ms: float | None = None
    mb: float | None = None


class Tool:
    """One contestant in one row, with an empty project and home directory of its own.

    `name` is "taskp" or the peer's name, and `command` is its command line as a list.
    Every process gets `env`, which a row may change, and starts in `project`.
    """

    def __init__(self, name: str, command: Sequence[str], scratch: Path):
        self.name = name
        self.command = list(command)
        self.home = scratch / "home"
        self.project = scratch / "project"
        self._scratch = scratch
        for folder in (self.home, self.project, scratch / "run", scratch / "tmp"):
            folder.mkdir(mode=0o700, parents=True)
        self.env = {key: os.environ[key] for key in _INHERITED if key in os.environ} | {
            "HOME": str(self.home),
            "TERM": "xterm-256color",
            "TMPDIR": str(scratch / "tmp"),
            "XDG_CACHE_HOME": str(self.home / ".cache"),
            "XDG_CONFIG_HOME": str(self.home / ".config"),
            "XDG_DATA_HOME": str(self.home / ".local/share"),
            "XDG_STATE_HOME": str(self.home / ".local/state"),
            "XDG_RUNTIME_DIR": str(scratch / "run"),
        }

    def write(self, path: str | Path, text: str) -> Path:
        """Write a file, relative to the project unless the path is absolute."""
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        return file

    def run(
        self,
        *args: str,
        expect: str | Callable[[Path], bool],
        status: int = 0,
        timeout: float = 60,
    ) -> Sample:
        """Time the tool's command with these arguments, as a whole process without a terminal.

        `expect` is text that stdout must hold, or a test of the file that stdout went to. Many
        runners echo their commands, so expect something that only running them can produce.
        """
        result, stdout, stderr = (self._scratch / name for name in ("result", "out", "err"))
        argv = [*_STOPWATCH, str(result), *self.command, *args]
        with (
            stdout.open("wb") as out,
            stderr.open("wb") as err,
            self._start(argv, stdin=subprocess.DEVNULL, stdout=out, stderr=err) as process,
        ):
            try:
                process.wait(timeout)
            except subprocess.TimeoutExpired:
                raise Failed(f"still running after {timeout:g} s") from None
        if process.returncode:
            raise Failed(f"could not be timed: {_excerpt(stderr)}")
        code, seconds, memory = result.read_text().split()
        if int(code) != status:
            raise Failed(f"exit status {code}: {_excerpt(stderr) or _excerpt(stdout)}")
        if not (expect(stdout) if callable(expect) else expect.encode() in stdout.read_bytes()):
            raise Failed(f"wrong output from `{shlex.join(args)}`: {_excerpt(stdout)}")
        return Sample(float(seconds), int(memory))

    def run_skill(self, name: str, *args: str, **checks) -> Sample:
        """`run` a skill without prompts, in taskp or the TypeScript taskp."""
        no_input = "--skip-prompt" if self.name == "ts" else "--no-input"
        return self.run("run", name, *args, no_input, **checks)

    def background(self, argv: Sequence[str], **streams) -> AbstractContextManager:
        """Keep a process for the length of a `with` block, which gets its `subprocess.Popen`.

        `argv` is a whole command line, such as `[*tool.command, "serve"]`. `streams` go to Popen;
        stdin, stdout and stderr are the null device unless given.
        """
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return self._start(argv, **quiet | streams)

    @contextmanager
    def _start(self, argv, **streams) -> Iterator[subprocess.Popen]:
        with subprocess.Popen(
            argv, cwd=self.project, env=self.env, start_new_session=True, **streams
        ) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    _stop_group(process)


Round = Callable[[], Sample]


@dataclass(frozen=True)
class Row:
    """A piece of work, and the tools that are timed on it. Made by `row`."""

    title: str
    set_up: Callable[[Tool], AbstractContextManager[Round]]
    peers: Sequence[str]
    target: Target | None
    budget: float


def row(title: str, *, peers: Sequence[str] = (), target: Target | None = None, budget: float = 10):
    """Make a row of a generator that sets one tool up, yields its round, and then cleans up.

    `budget` is the seconds for the whole row, set-up included, shared by all of its tools.
    """
    return lambda set_up: Row(title, contextmanager(set_up), peers, target, budget)


def wait_until(condition: Callable[[], object], what: str, timeout: float = 30) -> None:
    """Wait for a server to be ready, say. Too coarse to time anything with."""
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise Failed(f"waited {timeout:g} s for {what}")
        time.sleep(0.05)


def _stop_group(process: subprocess.Popen) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        # macOS refuses to signal a group in which only zombies are left.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)


def _excerpt(file: Path) -> str:
    with file.open(encoding="utf-8", errors="replace") as text:
        return " ".join(text.read(200).split())
