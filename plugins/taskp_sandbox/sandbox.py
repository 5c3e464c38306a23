"""The sandbox of one run: what happens before and after each confined process."""

from __future__ import annotations

import os
import signal
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from threading import RLock

from taskp import Approval, ExitCode, Launch, Run, TaskpError
from taskp.tools import FatalToolError
from taskp_sandbox import BY_CALLER, CONFINED, FLAG, SANDBOX
from taskp_sandbox.backends import EXTERNAL, Backend, chosen_backend
from taskp_sandbox.breaches import note_breach
from taskp_sandbox.git import Repository
from taskp_sandbox.places import real_path
from taskp_sandbox.policy import NOTHING, POLICY, Grant, owner_of, policy_of
from taskp_sandbox.rules import Access, Layout
from taskp_sandbox.scan import Found, Scanner
from taskp_sandbox.secrets import mask_values, private_variables, without_secrets
from taskp_sandbox.tripwire import Tripwire

NO_BACKEND = "no sandbox works on this machine"
_NEW_FILES = "a new .mcp.json or the like fails the run instead of being blocked"
_LIMITS = {
    "bubblewrap": _NEW_FILES,
    "landlock": "it cannot guard files inside the project: values in .env files are masked, "
    "and a change to .git/hooks, .taskp and the like fails the run",
    "seatbelt": _NEW_FILES,
}
_NAMES_SHOWN = 10


class CommandLaunch(Launch):
    """A model's command, for which the tool has already asked whatever needs asking."""

    grant = NOTHING
    """What a person allowed for this command alone."""


def sandbox_of(run: Run) -> Sandbox:
    """The sandbox that a run shares with its sub-agents and confined children."""
    owner = owner_of(run)
    return owner.state.get(SANDBOX) or owner.state.setdefault(SANDBOX, Sandbox(owner))


def prepare(run: Run) -> Iterator[tuple[str, str]]:
    """The plan's line about the sandbox. Raises TaskpError if `--sandbox` cannot be honoured."""
    # An input's command may have run already, under a policy that did not know the inputs yet.
    run.state.pop(POLICY)
    if run.state.get(CONFINED) is run and not (run.request.dry_run or sandbox_of(run).backend):
        hint = "install bubblewrap, or use Linux 5.13 or later with Landlock enabled."
        raise TaskpError(f"--sandbox: {NO_BACKEND}", code=ExitCode.CONFIG, hint=hint)
    grant = policy_of(run).grant
    if _is_models_child(run) and not grant.everything:
        _refuse_secret_inputs(run)
    parts = ["confines every step"] if CONFINED in run.state and not grant.everything else []
    if allowed := grant.describe():
        parts.append("off" if grant.everything else f"allows {allowed}")
    if parts:
        yield "sandbox", "; ".join(parts)


def _is_models_child(run: Run) -> bool:
    """Whether a model started the run, or one above it, under its own policy."""
    is_marked = run.request.options.get("sandbox") == BY_CALLER
    return is_marked or bool(run.parent and _is_models_child(run.parent))


def _refuse_secret_inputs(run: Run) -> None:
    """An input with `env` would hand a variable that was removed to code that a model edited."""
    owner, env = owner_of(run), run.workspace.env
    kept = [*policy_of(run).grant.env, *(spec.env for spec in owner.skill.inputs if spec.env)]
    for spec in run.skill.inputs:
        name, value = spec.env, run.values.get(spec.name)
        if not (name and value and value.text and value.text == env.get(name)):
            continue
        if not without_secrets({name: value.text}, kept, owner.secrets):
            raise TaskpError(
                f"the sandbox does not let {run.skill.ref} read ${name}",
                hint=f"list it under `sandbox: {{env: [...]}}` in {owner.skill.ref}.",
            )


class Sandbox:
    """A policy with the back end that enforces it."""

    def __init__(self, owner: Run) -> None:
        self._owner = owner
        self.policy = policy_of(owner)
        """The policy."""
        self.breach: FatalToolError | None = None
        """Set once a command has changed a protected file. Nothing more is started."""
        self._scanner = Scanner(self.policy.denials)
        self._layouts: dict[tuple[Path, ...], Layout] = {}
        self._lock = RLock()
        self._remove_temporary: Callable[[], object] | None = None
        self._approved: set[str] = set()
        self._repository = Repository(self.policy)

    @cached_property
    def backend(self) -> Backend | None:
        """The back end, or None if none works."""
        workspace = self._owner.workspace
        states = {plugin.name: plugin.state for plugin in workspace.plugins.plugins}
        if states.get("sandbox") != "active":  # Nothing would call `confining`.
            return EXTERNAL if states.get("sandbox") == "disabled" else None
        return chosen_backend(workspace)

    @property
    def is_enforced(self) -> bool:
        """Whether commands are confined by a back end."""
        return not self.policy.grant.everything and self.backend not in (None, EXTERNAL)

    def concern(self, asked: Grant) -> str:
        """The title of the approval that a model's command needs, or empty."""
        if self.policy.grant.everything:
            return ""
        if self.backend is None:
            return f"running a command unconfined ({NO_BACKEND})"
        own = self.policy.grant
        more = Grant(
            asked.network and not own.network,
            [path for path in asked.read if path not in own.read],
            [path for path in asked.write if path not in own.write],
            [name for name in asked.env if name not in own.env],
            asked.everything,
        ).describe()
        return more and f"running a command with {more}"

    def guidance(self) -> Iterator[str]:
        """What the model should know."""
        if self.is_enforced:
            also = self.policy.grant.describe()
            yield (
                "bash runs in a sandbox. It can write only in the project and in $TMPDIR (not in "
                "/tmp), and has no network, key stores, .env files or secret variables"
                f"{f', except: {also}' if also else ''}. Do not change git's hooks or config, "
                ".taskp, .mcp.json or the like: that fails the run. Background jobs end with their "
                "call. If the task needs more, ask for it with the `allow` parameter of bash."
            )

    @contextmanager
    def confining(self, run: Run, launch: Launch) -> Iterator[None]:
        """Confine a process that starts and ends inside the `with` block."""
        asked = launch.grant if isinstance(launch, CommandLaunch) else NOTHING
        own = self.policy.grant
        if self.breach:
            raise self.breach
        if own.everything or asked.everything:
            yield
            return
        if self.backend is None and not isinstance(launch, CommandLaunch):
            self._ask_unconfined(run)
        grant = Grant(
            own.network or asked.network,
            [*own.read, *asked.read],
            [*own.write, *asked.write],
            [*own.env, *asked.env],
        )
        with self._lock:
            self._open(run)
        layout = self._layout if not asked.describe() else Layout(self.policy, grant, self._scanner)
        found, started = layout.find(), time.time_ns()
        for path in found.secret:
            mask_values(run.secrets, path)
        launch.env = self._environment(run, launch, grant)
        with ExitStack() as stack:
            enforced: set[str] = set()
            if self.backend and self.is_enforced:
                has_guards = self.backend.has_guards
                launch.env |= self._repository.ignoring(found.secret, launch.env)
                visible = self._repository.committed(found.secret) if has_guards else ()
                rules = layout.rules(found, visible)
                enforced = set(rules.guards) if has_guards else enforced
                rules = rules._replace(paths={**rules.paths, **_mailbox(run)})
                stack.enter_context(self.backend.confining(launch, rules))
            tripwire = Tripwire(layout.unchangeable(found), enforced)
            stack.callback(self._check, run, layout, found, tripwire, started)
            if launch.purpose == "tool" and self.is_enforced:
                stack.enter_context(_ending_background_jobs(launch))
            yield

    def close(self) -> None:
        """Remove the temporary folder."""
        if self._remove_temporary:
            self._remove_temporary()

    @property
    def _layout(self) -> Layout:
        if (stores := tuple(self.policy.stores)) not in self._layouts:
            self._layouts[stores] = Layout(self.policy, self.policy.grant, self._scanner)
        return self._layouts[stores]

    def _open(self, run: Run) -> None:
        if not self._remove_temporary and self.backend and self.is_enforced:
            try:
                self.policy.temporary.mkdir(mode=0o700)
            except OSError as error:
                message = f"cannot create {self.policy.temporary}: {error.strerror}"
                raise TaskpError(message, hint="set TMPDIR to a writable folder.") from None
            self._remove_temporary = weakref.finalize(self, _remove, self.policy.temporary)
            if self._owner.extra.get("sandbox") is None:
                self._owner.extra["sandbox"] = self.backend.name
                run.notify(f"sandbox: {self.backend.name} ({_LIMITS[self.backend.name]})")

    def _ask_unconfined(self, run: Run) -> None:
        if run.id not in self._approved:
            title = f"running the commands of {run.skill.ref} unconfined ({NO_BACKEND})"
            run.approve(Approval("step", title, str(run.skill.path), flag=FLAG, explicit=True))
            self._approved.add(run.id)

    def _environment(self, run: Run, launch: Launch, grant: Grant) -> dict[str, str]:
        kept = [
            *grant.env,
            "TASKP_INPUT_*",
            "TASKP_LINEAGE",
            "TASKP_SKILL_*",
            "PWD",
            "PATH",
            "HOME",
        ]
        kept += [spec.env for spec in self._owner.skill.inputs if spec.env]
        if launch.purpose != "tool":  # Confined steps may pass secrets to each other.
            kept += run.exports
        env = without_secrets(launch.env, kept, run.secrets)
        # Python would otherwise write into the folder of a skill whose script it imports.
        env["PYTHONDONTWRITEBYTECODE"] = "1"
        return env | (private_variables(self.policy.temporary) if self.is_enforced else {})

    def _check(
        self, run: Run, layout: Layout, before: Found, tripwire: Tripwire, started: int
    ) -> None:
        after = layout.find()
        paths = after.protected
        if before.folders:  # In a very large project the search may only now have got this far.
            paths = [p for p in paths if os.path.lexists(p) and os.lstat(p).st_ctime_ns >= started]
        changed = [file for file in tripwire.changes(paths) if not layout.may_change(file, after)]
        if not changed:
            return
        names = [file.removeprefix(f"{self._owner.cwd}/") for file in changed[:_NAMES_SHOWN]]
        more = f" and {len(changed) - len(names)} more" if len(changed) > len(names) else ""
        self.breach = FatalToolError(
            f"a confined command changed protected files: {', '.join(names)}{more}",
            hint="other programs may execute them, so review them before you run anything here. "
            "To allow the change, list the path under `sandbox: {write: [...]}` in the skill.",
        )
        note_breach(run, f"{', '.join(names)}{more}")
        for each in run, self._owner:
            each.stop(self.breach)
        raise self.breach


def _remove(folder: Path) -> None:
    try:
        folder.rmdir()
    except OSError:
        import shutil

        shutil.rmtree(folder, ignore_errors=True)


def _mailbox(run: Run) -> dict[str, Access]:
    """The one file outside that stays writable: a nested taskp reports its secrets there."""
    path = real_path(run.descent().link[0])
    with suppress(OSError):
        path.touch(mode=0o600)
        return {str(path): "write"}
    return {}


@contextmanager
def _ending_background_jobs(launch: Launch) -> Iterator[None]:
    """A later command could not stop them, and they could change files after the check."""
    reader, writer = os.pipe()

    def report_group() -> None:
        os.write(writer, b"%d" % os.getpid())

    launch.preexec.append(report_group)
    try:
        yield
    finally:
        os.set_blocking(reader, False)
        with suppress(OSError):
            os.killpg(int(os.read(reader, 32)), signal.SIGKILL)
        os.close(reader)
        os.close(writer)
