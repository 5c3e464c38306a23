import os
from typing import NamedTuple

import pytest

from taskp.process import Cancel, Streams, run_process
from taskp.shell import Script, bind
from taskp.shell.runner import run_script
from taskp.slots import Slot


class Ran(NamedTuple):
    code: int
    out: str
    err: str
    exports: dict
    changes: list


class Shell:
    """Runs scripts in a folder of their own. In a text, ¤ stands for a slot."""

    def __init__(self, folder):
        self.folder = folder

    @staticmethod
    def parts(text, *values, **fields):
        """The last value also fills all further slots."""
        first, *rest = text.split("¤")
        parts = [first]
        for index, literal in enumerate(rest):
            value = values[min(index, len(values) - 1)]
            parts += value if isinstance(value, Slot) else Slot("x", value, **fields), literal
        return parts

    def run(self, script, env=None, stdin=False, timeout_ms=None, on_start=None, **options):
        out, err = bytearray(), bytearray()
        env = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", **(env or {})}

        def start(argv, fds):
            return run_process(
                argv,
                cwd=str(self.folder),
                env=env,
                streams=Streams(out.extend, err.extend, stdin),
                cancel=Cancel(),
                timeout_ms=timeout_ms,
                pass_fds=fds,
                on_start=on_start,
            )

        script = Script(script) if isinstance(script, str) else script
        result = run_script(script, start, env=env, **options)
        texts = os.fsdecode(bytes(out)), os.fsdecode(bytes(err))
        return Ran(result.exit.code, *texts, result.exports, result.changes)

    def output(self, text, *values, **fields):
        """What the bound script prints. It must succeed, and no value may have made the file M."""
        ran = self.run(bind(self.parts(text, *values, **fields)))
        assert (ran.code, ran.err) == (0, "")
        assert not (self.folder / "M").exists()
        return ran.out


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shell")
    (folder / "matched-by-a-glob").touch()
    return Shell(folder)
