"""Running jobs in confined workers, several at a time."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from queue import SimpleQueue
from select import select
from time import monotonic

from taskp import JSON, Launch, Workspace
from taskp.process import Cancel, Streams
from taskp_sandbox.api import confined_to
from taskp_skill_tests.cases import Case
from taskp_skill_tests.jobs import worker_environment
from taskp_skill_tests.scratch import Scratch, remove

_GRACE_SECONDS = 10
"""For a run that was cancelled to end its steps and hooks."""
_POLL_SECONDS = 0.1


class _Worker:
    """A process with a scratch folder. It starts at its first job, and again after it was lost."""

    def __init__(self, workspace: Workspace, cancel: Cancel, *, confined: bool) -> None:
        self._workspace, self._cancel, self._confined = workspace, cancel, confined
        self._resources = ExitStack()
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, case: Case, job: JSON) -> JSON:
        """The outcome of a case."""
        self._case = case
        process = self._process = self._process or self._start(record=job["record"])
        assert process.stdin and process.stdout
        deadline = monotonic() + job["timeout_ms"] / 1000 + _GRACE_SECONDS
        with suppress(BrokenPipeError):
            process.stdin.write(f"{json.dumps(job)}\n".encode())
            process.stdin.flush()
        while not self._cancel.is_set and monotonic() < deadline:
            if select([process.stdout], [], [], _POLL_SECONDS)[0]:
                if (line := process.stdout.readline()).endswith(b"\n"):
                    return json.loads(line)
                break
        self.close()
        why = "timed out" if monotonic() > deadline else f"ended with status {process.returncode}"
        failure = {"what": f"the process that ran the case {why}", "expected": None, "got": None}
        lost = {"name": case.name, "duration_ms": 0, "failures": [failure], "stderr": ""}
        return lost | {"calls": [], "reached": [], "turns": None}

    def close(self) -> None:
        """End the process and delete its folder."""
        self._process = None
        self._resources.close()

    def _start(self, *, record: bool) -> subprocess.Popen[bytes]:
        stack, workspace = self._resources, self._workspace
        made = tempfile.mkdtemp(prefix="taskp-test-", dir=workspace.env.get("TMPDIR") or None)
        stack.callback(remove, made)
        scratch = Scratch(Path(os.path.realpath(made)))
        if record:
            from taskp_skill_tests.recordings import ask_real_model
            from taskp_skill_tests.relay import relaying

            answer = lambda *asked: ask_real_model(workspace, self._case, *asked)  # noqa: E731
            stack.enter_context(relaying(scratch, answer))
        launch = Launch(
            "step",
            argv=[sys.executable, "-P", "-m", "taskp_skill_tests.worker"],
            cwd=scratch.root,
            env=worker_environment(workspace, scratch),
            streams=Streams(_ignore, _ignore),
            cancel=self._cancel,
        )
        if self._confined:
            stack.enter_context(confined_to(workspace, launch, scratch.root))
        process = subprocess.Popen(
            launch.argv,
            cwd=launch.cwd,
            env=launch.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if workspace.env.get("TASKP_DEBUG") else subprocess.DEVNULL,
            pass_fds=launch.pass_fds,
            preexec_fn=_all_of(launch.preexec),
            start_new_session=True,
        )
        stack.callback(_end, process)
        return process


def run_jobs(
    workspace: Workspace,
    jobs: Sequence[tuple[Case, JSON]],
    cancel: Cancel,
    *,
    count: int,
    confined: bool,
) -> Iterator[tuple[Case, JSON]]:
    """Each case with its outcome, in the order of `jobs`. Ends early once `cancel` is set."""
    idle: SimpleQueue[_Worker] = SimpleQueue()
    ended = Cancel(cancel)

    def run(pair: tuple[Case, JSON]) -> JSON:
        worker = idle.get()
        try:
            return None if ended.is_set else worker.run(*pair)
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        for _ in range(count := min(count, len(jobs))):
            idle.put(stack.enter_context(closing(_Worker(workspace, ended, confined=confined))))
        threads = stack.enter_context(ThreadPoolExecutor(count))
        stack.callback(ended.set)
        for (case, _), outcome in zip(jobs, threads.map(run, jobs), strict=True):
            if cancel.is_set:
                return
            yield case, outcome


def _end(process: subprocess.Popen[bytes]) -> None:
    try:
        process.communicate(timeout=_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        import psutil

        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _all_of(calls: Sequence[Callable[[], None]]) -> Callable[[], object] | None:
    return (lambda: [call() for call in calls]) if calls else None


def _ignore(data: bytes) -> None:
    """The worker's streams are pipes, which is all that the sandbox needs to know."""
