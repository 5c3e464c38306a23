"""`taskp run FILE.md`: READMEs and runbooks that were not written for taskp, as a guided walk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from taskp import ConsoleView, Executor, RunOption, SkillSource, hookimpl, lazy

if TYPE_CHECKING:
    from taskp import Run

MODE = "document"
"""The mode of a document, and the key of what its reader tells its executor in the settings."""


@hookimpl
def taskp_skill_sources() -> Iterator[SkillSource]:
    yield SkillSource(
        name="documents",
        find=lambda workspace, name: (),
        open=lazy("taskp_documents.source:open_document"),
        complete=lazy("taskp_documents.completion:complete"),
    )


@hookimpl
def taskp_executors() -> Iterator[Executor]:
    yield Executor(name=MODE, plan=lazy("taskp_documents.source:plan"))


@hookimpl
def taskp_commands() -> Iterator[RunOption | ConsoleView]:
    yield RunOption(
        name="here",
        help="Run a document's commands for another shell (ssh, docker) locally.",
        group="Steps",
    )
    yield ConsoleView(name="taskp_documents.walk", open=lazy("taskp_documents.view:WalkView"))


@hookimpl(tryfirst=True)  # It settles which steps are chosen.
def taskp_prepare_run(run: Run) -> Iterable[tuple[str, str]]:
    if run.skill.mode != MODE:
        return ()
    from taskp_documents.walk import Walk

    return Walk(run).prepare()
