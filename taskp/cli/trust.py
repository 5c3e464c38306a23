"""`taskp trust`."""

from __future__ import annotations

import click

from taskp.cli.console import harmless, say, show
from taskp.project.trust import (
    describe_claims,
    grant_trust,
    is_trusted,
    project_claims,
    revoke_trust,
)
from taskp.project.workspace import Workspace
from taskp.skills.trust import skill_claims


@click.command("trust")
@click.option(
    "--show", "only_show", is_flag=True, help="Only show what needs trust; exit 4 if untrusted."
)
@click.option("--revoke", is_flag=True, help="Revoke the trust.")
@click.pass_obj
def trust(workspace: Workspace, only_show: bool, revoke: bool) -> int:
    """Trust the settings, servers, prompts and skills that this project defines, as they are now.

    They then apply to your other skills here too. A change to any of them needs trust again.
    """
    if revoke:
        revoke_trust(workspace)
        say("This project is no longer trusted.")
        return 0
    if not (claims := [*project_claims(workspace), *skill_claims(workspace)]):
        say("This project defines nothing that needs trust.")
        return 0
    show(harmless(describe_claims(claims)))
    if not only_show:
        grant_trust(workspace, claims)
    trusted = all(is_trusted(workspace, claim) for claim in claims)
    say("Trusted, until any of this changes." if trusted else "Not trusted.")
    return 0 if trusted else 4
