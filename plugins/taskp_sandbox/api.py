"""The sandbox, for other plugins.

A launch whose purpose is `tool` is confined by the run's policy, with nothing more to do. Use it
for any code that a model may have edited, such as a check of its work.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from taskp import ExitCode, Launch, Run, TaskpError, Workspace
from taskp_sandbox import BY_CALLER
from taskp_sandbox.backends import Backend, find_backend
from taskp_sandbox.places import key_stores, real_path
from taskp_sandbox.policy import policy_of
from taskp_sandbox.rules import Access, Rules
from taskp_sandbox.sandbox import NO_BACKEND
from taskp_sandbox.scan import Scanner
from taskp_sandbox.secrets import without_secrets

__all__ = ["Backend", "confined_to", "confining_options", "find_backend", "require_in_reach"]


def confining_options(run: Run) -> dict[str, str]:
    """The `Request.options` that confine every process of a child by the policy of `run`."""
    return {} if policy_of(run).grant.everything else {"sandbox": BY_CALLER}


def require_in_reach(run: Run, path: Path) -> None:
    """Refuse to read, for a confined run, a file outside the project and its grants."""
    policy, real = policy_of(run), real_path(path)
    if not policy.is_free(real) and policy.objection(path, real, change=False):
        raise TaskpError(f"the sandbox does not let {run.skill.ref} read {path}")


@contextmanager
def confined_to(workspace: Workspace, launch: Launch, folder: Path) -> Iterator[None]:
    """Confine a process to writing in `folder`, with no network and no credentials.

    `workspace` is the user's own, which says where the key stores are. Secret-looking variables
    that `launch.env` took from it are removed. Start the process inside the `with` block, with the
    `argv`, `env`, `pass_fds` and `preexec` of `launch`. Raises TaskpError if no back end works.
    """
    if not (backend := find_backend(workspace)):
        raise TaskpError(NO_BACKEND, code=ExitCode.CONFIG)
    own = [name for name, value in launch.env.items() if workspace.env.get(name) != value]
    launch.env = without_secrets(launch.env, own)
    found = Scanner(()).scan({workspace.project_root, workspace.cwd})
    stores = [*key_stores(workspace), *map(real_path, found.secret)]
    paths: dict[str, Access] = dict.fromkeys(map(str, stores), "hide")
    with backend.confining(launch, Rules(paths | {str(real_path(folder)): "write"})):
        yield
