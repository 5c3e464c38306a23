"""The process that runs cases: a job on each line of stdin, and its outcome on stdout.

The whole process is confined, so the sandbox also applies to what taskp does by itself, such as
file tools, `fetch`, context URLs and MCP servers. It ends when its stdin does.
"""

from __future__ import annotations

import ctypes
import gc
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread, Timer

from taskp import JSON, TaskpError, describe_error
from taskp.process import Cancel
from taskp_skill_tests import VARIABLE
from taskp_skill_tests.attempts import CaseRun
from taskp_skill_tests.expectations import Failure
from taskp_skill_tests.project import Project
from taskp_skill_tests.scratch import Scratch

_SET_CHILD_SUBREAPER = 36


def main() -> None:
    """Serve jobs."""
    gc.freeze()
    if sys.platform == "linux":  # Background jobs then stay its children, and can be found.
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    jobs: SimpleQueue[bytes] = SimpleQueue()
    ended, outcomes = Cancel(), os.dup(1)
    os.dup2(2, 1)  # For a plugin that prints.

    def read() -> None:
        for line in open(0, "rb", closefd=False):  # noqa: SIM115
            jobs.put(line)
        ended.set()
        jobs.put(b"")

    Thread(target=read, daemon=True).start()
    project = Project(Scratch(Path(os.environ[VARIABLE])), dict(os.environ))
    with open(outcomes, "w", buffering=1) as out:
        for line in iter(jobs.get, b""):
            out.write(f"{json.dumps(_run(json.loads(line), project, ended))}\n")


def _run(job: JSON, project: Project, ended: Cancel) -> JSON:
    cancel = Cancel(ended)
    case, timer = CaseRun(job, project, cancel), Timer(job["timeout_ms"] / 1000, cancel.set)
    try:
        project.reset(job["layout"])
        timer.start()
        case.run()
    except Exception as error:
        hint = error.hint if isinstance(error, TaskpError) else None
        message = error.message if isinstance(error, TaskpError) else describe_error(error)
        case.failures.append(Failure("\n".join(filter(None, [message, hint]))))
    finally:
        timer.cancel()
        _end_background_jobs()
    if cancel.is_set:
        case.failures.insert(0, Failure(f"timed out after {job['timeout_ms']} ms"))
    return case.report()


def _end_background_jobs() -> None:
    """They would otherwise write into the next case."""
    with suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                import psutil

                for child in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        child.kill()
                os.waitpid(-1, 0)


if __name__ == "__main__":
    main()
    os._exit(0)
