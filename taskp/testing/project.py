"""A scratch project that shares nothing with the user who runs the tests."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from textwrap import dedent
from typing import Any, NamedTuple

from taskp.project.workspace import Workspace
from taskp.records import JSON

INHERITED = ("PYTHONPYCACHEPREFIX", "PYTHONDONTWRITEBYTECODE", "LD_LIBRARY_PATH")


class Outcome(NamedTuple):
    """What a command did. Bytes that are not UTF-8 are kept as `os.fsdecode` keeps them."""

    code: int
    """The exit code."""
    out: str
    """Standard output."""
    err: str
    """Standard error."""

    @property
    def json(self) -> JSON:
        """stdout, parsed."""
        return json.loads(self.out)


class Project:
    """A project directory (`root`), a `home`, and the environment (`env`) that joins them."""

    def __init__(self, base: Path) -> None:
        base = base.resolve()
        self.root, self.home, self._site = base / "project", base / "home", base / "site"
        for directory in (self.root, self.home, self._site, base / "tmp"):
            directory.mkdir()
        self.command = [sys.executable, "-P", "-m", "taskp"]
        """The command line that starts taskp."""
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ} | {
            "HOME": str(self.home),
            "TMPDIR": str(base / "tmp"),
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")]),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(self._site), os.getenv("PYTHONPATH")])),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "TASKP_NO_DAEMON": "1",
            # So that tests give the same results whichever sandbox the machine has, if any.
            "TASKP_SANDBOX_BACKEND": "external",
        }
        """The environment of that command."""
        self._spawned: list[subprocess.Popen[bytes]] = []

    def write(self, path: str | Path, content: str | bytes) -> Path:
        """Write a file, relative to `root`. Text is dedented and loses its first empty line."""
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = dedent(content).removeprefix("\n").encode()
        target.write_bytes(content)
        return target

    def skill(self, name: str, content: str | bytes, *, at: Path | None = None) -> Path:
        """Write a SKILL.md in the project, or `at` another directory such as `home`."""
        return self.write((at or self.root) / ".taskp" / "skills" / name / "SKILL.md", content)

    def config(self, content: str | bytes, *, at: Path | None = None) -> Path:
        """Write a config.toml in the project, or `at` another directory such as `home`."""
        return self.write((at or self.root) / ".taskp" / "config.toml", content)

    def plugin(self, name: str, source: str) -> Path:
        """Install a module `plugin_<name>` as a plugin, for the commands that this project runs."""
        info = self._site / f"plugin_{name}-1.0.dist-info"
        self.write(info / "METADATA", f"Metadata-Version: 2.1\nName: plugin-{name}\nVersion: 1.0\n")
        self.write(info / "entry_points.txt", f"[taskp]\n{name} = plugin_{name}\n")
        return self.write(self._site / f"plugin_{name}.py", source)

    def workspace(self, **options: Any) -> Workspace:
        """The project as a Workspace in this process, for the Python API."""
        return Workspace(self.root, self.env, **options)

    def run(
        self,
        *words: str,
        stdin: str | bytes = b"",
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        timeout: float = 120,
    ) -> Outcome:
        """Run `taskp WORDS...` to its end, with no terminal."""
        process = self.spawn(*words, env=env, cwd=cwd)
        out, err = process.communicate(os.fsencode(stdin), timeout)
        return Outcome(process.returncode, os.fsdecode(out), os.fsdecode(err))

    def spawn(
        self, *words: str, env: Mapping[str, str] | None = None, cwd: Path | None = None
    ) -> subprocess.Popen[bytes]:
        """Start `taskp WORDS...` on pipes. It is ended with the test, if it still runs then."""
        process = subprocess.Popen(
            [*self.command, *words],
            cwd=cwd or self.root,
            env=self.env | dict(env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self._spawned.append(process)
        return process

    def wait_for(self, condition: Callable[[], object] | str, timeout: float = 60) -> None:
        """Wait until `condition` is true, or until a file of that name exists in `root`."""
        holds = (self.root / condition).exists if isinstance(condition, str) else condition
        deadline = time.monotonic() + timeout
        while not holds():
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {timeout} s for {condition}")
            time.sleep(0.01)

    def close(self) -> None:
        """End what is still running."""
        for process in self._spawned:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            for pipe in (process.stdin, process.stdout, process.stderr):
                if pipe and not pipe.closed:
                    pipe.raw.close()  # type: ignore[attr-defined]
