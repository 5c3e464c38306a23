"""Running one case in the worker: its first run, then each `resume`."""

from __future__ import annotations

import os
import re
import time
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from taskp import (
    JSON,
    Approval,
    Frontend,
    Question,
    Request,
    Result,
    Secrets,
    Tail,
    TaskpError,
    Workspace,
    execute,
    is_secret_name,
    match_name,
    secret_texts,
    truncate_middle,
)
from taskp.events import Event, Notice, Output, RunStarted
from taskp.process import Cancel, Streams, run_process
from taskp_skill_tests.expectations import Failure, Observed, failures
from taskp_skill_tests.patterns import listed
from taskp_skill_tests.project import Project, copy, write_files
from taskp_skill_tests.scratch import remove
from taskp_skill_tests.stubs import calls_made, write_stub

_TEXT_SHOWN = 4000
_SHORTEST_SECRET = 4
_NOT_FOUND = 127


class _Person(Frontend):
    """Answers as the case's `approve` says, and keeps what a terminal would show."""

    name = "test"
    text_inputs = True

    def __init__(self, approve: JSON, secrets: list[Secrets]) -> None:
        self._answer = approve if isinstance(approve, bool) else None
        self._secrets = secrets
        self.stdout, self.stderr = Tail(self.output_limit), Tail(self.output_limit)

    def ask(self, question: Question) -> str | None:
        return str(self._answer).lower() if question.gate and self._answer is not None else None

    def approve(self, approval: Approval) -> bool | None:
        # A model's request to leave the sandbox is not the skill's own step.
        return None if approval.kind == "tool" and approval.explicit else self._answer

    def show(self, event: Event) -> None:
        if isinstance(event, Output):
            (self.stdout if event.stream == "stdout" else self.stderr).add(event.data)
        elif isinstance(event, Notice) and event.level == "warning":
            self.stderr.add(f"warning: {event.text}\n".encode(errors="replace"))
        elif isinstance(event, RunStarted):
            self._secrets.append(event.run.secrets)


def _mishap(result: Result) -> str:
    """The expectation that a failed run broke, if it failed in a way that few cases mean."""
    if any(each.status == "failed" for each in result.undo):
        return "undo steps that succeed"
    is_missing = any(
        each.exit_code == _NOT_FOUND and re.search("not found|No such file", each.stderr or "")
        for each in result.steps
    )
    return "a stub for each command that is missing" if is_missing and not result.ok else ""


class CaseRun:
    """One case, in a scratch project that has just been reset."""

    def __init__(self, job: JSON, project: Project, cancel: Cancel) -> None:
        self._job, self._project, self._cancel = job, project, cancel
        self._scratch = project.scratch
        self._cwd = self._scratch.home / job["layout"]["cwd"]
        self._env = dict(project.env)
        self._attempts: list[JSON] = [job["case"], *listed(job["case"].get("resume", []))]
        self._secrets = [self._declared_secrets()]
        self._run_id: str | None = None
        self._approve: JSON = None
        self._passwords: dict[str, JSON] = {}
        self._started = time.monotonic()
        self.failures: list[Failure] = []
        self._calls: list[str] = []
        self._stderr = ""
        self._reached: set[str] = set()
        self._turns: list[JSON] = []

    def run(self) -> None:
        """Run each attempt, up to the first that fails. Raises TaskpError or OSError."""
        for name in listed(self._job["case"].get("copy", [])):
            copy(Path(self._job["project"], name), self._cwd / name)
        for number, attempt in enumerate(self._attempts):
            self._set_up(number, attempt)
            found = self._attempt(number, attempt)
            label = "" if not number else "resume: " if number == 1 else f"resume {number}: "
            self.failures += [each._replace(what=label + each.what) for each in found]
            if found:
                return

    def report(self) -> JSON:
        """The outcome. Texts are masked before they are shortened, which could cut a secret."""
        secrets = Secrets()
        for text in {text for each in self._secrets for text in each.known}:
            secrets.add(text)

        def shown(text: str) -> str:
            text = secrets.mask(text).encode(errors="replace").decode()
            return truncate_middle(text, _TEXT_SHOWN, "[{} characters left out]")

        def saved(turn: JSON) -> JSON:
            turn = secrets.mask_json(turn)
            return turn | {"prompt": turn["prompt"].split("\n")}

        # A case that ended halfway must not replace a whole recording.
        is_whole = self._job["record"] and len(self._turns) == len(self._attempts)
        return {
            "name": secrets.mask(self._job["case"]["name"]),
            "duration_ms": round((time.monotonic() - self._started) * 1000),
            "failures": [
                {key: text and shown(text) for key, text in each._asdict().items()}
                for each in self.failures
            ],
            "calls": list(map(shown, self._calls)),
            "stderr": shown(self._stderr),
            "reached": sorted(self._reached),
            "turns": [list(map(saved, turns)) for turns in self._turns] if is_whole else None,
        }

    def _declared_secrets(self) -> Secrets:
        secrets = Secrets()
        for attempt in self._attempts:
            for name, value in [
                *attempt.get("env", {}).items(),
                *attempt.get("inputs", {}).items(),
            ]:
                text = str(value)
                is_named = is_secret_name(name) and len(text) >= _SHORTEST_SECRET
                is_secret = is_named or match_name(name, self._job["passwords"])
                for secret in [text] if is_secret else secret_texts(name, text):
                    secrets.add(secret)
        return secrets

    def _set_up(self, number: int, attempt: JSON) -> None:
        scratch = self._scratch
        if number:
            remove(scratch.notes)
            scratch.notes.mkdir()
        self._env |= attempt.get("env", {})
        self._approve = attempt.get("approve", self._approve)
        write_files(self._cwd, attempt.get("files", {}))
        if "setup" in attempt:
            output = Tail(1 << 20)
            ended = run_process(
                ["bash", "-e", "-o", "pipefail", "-c", attempt["setup"]],
                cwd=str(self._cwd),
                env=self._env,
                streams=Streams(output.add, output.add),
                cancel=self._cancel,
            )
            if ended.code:
                raise TaskpError(f"setup failed with exit status {ended.code}\n{output.text()}")
        for name, rules in attempt.get("stubs", {}).items():
            write_stub(scratch, name, rules)

    def _attempt(self, number: int, attempt: JSON) -> list[Failure]:
        scratch, recorded = self._scratch, self._job["recorded"]
        turns = recorded[number] if number < len(recorded) else []
        if "model" in attempt:
            from taskp_skill_tests.model import scripted_turns

            turns = scripted_turns(listed(attempt["model"]))
        is_recording = self._job["record"] and "model" not in attempt
        scratch.note("script", {"record": is_recording, "turns": turns})
        seen = self._execute(number, attempt)
        self._calls, self._stderr = [call.line for call in seen.calls], seen.texts["stderr"]
        self._reached.update(key for keys in scratch.noted("reached") for key in keys)
        if faults := dict.fromkeys(scratch.noted("faults")):
            return [Failure(f"model: {fault}") for fault in faults]
        found = list(failures(attempt["expect"], seen, self._cwd))
        if "prompt" not in attempt["expect"]:  # It may be testing that such a call is refused.
            found += [Failure(f"model: {each}") for each in scratch.noted("invalid calls")]
        if not found or seen.status == attempt["expect"].get("status", "success"):
            self._turns.append(scratch.noted("turns"))
        if turns:
            from taskp_skill_tests.model import unused

            if left := unused(scratch, turns):
                found.append(Failure("model", f"{len(turns)} turns", str(len(turns) - len(left))))
        return found

    def _execute(self, number: int, attempt: JSON) -> Observed:
        person = _Person(self._approve, self._secrets)
        try:
            with self._request(number, attempt, person) as (request, workspace):
                result = execute(request, workspace, person, self._cancel)
            self._run_id = result.run_id
            status, code, error = result.status, result.exit_code, result.error
            mishap = _mishap(result)
        except TaskpError as refusal:
            status, code, error = refusal.status, refusal.code, refusal
            mishap = "a run that starts" if status == "failed" else ""
        texts = {
            "stdout": person.stdout.text(),
            "stderr": person.stderr.text(),
            "error": "\n".join(p.message for p in error.problems) if error else "",
            "prompt": "\n".join(self._scratch.noted("prompts")),
        }
        truncated = [name for name in ("stdout", "stderr") if getattr(person, name).truncated]
        return Observed(status, code, mishap, texts, calls_made(self._scratch), truncated)

    def _request(
        self, number: int, attempt: JSON, person: _Person
    ) -> AbstractContextManager[tuple[Request, Workspace]]:
        # Last here and first in steps: see `put_stubs_first`.
        path = f"{self._env.get('PATH', os.defpath)}:{self._scratch.stubs}"
        workspace = self._project.workspace(self._env | {"PATH": path})
        # A resume asks for passwords again, since they are never saved.
        inputs = self._passwords | attempt.get("inputs", {})
        self._passwords = {n: v for n, v in inputs.items() if match_name(n, self._job["passwords"])}
        yes, yes_to = (
            self._approve is True,
            self._approve if isinstance(self._approve, list) else (),
        )
        if not number:
            ref, arguments = self._job["ref"], attempt.get("args", ())
            request = Request(skill=ref, inputs=inputs, arguments=arguments, yes=yes, yes_to=yes_to)
            return nullcontext((request, workspace))
        from taskp_history import resuming

        return resuming(workspace, self._run_id, person, inputs=inputs, yes=yes, yes_to=yes_to)
