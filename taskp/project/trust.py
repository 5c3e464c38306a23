"""A cloned repository's settings act on other skills only once the user has trusted them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from taskp.cache import digest
from taskp.errors import ExitCode, TaskpError
from taskp.files import make_private_directory, write_atomically
from taskp.frontend import Approval, Frontend
from taskp.project.config import Config
from taskp.project.config_keys import config_keys, config_path
from taskp.project.scope import Scope

if TYPE_CHECKING:
    from taskp.project.workspace import Workspace

FORMAT_VERSION = 1


class Claim(NamedTuple):
    """Something that a project defines that would run code, send data or steer a model."""

    what: str
    """A short name for it, such as a config key."""
    scope: Scope
    """The directory that defines it."""
    path: Path
    """The file that defines it."""
    content: str
    """What the trust is tied to, and what the user is shown."""
    blocks: bool = True
    """False: its plugin asks `is_trusted` when it matters, and other skills run without it."""

    @property
    def digest(self) -> str:
        """The hash that is stored when the user trusts it."""
        return digest(self.what, str(self.path), self.content)


def project_claims(workspace: Workspace) -> list[Claim]:
    """All that the project's directories define."""
    claims = _settings(workspace)
    claims += workspace.plugins.gather("taskp_claims", workspace=workspace)
    return [claim for claim in claims if claim.scope.kind != "global"]


def without_foreign_settings(workspace: Workspace, accepted: Sequence[Path]) -> Workspace:
    """`workspace` without the settings of directories that are neither accepted nor trusted."""
    config = workspace.config
    foreign = [
        s for s, _ in config.files if s.kind != "global" and _is_foreign(workspace, s, accepted)
    ]
    ignored = {
        (claim.scope, claim.what)
        for claim in (_settings(workspace) if foreign else ())
        if claim.scope in foreign and not (claim.blocks or is_trusted(workspace, claim))
    }
    if not (ignored or config.ignored):
        return workspace
    twin = workspace.with_context(workspace.cwd, workspace.env)
    twin.config = Config(twin, config.files, ignored)
    return twin


def is_trusted(workspace: Workspace, claim: Claim) -> bool:
    """Whether the claim is the user's own, was trusted with this content, or TASKP_TRUST=1."""
    return (
        claim.scope.kind == "global"
        or workspace.env.get("TASKP_TRUST") == "1"
        or claim.digest in _trusted_digests(workspace, claim.scope)
    )


def grant_trust(workspace: Workspace, claims: Sequence[Claim], *, keep: bool = False) -> None:
    """Trust these claims as they are now. Unless `keep`, nothing else in their directories is."""
    for scope in {claim.scope for claim in claims}:
        kept = _trusted_digests(workspace, scope) if keep else ()
        digests = sorted({*kept, *(claim.digest for claim in claims if claim.scope == scope)})
        entry = {"version": FORMAT_VERSION, "root": str(scope.root), "claims": digests}
        path = _store(workspace, scope)
        make_private_directory(path.parent)
        write_atomically(path, json.dumps(entry).encode(), private=True)


def revoke_trust(workspace: Workspace) -> None:
    """Forget what was trusted in the project's directories."""
    for scope in workspace.project_scopes:
        _store(workspace, scope).unlink(missing_ok=True)


def accepts(workspace: Workspace, own: Path, scope: Scope) -> bool:
    """Whether naming a skill of the directory `own` accepts the settings of `scope`.

    It does for that directory, those above it and its repository, but not for a clone below it.
    """
    if own.is_relative_to(scope.root):
        return True
    repository = workspace.repository_of(own)
    return repository is not None and repository == workspace.repository_of(scope.root)


def require_trust(
    workspace: Workspace,
    frontend: Frontend,
    claims: Sequence[Claim] | None = None,
    *,
    accepted: Iterable[Path] = (),
) -> None:
    """Return if the claims are trusted, by now or after asking; else raise TaskpError.

    No `claims` means all of the project's that block. A claim needs no trust if the user accepted
    its directory by naming a skill in one of `accepted`.
    """
    own = list(accepted)

    def is_foreign(scope: Scope) -> bool:
        return _is_foreign(workspace, scope, own)

    settings: list[Claim] = []
    if claims is None:
        found = project_claims(workspace) if any(map(is_foreign, workspace.project_scopes)) else []
        claims = [claim for claim in found if claim.blocks]
        settings = [claim for claim in _settings(workspace) if not claim.blocks] if claims else []
    pending = [c for c in claims if is_foreign(c.scope) and not is_trusted(workspace, c)]
    if not pending:
        return
    scopes = {claim.scope for claim in pending}
    # Whoever trusts a project's endpoint means its choice of model too.
    shown = [*pending, *(claim for claim in settings if claim.scope in scopes)]
    if frontend.approve(Approval("trust", "Trust this project?", describe_claims(shown))):
        grant_trust(workspace, shown, keep=True)
        return
    brings = ", ".join(dict.fromkeys(f"{c.what} ({c.path})" for c in pending))
    raise TaskpError(
        f"this project is not trusted, and it defines {brings}",
        code=ExitCode.CONFIG,
        hint="review it and run `taskp trust`. In CI, set TASKP_TRUST=1.",
    )


def describe_claims(claims: Iterable[Claim]) -> str:
    """The claims in full, for the person who decides."""
    return "\n".join(
        f"{claim.path}: {claim.what}\n"
        + "\n".join(f"  {line}" for line in claim.content.split("\n"))
        for claim in claims
    )


def _settings(workspace: Workspace) -> list[Claim]:
    """A claim for each setting. Those that run code or send data block; the others are ignored."""
    return [
        Claim(
            name,
            scope,
            config_path(scope),
            json.dumps(values[name], sort_keys=True, ensure_ascii=False),
            blocks=key.needs_trust and bool(values[name]),
        )
        for name, key in config_keys(workspace).items()
        for scope, values in workspace.config.files
        if name in values and not key.applies_untrusted
    ]


def _is_foreign(workspace: Workspace, scope: Scope, accepted: Iterable[Path]) -> bool:
    return not any(accepts(workspace, root, scope) for root in accepted)


def _store(workspace: Workspace, scope: Scope) -> Path:
    return workspace.state_directory / "trust" / f"{digest(str(scope.root))}.json"


def _trusted_digests(workspace: Workspace, scope: Scope) -> Sequence[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return list(json.loads(_store(workspace, scope).read_bytes())["claims"])
    return ()
